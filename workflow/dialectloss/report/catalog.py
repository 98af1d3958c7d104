"""Message catalogs: the report's text in each language, with the user's labels substituted.

A language's messages are in `locales/<language>/*.toml`, one file per report section, and share one namespace of
dotted keys. A message is a `str.format` template. Besides its own placeholders it may use the shared values of
`create_catalog`, such as `{place}`, or `{Place}` for an initial capital. A key ending in `_one` is the singular form.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from dialectloss.config import Config

LOCALES_DIRECTORY = Path(__file__).with_name("locales")
# A catalog marks identifiers with `backticks`. They are converted to control characters on loading, so that the
# writers can tell them from a backtick in the user's text.
CODE_SPAN = re.compile("\x02([^\x02\x03]*)\x03")


def mark_as_code(identifier: str) -> str:
    """Wrap `identifier` in the markers that writers render as inline code."""
    return f"\x02{identifier}\x03"


def strip_markup(text: str) -> str:
    """Remove the inline code markers from `text`."""
    return CODE_SPAN.sub(r"\1", text)


def convert_to_plain_text(text: str) -> str:
    """Replace the inline code markers in `text` with backticks."""
    return CODE_SPAN.sub(r"`\1`", text)


def capitalize_first(text: str) -> str:
    """Uppercase the first character of `text` and, unlike `str.capitalize`, leave the rest unchanged."""
    return text[:1].upper() + text[1:]


@cache
def load_messages(language: str) -> dict[str, str]:
    """Return the message templates of `language` by dotted key."""
    return read_messages(LOCALES_DIRECTORY / language)


def read_messages(directory: Path) -> dict[str, str]:
    """Merge the TOML files in `directory` by dotted key. Raise ValueError if two files define the same key."""
    templates: dict[str, str] = {}
    for path in sorted(directory.glob("*.toml")):
        for key, template in _flatten_keys(tomllib.loads(path.read_text(encoding="utf-8"))):
            if key in templates:
                raise ValueError(f"Duplicate message key {key!r} in {path}")
            templates[key] = re.sub("`(.*?)`", mark_as_code(r"\1"), template)
    return templates


def _flatten_keys(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten_keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@dataclass(frozen=True)
class MessageCatalog:
    """Formats the messages of one language. The result is unescaped: each writer escapes it for its own format.

    Attributes
    ----------
    language
        Name of a directory in `locales/`.
    shared_values
        Placeholder values available to every message.
    """

    language: str
    shared_values: dict[str, str] = field(default_factory=dict)

    def __call__(self, key: str, /, **values: object) -> str:
        """Format the message `key` with `values`. With `count=1`, `<key>_one` is used if the language defines it."""
        if values.get("count") == 1 and f"{key}_one" in self:
            key += "_one"
        integers = {name: f"{value:,}" for name, value in values.items() if hasattr(value, "__index__")}
        template = load_messages(self.language)[key]
        message = template.format(**self.shared_values | values | integers)
        # Only a leading "the ... model" is capitalized: a user's name keeps its case at the start of a sentence.
        starts_with_model = template.startswith(("{model", "{best")) and template.endswith(".")
        return capitalize_first(message) if starts_with_model else message

    def __contains__(self, key: str) -> bool:
        return key in load_messages(self.language)

    def translate_code(self, kind: str, code: str) -> str:
        """Return the message `code.<kind>.<code>`, or `code` itself if there is none, as for a user-defined name."""
        return self(key) if (key := f"code.{kind}.{code}") in self else code

    def format_list(self, items: Iterable[object], max_items: int = 12, conjunction: str = "and") -> str:
        """Join items as in "a, b and c".

        Parameters
        ----------
        items
            Converted with `str`.
        max_items
            Items past this many are replaced by their count, unless there is only one.
        conjunction
            "and", "or", or "also" (a comma and "and", for joining clauses).
        """
        names, separator = [str(item) for item in items], self("page.comma")
        if len(names) > max_items + 1:
            shown = separator.join(names[:max_items])
            return self(f"page.{conjunction}_more", shown=shown, count=len(names) - max_items)
        if len(names) < 2:
            return "".join(names)
        return self(f"page.{conjunction}", first=separator.join(names[:-1]), last=names[-1])

    def format_models(self, names: Iterable[str]) -> str:
        """Format model `names` as in "the base and spatial models"."""
        translated = [self.translate_code("model", name) for name in names]
        return self("page.models", names=self.format_list(translated), count=len(translated))

    def format_model_title(self, name: str) -> str:
        """Format the model `name` as in "The base model"."""
        return capitalize_first(self.format_models([name]))

    def join_sentences(self, sentences: Iterable[str]) -> str:
        """Join the non-empty `sentences` into a paragraph."""
        return self("page.space").join(filter(None, sentences))


def create_catalog(config: Config, has_words: bool = True, is_gain: bool = False) -> MessageCatalog:
    """Create the catalog for `config.language`, with `config.labels` as its shared values.

    Parameters
    ----------
    config
        Gives the language, the labels and the exposure's name.
    has_words
        Whether the survey has words. If not, loss is not described as loss of dialect forms.
    is_gain
        Whether use rose overall, in which case more loss is described as a smaller gain.
    """
    messages, labels, values = MessageCatalog(config.language), config.labels, {}
    for noun in ("place", "word"):
        values[noun] = getattr(labels, noun) or messages(f"label.{noun}")
        values[f"{noun}s"] = getattr(labels, f"{noun}s") or messages("label.plural", noun=values[noun])
    lost = labels.lost or (messages("label.lost") if has_words else "")
    values |= {noun: messages(f"label.{noun}_of" if lost else f"label.{noun}", lost=lost) for noun in ("use", "loss")}
    column = config.exposure and config.exposure.column
    default_exposure = messages("label.quoted", name=column) if column else messages("label.growth")
    values["exposure"] = labels.exposure or default_exposure
    trend = "gain" if is_gain else "loss"
    values |= {
        name: messages(f"label.when_{trend}.{name}")
        for name in ("change", "more_change", "more_loss", "less_loss", "lose_more", "how_much")
    }
    capitalized = {capitalize_first(name): capitalize_first(value) for name, value in values.items()}
    return MessageCatalog(config.language, values | capitalized)
