"""Drafts `units`, `exposure` and a given `loss`."""

import re
from itertools import combinations, permutations

from dialectloss.core.errors import format_list
from dialectloss.data.design_checks import MIN_UNITS_FOR_EXPOSURE
from dialectloss.draft.document import Draft
from dialectloss.draft.profiles import Column, Table
from dialectloss.draft.questions import create_single_choice

YEAR = re.compile(r"(?<!\d)(?:1[6-9]|20)\d\d(?!\d)")
NO_EXPOSURE = "none: ask only how much was lost, when, and which words"


def draft_units(draft: Draft, table: Table, key: Column, loss: Column | None = None) -> None:
    """Add the keys for the `table` of units, whose ids are in `key` and whose given losses, if any, are in `loss`."""
    columns = {"id": key}
    longitude, latitude = table.find_column("longitude", exclude=[key]), table.find_column("latitude", exclude=[key])
    if longitude and latitude and longitude is not latitude:
        columns |= {"longitude": longitude, "latitude": latitude}
    if district := table.find_column("district", lambda column: 1 < len(column.keys) < len(table), [key]):
        columns["district"] = district
    if name := table.find_column("name", lambda column: not column.is_numeric, list(columns.values())):
        columns["name"] = name
    for config_key, value in (table.location | {role: column.title for role, column in columns.items()}).items():
        draft.set_value(f"units.{config_key}", value)
    if loss:
        draft.set_value("loss.column", loss.title, "Each place's loss, as a share.")
    draft.findings.append(f"{table}: the places ({len(table):,} rows).")

    remaining = [column for column in table.columns if column not in (*columns.values(), loss)]
    if len(table) < MIN_UNITS_FOR_EXPOSURE:
        comment = f"No exposure: comparing places takes at least {MIN_UNITS_FOR_EXPOSURE} of them."
        draft.set_value("exposure", None, comment)
    else:
        _draft_exposure(draft, [column for column in remaining if column.is_numeric and len(column.keys) > 1])
    exposure = draft.get_value("exposure") or {}
    in_exposure = exposure.get("growth") or [exposure.get("column")]
    if unused := [column.title for column in remaining if column.title not in in_exposure]:
        comment = (
            f"Other columns of the places: {format_list(unused, 30)}. To allow for some, add `covariates: [A, B]`."
        )
        draft.set_value("covariates", None, comment)


def _draft_exposure(draft: Draft, numeric_columns: list[Column]) -> None:
    populations = [
        column.title for column in numeric_columns if column.has_role_name("population") or YEAR.fullmatch(column.title)
    ]
    years = {title: match[0] for title in populations if (match := YEAR.search(title))}
    pairs = [pair for pair in combinations(sorted(years, key=years.__getitem__), 2) if years[pair[0]] < years[pair[1]]]
    if len(pairs) == 1:
        comment = "The growth of the population, end / start - 1. For its logarithm, write `log_growth` instead."
        draft.set_value("exposure", {"growth": list(pairs[0])}, comment)
    elif numeric_columns:
        options: dict[str, object] = {
            f"growth from {start} to {end}": {"growth": [start, end]}
            for start, end in pairs or permutations(populations[:4], 2)
        }
        options |= {f"{column.title}, as it is": {"column": column.title} for column in numeric_columns}
        text = "What should the places' loss be compared with?"
        draft.ask("exposure", create_single_choice(text, options | {NO_EXPOSURE: None}))
    else:
        draft.set_value("exposure", None, "No exposure: the table of places has no populations or other numbers.")
