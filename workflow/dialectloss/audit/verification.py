"""The findings of a verification, as lines for the reviewer."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

MAX_DIFFERENCES_SHOWN = 6  # for each call of `add_differences`
# What parsing or using a file with arbitrary content can raise.
MALFORMED_FILE_ERRORS = (
    *(LookupError, ValueError, TypeError, AttributeError),
    *(ArithmeticError, IsADirectoryError, RecursionError),
)


@dataclass
class Verification:
    """The findings for one part of a submission: the bundle as a whole, a wave, the comparison, or the claims."""

    title: str
    agreements: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    verified_tables: set[str] = field(default_factory=set)  # those whose numbers were recomputed
    notes: list[str] = field(default_factory=list)  # what a reviewer should know, whether or not it agrees
    refit_failed: bool = False
    headline: str = ""  # for a wave, what is known of the lead's estimate and the verdict if nothing differs
    is_confirmed: bool = False  # whether refits gave both again
    lacks_lead_rows: bool = False  # whether a refit was asked for and the lead model could not be built

    def add_differences(self, file: str, descriptions: Iterable[str]) -> None:
        """Record the first `descriptions` under the name `file`, and the count of the rest."""
        lines = list(descriptions)
        self.differences += [f"{file}: {line}" for line in lines[:MAX_DIFFERENCES_SHOWN]]
        if len(lines) > MAX_DIFFERENCES_SHOWN:
            self.differences.append(f"{file}: and {len(lines) - MAX_DIFFERENCES_SHOWN:,} more differences")

    @contextmanager
    def examine(self, subject: str, agreement: str = "") -> Iterator[None]:
        """Record a missing or malformed file as a difference in `subject`, and `agreement` if the block finds none."""
        difference_count = len(self.differences)
        try:
            yield
        except FileNotFoundError as error:
            self.add_differences(subject, [f"{str(error.filename).rpartition('/')[2]} is missing"])
        except MALFORMED_FILE_ERRORS as error:
            detail = f"{type(error).__name__}: {str(error)[:200]}"
            self.add_differences(subject, [f"not as dialectloss writes it ({detail})"])
        if agreement and len(self.differences) == difference_count:
            self.agreements.append(agreement)
