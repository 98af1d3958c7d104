"""Notices about the units of a prepared Study."""

from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.data.loss import get_dialect_mask
from dialectloss.data.straightlining import find_straightliners
from dialectloss.data.study import Study
from dialectloss.io.survey.generations import OLD, YOUNG

NEAR_BOUND_DISTANCE = 0.005
ZERO_LOSS_SHARE = 0.8  # of units with no repertoire loss, from which usage loss is suggested


def add_unit_notices(study: Study, survey: SurveyConfig, report: ValidationReport) -> None:
    """Add to `report` the notices on excluded units, boundary losses, islands and missing values in `study`."""
    for reason, group in study.units.groupby("excluded"):
        if reason:
            report.add_notice(
                "excluded", f"Left out of the models that need it, as {reason}: {{units}}.", group.index, reason=reason
            )
    units = study.units[study.units["excluded"] == ""]
    loss = units["loss"]
    if study.loss_definition == "repertoire" and not survey.loss.definition and (loss == 0).mean() >= ZERO_LOSS_SHARE:
        count = int((loss == 0).sum())
        text = (
            f"The loss is 0 in {count:,} of {len(loss):,} units, since a word is lost only if no young person uses it. "
            "To measure how much less the young use words, set `loss: {definition: usage}`."
        )
        report.add_notice("try_usage", text, count=count)
    is_near_bound = ((loss > 0) & (loss <= NEAR_BOUND_DISTANCE)) | ((loss < 1) & (loss >= 1 - NEAR_BOUND_DISTANCE))
    conditions = {
        "no_loss": (loss <= 0, "The loss is 0 or less in {units}, so the likelihood is the ordered beta."),
        "all_lost": (loss >= 1, "The loss is 1 in {units}, so the likelihood is the ordered beta."),
        "near_end": (
            is_near_bound,
            f"The loss is within {NEAR_BOUND_DISTANCE} of 0 or 1 in {{units}}, which can sway a beta model.",
        ),
    }
    if study.exposure_kind is None:
        conditions = {}
    if survey.units and survey.units.district:
        conditions["no_district"] = (units["district"].isna(), "No district is given for {units}.")
    if study.size_terms:
        lacks_size = units[list(study.size_terms)].isna().any(axis=1)
        conditions["no_sample_size"] = (lacks_size, "A sample size is missing or zero for {units}.")
    if study.edges is not None:
        analysed_edges = study.edges[study.edges.isin(list(units.index)).all(axis=1)]
        is_island = ~units.index.isin(analysed_edges.to_numpy().ravel())
        conditions["islands"] = (is_island, "With no neighbour among the analysed units, these are islands: {units}.")
    for kind, (mask, text) in conditions.items():
        if mask.any():
            report.add_notice(kind, text, units.index[mask])
    is_missing = study.covariates.loc[units.index].isna()
    if is_missing.any(axis=None):
        text = "A covariate is missing for {units}, which the covariate model leaves out."
        report.add_notice(
            "no_covariate",
            text,
            units.index[is_missing.any(axis=1)],
            columns=list(is_missing.columns[is_missing.any()]),
        )
    if count := _count_people_without_covariates(study):
        text = f"Respondents who lack a covariate, and whom the count model leaves out: {count:,}."
        report.add_notice("no_respondent_covariate", text, count=count)
    if study.respondents is not None:
        all_yes, all_no = (int(mask.sum()) for mask in find_straightliners(study))
        if all_yes + all_no:
            text = (
                f"Respondents who gave one answer throughout: {all_yes:,} use every word, and {all_no:,} none. "
                "They stay in the main result, and the check `straightlining` refits without them."
            )
            report.add_notice("straightlining", text, all_yes=all_yes, all_no=all_no)
    if study.counts and study.words is not None:
        old, young = (study.counts.asked[:, index] > 0 for index in (OLD, YOUNG))
        unmatched = ((old != young) & get_dialect_mask(study)).sum(axis=1) * (old.any(axis=1) & young.any(axis=1))
        if count := int(unmatched.sum()):
            text = f"Words asked of only one generation of a unit, and not counted there: {count:,}, in {{units}}."
            report.add_notice("unmatched_words", text, study.units.index[unmatched > 0], count=count)


def _count_people_without_covariates(study: Study) -> int:
    if study.respondent_terms is None:
        return 0
    is_missing = study.respondent_terms.isna().any(axis=1).to_numpy()
    if study.rows_are_people or not study.cohort_counts:
        return int(is_missing.sum())
    return int(study.cohort_counts.asked[is_missing].max(axis=1).sum())
