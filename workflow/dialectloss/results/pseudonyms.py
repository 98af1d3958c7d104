"""Pseudonymous ids for small units and their districts, and their substitution in tables, summaries and configs."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config

UNIT_PREFIX, DISTRICT_PREFIX = "small unit ", "unnamed district "
UNIT_COLUMN_PATTERN = re.compile("unit(_[ab])?")  # the names of the columns and keys that hold a unit's id
WITHHELD = "withheld"


@dataclass(frozen=True)
class Pseudonyms:
    """The pseudonym of each protected id.

    Attributes
    ----------
    units, districts
        Pseudonyms by real id, in the order of the pseudonyms.
    small_districts
        The ids of the districts that have only small units.
    unit_names
        The pseudonyms of `units` by name.
    all_units
        The id of every unit.
    """

    units: Mapping[str, str]
    districts: Mapping[str, str]
    small_districts: Collection[str]
    unit_names: Mapping[str, str]
    all_units: Collection[str]

    def substitute_id(self, kind: str, cell: Any) -> Any:
        """Return `cell`, an id of `kind` ("units" or "districts") or a pair of units, with its pseudonyms last."""
        if kind != "units":
            return self.districts.get(cell, cell) if kind == "districts" else cell
        if not isinstance(cell, str) or not self.units.keys() & (ids := split_unit_ids(cell, self.all_units)):
            return cell
        pseudonyms = sorted(self.units[unit] for unit in ids if unit in self.units)
        return "+".join([*(unit for unit in ids if unit not in self.units), *pseudonyms])

    def find_small_rows(self, table: pd.DataFrame, table_name: str) -> pd.Series:
        """Return whether each row of the result table `table_name` is about a small unit or district."""
        is_small = pd.Series(False, table.index)
        for column, has_id in _find_id_cells(table, table_name, "units").items():
            is_small |= has_id & table[column].map(self._names_small_unit).astype(bool)
        for column, has_id in _find_id_cells(table, table_name, "districts").items():
            is_small |= has_id & table[column].isin(list(self.small_districts))
        return is_small

    def _names_small_unit(self, cell: Any) -> bool:
        return isinstance(cell, str) and bool(self.units.keys() & split_unit_ids(cell, self.all_units))

    def substitute_in_table(self, table: pd.DataFrame, table_name: str) -> pd.DataFrame:
        """Replace the ids in the result table `table_name`. Their rows go last, as a position would identify them."""
        sort_key = pd.Series("", table.index)
        for kind in ("units", "districts"):
            for column, has_id in _find_id_cells(table, table_name, kind).items():
                replaced = table[column].map(partial(self.substitute_id, kind))
                if (is_replaced := has_id & table[column].notna() & (replaced != table[column])).any():
                    table = table.assign(**{column: table[column].mask(is_replaced, replaced)})
                    if kind == "units" or table_name != "units":
                        sort_key += replaced.where(is_replaced, "")
        return table.iloc[sort_key.to_numpy(str).argsort(kind="stable")].reset_index(drop=True)

    def substitute_in_summary(self, value: Any) -> Any:
        """Replace the ids in `value`, a part of summary.json, and remove the numbers of a record about a small unit."""
        if isinstance(value, list):
            pairs = [(item, self.substitute_in_summary(item)) for item in value]
            return [new for old, new in pairs if new == old] + sorted(
                (new for old, new in pairs if new != old), key=str
            )
        if not isinstance(value, dict):
            return value
        check = CHECKS.get(str(value.get("check")))
        replaced = {}
        for key, item in value.items():
            kind = "units" if UNIT_COLUMN_PATTERN.fullmatch(key) else check.case_kind if check and key == "case" else ""
            if isinstance(item, str) and (substitute := self.substitute_id(kind, item)) != item:
                replaced[key] = substitute
        withheld = {key: None for key, item in value.items() if replaced and isinstance(item, float)}
        return {key: self.substitute_in_summary(item) for key, item in value.items()} | withheld | replaced

    def substitute_in_config(self, config: Config) -> Config:
        """Replace the units that `config` names, and withhold any respondent's id. It is returned if it has none."""
        settings = config.model_dump(mode="json", by_alias=True)
        substituted = self._substitute_in_settings(settings)
        return config if substituted == settings else Config.model_validate(substituted)

    def _substitute_in_settings(self, settings: Any, key: str = "") -> Any:
        if key in ("without_units", "same_units"):
            return self._substitute_labels(settings)
        if isinstance(settings, list):
            return [self._substitute_in_settings(item) for item in settings]
        if not isinstance(settings, dict):
            return settings
        result = {name: self._substitute_in_settings(item, name) for name, item in settings.items()}
        if isinstance(row_filter := result.get("where"), dict):
            for column, labels in row_filter.items():
                if column in (
                    settings.get("unit"),
                    settings.get("name"),
                    settings.get("id") if key == "units" else None,
                ):
                    row_filter[column] = self._substitute_labels(labels)
                elif key in ("responses", "speakers", "counts") and column == settings.get("id"):
                    row_filter[column] = [WITHHELD]
        return result

    def _substitute_labels(self, labels: Any) -> Any:
        if isinstance(labels, list):
            pairs = [(label, self._substitute_labels(label)) for label in labels]
            return [new for old, new in pairs if new == old] + sorted(
                (new for old, new in pairs if new != old), key=str
            )
        return {**self.unit_names, **self.units}.get(labels, labels) if isinstance(labels, str) else labels


