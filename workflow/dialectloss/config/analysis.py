"""The analysis settings of the config: sampler, convergence gate, priors, models and checks."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from dialectloss.config.models import ModelsConfig
from dialectloss.config.priors import Priors
from dialectloss.config.robustness import Robustness
from dialectloss.config.section import ConfigSection

MIN_DRAWS = 10
MAX_CHAINS = 10_000
MAX_RETRIES = 5
# At MAX_TOTAL_DRAWS even the smallest model needs tens of GB of memory. Together these limits also keep the iteration
# count of the last retry, which has 2^MAX_RETRIES times the draws, within CmdStan's 32-bit integers.
MAX_WARMUP = 100_000_000
MAX_TOTAL_DRAWS = 100_000_000


class Sampler(ConfigSection):
    """The NUTS settings of a main fit. `warmup` and `draws` are per chain."""

    chains: Annotated[int, Field(ge=2, le=MAX_CHAINS)] = 4
    warmup: Annotated[int, Field(ge=1, le=MAX_WARMUP)] = 2000
    draws: Annotated[int, Field(ge=MIN_DRAWS)] = 2000
    adapt_delta: Annotated[float, Field(ge=0.1, lt=1)] = 0.97  # CmdStan rejects lower values
    max_treedepth: Annotated[int, Field(ge=1, le=30)] = 12
    stop_early: bool = True

    @model_validator(mode="before")
    @classmethod
    def _set_default_stop_early(cls, value: Any) -> Any:
        """`stop_early` defaults to false if the user sets `warmup` or `draws`."""
        if isinstance(value, dict) and value.get("stop_early") is None:
            return value | {"stop_early": value.get("warmup") is None and value.get("draws") is None}
        return value

    @model_validator(mode="after")
    def _validate_total_draws(self) -> Self:
        if self.chains * self.draws > MAX_TOTAL_DRAWS:
            raise ValueError(
                f"{self.chains:,} chains of {self.draws:,} draws exceed the limit of {MAX_TOTAL_DRAWS:,} draws in all. "
                "Lower `draws` or `chains`; a few thousand draws are usually enough."
            )
        return self


class Gates(ConfigSection):
    """The limits of the convergence gate, and the number of retries after a failure."""

    max_rhat: Annotated[float, Field(gt=1)] = 1.01
    min_ess: PositiveFloat = 400
    max_divergence_share: NonNegativeFloat = 1 / 8000
    max_treedepth_share: Annotated[float, Field(gt=0, lt=1)] = 0.01
    min_bfmi: PositiveFloat = 0.3
    min_refit_ess: PositiveFloat = 1500
    retries: Annotated[int, Field(ge=0, le=MAX_RETRIES)] = 2


class InferenceSettings(ConfigSection):
    """The settings that determine how a model is fitted or refitted."""

    seed: NonNegativeInt = 1
    sampler: Sampler = Sampler()
    priors: Priors = Priors()
    gates: Gates = Gates()
    refit_method: Literal["auto", "nuts", "approximation"] = "auto"


class Analysis(InferenceSettings, ModelsConfig):
    """The inference settings, the models and the checks."""

    robustness: Robustness = Robustness()
