import pytest

from dialectloss.config import Config
from dialectloss.io import limits


@pytest.fixture
def villages(wave):
    (wave.directory / "villages").mkdir()
    for unit, rows in wave.responses.groupby("unit"):
        wave.save_file(f"villages/{unit}.csv", rows.drop(columns="unit").assign(id=range(1, 7)))
    wave.save_file("villages/~$01.csv", "a lock")
    wave.settings["responses"] |= {"file": "villages/*.csv", "id": ["unit", "id"]}
    return wave


def test_concatenate_tables_reads_one_file_per_unit(villages, clean_study):
    villages.assert_reads_as(clean_study)
    files = Config(**villages.settings).list_raw_files(villages.directory)
    assert [path.stem for path in files] == ["units", "01", "02", "03", "04", "05", "06"]
    villages.settings["responses"]["id"] = "id"
    assert "villages/02.csv, row 2, column id: Duplicate respondent" in villages.get_error_text()


def test_concatenate_tables_marks_absent_columns_not_asked(villages):
    villages.save_file("villages/01.csv", villages.responses[:6].drop(columns=["unit", "d"]))
    villages.settings["responses"]["blank"] = "no"
    notices = villages.get_notices()
    assert (notices["uneven_columns"].values, notices["not_asked"].values) == ({"columns": ["d"]}, {"count": 6})


def test_read_table_applies_limits_across_parts(villages, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WIDE_CELLS", 100)
    assert "past the limit" in villages.get_error_text()
    villages.save_file("responses.csv", villages.responses.T.to_csv(header=False))
    villages.settings["responses"]["file"] = "responses.csv"
    assert "past the limit" in villages.get_error_text()


@pytest.mark.parametrize(
    ("name", "edited_row_count"), [("01 (conflicted copy)", 6), ("01 (1)", 6), ("01-LAPTOP", 1), ("backup", 0)]
)
def test_report_copies_refuses_duplicate_file(wave, name, edited_row_count):
    (wave.directory / "villages").mkdir()
    responses = wave.responses.drop(columns="id")
    for unit, rows in responses.groupby("unit"):
        wave.save_file(f"villages/{unit}.csv", rows)
    copy = responses[:6].copy()
    copy.iloc[:edited_row_count, -1] = 1 - copy.iloc[:edited_row_count, -1]
    wave.save_file(f"villages/{name}.csv", copy)
    wave.settings["responses"] |= {"file": "villages/*.csv", "id": None}
    assert f"villages/{name}.csv: This looks like a copy of villages/01.csv" in wave.get_error_text()
