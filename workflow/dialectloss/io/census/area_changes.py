"""Detects area codes whose territory changed between two censuses, which would make growth an artefact."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.census.areas import MUNICIPALITY_DIGITS, SUBAREA_DIGITS, TOWN_DIGITS, is_small_area
from dialectloss.io.census.table import Area
from dialectloss.io.census.year import CensusYear
from dialectloss.io.tabular.cells import normalize_label

# Characters that e-Stat's files use interchangeably in one name.
VARIANT_CHARACTERS = str.maketrans(
    "ヶヵがガの之ッ髙﨑嵜澤濱邊邉龍檜嶋舘冨國廣櫻", "ケケケケノノツ高崎崎沢浜辺辺竜桧島館富国広桜"
)
IGNORED_NAME_PARTS = re.compile(r"大字|字|\W")
KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
MAX_REPORTED_CHANGES = 20


def check_area_changes(year: CensusYear, other: CensusYear, shares_area_table: bool, report: ValidationReport) -> None:
    """Report changes between `year` and `other`: as errors if `shares_area_table`, and otherwise as a notice."""
    changes = [*_find_renamed_areas(year, other), *_find_new_areas(other, year), *_find_new_areas(year, other)]
    if shares_area_table:
        remedy = (
            "Compare the two years' maps. Then give one census `areas` of its own, with the codes that cover the same "
            f"land in its year, as in `census.{other.name}.areas`. If only a name changed, a copy of the table will do."
        )
        for _, sentence in changes[:MAX_REPORTED_CHANGES]:
            report.add_error(other.area_file, sentence, remedy)
        if changes[MAX_REPORTED_CHANGES:]:
            remaining_units = format_list(sorted({unit for unit, _ in changes[MAX_REPORTED_CHANGES:]}), 50)
            report.add_error(
                other.area_file, f"Codes also changed in {remaining_units}.", "Correct them in the same way."
            )
    elif changes:
        sentences = " ".join(sentence for _, sentence in changes[:MAX_REPORTED_CHANGES])
        text = f"Check that {{units}} cover the same land in both censuses. {sentences}"
        report.add_notice(
            "census_changes", text, sorted({unit for unit, _ in changes}), columns=[year.name, other.name]
        )


def normalize_area_name(name: str) -> str:
    """Return a comparison key for `name`, equal for 大字松ヶ崎１２丁目 and 松ケ崎十二丁目."""
    normalized = (
        IGNORED_NAME_PARTS.sub("", unicodedata.normalize("NFKC", normalize_label(name)))
        .translate(VARIANT_CHARACTERS)
        .translate(KANJI_DIGITS)
    )
    return re.sub(r"(\d?)十(\d?)", lambda tens: (tens[1] or "1") + (tens[2] or "0"), normalized)


def _find_renamed_areas(year: CensusYear, other: CensusYear) -> Iterator[tuple[str, str]]:
    for code, unit in sorted(year.unit_by_code.items()):
        if other.unit_by_code.get(code) == unit:
            first, second = year.areas[code].name, other.areas[code].name
            if first and second and first != second and normalize_area_name(first) != normalize_area_name(second):
                yield (
                    unit,
                    f"The code {code}, of the unit {unit}, is {first} in {year.name} but {second} in {other.name}.",
                )


def _find_new_areas(year: CensusYear, other: CensusYear) -> Iterator[tuple[str, str]]:
    """Yield a unit and a message for inhabited, unlisted areas that `other` lacks and that share its town."""
    codes_by_town = defaultdict(list)
    for code in sorted(year.unit_by_code):
        for town_key in _list_town_keys(year.areas[code]):
            codes_by_town[town_key].append(code)
    new_areas: dict[str, list[Area]] = defaultdict(list)
    related_codes: dict[str, set[str]] = defaultdict(set)
    for _, area in sorted(year.areas.items()):
        if _is_new_area(area, year, other):
            related = {listed for town_key in _list_town_keys(area) for listed in codes_by_town.get(town_key, [])}
            for unit in {year.unit_by_code[listed] for listed in related}:
                new_areas[unit].append(area)
                related_codes[unit] |= {listed for listed in related if year.unit_by_code[listed] == unit}
    for unit, areas in sorted(new_areas.items()):
        new, kept = _format_areas(areas), _format_areas([year.areas[code] for code in sorted(related_codes[unit])])
        yield (
            unit,
            f"{year.name} has codes that {other.name} lacks and no unit takes: {new}. "
            f"Land may have passed between them and the unit {unit}, which has {kept}.",
        )


def _is_new_area(area: Area, year: CensusYear, other: CensusYear) -> bool:
    code, town = area.code, area.code[:TOWN_DIGITS]
    # A town that is undivided in one year and has subareas in the other covers the same territory.
    is_known = code in other.areas or code in other.children or (town in other.areas and town not in other.children)
    return not (is_known or code in year.children or year.is_listed(code) or area.population == 0)


def _list_town_keys(area: Area) -> list[tuple[str, ...]]:
    """Return keys for the town of `area`, by code and by name: 大野田四丁目 and 大野田字宮 are both in 大野田."""
    if not is_small_area(area.code):
        return []
    town = re.sub(r"\d+丁目?$", "", normalize_area_name(re.split(r"(?<=.)字", area.name.removeprefix("大字"))[0]))
    keys: list[tuple[str, ...]] = [(area.code[:TOWN_DIGITS],)] if len(area.code) == SUBAREA_DIGITS else []
    return [*keys, (area.code[:MUNICIPALITY_DIGITS], town)] if town else keys


def _format_areas(areas: list[Area]) -> str:
    return format_list(f"{area.code} {area.name}".strip() for area in areas)
