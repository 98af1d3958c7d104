"""A plain-text summary of a Study, which `validate` prints."""

import numpy as np
import pandas as pd

from dialectloss.core.errors import format_list
from dialectloss.data.ages import select_known_ages
from dialectloss.data.study import Study

EXPOSURE_DESCRIPTIONS = {"growth": "growth, end / start - 1", "log_growth": "log(end / start)", "column": "as given"}


def describe_study(study: Study) -> list[str]:
    """Return the lines of the summary of `study`, without its notices."""
    units = study.units[study.units["excluded"] == ""]
    district_count = units["district"].nunique()
    lines = [f"Read {source}" for source in study.sources]
    lines.append(
        f"Units: {len(study.units):,}, of which {len(units):,} are analysed, in {district_count or 'no'} districts"
    )
    if study.lacks_ages:
        lines.append("The counts have no ages, so only the comparison with another wave can show a change.")
    if district_count:
        lines.append(f"Districts, with their units: {_format_frequencies(units['district'])}")
    if study.respondents is not None and study.answers is not None:
        sizes = study.respondents["generation"].value_counts(sort=False)
        lines.append("Respondents: " + ", ".join(f"{count:,} {name}" for name, count in sizes.items() if count))
        used, unused = np.count_nonzero(study.answers > 0), np.count_nonzero(study.answers == 0)
        lines.append(f"Answers: {used:,} used, {unused:,} not used, {study.answers.size - used - unused:,} not asked")
    if study.has_tokens and study.cohorts is not None and study.cohort_counts:
        lines.append(f"Speakers: {len(study.cohorts):,}, with {study.cohort_counts.asked.sum():,} tokens")
    if study.words is not None:
        words = study.words
        breakdown = f"{words['concept'].nunique()} concepts, {words['lineage'].nunique()} lineages"
        # Without concepts, every unassigned column was read as a word, so list them all for the user to check.
        names = format_list(words.index, 8 if words["concept"].notna().any() else 300)
        lines.append(f"Words: {len(words):,} ({breakdown}, {words['standard'].sum()} standard): {names}")
        if words["lineage"].notna().any():
            lines.append(f"Lineages, with their words: {_format_frequencies(words['lineage'])}")
    if units["n_old"].notna().any():
        ranges = (
            f"{units[f'n_{generation}'].min():,.0f} to {units[f'n_{generation}'].max():,.0f} {generation}"
            for generation in ("old", "young")
        )
        lines.append(f"People in a unit: {', '.join(ranges)}")
    if cohort_data := select_known_ages(study):
        first, last = sorted(cohort_data.rows["born"].agg(["min", "max"]).abs())
        lines.append(f"{'Years of birth' if cohort_data.has_birth_years else 'Ages'}: {first:g} to {last:g}")
    measures = {f"Loss ({study.loss_definition})": units["loss"]}
    if study.exposure_kind:
        measures[f"Exposure ({EXPOSURE_DESCRIPTIONS[study.exposure_kind]})"] = units["exposure_raw"]
    for title, values in measures.items():
        lines.append(f"{title}: {values.min():.3f} to {values.max():.3f}, mean {values.mean():.3f}")
    if study.word_predictors:
        lines.append(f"Words' predictors: {format_list(study.word_predictors, 20)}")
    if study.exposure_kind is None:
        return [*lines, "Exposure: none, so the question is only how much was lost, when, and which words"]
    lines.append(f"Adjusted for: {format_list(study.size_terms) or 'no sample size'}")
    lines.append(f"Covariates: {format_list(study.covariates.columns, 20) or 'none'}")
    if study.respondent_covariates:
        lines.append(f"Respondents' covariates: {format_list(study.respondent_covariates, 20)}")
    lines.append("Neighbours: no map" if study.edges is None else f"Neighbours: {len(study.edges):,} pairs")
    return lines


def _format_frequencies(labels: pd.Series) -> str:
    """List the distinct `labels` with their frequencies, rarest first, so that typos are not truncated."""
    counts = labels.value_counts().sort_index().sort_values(kind="stable")
    return format_list((f"{label} ({count:,})" for label, count in counts.items()), 12)
