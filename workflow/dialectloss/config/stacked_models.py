"""The models of the stacked waves. docs/waves.md explains their columns and estimands."""

from dataclasses import dataclass, replace

from dialectloss.config.models import ModelSpec
from dialectloss.config.responses import RESPONSE_SPECS, ResponseSpec


@dataclass(frozen=True)
class StackedModelSpec(ModelSpec):
    """A model whose rows come from several waves. `change_columns` multiply the exposure in its focal term, if any."""

    change_columns: tuple[str, ...] = ()

    @property
    def response_spec(self) -> ResponseSpec:
        if not self.change_columns:
            return RESPONSE_SPECS["age"]
        return replace(RESPONSE_SPECS["answers"], change_columns=self.change_columns)


def _declare_model(name: str, required: str, optional: str, change_columns: tuple[str, ...] = ()) -> StackedModelSpec:
    return StackedModelSpec(name, name, f"{required} + {optional}", optional, change_columns=change_columns)


_ADJUSTMENTS = "stratum + respondent_covariates + offset(word_mix)"
_CONTRAST_TERMS = f"position + second_unit + {_ADJUSTMENTS} + (1 + time + position | unit) + (1 | unit_band)"

SAME_AGE = _declare_model("same_age", "time", _CONTRAST_TERMS)
SAME_COHORT = _declare_model("same_cohort", "time", _CONTRAST_TERMS)
OVERALL = _declare_model("overall", "time", _CONTRAST_TERMS)
PANEL = _declare_model("panel", "time", "(1 | person) + (0 + time | unit)")
WORD_TRENDS = _declare_model("word_trends", "time", "(1 + time | word)")
# The strata stand in for the main effects of `young` and `time`, which would be collinear with them.
LINK_CHANGE = _declare_model(
    "link_change",
    "exposure + young:exposure + time:exposure + young:time:exposure",
    f"{_ADJUSTMENTS} + (1 + young + time + young:time | unit)",
    ("young", "time"),
)
POOLED_LINK = _declare_model(
    "pooled_link", "exposure + young:exposure", f"{_ADJUSTMENTS} + (1 + young | unit) + (1 + young | visit)", ("young",)
)

CONTRAST_MODELS = (SAME_AGE, SAME_COHORT, PANEL, OVERALL)
LINK_MODELS = (POOLED_LINK, LINK_CHANGE)
STACKED_MODELS = {model.name: model for model in (*CONTRAST_MODELS, WORD_TRENDS, *LINK_MODELS)}
