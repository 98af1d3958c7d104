"""A config under construction: its values, comments and open questions, and their rendering as YAML."""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from dialectloss.config.load import PLACEHOLDER
from dialectloss.draft.questions import Question

# Returns the parsed answer, or raises UnansweredError.
type Asker = Callable[[Question], Any]

LINE_WIDTH = 100
SECTION_ORDER = (
    *("format", "title", "waves", "responses", "counts", "loss", "generations", "words", "units", "exposure"),
    *("covariates", "factors", "adjust_for_sample_size", "boundaries", "neighbours", "robustness"),
)


class UnansweredError(Exception):
    """The user is not at a terminal, or chose to answer later."""


@dataclass
class Entry:
    """One key. A `value` of None writes only the comment. With a `question`, `value` is provisional."""

    value: Any
    comment: str = ""
    question: Question | None = None


@dataclass
class Draft:
    """`entries` is keyed by `section` or `section.key`. `findings` has a sentence on the role of each file."""

    asker: Asker
    entries: dict[str, Entry] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)

    def set_value(self, key: str, value: Any, comment: str = "") -> None:
        """Set `key` to `value`, with `comment` above it. If `value` is None, only the comment is written."""
        self.entries[key] = Entry(value, comment)

    def get_value(self, key: str) -> Any:
        """Return the value of `key`, which may be provisional, or None."""
        return self.entries[key].value if key in self.entries else None

    def ask(self, key: str, question: Question) -> Any:
        """Set `key` to the answer to `question` and return it. If there is none, use its first option for now."""
        try:
            self.entries[key] = Entry(self.asker(question), question.text)
        except UnansweredError:
            self.entries[key] = Entry(next(iter(question.options.values())), question.text, question)
        return self.entries[key].value

    @property
    def open_questions(self) -> dict[str, Question]:
        return {key: entry.question for key, entry in self.entries.items() if entry.question}

    def build_settings(self) -> dict[str, Any]:
        """Return the nested settings, with provisional values for the open questions."""
        settings: dict[str, Any] = {}
        for path, entry in self.entries.items():
            section, _, key = path.partition(".")
            if entry.value is not None:
                (settings.setdefault(section, {}) if key else settings)[key or section] = entry.value
        return settings

    def render(self) -> str:
        """Return the config as YAML, with PLACEHOLDER as the value of each open question."""
        introduction = "Drafted from your files. Check each line; config/README.md explains every key."
        lines = [*_format_comment(introduction), *_format_comment("After each change, run: dialectloss validate .")]
        lines += ["#", *(line for finding in self.findings for line in _format_comment(finding))]
        for section in SECTION_ORDER:
            keys = [path for path in self.entries if path.startswith(f"{section}.")]
            if section in self.entries:
                lines += ["", *_format_entry(section, self.entries[section])]
            elif keys:
                lines += ["", f"{section}:"]
                lines += [
                    f"  {line}" for key in keys for line in _format_entry(key.partition(".")[2], self.entries[key])
                ]
        return "\n".join(lines) + "\n"


def format_value(value: Any) -> str:
    """Format `value` as one line of flow-style YAML that the config's loader reads back unchanged."""
    match value:
        case dict():
            return "{" + ", ".join(f"{format_value(key)}: {format_value(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(format_value, value)) + "]"
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
    if re.fullmatch(r"\w([\w .-]*\w)?", value) and value.lower() not in ("true", "false", "null"):
        return str(value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _format_entry(key: str, entry: Entry) -> Iterator[str]:
    yield from _format_comment(entry.comment)
    if entry.question:
        for description, value in entry.question.options.items():
            text = format_value(value)
            yield _sanitize(
                f"#   {key}: {text}" + ("" if value in (description, [description]) else f"   # {description}")
            )
        yield f"{key}: {PLACEHOLDER}"
    elif entry.value is not None:
        yield f"{key}: {format_value(entry.value)}"


def _format_comment(text: str) -> list[str]:
    return textwrap.wrap(_sanitize(text), LINE_WIDTH, initial_indent="# ", subsequent_indent="# ")


def _sanitize(text: str) -> str:
    """Replace line breaks and control characters from users' cells, which would end a comment or be invalid YAML."""
    return "".join(character if character.isprintable() else " " for character in text)
