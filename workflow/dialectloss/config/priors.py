"""Prior distributions. Each has a `widen(factor)` that returns a copy with its scale multiplied by `factor`."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat

from dialectloss.config.section import ConfigSection


class Normal(ConfigSection):
    family: Literal["normal"] = "normal"
    mean: float = 0
    sd: PositiveFloat

    @property
    def width(self) -> float:
        return self.sd

    def widen(self, factor: float) -> Self:
        return self.model_copy(update={"sd": self.sd * factor})


class StudentT(ConfigSection):
    family: Literal["student_t"] = "student_t"
    df: PositiveFloat = 3
    mean: float = 0
    scale: PositiveFloat

    @property
    def width(self) -> float:
        return self.scale

    def widen(self, factor: float) -> Self:
        return self.model_copy(update={"scale": self.scale * factor})


class Gamma(ConfigSection):
    family: Literal["gamma"] = "gamma"
    shape: PositiveFloat
    rate: PositiveFloat

    def widen(self, factor: float) -> Self:
        return self.model_copy(update={"rate": self.rate / factor})


class LogNormal(ConfigSection):
    family: Literal["lognormal"] = "lognormal"
    meanlog: float
    sdlog: PositiveFloat

    def widen(self, factor: float) -> Self:
        return self.model_copy(update={"sdlog": self.sdlog * factor})


RealPrior = Annotated[Normal | StudentT, Field(discriminator="family")]
PositivePrior = Annotated[Normal | StudentT | Gamma | LogNormal, Field(discriminator="family")]


class Priors(ConfigSection):
    """The prior of each class of parameter. A normal or Student-t on a positive parameter is truncated at zero."""

    coefficients: RealPrior = Normal(sd=1)
    intercept: RealPrior = Normal(sd=2)
    sd: PositivePrior = StudentT(df=3, scale=2.5)
    phi: PositivePrior = LogNormal(meanlog=3, sdlog=2)
    count_phi: PositivePrior = LogNormal(meanlog=3, sdlog=2)
    cut_none: RealPrior = Normal(mean=-3, sd=2)
    cut_all: RealPrior = Normal(mean=3, sd=2)


# The fields of Priors that each Stan program reads.
PRIOR_KEYS = {
    "beta": ("coefficients", "intercept", "sd", "phi", "cut_none", "cut_all"),
    "count": ("coefficients", "intercept", "sd", "count_phi"),
}
