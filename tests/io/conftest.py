import numpy as np
import pandas as pd
import pytest

from dialectloss.config import Config
from dialectloss.core.errors import InputError
from dialectloss.data.prepare import prepare_study

IDS = ["01", "02", "03", "04", "05", "06"]


class WaveBuilder:
    """A small clean survey in a directory. A test edits its tables or settings, or saves a file itself."""

    def __init__(self, directory):
        self.directory = directory
        self.units = pd.DataFrame(
            {
                "unit": IDS,
                "name": ["柏原", "長久寺", "須川", "大野木", "清滝", "髙番"],
                "district": ["north", "north", "north", "south", "south", "south"],
                "start": [1200, 430, 2875, 960, 15400, 77],
                "end": [1350, 380, 2900, 700, 18250, 81],
                "slope": [-3.2, 1.5, 0.125, -0.75, 12.0, 4.25],
            }
        )
        rng = np.random.default_rng(1)
        people = [(unit, age) for unit in IDS for age in ["old"] * 3 + ["middle"] + ["young"] * 2]
        self.responses = pd.DataFrame(people, columns=["unit", "generation"])
        self.responses.insert(0, "id", [f"R{index}" for index in range(len(people))])
        for word in "abcd":
            self.responses[word] = (
                rng.random(len(people)) < np.where(self.responses.generation == "old", 0.7, 0.3)
            ) * 1
        self.settings = {
            "waves": ["one"],
            "units": {"file": "units.csv", "name": "name", "district": "district"},
            "responses": {"file": "responses.csv", "id": "id", "unit": "unit", "generation": "generation"},
            "exposure": {"growth": ["start", "end"]},
            "covariates": ["slope"],
            "adjust_for_sample_size": False,
        }
        self.saved_files = set()

    def save_file(self, name, content, encoding="utf-8"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (self.directory / name).write_bytes(text.encode(encoding))
        self.saved_files.add(name)

    def read_study(self):
        for name, table in {"units.csv": self.units, "responses.csv": self.responses}.items():
            if name not in self.saved_files:
                table.to_csv(self.directory / name, index=False)
        return prepare_study(Config.model_validate(self.settings), self.directory)

    def save_sheets(self, sheets, hidden=(), **options):
        """Save `sheets` as the workbook of responses."""
        self.settings["responses"]["file"] = "responses.xlsx"
        with pd.ExcelWriter(self.directory / "responses.xlsx", engine="openpyxl") as workbook:
            for name, table in sheets.items():
                table.to_excel(workbook, sheet_name=name, index=False, **options)
                workbook.sheets[name].sheet_state = "hidden" if name in hidden else "visible"

    def get_problems(self):
        with pytest.raises(InputError) as error_info:
            self.read_study()
        return error_info.value.problems

    def get_error_text(self):
        return "\n".join(map(str, self.get_problems()))

    def get_notices(self):
        return {notice.kind: notice for notice in self.read_study().notices}

    def assert_reads_as(self, expected):
        study = self.read_study()
        pd.testing.assert_frame_equal(study.units, expected.units, check_exact=True)
        pd.testing.assert_frame_equal(study.covariates, expected.covariates, check_exact=True)
        np.testing.assert_array_equal(study.answers, expected.answers)


@pytest.fixture
def wave(tmp_path):
    return WaveBuilder(tmp_path)


@pytest.fixture(scope="session")
def clean_study(tmp_path_factory):
    return WaveBuilder(tmp_path_factory.mktemp("clean")).read_study()
