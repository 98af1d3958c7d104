"""docs/tutorial.md, followed with a simulated survey in the layout that it describes."""

import re

import pandas as pd

from dialectloss.config.parse import parse_config
from dialectloss.core.resources import get_resource_path
from dialectloss.draft.builder import draft_config
from dialectloss.report.manuscript.wave import build_manuscript

TUTORIAL = get_resource_path("docs/tutorial.md").read_text(encoding="utf-8")


def test_tutorial_shows_config_drafted_from_its_workbook(tmp_path):
    example = get_resource_path("data_raw/example")
    people = (
        pd.read_csv(example / "responses.csv").drop(columns=["generation", "native", "household", "sex"]).iloc[:, :6]
    )
    people = people.set_axis(["person", "village", "born", "mebachiko", "hokasu", "erai"], axis=1)
    villages = pd.read_csv(example / "units.csv")[["unit", "pop_1995", "pop_2015"]].rename(columns={"unit": "village"})
    for table in (people, villages):
        assert f"| {' | '.join(table)} |" in TUTORIAL
    people[list(people)[3:]] = people[list(people)[3:]].map({1: "yes", 0: "no"}.get)

    def answer_question(question):
        asked.append(question.text)
        return question.parse("1953 1990")

    def draft_workbook(sheets):
        with pd.ExcelWriter(tmp_path / "survey.xlsx") as workbook:
            for name, table in sheets.items():
                table.to_excel(workbook, sheet_name=name, index=False)
        draft, problems = draft_config(tmp_path, "2015", answer_question)
        assert not problems
        return parse_config(draft.render().encode())

    asked = []
    expected = parse_config(re.search(r"```yaml\n(.*?)```", TUTORIAL, re.DOTALL)[1].encode())
    assert draft_workbook({"people": people, "villages": villages}) == expected
    settings = draft_workbook({"people": people.drop(columns="village")})
    assert settings["responses"]["words"] == expected["responses"]["words"] and "exposure" not in settings
    assert len(asked) == 1 and asked[0].partition("?")[0] in TUTORIAL


def test_tutorial_uses_only_defined_macros_and_files(context, files):
    used = set(re.findall(r"\\dl([A-Za-z]+)", TUTORIAL))
    assert len(used) > 5 and used <= set(build_manuscript(context).macros)
    paths = set(re.findall(r"paper/[a-z/]+", TUTORIAL))
    assert "paper/manuscript" in paths and paths <= {name.partition(".")[0] for name in files}
