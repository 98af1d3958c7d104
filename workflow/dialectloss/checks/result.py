"""The stored outcome of a check."""

from dataclasses import dataclass, field

from dialectloss.inference.result import Tables


@dataclass(frozen=True)
class CheckResult:
    """`status` is `done`, with `tables`, or `skipped`, with a key of `core.applicability.SKIP_REASONS` as `reason`."""

    status: str
    reason: str = ""
    tables: Tables = field(default_factory=dict)


SWITCHED_OFF = CheckResult("skipped", "switched_off")
