"""Statistical disclosure control: mask what would reveal the answers of one or two people.

Each table's schema selects its rule. `suppress_small_cells` masks answers to words and small cells, and applies to
everything that is sent without the responses. `mask_for_publication` adds the rules that keep a small unit's loss from
being solved for, and applies to the report, the paper and a public bundle. Both are idempotent.
"""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.inference.result import Tables
from dialectloss.results.pseudonyms import WITHHELD, Pseudonyms
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.definition import ColumnRole, DisclosureClass, NumberFormat, TableSchema

MIN_CELL_SIZE = 3
# Rounding steps in percentage points, wide enough that one person's answer seldom crosses one.
WORD_SHARE_STEP, WORD_UNIT_STEP = 5, 25
LOSS_STEPS = (1, 2, 5, 10)
MIN_ROUNDING_SD = 6  # points of error that rounding must leave in the sum of the losses that are shown

POINT_FORMATS = (NumberFormat.WHOLE, NumberFormat.SIGNED_WHOLE, NumberFormat.TENTHS, NumberFormat.SIGNED_TENTHS)
# A unit's observed values, each with its number of points per unit of the column.
OBSERVED_UNIT_COLUMNS = {
    **dict.fromkeys(("loss", "loss_earlier", "loss_later", "diversity", "no_change_loss", "excess"), 100),
    "raw": 1,
}
# Values of a unit that no report shows, and that would give its exact loss or the models' coefficients.
UNPUBLISHED_UNIT_COLUMNS = ("old_rate", "fitted", "residual", "elpd", "pareto_k", "approximate_shift")
UNPUBLISHED_TABLES = ("report_labels", "merged_members")  # they link pseudonyms to ids
SAMPLE_SIZE_COLUMNS = ("n_old", "n_young", "units", "fitted_units")
UNIT_CLASSES = (DisclosureClass.UNIT_REGISTER, DisclosureClass.UNIT_VALUES)


def suppress_small_cells(tables: Tables, small_units: Collection[str], public: bool = False) -> Tables:
    """Mask `tables` for sending. The function is idempotent, and leaves the table of units whole.

    Parameters
    ----------
    tables
        Result tables, by name.
    small_units
        The ids of the units to protect.
    public
        Whether the data is public, so that nothing is masked.
    """
    if public:
        return tables
    with_complements = _add_complementary_units(tables["units"], small_units) if "units" in tables else small_units
    masked = {}
    for name, table in tables.items():
        schema = TABLE_SCHEMAS[name]
        hidden_units = with_complements if schema.disclosure is DisclosureClass.WORD_UNIT_VALUES else small_units
        masked[name] = _mask_table(table, schema, hidden_units)
    return masked


def _mask_table(table: pd.DataFrame, schema: TableSchema, hidden_units: Collection[str]) -> pd.DataFrame:
    if schema.disclosure is DisclosureClass.UNIT_REGISTER:
        return table
    # An undeclared column counts as a value, so that it is masked.
    exempt = [column.name for column in schema.columns if column.role is not ColumnRole.VALUE]
    value_columns = list(table.select_dtypes("number").columns.difference(exempt))
    table = _suppress_rows(table, schema, value_columns, hidden_units)
    # These rules do not depend on small units: two analyses that differ by one person would give that person's answers.
    match schema.disclosure:
        case DisclosureClass.WORD_STATISTICS:
            return _reduce_to_direction(table, value_columns)
        case DisclosureClass.WORD_ESTIMATES:
            return _round_word_values(table, schema, value_columns, 1)
        case DisclosureClass.WORD_SHARES:
            return _round_word_values(table, schema, value_columns, WORD_SHARE_STEP)
        case DisclosureClass.WORD_UNIT_VALUES:
            return _round_word_values(table, schema, value_columns, WORD_UNIT_STEP)
        case DisclosureClass.POOLED_COUNTS:
            # An exact count over all units, less one over some of them, would be the answers of the rest.
            return _round_word_values(table, schema, value_columns, 1).assign(used=np.nan)
    return table


