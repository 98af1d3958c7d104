"""docs/python.md, followed as written."""

import re
import shutil

import arviz
import pytest
from matplotlib.figure import Figure

import dialectloss
from dialectloss.core.resources import get_resource_path

MANUAL_PAGE = get_resource_path("docs/python.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_documented_example_matches_command_results(example_run, tmp_path, monkeypatch):
    shutil.copytree(example_run, tmp_path / "my-survey")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec("".join(re.findall(r"```python\n(.*?)```", MANUAL_PAGE, re.DOTALL)), namespace)

    stored = namespace["results"].tables["estimates"].set_index(["model", "term"]).loc["base"]
    assert namespace["base"].estimates["mean"].to_numpy() == pytest.approx(stored["mean"].to_numpy(), rel=1e-8)
    assert namespace["tables"]["baseline"]["mean"][0] == pytest.approx(
        namespace["results"].tables["baseline"]["mean"][0]
    )
    assert arviz.summary(namespace["draws"], var_names="exposure", round_to=6)["mean"].item() == pytest.approx(
        stored.at["exposure", "mean"], abs=1e-5
    )
    assert isinstance(namespace["figure"], Figure)
    assert set(namespace["results"].figure_names) == {path.stem for path in tmp_path.glob("*/results/*/figures/*.pdf")}


def test_exported_names_are_documented():
    assert [name for name in dialectloss.__all__ if getattr(dialectloss, name) and f"`{name}" not in MANUAL_PAGE] == []
