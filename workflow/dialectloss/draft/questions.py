"""Questions about what the files leave ambiguous, and the parsing of typed answers."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Question:
    """A decision that only the user can make.

    Attributes
    ----------
    text
        The question.
    options
        Example config values, by their descriptions. Until the question is answered, drafting goes on with the first.
    instruction
        What to type in a terminal.
    parse
        Converts a typed answer to a config value, or raises ValueError.
    is_menu
        Whether the answer is given as the numbers of options.
    """

    text: str
    options: Mapping[str, Any]
    instruction: str
    parse: Callable[[str], Any]
    is_menu: bool = True


def parse_integers(text: str) -> list[int]:
    """Return the integers in `text`, which may have any separators and full-width digits."""
    return [int(digits) for digits in re.findall(r"\d+", unicodedata.normalize("NFKC", text))]


def _select_values(text: str, values: Sequence[Any]) -> list[Any]:
    numbers = list(dict.fromkeys(parse_integers(text)))
    if not numbers or not all(1 <= number <= len(values) for number in numbers):
        raise ValueError(f"Type a number from 1 to {len(values)}.")
    return [values[number - 1] for number in numbers]


def create_single_choice(text: str, options: Mapping[str, Any]) -> Question:
    """Create a question whose answer is the value of one of `options`."""

    def parse(answer: str) -> Any:
        value, *others = _select_values(answer, list(options.values()))
        if others:
            raise ValueError("Type only one number.")
        return value

    return Question(text, options, "Type one number", parse)


def create_multiple_choice(text: str, labels: Sequence[str], allow_none: bool = False) -> Question:
    """Create a question whose answer is a list of some of `labels`, which may be empty if `allow_none`."""
    options: dict[str, list[str]] = {label: [label] for label in labels} | ({"(none)": []} if allow_none else {})

    def parse(answer: str) -> list[str]:
        return [label for selected in _select_values(answer, list(options.values())) for label in selected]

    return Question(text, options, "Type one or more numbers", parse)
