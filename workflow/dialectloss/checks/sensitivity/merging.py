"""Refits on merged units, shared by the checks `merged` and `merge_thresholds`."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.merging import merge_small_units
from dialectloss.data.study import Study
from dialectloss.inference.result import Tables


def build_merged_studies(study: Study, thresholds: list[int]) -> dict[int, Study]:
    """Merge `study` at each `min_old` in `thresholds`, omitting those at which no unit is merged."""
    if study.loss_definition == "given":
        raise NotApplicableError("no_counts")
    studies = {min_old: merged for min_old in thresholds if (merged := merge_small_units(study, min_old)) is not None}
    if not studies:
        raise NotApplicableError("nothing_to_merge")
    return studies


def run_merged_refits(context: CheckContext, studies: dict[int, Study]) -> Tables:
    """Refit the check's models to `studies`, which are keyed by `min_old`."""
    specs = [
        RefitSpec(model, str(min_old), study, {"min_old": min_old, "units": len(study.units)})
        for min_old, study in studies.items()
        for model in context.get_passed_models()
    ]
    return run_refits(context, specs)