def assign_pseudonyms(unit_tables: Sequence[pd.DataFrame], small_ids: Collection[str]) -> Pseudonyms:
    """Give a pseudonym to each small unit, and to each district that has only small units or is named after one.

    Ids that are already pseudonyms keep them.

    Parameters
    ----------
    unit_tables
        The units table of each wave. A unit takes its name and district from the last one that has it.
    small_ids
        The ids of the small units.
    """
    units = pd.concat(unit_tables).set_index("unit")
    # Salted with the survey's values, so that a reader who knows the ids cannot compute the pseudonyms' order.
    salt = units[["loss", "n_old", "n_young"]].astype(float).round(6).to_csv()
    units = units[~units.index.duplicated(keep="last")].sort_index()
    is_small = pd.Series(units.index.isin(small_ids), units.index)
    is_all_small = is_small.groupby(units["district"].replace("", None)).all()
    names = {*units.index[is_small], *units["name"][is_small]}
    # Word boundaries are ASCII only, as Japanese has no spaces.
    pattern = re.compile(f"(?<![0-9A-Za-z])(?:{'|'.join(map(re.escape, names))})(?![0-9A-Za-z])", re.IGNORECASE)
    districts = [
        district
        for district, has_only_small in zip(is_all_small.index, is_all_small, strict=True)
        if names and (has_only_small or pattern.search(district) or _is_pseudonym(district, DISTRICT_PREFIX))
    ]
    unit_pseudonyms = _shuffle_and_letter(list(units.index[is_small]), salt, UNIT_PREFIX)
    return Pseudonyms(
        unit_pseudonyms,
        _shuffle_and_letter(districts, salt, DISTRICT_PREFIX),
        list(is_all_small.index[is_all_small]),
        {str(units.at[unit, "name"]): pseudonym for unit, pseudonym in unit_pseudonyms.items()},
        frozenset(units.index),
    )


def split_unit_ids(case: str, unit_ids: Collection[str]) -> list[str]:
    """Split `case` into `unit_ids` if it joins some by plus signs. The ids of a pair can contain one too."""
    if "+" in case and case not in unit_ids:
        if all(part in unit_ids for part in case.split("+")):
            return case.split("+")
        for plus in re.finditer(r"\+", case):
            if (first := case[: plus.start()]) in unit_ids and (second := case[plus.end() :]) in unit_ids:
                return [first, second]
    return [case]


def _find_id_cells(table: pd.DataFrame, table_name: str, kind: str) -> dict[str, pd.Series]:
    """Return, by column, which cells of `table` hold an id of `kind`, which is "units" or "districts"."""
    pattern = UNIT_COLUMN_PATTERN if kind == "units" else re.compile("district")
    cells = {column: pd.Series(True, table.index) for column in table if pattern.fullmatch(str(column))}
    if "case" in table:
        checks = table["check"] if "check" in table else pd.Series(table_name, table.index)
        cells["case"] = checks.isin([name for name, check in CHECKS.items() if check.case_kind == kind])
    if table_name == "turnover" and kind == "units":
        cells["name"] = table["kind"] == "unit"
    return cells


def _is_pseudonym(text: str, prefix: str) -> bool:
    return bool(re.fullmatch(f"{prefix}[A-Z]+", text))


def _shuffle_and_letter(ids: list[str], salt: str, prefix: str) -> dict[str, str]:
    if all(_is_pseudonym(name, prefix) for name in ids):
        return {name: name for name in sorted(ids, key=lambda name: (len(name), name))}
    secret = hashlib.sha256(salt.encode()).digest()
    shuffled = sorted(ids, key=lambda name: hashlib.sha256(secret + name.encode()).digest())
    return {name: prefix + _convert_index_to_letters(index) for index, name in enumerate(shuffled)}


def _convert_index_to_letters(index: int) -> str:
    """Convert 0, 1... to A, B... Z, AA. A number could be mistaken for an id."""
    return (_convert_index_to_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
