import re
from pathlib import Path

import pytest

from dialectloss.audit.claims import read_claims, verify_claims
from dialectloss.audit.quoted_number import QuotedNumber
from dialectloss.core.errors import InputError
from dialectloss.core.paths import WavePaths

HEADER = "model,term,statistic,value,check,case\n"


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("0.40", 0.4049, 0.406),
        ("0.4", 0.449, 0.451),
        ("+0.231", 0.2305, 0.2304),
        ("−0.17", -0.174, 0.17),
        ("▲0,17", -0.174, -0.176),
        ("39%", 0.394, 0.396),
        ("99.3 %", 0.9934, 0.9936),
        ("1,500", 1500.4, 1501),
        ("1.2e-3", 0.00124, 0.00126),
        (">0.99", 1, 0.989),
        ("≤ .001", 0, 0.0011),
    ],
)
def test_quoted_number_covers_the_values_that_round_to_it(text, inside, outside):
    assert QuotedNumber.parse(text).compute_distance(inside) == 0 < QuotedNumber.parse(text).compute_distance(outside)


@pytest.fixture
def check_claims(small_run, tmp_path):
    def check(text, other_run=False):
        (path := tmp_path / "claims.csv").write_text(text, encoding="utf-8")
        waves = {"example": WavePaths(small_run / "results/example")}
        return verify_claims(read_claims(path, waves), waves, path.name, other_run).differences

    return check


def find_row(rows, **where):
    return next(row for row in rows if where.items() <= row.items())


@pytest.mark.slow
def test_claims_can_quote_every_kind_of_table(check_claims, read_table_rows, small_run):
    run = read_table_rows(small_run)
    claims = {
        "count,young:exposure,upper,{upper:.2f},,": find_row(run["estimates"], model="count", term="young:exposure"),
        "base,,mean,{mean:.3f},leave_one_out,U4": find_row(run["leave_one_out"], model="base", unit="U4"),
        "count,,points,{points:.2f},,": find_row(run["estimates"], model="count", term="young:exposure"),
        "count,,points_lower,{points_lower:.2f},leave_one_out,U2": find_row(
            run["leave_one_out"], model="count", unit="U2"
        ),
        "count,,mean,{mean:.2f},overall_loss,": find_row(run["overall_loss"], model="count"),
        "mine,log(area_km2),mean,{mean:.3f},,": find_row(run["estimates"], model="mine", term="log(area_km2)"),
        "lineage,exposure,mean,{mean:.3f},lineage_slopes,west": find_row(run["lineage_slopes"], case="west"),
        "count,,power,{power:.0%},,−0.50": find_row(run["power"], effect="-0.5"),
        "spatial,,max_rhat,{max_rhat:.3f},,": find_row(run["gates"], model="spatial"),
    }
    for step, wrong in ((0, 0), (0.02, len(claims))):
        lines = [line.format_map({(key := line.split(",")[2]): float(row[key]) + step}) for line, row in claims.items()]
        assert len(check_claims(HEADER + "\n".join(lines))) == wrong


@pytest.mark.slow
def test_claims_tolerate_monte_carlo_error_only_with_other_run(check_claims, read_table_rows, small_run):
    slope = find_row(read_table_rows(small_run)["estimates"], model="base", term="exposure")
    near, far = (
        f"{HEADER}base,exposure,mean,{float(slope['mean']) + n * float(slope['mcse_mean']):.5f},," for n in (2, 9)
    )
    assert "within Monte Carlo error" in check_claims(near)[0]
    assert not check_claims(near, other_run=True)
    assert check_claims(far, other_run=True)


@pytest.mark.slow
def test_read_claims_lists_every_problem(check_claims):
    with pytest.raises(InputError) as raised:
        check_claims(HEADER + 'bsae,exposure,mean,0.2,,\nbase,exposure,median,"[0.06, 0.40]",,')
    assert {(problem.row, problem.column) for problem in raised.value.problems} == {
        (2, "model"),
        (3, "statistic"),
        (3, "value"),
    }


@pytest.mark.slow
def test_documented_claims_file_is_read_and_differs_from_simulated_results(check_claims):
    manual = (Path(__file__).parents[2] / "docs/audit.md").read_text(encoding="utf-8")
    output = check_claims(re.findall(r"(?s)```csv\n(.*?)```", manual)[-1])
    assert any("base exposure lower is quoted as 0.06" in line for line in output)
    assert any("has no case 'Kansai'" in line for line in output)


@pytest.mark.slow
def test_verify_command_names_a_wrong_claim_and_exits_with_4(finished_analysis, read_table_rows, tmp_path, run_cli):
    mean = float(find_row(read_table_rows(finished_analysis)["estimates"], term="exposure")["mean"])
    text = "model,term,statistic,value,備考\n"
    text += f"base,exposure,mean,{mean:.2f},表１\nbase,exposure,mean,{mean + 0.011:.2f},要旨\n"
    (path := tmp_path / "主張.csv").write_text(text, encoding="cp932")
    output = run_cli("verify", "--claims", path, cwd=finished_analysis, status=4).stdout
    assert re.findall("DIFFERS +(row .), base exposure mean", output) == ["row 3"]
