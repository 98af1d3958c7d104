import csv
import io

import pandas as pd
import pytest

from dialectloss.io.census.area_changes import normalize_area_name

HEADER = "KEY_CODE,HYOSYO,CITYNAME,NAME,HTKSYORI,HTKSAKI,GASSAN,T000848001\n,,,,,,,人口総数\n"
START = """01214,1,見本市,,0,,,9999
012140010,3,見本市,柏原,0,,,300
01214001001,4,見本市,柏原一丁目,0,,,100
01214001002,4,見本市,柏原二丁目,0,,,200
012140020,2,見本市,長久寺,0,,,"1,400"
012140030,2,見本市,山林,0,,,-
012140040,2,見本市,須川,0,,,50
012140050,2,見本市,大野木,0,,,60
012140060,2,見本市,清滝,0,,,70
012140070,2,見本市,髙番,0,,,80
"""
END = START.replace("山林,0,,,-", "山林,2,0040,,X").replace("須川,0,,,50", "須川,1,,0030,53").replace(",80", ",90")
AREAS = "KEY_CODE,unit\n01214001001,01\n01214001002,01\n" + "".join(
    f"0121400{area}0,0{unit}\n" for area, unit in zip("234567", "223456", strict=True)
)


@pytest.fixture
def census(wave):
    wave.save_file("start.txt", HEADER + START, "cp932")
    wave.save_file("end.txt", HEADER + END, "cp932")
    wave.save_file("areas.csv", AREAS)
    wave.units = wave.units.drop(columns=["start", "end"])
    wave.settings["census"] = {
        "start": {"files": "start.txt", "column": "人口総数", "areas": {"file": "areas.csv"}},
        "end": {"files": "end.txt", "column": "T000848001", "areas": {"file": "areas.csv"}},
    }
    return wave


def test_census_sums_areas_by_unit(census):
    units = census.read_study().units
    assert units["start"].tolist() == [300, 1400, 50, 60, 70, 80]
    assert units["end"].tolist() == [300, 1400, 53, 60, 70, 90]


def test_suppression_across_units_is_flagged(census):
    notices = census.get_notices()
    assert (notices["withheld_count"].units, notices["received_count"].units) == (("02",), ("03",))
    assert notices["received_count"].values == {"column": "end"}


def test_suppression_within_unit_is_not_flagged(census):
    census.save_file("areas.csv", AREAS.replace("012140030,02", "012140030,03"))
    assert not {"withheld_count", "received_count"} & set(census.get_notices())


def test_census_survives_dropped_leading_zeros(census):
    census.save_file("end.txt", HEADER + ("\n" + END).replace("\n0", "\n").replace(",00", ","), "cp932")
    assert census.read_study().units["end"].tolist() == [300, 1400, 53, 60, 70, 90]
    assert census.get_notices()["received_count"].units == ("03",)


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("012140010,01", "would count twice: 012140010"),
        ("012140990,01", "not in start.txt: 012140990"),
        ("012140070,01", "given to two units"),
        ("1.21E+09,01", "A spreadsheet has rounded"),
    ],
)
def test_area_table_errors_are_reported(census, row, expected_message):
    census.save_file("areas.csv", AREAS + row)
    assert expected_message in census.get_error_text()


def get_flagged_units(wave):
    return {kind: notice.units for kind, notice in wave.get_notices().items() if kind.endswith("_count")}


def get_end_populations(wave):
    return wave.read_study().units["end"].tolist()


def save_end_table(wave, *changes, rows=START):
    for old, new in [*changes, (",80", ",90")]:
        assert old in rows
        rows = rows.replace(old, new)
    wave.save_file("end.txt", HEADER + rows, "cp932")
    return rows


def save_end_areas(wave, text):
    wave.save_file("own.csv", text)
    wave.settings["census"]["end"]["areas"] = {"file": "own.csv"}


BOTH_SUPPRESSED = [
    ("柏原,0,,,300", "柏原,1,,001001;001002,310"),
    ("一丁目,0,,,100", "一丁目,2,0010,,X"),
    ("二丁目,0,,,200", "二丁目,2,0010,,X"),
]
PART_TO_ANOTHER_TOWN = [
    ("柏原,0,,,300", "柏原,0,,,100"),
    ("二丁目,0,,,200", "二丁目,2,0040,,X"),
    ("須川,0,,,50", "須川,1,,001002,54"),
]
INTO_A_PART = [
    ("柏原,0,,,300", "柏原,0,,,303"),
    ("一丁目,0,,,100", "一丁目,1,,0030,103"),
    ("山林,0,,,-", "山林,2,001001,,X"),
]
WHOLE_TOWN_SUPPRESSED = [
    ("柏原,0,,,300", "柏原,2,0040,,X"),
    *BOTH_SUPPRESSED[1:],
    ("須川,0,,,50", "須川,1,,0010,57"),
]
INTO_A_SUBTOTAL = [*BOTH_SUPPRESSED, ("001002,310", "001002;0030,313"), ("山林,0,,,-", "山林,2,0010,,X")]
BY_SUBTOTAL = AREAS.replace("01214001001,01\n01214001002,01", "012140010,01")
SPLIT = AREAS.replace("01214001002,01", "01214001002,04")