def _suppress_rows(
    table: pd.DataFrame, schema: TableSchema, value_columns: list[str], hidden_units: Collection[str]
) -> pd.DataFrame:
    """Primary suppression: blank the values of each row that rests on too few people or describes a hidden unit."""
    people = table.select_dtypes("number").filter(schema.get_columns_with_role(ColumnRole.RESPONDENT_COUNT))
    is_suppressed = _is_small_cell(people).any(axis=1)
    if schema.disclosure in (DisclosureClass.UNIT_VALUES, DisclosureClass.WORD_UNIT_VALUES) and "unit" in table:
        is_suppressed |= table["unit"].isin(hidden_units)
    if not is_suppressed.any():
        return table
    table = table.assign(**{name: table[name].mask(is_suppressed) for name in value_columns})
    return table.assign(reversal=table["reversal"] & ~is_suppressed) if "reversal" in table else table


def _is_small_cell[Counts: (pd.DataFrame, pd.Series)](people: Counts) -> Counts:
    return (people > 0) & (people < MIN_CELL_SIZE)


def _reduce_to_direction(table: pd.DataFrame, value_columns: list[str]) -> pd.DataFrame:
    """Keep only the side of 1 on which each odds ratio lies. As a sum over units, two digits can reveal a term."""
    if "lower" in table and "side" not in table:
        table = table.assign(side=(table["lower"] > 1).astype(int) - (table["upper"] < 1).astype(int))
    table = table.drop(columns="reversal", errors="ignore")
    return table.assign(**{name: np.nan for name in value_columns if name != "side"})


def _round_word_values(table: pd.DataFrame, schema: TableSchema, value_columns: list[str], step: int) -> pd.DataFrame:
    """Round changes and shares to `step` percentage points. Logits are rounded like shares.

    A probability is blanked, since it would give the estimate more exactly.
    """
    formats = {column.name: column.format for column in schema.columns}
    # The interval of a change is in points, whatever its display format.
    is_change = "trend" in formats or formats.get("change") in POINT_FORMATS
    rounded = {}
    for name in value_columns:
        is_in_points = formats.get(name) in POINT_FORMATS or (is_change and name in ("mean", "sd", "lower", "upper"))
        if formats.get(name) is NumberFormat.PROBABILITY:
            rounded[name] = table[name] * np.nan
        elif name != "rank":
            rounded[name] = _round_to_step(table[name], step if is_in_points else step / 100)
    return table.assign(**rounded)


def _round_to_step(values: pd.Series, step: float) -> pd.Series:
    """The second rounding removes floating-point error, and adding 0 removes negative zero."""
    return ((values / step).round() * step).round(10) + 0


def _add_complementary_units(units: pd.DataFrame, small_units: Collection[str]) -> list[str]:
    """Complementary suppression: also hide the next smallest units, until the hidden ones sum to a large enough cell.

    A word's total, less the units that are shown, gives the sum over the hidden units.
    """
    people = units.set_index("unit")[["n_old", "n_young"]].fillna(0)
    hidden_units = list(small_units)
    for unit in people.sum(axis=1).drop(hidden_units, errors="ignore").sort_values(kind="stable").index:
        if not _is_small_cell(people[people.index.isin(hidden_units)].sum()).any():
            break
        hidden_units.append(str(unit))
    return hidden_units


def choose_loss_step(units: pd.DataFrame, small_units: Collection[str]) -> int:
    """Return the step, in points, to which the observed losses in the table `units` are rounded beside `small_units`.

    A model's estimate is nearly linear in the units' losses, so the shown ones can be subtracted from it. Their
    rounding errors, each with a variance of step² / 12, remain in the solution however many estimates are used.
    """
    shown_count = units["loss"][~units["unit"].isin(list(small_units))].count()
    return next((step for step in LOSS_STEPS if step * math.sqrt(shown_count / 12) >= MIN_ROUNDING_SD), LOSS_STEPS[-1])


def mask_for_publication(tables: Tables, pseudonyms: Pseudonyms, config: Config, loss_step: int) -> Tables:
    """Return `tables` with only the values that may be published, and with `pseudonyms` for ids.

    Parameters
    ----------
    tables
        The result tables of a wave, or of the comparison, by name.
    config
        Declares the models that the tables name.
    loss_step
        From `choose_loss_step`.
    """
    tables = suppress_small_cells(tables, list(pseudonyms.units))
    if not pseudonyms.units:
        return tables
    if "checks" in tables:
        tables["checks"] = _flag_most_influential(tables["checks"])
    masked = {}
    for name in (name for name in tables if name not in UNPUBLISHED_TABLES):
        table = _withhold_equations(tables[name], TABLE_SCHEMAS[name], config, loss_step)
        is_small = pseudonyms.find_small_rows(table, name)
        if name == "neighbours":
            table = table[~is_small]
        elif "attempt" not in table:  # the sampler's diagnostics disclose no answer
            table = _blank_numbers(table, TABLE_SCHEMAS[name], is_small)
        masked[name] = pseudonyms.substitute_in_table(
            _mask_unit_text(table, pseudonyms) if name == "units" else table, name
        )
    return masked


