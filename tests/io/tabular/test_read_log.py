"""No row, column or sheet of data can vanish unreported."""

import csv
import re

import numpy as np
import openpyxl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dialectloss.config import Config
from dialectloss.core.errors import InputError, ValidationReport
from dialectloss.io.wave import read_wave

seeded_settings = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@st.composite
def draw_table(draw):
    """A header and its respondents. The first two are old and young, and everyone says both yes and no."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    yes, no = draw(st.sampled_from([("1", "0"), ("yes", "no"), ("○", "×")]))
    id_format, word_count = draw(st.sampled_from(["{}", "S{:02}", "{}-x"])), draw(st.integers(4, 7))
    rows = [["id", "unit", "generation", *(f"word{index}" for index in range(word_count))]]
    for index in range(draw(st.integers(12, 24))):
        answers = rng.permutation([yes, no, *rng.choice([yes, no], word_count - 2)]).tolist()
        rows.append([id_format.format(index + 1), f"village {index // 4}", ["old", "young"][index % 2], *answers])
    return rows


def read_sheets(directory, sheets, **keys):
    """Return the responses and the printed account, or None if the input is refused."""
    if len(sheets) == 1:
        with (path := directory / "responses.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(sheets[0])
    else:
        workbook = openpyxl.Workbook(write_only=True)
        for index, rows in enumerate(sheets):
            sheet = workbook.create_sheet(f"sheet{index}")
            for row in rows:
                sheet.append(row)
        workbook.save(path := directory / "responses.xlsx")
    responses = {"file": path.name, "id": "id", "unit": "unit", "generation": "generation"} | keys
    report = ValidationReport()
    try:
        tables = read_wave(Config(waves=["one"], responses=responses), directory, report)
    except InputError:
        return None
    return None if report.problems else (tables.observations, "\n".join(report.sources))


def list_skipped_rows(account):
    ranges = ", ".join(re.findall(r"Rows not used \(.*\): ([-\d, ]+)", account))
    return {n for first, last in re.findall(r"(\d+)-?(\d*)", ranges) for n in range(int(first), int(last or first) + 1)}


@seeded_settings
@given(rows=draw_table(), data=st.data())
def test_read_log_lists_exactly_the_skipped_rows_and_columns(tmp_path, rows, data):
    header, *respondents = rows
    extra_columns = data.draw(st.lists(st.sampled_from(["memo", "_uuid", "form_complete"]), unique=True))
    lines = [([*row, "keep", "IP Address", *["1"] * len(extra_columns)], False) for row in respondents]
    header = [*header, "use", "Status", *extra_columns]
    no_answers = dict.fromkeys(range(3, len(rows[0])), "")
    changes = [no_answers, {len(rows[0]): "drop"}, {len(rows[0]) + 1: "Survey Preview"}]
    for index, change in enumerate(data.draw(st.lists(st.sampled_from(changes), max_size=5))):
        row = [change.get(column, cell) for column, cell in enumerate([f"9{index}9", *lines[0][0][1:]])]
        lines.insert(data.draw(st.integers(0, len(lines))), (row, True))
    if data.draw(st.booleans()):
        lines.insert(data.draw(st.integers(1, len(lines))), (header, True))
    titles = data.draw(st.lists(st.sampled_from([["Survey"], ["Survey", "July 2015"]]), max_size=2))
    lines = [*((title, True) for title in titles), (header, False), *lines]

    table, account = read_sheets(
        tmp_path, [[row for row, _ in lines]], where={"use": "keep"}, ignore=["memo", "Status"]
    )

    assert table.answers.shape == (len(respondents), len(rows[0]) - 3)
    assert list_skipped_rows(account) == {number for number, (_, is_skipped) in enumerate(lines, 1) if is_skipped}
    assert set(", ".join(re.findall(r"Columns not used \(.*\): (.+)", account)).split(", ")) == {
        "Status",
        *extra_columns,
    }


@seeded_settings
@given(rows=draw_table(), data=st.data())
def test_read_wave_reads_all_data_or_refuses(tmp_path, rows, data):
    header, *respondents = rows
    cut, column_cut = data.draw(st.integers(2, len(respondents) - 1)), data.draw(st.integers(5, len(header) - 2))
    first, second = respondents[:cut], respondents[cut:]
    arrangements = [
        [rows],
        [[*second, header, *first]],
        [[header, *first], second],
        [[header, *first], [header, *second]],
        [[header, *first], [[f"Q{index}" for index in range(len(header))], *second]],
        [[row[:column_cut] for row in rows], [row[column_cut:] for row in rows]],
        [[row[:column_cut] for row in rows], [[row[0], *row[column_cut:]] for row in rows]],
        [[[*header[:-1], ""], *respondents]],
        [[header, [*respondents[0][:3], *["NA"] * (len(header) - 4), respondents[0][-1]], *respondents[1:]]],
    ]
    sheets = data.draw(st.sampled_from(arrangements))
    if data.draw(st.booleans()):
        sheets = [[list(column) for column in zip(*sheet, strict=True)] for sheet in sheets]
    sheets = [[["Survey", "July 2015"], []] * data.draw(st.booleans()) + sheet for sheet in sheets]

    result = read_sheets(tmp_path, sheets, second_header=data.draw(st.sampled_from([None, None, True])))

    assert result is None or result[0].answers.shape == (len(respondents), len(header) - 3)


@seeded_settings
@given(
    rows=draw_table(),
    is_transposed=st.booleans(),
    names=st.lists(st.sampled_from(["notes", "codebook", "empty"]), min_size=1),
)
def test_read_log_lists_each_skipped_sheet(tmp_path, rows, is_transposed, names):
    others = {"notes": [["Collected in July"]], "codebook": [[name, f"about {name}"] for name in rows[0]], "empty": []}
    sheets = [others[name] for name in names if not (is_transposed and name == "codebook")] or [[]]
    data_sheet = [list(column) for column in zip(*rows, strict=True)] if is_transposed else rows

    table, account = read_sheets(tmp_path, [*sheets, data_sheet])

    assert len(table.answers) == len(rows) - 1
    skipped = ", ".join(re.findall(r"Sheets of responses.xlsx not used \(.*\): (.+)", account)).split(", ")
    assert sorted(skipped) == sorted(f"sheet{index}" for index in range(len(sheets)))
