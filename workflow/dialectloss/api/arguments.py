"""Validation of the names that callers pass, and the error for a result that does not exist."""

from collections.abc import Iterable

from dialectloss.core.errors import InputError, Problem, suggest_closest_match


class NoResultError(RuntimeError):
    """The survey lacks an input that a model or check needs, or a model failed the convergence gate."""


def select_wave(waves: list[str], wave: str | None) -> str:
    """Return `wave`, which must be one of `waves`, or the only one of them if it is None."""
    if wave is None and len(waves) > 1:
        raise InputError([Problem(None, None, None, "There are several waves.", f"Name one of: {', '.join(waves)}.")])
    return waves[0] if wave is None else require_name(str(wave), waves, "wave")


def require_name(name: str, names: Iterable[str], kind: str) -> str:
    """Return `name` if it is one of `names`. Otherwise raise an InputError that says there is no such `kind`."""
    if name not in (choices := list(names)):
        remedy = suggest_closest_match(name, choices)
        raise InputError([Problem(None, None, None, f"There is no {kind} {name!r}.", remedy)])
    return name
