"""The tables that a passed fit gives for each response, under the keys of `RESPONSE_SPECS`."""

from collections.abc import Callable

from dialectloss.data.study import Study
from dialectloss.estimands.age_curve import build_age_tables
from dialectloss.estimands.cohort_contrast import add_shared_error
from dialectloss.estimands.group_effects import build_group_curves, build_group_effects
from dialectloss.estimands.loss_tables import build_loss_tables
from dialectloss.estimands.word_change import build_word_tables
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables

# Each takes the study that was fitted and the posterior.
TABLE_BUILDERS: dict[str, Callable[[Study, Posterior], Tables]] = {
    **dict.fromkeys(("loss", "diversity", "lineage_loss"), build_loss_tables),
    "answers": lambda study, draws: build_loss_tables(study, draws) | build_group_effects(study, draws.design),
    "age": lambda study, draws: build_age_tables(study, draws) | build_group_curves(study, draws.design),
    "words": build_word_tables,
}
# Each adds to a posterior the error that its response's rows cannot represent, before any table is built from it.
ERROR_CORRECTIONS = {"words": add_shared_error}
