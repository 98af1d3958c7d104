"""Each unit's loss, and the loss that its sample sizes alone would produce if the generations did not differ."""

from dialectloss.checks.context import CheckContext
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.trials import compute_no_change_loss
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    if (no_change_loss := compute_no_change_loss(context.study)) is None:
        raise NotApplicableError("no_respondents")
    table = context.study.units[["n_old", "n_young", "loss"]].assign(no_change_loss=no_change_loss).dropna()
    return {"effort": table.assign(excess=table["loss"] - table["no_change_loss"]).reset_index()}
