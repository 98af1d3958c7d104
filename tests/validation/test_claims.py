import pytest
import typer

from validation import claims


def test_main_resumes_and_reports_a_miss(tmp_path, monkeypatch, capsys):
    indices = []

    def evaluate_survey(name, index, outcomes, seed, use_nuts):
        indices.append(index)
        return {"supported": float(index < 2), "method": "approximation"}

    def run_main(surveys):
        with pytest.raises(typer.Exit) as raised:
            claims.main(surveys, ["moderate"], output_directory=tmp_path)
        return raised.value.exit_code

    monkeypatch.setattr(claims, "evaluate_survey", evaluate_survey)
    assert (run_main(2), run_main(4)) == (0, 1)
    assert indices == [0, 1, 2, 3]
    assert capsys.readouterr().out.splitlines()[-1].split()[:3] == ["supported", "moderate", "50.0%"]
    monkeypatch.setattr(claims, "hash_sources", lambda: "changed")
    run_main(1)
    assert indices[4:] == [0]
