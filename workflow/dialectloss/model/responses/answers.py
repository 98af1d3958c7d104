"""The response `answers`: the uses of each old or young respondent or speaker, or of each generation in a unit."""

from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data import trials
from dialectloss.data.study import Study
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.responses.base import Response, ResponseRows


def _build_rows(study: Study, model: ModelSpec) -> ResponseRows:
    with_adjustments = any(name in model.columns for name in (*trials.ADJUSTMENT_COLUMNS, "sampling_error"))
    if (rows := trials.build_answer_rows(study, with_adjustments=with_adjustments)) is None:
        raise NotApplicableError("no_counts")
    if rows.empty:
        raise NotApplicableError("no_generations")
    young = rows[rows["young"] == 1]
    if study.exposure_kind and young["used"].sum() in (0, young["asked"].sum()):
        raise NotApplicableError("young_all_alike")
    return ResponseRows(rows, BetaBinomial() if "respondent" in rows else Binomial())


ANSWERS = Response(_build_rows, retained_columns=("young", "word_list_mix", "group_size"))
