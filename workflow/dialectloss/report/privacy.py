"""The labels under which the report shows units and districts, in its language. A small one gets its pseudonym."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from dialectloss.report.catalog import MessageCatalog
from dialectloss.results.pseudonyms import assign_pseudonyms, split_unit_ids

SAMPLE_SIZE_COLUMNS = ("n_old", "n_young", "units", "fitted_units", "rows")
# Only tables of sampler diagnostics have this column. They disclose no answers, so their numbers are not masked.
SAMPLER_DIAGNOSTICS_COLUMN = "attempt"


@dataclass(frozen=True)
class UnitLabels:
    """The display names of units and districts.

    Attributes
    ----------
    units, districts
        Unique labels, indexed by id. In `units`, the small units come last.
    small_units
        The ids of the units that have a pseudonym.
    small_districts
        The ids of the districts that have only small units.
    format_list
        Joins the labels of a pair of units.
    """

    units: pd.Series
    districts: pd.Series
    small_units: pd.Index
    small_districts: pd.Index
    format_list: Callable[[list[str]], str]

    def sort_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Sort `table` by its `unit` labels, small units last: their position among the ids would identify them."""
        return table.iloc[pd.Index(self.units).get_indexer(table["unit"]).argsort(kind="stable")]

    def build_pseudonym_key(self) -> pd.DataFrame:
        """Return each small unit's id (`unit`) and pseudonym (`label`)."""
        return pd.DataFrame({"unit": self.small_units, "label": self.units[self.small_units].to_numpy()})


def label_units(
    unit_tables: Sequence[pd.DataFrame], small_ids: Collection[str], messages: MessageCatalog
) -> UnitLabels:
    """Label units by name, and small units by pseudonym.

    Parameters
    ----------
    unit_tables
        The units table of each wave. A unit takes its name from the last one that has it.
    small_ids
        The ids of the small units. A district gets a pseudonym too if it has only these, or is named after one.
    messages
        Gives the form of the pseudonyms.
    """
    pseudonyms = assign_pseudonyms(unit_tables, small_ids)
    units = pd.concat(unit_tables).drop_duplicates("unit", keep="last").set_index("unit").sort_index()
    small_labels = _translate_pseudonyms(pseudonyms.units, messages, "page.small_unit")
    names = units["name"].drop(small_labels.index)
    names = names.where(~names.duplicated(keep=False) & ~names.isin(small_labels), names + " (" + names.index + ")")
    districts = pd.Index(units["district"].replace("", None).dropna().unique()).sort_values().to_series()
    districts.update(_translate_pseudonyms(pseudonyms.districts, messages, "page.small_district"))
    small_districts = pd.Index(list(pseudonyms.small_districts), dtype="str")
    return UnitLabels(
        pd.concat([names, small_labels]), districts, small_labels.index, small_districts, messages.format_list
    )


def anonymize_table(table: pd.DataFrame, case_kinds: pd.Series, labels: UnitLabels) -> pd.DataFrame:
    """Replace ids with labels, and mask all numbers but sample sizes in rows about a small unit or district.

    A refit without a small unit is masked too, since the shift in the slope discloses that unit's loss.

    Parameters
    ----------
    table
        May have ids in the columns `unit`, `district` and `case`.
    case_kinds
        For each row, "units" or "districts" if its `case` is such an id.
    labels
        From `label_units`.
    """
    table, is_masked = table.copy(), pd.Series(False, table.index)
    for id_column, case_kind, names, small_ids in (
        ("unit", "units", labels.units, labels.small_units),
        ("district", "districts", labels.districts, labels.small_districts),
    ):
        for column, has_id in ((id_column, pd.Series(True, table.index)), ("case", case_kinds == case_kind)):
            if column in table and has_id.any():
                ids = [split_unit_ids(cell, names.index) for cell in table[column].fillna("").astype(str)]
                is_masked |= has_id & pd.Series(
                    [any(name in small_ids for name in cell_ids) for cell_ids in ids], table.index
                )
                text = [labels.format_list([names.get(name, "") for name in cell_ids]) for cell_ids in ids]
                table[column] = table[column].mask(has_id, pd.Series(text, table.index, dtype="str"))
    if is_masked.any() and SAMPLER_DIAGNOSTICS_COLUMN not in table:
        value_columns = table.select_dtypes("number").columns.difference(SAMPLE_SIZE_COLUMNS)
        table[value_columns] = table[value_columns].mask(is_masked, axis=0)
    return table


def _translate_pseudonyms(pseudonyms: Mapping[str, str], messages: MessageCatalog, message_key: str) -> pd.Series:
    labels = [messages(message_key, letters=pseudonym.rpartition(" ")[2]) for pseudonym in pseudonyms.values()]
    return pd.Series(labels, pd.Index(list(pseudonyms), dtype="str"), dtype="str")
