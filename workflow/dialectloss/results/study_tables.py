"""Assemble the tables that describe the prepared study."""

import pandas as pd

from dialectloss.config import Config
from dialectloss.data.study import Study
from dialectloss.estimands.form_shares import compute_form_shares
from dialectloss.estimands.levelling import build_levelling_table
from dialectloss.estimands.variant_shares import build_variant_table, build_variant_unit_table
from dialectloss.inference.result import Tables
from dialectloss.results.schemas.study import NEIGHBOURS, UNITS
from dialectloss.results.schemas.variation import FORM_TABLES


def build_study_tables(study: Study, config: Config) -> Tables:
    """Build the tables of the units, neighbours and forms of `study`, marked as simulated if `config` says so."""
    units = study.units.join(study.covariates.add_prefix("covariate_"))
    if study.unit_columns is not None:
        units = units.join(study.unit_columns.add_prefix("column_"))
    units = units.assign(simulated=config.simulated).reset_index()
    return {
        UNITS.name: UNITS.conform(units).join(units.drop(columns=UNITS.column_names)),
        NEIGHBOURS.name: NEIGHBOURS.conform(pd.DataFrame(study.edges)),
    } | _build_form_tables(study, config)


def _build_form_tables(study: Study, config: Config) -> Tables:
    """Build the tables of FORM_TABLES. They have no rows unless some concept of `study` has two forms."""
    tables = [pd.DataFrame()] * len(FORM_TABLES)
    if form_shares := compute_form_shares(study):
        variants = build_variant_table(form_shares)
        by_unit = build_variant_unit_table(form_shares, variants, study.units.index)
        tables = [variants, by_unit, build_levelling_table(form_shares)]
    return {
        schema.name: schema.conform(table.assign(simulated=config.simulated))
        for schema, table in zip(FORM_TABLES, tables, strict=True)
    }
