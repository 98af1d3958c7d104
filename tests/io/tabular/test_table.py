import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dialectloss.config.values import TableFormat
from dialectloss.core.errors import ValidationReport
from dialectloss.io import limits
from dialectloss.io.tabular.table import read_table

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
SERIALIZERS = {
    "tabs": lambda table: format_csv(table, sep="\t"),
    "semicolons and decimal commas": lambda table: format_csv(table, sep=";", decimal=","),
    "Windows line expected": lambda table: format_csv(table, lineterminator="\r\n"),
    "old Mac line expected": lambda table: format_csv(table, lineterminator="\r"),
    "all quoted": lambda table: format_csv(table, quoting=csv.QUOTE_ALL),
    "title rows": lambda table: "Survey of 2015, by unit\n\nunit\n" + format_csv(table),
    "empty rows": lambda table: format_csv(table).replace("\n", "\n\n,,,\n  \n"),
    "empty columns": lambda table: "," + format_csv(table).replace("\n", ",\n,"),
    "repeated header": lambda table: format_csv(table[:2]) + format_csv(table[2:]),
    "stray spaces": lambda table: format_csv(table).replace(",", "\u3000, "),
    "capital headers": lambda table: format_csv(table.rename(columns=str.upper)),
    "full width": lambda table: format_csv(
        table.map(lambda cell: str(cell).translate(FULL_WIDTH)).rename(columns=lambda name: name.translate(FULL_WIDTH))
    ),
    "triangles": lambda table: format_csv(table).replace("-3", "▲3").replace("-0", "△0"),
    "thousands": lambda table: format_csv(table.map(lambda cell: f"{cell:,}" if isinstance(cell, int) else cell)),
    "reversed": lambda table: format_csv(table.iloc[::-1, ::-1]),
}
CELL = st.text("ab01,;\t\"'=語é", max_size=6).map(lambda text: "x" + text.replace("\t", " ") + "x")


def format_csv(table, **options):
    return table.to_csv(index=False, **options)


def test_read_table_builds_composite_keys(wave, clean_study):
    for table in (wave.units, wave.responses):
        table["valley"], table["unit"] = (table["unit"].astype(int) - 1) // 3, (table["unit"].astype(int) - 1) % 3
    wave.settings["units"]["id"] = wave.settings["responses"]["unit"] = ["valley", "unit"]
    loss = wave.read_study().units["loss"]
    assert loss.index[-1] == "1-2" and loss.tolist() == clean_study.units["loss"].tolist()


def test_read_table_names_unnamed_first_column(wave, clean_study):
    wave.save_file("units.csv", wave.units.rename(columns={"unit": ""}))
    wave.save_file("responses.csv", wave.responses.drop(columns="id").rename(columns={"unit": ""}))
    del wave.settings["responses"]["id"]
    wave.assert_reads_as(clean_study)
    wave.save_file("units.csv", wave.units.drop(columns="unit").set_axis(range(1, 7)).to_csv())
    assert "column unit: There is no such column" in wave.get_error_text()


@pytest.mark.parametrize("serializer", SERIALIZERS)
def test_read_table_is_invariant_to_saved_format(wave, clean_study, serializer):
    wave.save_file("units.csv", SERIALIZERS[serializer](wave.units))
    wave.save_file("responses.csv", SERIALIZERS[serializer](wave.responses))
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        (lambda text: text.replace("1200", "1,200"), "row 2: The header has 6 cells, but this row has 7"),
        (lambda text: text[:-10], "row 7: The header has 6 cells, but this row has 4"),
        (lambda text: text.replace("柏原", '"柏原'), "quotation mark"),
        (lambda text: text.replace("1200", "1.200"), "row 2, column start: In '1.200', the mark could be"),
        (lambda text: text.replace("1200", "about 1200"), "row 2, column start: 'about 1200' is not a number"),
        (lambda text: text.replace("1200", "▲1200"), "cannot be a number of people"),
        (lambda text: text.replace("-3.2", "#DIV/0!"), "row 2, column slope"),
        (lambda text: text.replace("-3.2", "3%"), "has no % sign"),
        (lambda text: text.replace("-3.2", '"-3,2"'), "use one mark throughout"),
        (lambda text: text.replace("slope", "end"), "2 columns have this name"),
        (lambda text: text + "合計,,,1,2,3\n", "summary row"),
        (lambda text: text.split("\n")[0], "no usable row"),
        (lambda text: "", "empty"),
    ],
)
def test_read_table_error_names_cause(wave, change, expected_message):
    wave.save_file("units.csv", change(format_csv(wave.units)))
    assert expected_message in wave.get_error_text()


def test_read_table_reports_absent_and_corrupt_files(wave):
    wave.settings["units"]["file"] = "unit.csv"
    wave.save_file("answers.xlsx", "not a workbook")
    wave.settings["responses"]["file"] = "answers.xlsx"
    assert "Did you mean 'units.csv'" in wave.get_error_text()
    assert "answers.xlsx: This workbook cannot be opened" in wave.get_error_text()


def test_read_table_limits_units(wave):
    wave.units = wave.units.sample(limits.MAX_UNITS + 1, replace=True, random_state=1)
    assert "past the limit of 20,000 rows" in wave.get_error_text()


@pytest.mark.parametrize("limit", ["MAX_ANSWERS", "MAX_WIDE_CELLS", "MAX_UNIT_WORDS", "MAX_FILE_BYTES"])
def test_read_table_applies_size_limits(wave, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    assert "past the limit" in wave.get_error_text()


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.lists(CELL.filter(lambda text: "  " not in text), min_size=3, max_size=3), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    titles=st.integers(0, 3),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_read_table_round_trips(tmp_path, rows, delimiter, encoding, titles, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([*[["Title"]] * titles, ["p", "q", "r"], *rows])
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode(encoding))
    report = ValidationReport()
    table = read_table(tmp_path, "t.csv", TableFormat(), ["p", "q"], report)
    assert not report.problems
    assert table.texts[table.codes].tolist() == rows
    assert table.row_numbers.tolist() == list(range(titles + 2, titles + 2 + len(rows)))
