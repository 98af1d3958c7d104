"""The `robustness` section of the config: one key for each check, with that check's settings."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, TypeAdapter, model_validator

from dialectloss.config.section import ConfigSection
from dialectloss.config.values import RowFilter
from dialectloss.core.power_target import REFERENCE_EFFECT

# Resource limits for `verify`, which repeats checks with the settings of an untrusted bundle.
MAX_VERIFIED_CASES = 20
MAX_VERIFIED_GROUP_REFITS = 100
MAX_VERIFIED_UNIT_REFITS = 200
MIN_VERIFIED_POWER_MCSE = 0.04


class CheckSettings(ConfigSection):
    """The settings of one check. A bare boolean is short for `{enabled: <boolean>}`."""

    enabled: bool = True

    @model_validator(mode="before")
    @classmethod
    def _expand_flag(cls, value: Any) -> Any:
        return {"enabled": value} if isinstance(value, bool | str) else value

    def apply_resource_limits(self) -> Self:
        """Return these settings with the amount of work capped for `verify`."""
        return self


class LeaveOneOutSettings(CheckSettings):
    max_units: NonNegativeInt = 60
    refits: PositiveInt = 20

    def apply_resource_limits(self) -> Self:
        limited = {key: min(getattr(self, key), MAX_VERIFIED_UNIT_REFITS) for key in ("max_units", "refits")}
        return self.model_copy(update=limited)


class LeaveGroupOutSettings(CheckSettings):
    refits: PositiveInt = 30

    def apply_resource_limits(self) -> Self:
        return self.model_copy(update={"refits": min(self.refits, MAX_VERIFIED_GROUP_REFITS)})


class MergedSettings(CheckSettings):
    min_old: PositiveInt = 5


class MergeThresholdsSettings(CheckSettings):
    min_old: list[PositiveInt] = Field(default=[3, 5, 8, 10], min_length=1)

    def apply_resource_limits(self) -> Self:
        return self.model_copy(update={"min_old": self.min_old[:MAX_VERIFIED_CASES]})


class PowerSettings(CheckSettings):
    effects: list[float] = Field(default=[0, -0.15, -REFERENCE_EFFECT, -0.50], min_length=1)
    mcse: float = Field(default=0.02, gt=0, lt=1)
    replicates: PositiveInt | None = None

    def apply_resource_limits(self) -> Self:
        max_replicates = round(0.25 / MIN_VERIFIED_POWER_MCSE**2)  # a proportion's variance is at most 0.25
        limited = {
            "effects": self.effects[:MAX_VERIFIED_CASES],
            "mcse": max(self.mcse, MIN_VERIFIED_POWER_MCSE),
            "replicates": self.replicates and min(self.replicates, max_replicates),
        }
        return self.model_copy(update=limited)


class BirthCutsSettings(CheckSettings):
    years: PositiveInt = 5


class ShuffleSettings(CheckSettings):
    replicates: int = Field(default=40, ge=2)


class PriorRefitsSettings(CheckSettings):
    factor: float = Field(default=3, gt=1)


def _apply_enabled_flag(subsets: Any) -> Any:
    """Accept `false` or an `enabled` key for `subsets`, as for every other check, and return only the filters."""
    settings = subsets if isinstance(subsets, dict) else {"enabled": subsets}
    if not isinstance(flag := settings.get("enabled"), bool | str):
        return subsets
    try:
        is_enabled = TypeAdapter(bool).validate_python(flag)
    except ValueError:
        return subsets
    return {name: row_filter for name, row_filter in settings.items() if is_enabled and name != "enabled"}


class Robustness(ConfigSection):
    """The settings of every check, under the names of `checks.registry.CHECKS`."""

    subsets: Annotated[dict[str, RowFilter], BeforeValidator(_apply_enabled_flag)] = Field(default={})
    leave_one_out: LeaveOneOutSettings = LeaveOneOutSettings()
    influential_pair: CheckSettings = CheckSettings()
    straightlining: CheckSettings = CheckSettings()
    restored: CheckSettings = CheckSettings()
    merged: MergedSettings = MergedSettings()
    normal_scores: CheckSettings = CheckSettings()
    adjusted: CheckSettings = CheckSettings()
    blanks_as_no: CheckSettings = CheckSettings()
    precision: CheckSettings = CheckSettings()
    other_loss: CheckSettings = CheckSettings()
    curve: CheckSettings = CheckSettings()
    power: PowerSettings = PowerSettings()
    merge_thresholds: MergeThresholdsSettings = MergeThresholdsSettings()
    leave_district_out: LeaveGroupOutSettings = LeaveGroupOutSettings()
    leave_concept_out: LeaveGroupOutSettings = LeaveGroupOutSettings()
    birth_cuts: BirthCutsSettings = BirthCutsSettings()
    baseline: CheckSettings = CheckSettings()
    shuffle: ShuffleSettings = ShuffleSettings()
    prior_refits: PriorRefitsSettings = PriorRefitsSettings()
    lineage_slopes: CheckSettings = CheckSettings()
    power_scaling: CheckSettings = CheckSettings()
    predictive: CheckSettings = CheckSettings()
    comparison: CheckSettings = CheckSettings()
    bayes_factor: CheckSettings = CheckSettings()
    moran: CheckSettings = CheckSettings()
    effort: CheckSettings = CheckSettings()
    word_odds: CheckSettings = CheckSettings()

    @model_validator(mode="before")
    @classmethod
    def _expand_flag(cls, value: Any) -> Any:
        """Apply a bare boolean, as in `robustness: false`, to every check."""
        if isinstance(value, bool | str):
            return dict.fromkeys(cls.model_fields, TypeAdapter(bool).validate_python(value))
        return value

    def is_enabled(self, check_name: str) -> bool:
        """Return whether `check_name` is switched on. `subsets` always is, and is skipped if it has no filters."""
        return check_name == "subsets" or getattr(self, check_name).enabled