@pytest.mark.parametrize(
    ("changes", "areas", "first", "source_units", "receiving_units"),
    [
        (BOTH_SUPPRESSED, AREAS, 310, (), ()),
        (BOTH_SUPPRESSED, BY_SUBTOTAL, 310, (), ()),
        (BOTH_SUPPRESSED, SPLIT + "012140080,01", 5, ("01", "04"), ()),
        (BOTH_SUPPRESSED, AREAS.replace("01214001002,01", "012140080,01"), 5, ("01",), ()),
        (PART_TO_ANOTHER_TOWN, AREAS, 100, ("01",), ("03",)),
        (PART_TO_ANOTHER_TOWN, BY_SUBTOTAL, 100, ("01",), ("03",)),
        (PART_TO_ANOTHER_TOWN, AREAS.replace("01214001002,01\n", ""), 100, (), ("03",)),
        (INTO_A_PART, BY_SUBTOTAL, 303, ("02",), ("01",)),
        (INTO_A_PART, BY_SUBTOTAL.replace("012140030,02", "012140030,01"), 303, (), ()),
        (INTO_A_SUBTOTAL, AREAS, 313, ("02",), ("01",)),
        (WHOLE_TOWN_SUPPRESSED, AREAS.replace("40,03", "40,01") + "012140080,03", 57, (), ()),
        (WHOLE_TOWN_SUPPRESSED, BY_SUBTOTAL + "012140080,01", 5, ("01",), ("03",)),
    ],
)
@pytest.mark.parametrize("layout", ["one code", "two codes", "two codes, through a spreadsheet"])
def test_suppression_is_traced_in_every_layout(census, layout, changes, areas, first, source_units, receiving_units):
    extra_row = "012140080,2,見本市,杉沢,0,,,5\n"
    census.save_file("start.txt", HEADER + START + extra_row, "cp932")
    census.save_file("areas.csv", areas)
    rows = save_end_table(census, *changes, rows=START + extra_row)
    if layout != "one code":
        save_with_two_codes(census, rows, zeros="spreadsheet" not in layout)
    assert get_end_populations(census)[0] == first
    expected = {"withheld_count": source_units, "received_count": receiving_units}
    assert get_flagged_units(census) == {kind: units for kind, units in expected.items() if units}


def test_fully_suppressed_unit_has_unknown_population(census):
    save_end_table(census, ('長久寺,0,,,"1,400"', "長久寺,2,0040,,X"), ("須川,0,,,50", "須川,1,,0020,53"))
    assert pd.isna(get_end_populations(census)[1])


def test_census_accepts_integers_written_as_floats(census):
    rows = [[f"{cell}.0" if cell.isdecimal() else cell for cell in row] for row in csv.reader(END.splitlines())]
    census.save_file("end.txt", HEADER + pd.DataFrame(rows).to_csv(header=False, index=False))
    assert get_end_populations(census) == [300, 1400, 53, 60, 70, 90]
    assert get_flagged_units(census) == {"withheld_count": ("02",), "received_count": ("03",)}


def save_with_two_codes(wave, rows, zeros=True):
    """As on e-Stat's file pages: numbered rows, titles, and each area again for men."""
    names = "男女,市区町村コード,町丁字コード,地域階層レベル,秘匿処理,秘匿先情報,合算地域,"
    names += "都道府県名,市区町村名,大字・町名,字・丁目名"
    lines = [["令和２年国勢調査 小地域集計"], ["第3表"], [""] * 11 + ["人口"] * 2, [*names.split(","), "総数", "-"]]
    for sex in ("総数", "男"):
        for code, level, city, name, mark, to, taken, people in csv.reader(rows.splitlines()):
            codes = [code[:5], code[5:] or "-", to, taken]
            codes = codes if zeros else [code if ";" in code else code.lstrip("0") for code in codes]
            mark = {"0": "", "1": "合算地域あり", "2": "秘匿地域"}[mark]
            town, part = (name[:2], name[2:]) if level == "4" else (name, "")
            lines.append(
                [
                    sex,
                    *codes[:2],
                    level,
                    mark,
                    *codes[2:],
                    "見本県",
                    city,
                    town,
                    part,
                    people if sex == "総数" else 1,
                    9,
                ]
            )
    text = io.StringIO()
    csv.writer(text).writerows([number, *line] for number, line in enumerate(lines, 1))
    wave.save_file("end.txt", text.getvalue(), "cp932")
    wave.settings["census"]["end"]["column"] = "総数"


def save_in_2000_layout(wave, rows):
    lines = [f'{row[0]},{row[1]},{row[4]},{row[2]},{row[3]},"{row[7]}"\n' for row in csv.reader(rows.splitlines())]
    header = "KEY_CODE,HYOSYO,HTKSYU,CITYNAME,NAME,T000001001\n,,,,,　人口総数\n"
    wave.save_file("end.txt", header + "".join(lines), "cp932")
    wave.settings["census"]["end"]["column"] = "人口総数"


