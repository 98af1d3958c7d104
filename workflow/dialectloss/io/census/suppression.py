"""Traces suppressed cells (X) to their receiving areas, and reports the units whose populations they bias."""

from collections import defaultdict

from dialectloss.core.errors import ValidationReport
from dialectloss.io.census.areas import MUNICIPALITY_DIGITS, SUBAREA_DIGITS, TOWN_DIGITS
from dialectloss.io.census.year import CensusYear

LINKED_NOTICES = {
    "withheld_count": "In {name}, a withheld count (X) is missing from {units}, so the population is too low.",
    "received_count": "In {name}, another area's withheld count was added to {units}, so the population is too high.",
}
UNLINKED_NOTICES = {
    "withheld_count": "In {name}, a count (X) of {units} was added to an area that the table does not name, "
    "so the population may be too low.",
    "received_count": "In {name}, the count of an area that the table does not name was added to {units}, "
    "so the population may be too high.",
}


def resolve_suppressed_counts(year: CensusYear, report: ValidationReport) -> dict[str, float]:
    """Return the population that each unit recovers from subtotals in `year`, and report transfers between units."""
    receiving_areas = _find_receiving_areas(year)
    sources_by_area = defaultdict(list)
    for code, receiving_area in receiving_areas.items():
        sources_by_area[receiving_area].append(code)
    recovered: dict[str, float] = {}
    source_units, receiving_units = set(), set()
    for receiving_area, codes in sources_by_area.items():
        receiving_unit = year.find_unit(receiving_area)
        if receiving_area in year.children and not year.is_listed(receiving_area):
            # No unit sums this subtotal, so its residual goes to the unit that has all its suppressed subareas.
            units = {year.find_unit(code) for code in codes if code.startswith(receiving_area)}
            receiving_unit = units.pop() if len(units) == 1 and _compute_residual(year, receiving_area) >= 0 else None
            if receiving_unit:
                recovered[receiving_unit] = recovered.get(receiving_unit, 0) + _compute_residual(year, receiving_area)
        if others := {year.find_unit(code) for code in codes} - {receiving_unit}:
            source_units |= others
            receiving_units.add(receiving_unit)
    _add_notices(LINKED_NOTICES, source_units, receiving_units, year, report)
    _add_notices(
        UNLINKED_NOTICES,
        *_find_unlinked_units(year, {*receiving_areas, *sources_by_area}),
        year,
        report,
        reason="unlinked",
    )
    return recovered


def _find_receiving_areas(year: CensusYear) -> dict[str, str]:
    """Map the code of each suppressed cell to that of its receiving area, where the table identifies it."""
    links = {code: area.code for area in year.areas.values() for code in area.added_from}
    links |= {area.code: area.added_to[0] for area in year.areas.values() if area.is_suppressed and area.added_to}
    for code, area in year.areas.items():
        if not area.is_suppressed or code in links or len(code) != SUBAREA_DIGITS:
            continue
        town = year.areas.get(code[:TOWN_DIGITS])
        if town and (town.code in links or _compute_residual(year, town.code) > 0):
            links[code] = town.code
    # Subareas may be added to a subtotal that is itself suppressed; they then take its receiving area.
    return {
        code: links.get(receiving_area, receiving_area)
        for code, receiving_area in links.items()
        if code not in year.children
    }


def _compute_residual(year: CensusYear, town: str) -> float:
    """Return the subtotal of `town` minus its unsuppressed subareas, or NaN if it has no subtotal."""
    subareas = [year.areas[code] for code in year.children.get(town, [])]
    subtotal = year.areas[town].population if town in year.areas else float("nan")
    return subtotal - sum(subarea.population for subarea in subareas if not subarea.is_suppressed)


def _find_unlinked_units(year: CensusYear, linked: set[str]) -> tuple[set[str | None], set[str | None]]:
    """Return the source and receiving units of flagged areas that are not `linked`, matched by municipality."""
    by_municipality = defaultdict(list)
    for code, area in year.areas.items():
        if (area.is_suppressed or area.is_flagged) and code not in linked and code not in year.children:
            by_municipality[code[:MUNICIPALITY_DIGITS]].append(area)
    source_units, receiving_units = set(), set()
    for areas in by_municipality.values():
        sources = {year.find_unit(area.code) for area in areas if area.is_suppressed}
        receivers = {year.find_unit(area.code) for area in areas if not area.is_suppressed}
        if not (sources == receivers and len(sources) == 1):
            source_units |= sources
            receiving_units |= receivers
    return source_units, receiving_units


def _add_notices(
    texts: dict[str, str],
    source_units: set[str | None],
    receiving_units: set[str | None],
    year: CensusYear,
    report: ValidationReport,
    **values: str,
) -> None:
    for kind, units in {"withheld_count": source_units, "received_count": receiving_units}.items():
        if unit_ids := sorted(filter(None, units)):
            report.add_notice(kind, texts[kind].replace("{name}", year.name), unit_ids, column=year.name, **values)
