"""The rows of a reviewer's bundle: each person's total of words used, for the verdict's models and counted checks.

They are built from a Study whose birth years are banded, so that no comparison of two files can give an exact year.
A refit without some units has no file: `verify` takes its rows from the main model's.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, TypeAdapter

from dialectloss.audit.archive import raise_input_error
from dialectloss.audit.model_data import ModelDataPaths, build_main_designs
from dialectloss.checks.context import CheckContext
from dialectloss.checks.declaration import is_verdict_model
from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.runner import run_in_context
from dialectloss.config import Config
from dialectloss.config.formula import parse_formula
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.errors import format_list
from dialectloss.data.study import Study
from dialectloss.inference.result import FitResult, Tables
from dialectloss.model.columns import ColumnResolver
from dialectloss.model.design import Design
from dialectloss.model.encoding import fit_encoders
from dialectloss.model.families.base import Family
from dialectloss.model.families.beta import Beta
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.responses.registry import RESPONSES
from dialectloss.model.terms import resolve_terms
from dialectloss.storage.tables import write_table

MAIN_FIT = "model"  # the value of `check` for a main model, as in checks.csv
BIRTH_BAND_YEARS = 5
# A person's other number with more distinct values than this could be an age, and is rounded to half its sd.
MAX_EXACT_VALUES = 12
# These are functions of every word's rate of use, which all their digits would give away.
WORD_OFFSETS, WORD_OFFSET_DECIMALS = ("word_mix", "word_spread", "word_list_mix"), 2
PLACE_FACTORS = ("unit", "district", "unit_generation")  # the labels of any other group can identify people
MAX_DESIGNS = 200

type CaseKey = tuple[str, str, str]  # check, model and case


class DesignRecord(BaseModel):
    """What defines a fit besides its rows, which are in models/`file`.csv."""

    check: str
    model: str
    case: str
    file: str = Field(pattern=r"^[a-z0-9_-]+$")
    formula: str
    likelihood: str
    precision_terms: tuple[str, ...]
    text_columns: list[str]
    standardization: dict[str, tuple[float, float]]
    exposure_levels: tuple[float, float] | None
    edges: list[tuple[str, str]] | None


_INDEX = TypeAdapter(list[DesignRecord])


def write_totals(study: Study, config: Config, estimates: pd.DataFrame, paths: ModelDataPaths) -> None:
    """Write under `paths` the rows that the verdict rests on and that the table of units does not give.

    `estimates` is the table of that name. Raises InputError if a total would be the answer to one word.
    """
    records = []
    for index, ((check, model, case), design) in enumerate(_collect_designs(_band_people(study), config, estimates)):
        rows = _select_rows(design)
        if config.responses and "asked" in rows and rows["asked"].max() == 1:
            message = "Each person answered one question, so a total would be that answer."
            raise_input_error(paths.root.relative_to(paths.root.parents[1]), message, "Use --with-responses.")
        write_table(rows, paths, file := model if check == MAIN_FIT else f"{model}-{check}-{index}")
        record = DesignRecord(
            check=check,
            model=model,
            case=case,
            file=file,
            formula=" + ".join(dict.fromkeys(term.format_with_siblings() for term in design.design_info.terms)) or "1",
            likelihood=design.family.name,
            precision_terms=design.model.precision_terms,
            text_columns=list(rows.select_dtypes(exclude="number")),
            standardization={name: value for name, value in design.design_info.standardization.items() if name in rows},
            exposure_levels=design.exposure_levels,
            edges=None if design.edges is None else design.edges[["unit_a", "unit_b"]].to_numpy().tolist(),
        )
        records.append(record)
    write_text_atomically(paths.totals_index, _INDEX.dump_json(records, indent=2).decode())


def _band_people(study: Study) -> Study:
    """Replace each birth year by the middle of its band, and round the people's other fine-grained numbers."""

    def band_years(people: pd.DataFrame | None) -> pd.DataFrame | None:
        if people is None:
            return None
        return people.assign(birth_year=people["birth_year"] // BIRTH_BAND_YEARS * BIRTH_BAND_YEARS + 2)

    def round_numbers(columns: pd.DataFrame | None) -> pd.DataFrame | None:
        if columns is None:
            return None
        numbers = columns.select_dtypes("number")
        fine = numbers.loc[:, numbers.nunique() > MAX_EXACT_VALUES]
        return columns.assign(**(fine / (step := fine.std() / 2)).round() * step)

    return replace(
        study,
        respondents=band_years(study.respondents),
        cohorts=band_years(study.cohorts),
        respondent_terms=round_numbers(study.respondent_terms),
        respondent_columns=round_numbers(study.respondent_columns),
        unfiltered=study.unfiltered and _band_people(study.unfiltered),
    )


def _collect_designs(study: Study, config: Config, estimates: pd.DataFrame) -> Iterator[tuple[CaseKey, Design]]:
    """Yield the main designs that need answers, and the design of each counted refit but those that drop units."""
    lead, models = config.lead_model.name, config.declared_models
    fits = {
        name: FitResult(rows["status"].iloc[0] if len(rows) else "skipped", tables={"estimates": rows})
        for name in models
        for rows in [estimates[estimates["model"] == name]]
    }
    names = [name for name in models if is_verdict_model(name, lead) and models[name].response_spec.row_level != "unit"]
    for name, design in build_main_designs(study, config, names).items():
        yield (MAIN_FIT, name, ""), design

    designs: dict[CaseKey, Design] = {}

    def record_design(check: str, case: str, design: Design) -> None:
        if CHECKS[check].counts_toward_verdict(design.model.name, lead):
            designs[check, design.model.name, case] = design

    for name, check in CHECKS.items():
        if check.in_verdict and check.case_kind != "units" and config.robustness.is_enabled(name):
            inputs = get_check_inputs(config, name)
            declared_fits = {model: fits[model] for model in inputs.fitted_models}
            run_in_context(CheckContext(inputs, study, declared_fits, record_design=partial(record_design, name)))
    yield from designs.items()


def _select_rows(design: Design) -> pd.DataFrame:
    """Return the response and inputs of `design`, in an order and with group labels that say nothing of the people."""
    model, frame = design.model, design.frame
    names = ("unit", *design.family.columns, *RESPONSES[model.response].retained_columns)
    names += (*design.design_info.inputs, *model.precision_terms)
    rows = frame[[name for name in dict.fromkeys(names) if name in frame]]
    rows = rows.round(dict.fromkeys(WORD_OFFSETS, WORD_OFFSET_DECIMALS))
    factors = {factor for term in design.design_info.terms for factor in term.factors}
    relabelled = [name for name in rows if name in factors and name not in PLACE_FACTORS]
    rows = rows.sort_values([name for name in rows if name not in relabelled], kind="stable")
    return rows.assign(**{name: [f"g{code + 1}" for code in pd.factorize(rows[name])[0]] for name in relabelled})


def read_totals(paths: ModelDataPaths, config: Config, main_designs: dict[str, Design]) -> dict[CaseKey, Design]:
    """Build the designs that `write_totals` stored under `paths`. The files are untrusted.

    `main_designs` are those of the models that the table of units gives, whose encoders their refits reuse.
    """
    records, designs, references = _INDEX.validate_json(paths.totals_index.read_bytes()), {}, dict(main_designs)
    if len(records) > MAX_DESIGNS:
        raise ValueError(f"it lists more than {MAX_DESIGNS} fits")
    for record in records:
        is_refit, declared = record.check != MAIN_FIT, config.declared_models[record.model]
        model = replace(declared, formula=record.formula, precision_terms=record.precision_terms)
        rows = _read_rows(paths, record)
        known_encoders = references[record.model].design_info.encoders if is_refit else {}
        terms = [term for term in parse_formula(record.formula) if term.variables or term.kind != "coefficient"]
        info = fit_encoders(terms, rows, record.standardization, known_encoders)
        edges = None if record.edges is None else pd.DataFrame(record.edges, columns=["unit_a", "unit_b"], dtype=str)
        family = _create_family(model.program, record)
        design = Design(model, family, rows, info, config.priors, edges, {}, record.exposure_levels, is_refit)
        family.validate_rows(rows)
        designs[record.check, record.model, record.case] = design = design.replace_rows(rows)
        references.setdefault(record.model, design)
    return designs


def _read_rows(paths: ModelDataPaths, record: DesignRecord) -> pd.DataFrame:
    text = pd.read_csv(paths.get_table_path(record.file), encoding="utf-8-sig", dtype=str, keep_default_na=False)
    text.columns = text.columns.str.removeprefix("'")
    columns = {
        name: cells.str.removeprefix("'") if name in record.text_columns else pd.to_numeric(cells)
        for name, cells in text.items()
    }
    return pd.DataFrame(columns)


def _create_family(program: str, record: DesignRecord) -> Family:
    if program == "beta":
        return Beta(precision_columns=record.precision_terms)
    return {family.name: family for family in (Binomial(), BetaBinomial())}[record.likelihood]


def diff_main_totals(design: Design, study: Study, config: Config, tables: Tables) -> Iterator[str]:
    """Describe how a main `design` from `read_totals` contradicts `config`, the units of `study` or the `tables`."""
    name, rows, declared = design.model.name, design.frame, config.declared_models[design.model.name]
    if config.responses and not isinstance(design.family, BetaBinomial):
        yield "its rows are people, so its likelihood must be the beta-binomial"
    fitted = tables["model_units"].query("model == @name", local_dict={"name": name}).set_index("unit")["rows"]
    row_counts = rows["unit"].value_counts()
    if len(units := fitted.index.symmetric_difference(row_counts.index)):
        yield f"it and tables/model_units.csv differ in {format_list(units)}"
    elif len(units := fitted.index[fitted.notna() & (fitted != row_counts[fitted.index])]):
        yield f"it has another number of rows than tables/model_units.csv for {format_list(units)}"
    if config.responses and not (declared.is_user_defined or config.respondent_covariates or "household" in rows):
        # No missing value can then remove all of a unit's rows.
        units = study.units[
            (study.units["excluded"] == "") & (study.units["district"].notna() | ("district" not in rows))
        ]
        if len(absent := units.index.difference([*row_counts.index, *declared.without_units])):
            yield f"it lacks {format_list(absent)}, which the config does not leave out"
    if rows["unit"].isin(study.units.index).all():
        yield from _diff_unit_inputs(design, study)
    with suppress(NotApplicableError):  # a required column of respondents, which the table of units lacks
        expected = {term.key: term for term in resolve_terms(declared, ColumnResolver(study, rows)).terms}
        actual = {term.key: term for term in design.design_info.terms}
        yield from (f"it lacks the term {expected[key]} of the config" for key in expected.keys() - actual.keys())
        if not config.respondent_covariates:
            yield from (f"the config has no term {actual[key]}" for key in actual.keys() - expected.keys())


def _diff_unit_inputs(design: Design, study: Study) -> Iterator[str]:
    rows, resolver = design.frame, ColumnResolver(study, design.frame[["unit"]])
    for column in design.design_info.inputs:
        with suppress(NotApplicableError):
            expected = resolver.resolve_column(column)
            if pd.api.types.is_numeric_dtype(expected) and pd.api.types.is_numeric_dtype(rows[column]):
                is_equal = np.allclose(rows[column], expected, atol=1e-6)
            else:  # a group's labels may have been replaced
                is_equal = np.array_equal(pd.factorize(rows[column])[0], pd.factorize(expected)[0])
            if not is_equal:
                yield f"its column {column} is not that of tables/units.csv"