def _flag_most_influential(checks: pd.DataFrame) -> pd.DataFrame:
    """Add `most_influential`: whether a refit moves its model's effect most, since its numbers may be withheld."""
    if "most_influential" in checks:
        return checks
    main_points = checks[checks["check"] == "model"].set_index("model")["points"]
    shift = (checks["points"] - checks["model"].map(main_points)).astype(float).abs()
    return checks.assign(most_influential=shift == shift.groupby([checks["check"], checks["model"]]).transform("max"))


def _withhold_equations(table: pd.DataFrame, schema: TableSchema, config: Config, loss_step: int) -> pd.DataFrame:
    """Round or blank the values about other units and the whole survey from which a small unit's could be solved."""
    beta_models = {name: model for name, model in config.declared_models.items() if model.program == "beta"}
    if schema.disclosure in UNIT_CLASSES:
        if "excess" in table and "has_excess" not in table:  # rounding loses the sign of a small excess
            table = table.assign(has_excess=table["excess"] > 0)
        for name in table.columns.intersection(list(OBSERVED_UNIT_COLUMNS)):
            table = table.assign(**{name: _round_to_step(table[name], loss_step / OBSERVED_UNIT_COLUMNS[name])})
        table = table.assign(**dict.fromkeys(table.columns.intersection(UNPUBLISHED_UNIT_COLUMNS), np.nan))
    match schema.name:
        case "estimates":  # a beta model's rows are the losses, so each coefficient is an equation
            focal_terms = table["model"].map({name: model.focal_term for name, model in beta_models.items()})
            return _blank_numbers(table, schema, focal_terms.notna() & (table["term"] != focal_terms))
        case "unit_changes":
            change = _round_to_step(table["loss_later"] - table["loss_earlier"], loss_step / 100)
            return table.assign(change=change.where(table["change"].notna()))
        case "unit_losses":  # its fitted values give its coefficients
            return _blank_numbers(table, schema, table["model"].isin(list(beta_models)))
        case "predictive":  # a minimum can be a small unit's loss, so only its side of the interval is kept
            sides = [table["observed"] < table["lower"], table["observed"] > table["upper"]]
            return table.assign(observed=np.select(sides, [-np.inf, np.inf], np.nan))
        case "predictive_ecdf":
            has_people = config.responses is not None
            return table.assign(observed=table["observed"].where(~table["model"].isin(list(beta_models)) & has_people))
    return table


def _blank_numbers(table: pd.DataFrame, schema: TableSchema, is_blanked: pd.Series) -> pd.DataFrame:
    """Blank all numbers but sample sizes in the rows `is_blanked`."""
    if not is_blanked.any():
        return table
    kept = [*SAMPLE_SIZE_COLUMNS, *schema.get_columns_with_role(ColumnRole.RESPONDENT_COUNT)]
    columns = table.select_dtypes("number").columns.difference(kept)
    return table.assign(**{name: table[name].mask(is_blanked) for name in columns})


def _mask_unit_text(units: pd.DataFrame, pseudonyms: Pseudonyms) -> pd.DataFrame:
    """Remove the name, labels and reason for exclusion of each small unit, and its district unless that is small."""
    is_small = units["unit"].isin(list(pseudonyms.units))
    user_columns = units.filter(regex="^column_").select_dtypes(exclude="number")
    return units.assign(
        **{name: labels.mask(is_small) for name, labels in user_columns.items()},
        name=units["name"].mask(is_small, units["unit"].map(pseudonyms.units)),
        district=units["district"].mask(is_small & ~units["district"].isin(list(pseudonyms.small_districts)), ""),
        excluded=units["excluded"].mask(is_small & (units["excluded"] != ""), WITHHELD),
    )