def test_unlinked_suppression_flags_both_sides(census):
    save_in_2000_layout(census, END)
    assert get_end_populations(census) == [300, 1400, 53, 60, 70, 90]
    assert get_flagged_units(census) == {"withheld_count": ("02",), "received_count": ("03",)}
    assert "may be too high" in census.get_notices()["received_count"].text
    census.save_file("areas.csv", AREAS.replace("012140030,02", "012140030,03"))
    assert get_flagged_units(census) == {}


def test_unlinked_subareas_are_recovered_from_subtotal(census):
    save_in_2000_layout(census, save_end_table(census, *BOTH_SUPPRESSED))
    assert (get_end_populations(census)[0], get_flagged_units(census)) == (310, {})


def test_unknown_layout_reports_configured_column(census):
    census.save_file("end.txt", (HEADER + END).replace("KEY_CODE", "KEY_KODE"), "cp932")
    assert [(problem.column, problem.message) for problem in census.get_problems()] == [
        ("KEY_CODE", "There is no such column.")
    ]


def test_reassigned_code_is_reported(census):
    save_end_table(census, ("清滝", "のぞみ野"))
    assert "The code 012140060, of the unit 05, is 清滝 in start but のぞみ野 in end." in census.get_error_text()
    save_end_areas(census, AREAS)
    assert census.get_notices()["census_changes"].units == ("05",)
    save_end_table(census, ("清滝,0,,,70", "のぞみ野,0,,,3000\n012140090,2,見本市,清滝,0,,,75"))
    save_end_areas(census, AREAS.replace("012140060", "012140090"))
    assert get_end_populations(census)[4] == 75
    assert "census_changes" not in census.get_notices()


def test_area_names_are_compared_across_layouts(census):
    save_with_two_codes(census, START.replace("柏原二丁目", "柏原三丁目"))
    assert "is 柏原二丁目 in start but 柏原三丁目 in end" in census.get_error_text()


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("将監１０丁目", "将監十丁目", True),
        ("将監12丁目", "将監十二丁目", True),
        ("北２０条西２３丁目", "北二十条西二十三丁目", True),
        ("大字松ヶ崎字上ノ山", "松ケ崎　上の山", True),
        ("髙澤", "高沢", True),
        ("葛\U000e0100原", "葛原", True),
        ("将監１丁目", "将監十丁目", False),
        ("将監１２丁目", "将監二十一丁目", False),
        ("大野田", "東大野田", False),
        ("蛇田字沖", "蛇田字小斎", False),
    ],
)
def test_normalize_area_name_unifies_spellings(one, other, same):
    assert (normalize_area_name(one) == normalize_area_name(other)) == same


@pytest.mark.parametrize("year", ["start", "end"])
@pytest.mark.parametrize(
    ("code", "name", "unit"),
    [
        ("01214001003", "緑ケ丘", "01"),
        ("01214009001", "須川1丁目", "03"),
        ("012140090", "大字須川字北", "03"),
    ],
)
def test_new_code_in_units_town_is_reported(census, year, code, name, unit):
    rows = {"start": START, "end": save_end_table(census)}[year]
    census.save_file(f"{year}.txt", f"{HEADER}{rows}{code},4,見本市,{name},0,,,500\n", "cp932")
    (problem,) = census.get_problems()
    assert f"{code} {name}. Land may have passed between them and the unit {unit}," in problem.message
    census.save_file("own.csv", AREAS)
    census.settings["census"][year]["areas"] = {"file": "own.csv"}
    assert census.get_notices()["census_changes"].units == (unit,)
    census.save_file("own.csv", f"{AREAS}{code},{unit}")
    assert "census_changes" not in census.get_notices()


@pytest.mark.parametrize(
    "rows",
    [
        "01214001003,4,見本市,柏原三丁目,0,,,-",
        "012140090,2,見本市,東須川,0,,,500",
        "012150010,2,隣市,須川,0,,,500",
        "01214004001,4,見本市,須川一丁目,0,,,20\n01214004002,4,見本市,須川二丁目,0,,,30",
    ],
)
def test_unrelated_new_codes_are_accepted(census, rows):
    save_end_table(census, rows=START + rows)
    assert get_end_populations(census) == [300, 1400, 50, 60, 70, 90]


def test_census_reads_boundary_attribute_table(census):
    rows = [row for row in csv.reader(save_end_table(census).splitlines()) if row[1] in "24"]
    lines = [f'{row[0].ljust(11, "0")},{row[3].replace("一", "１")},"{row[7]}"\n' for row in rows]
    census.save_file("end.txt", "KEY_CODE,S_NAME,JINKO\n" + "".join(lines))
    census.settings["census"]["end"]["column"] = "JINKO"
    assert get_end_populations(census) == [300, 1400, 50, 60, 70, 90]
