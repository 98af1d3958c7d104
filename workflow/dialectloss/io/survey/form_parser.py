"""Parser for a cell that names the forms given for a concept."""

import re
from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from dialectloss.config.questionnaire import FormsConfig
from dialectloss.io.tabular.cells import ParseError, clean_text, normalize_label, normalize_spelling

NOTE = r"\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|<[^<>]*>|〔[^〔〕]*〕|【[^【】]*】|〈[^〈〉]*〉|《[^《》]*》"
OUTER_NOTES = re.compile(rf"(?:{NOTE}) ?$"), re.compile(rf"^(?:{NOTE})")
# What a spreadsheet makes of the codes 1/2 or 1-2.
DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?月\d\d?日|\d\d?[-. ]+(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
NON_ANSWER = re.compile(
    r"n\.[ak]|n/a|null|#.+|none|no answer|unknown|not asked|(i )?(don't|do not) know"
    r"|不明|無回答|未調査|該当なし|なし|知らない|わからない"
)
# What users put between forms, or beside a doubtful one.
PUNCTUATION = re.compile(r"[\s・･,;/、|+&=~.?!*-]+")


def iter_without_notes(text: str) -> Iterator[str]:
    """Yield `text`, and then `text` with one outer bracketed note after another removed. A form may have brackets."""
    yield text
    for pattern in OUTER_NOTES:
        while (bare := pattern.sub("", text).strip()) and bare != text:
            yield (text := bare)
    if re.fullmatch(NOTE, text):
        yield text[1:-1].strip()


def compile_piece_pattern(config: FormsConfig) -> re.Pattern[str]:
    """Return a pattern for the text between two of `config.separators`. A separator inside a note does not count."""
    separators = "".join(re.escape(clean_text(separator) or separator) for separator in config.separators)
    return re.compile(rf"(?:{NOTE}|[^{separators}])+")


class FormParser:
    """Parses the cells of one concept.

    Parameters
    ----------
    forms
        The concept's rows of the table of words, with form and code.
    variants
        The form that each other spelling stands for.
    match_case
        Whether a spelling must match in case too.
    is_missing
        The table's test for a missing value.
    """

    def __init__(
        self,
        config: FormsConfig,
        forms: pd.DataFrame,
        variants: Mapping[str, str],
        match_case: bool,
        is_missing: Callable[[str], bool],
    ) -> None:
        self._allows_unlisted, self._is_missing = config.unlisted == "dialect", is_missing
        self._none_keys = set(map(normalize_label, config.none))
        self._listed = set(forms["form"])
        listed = {normalize_spelling(form): form for form in forms["form"]}
        others = {
            normalize_spelling(text): listed.get(normalize_spelling(form), form) for text, form in variants.items()
        }
        self._by_spelling = others | listed
        self._by_label = {} if match_case else {normalize_label(text): form for text, form in self._by_spelling.items()}
        self._by_label |= {normalize_label(c): form for c, form in zip(forms["code"], forms["form"], strict=True) if c}
        self._piece_pattern = compile_piece_pattern(config)
        self._max_pieces = max((len(self._piece_pattern.findall(text)) for text in self._by_spelling), default=1)

    def parse_cell(self, text: str) -> frozenset[str] | None:
        """Return the forms in `text`, or None if it is a missing value."""
        if form := self._find_listed(text):
            return frozenset([form])
        *_, bare = iter_without_notes(text)
        if self._none_keys & {normalize_label(text), normalize_label(bare)}:
            return frozenset()
        if self._is_missing(text) or self._is_missing(bare):
            if self._allows_unlisted and bare == "na":
                remedy = "If it is a form, add it to the table of words. If it is not, write NA."
                raise ParseError(f"{text!r} could be a form, or mean that there is no answer.", remedy)
            return None
        pieces, forms, start = [piece for piece in self._piece_pattern.finditer(text) if piece[0].strip()], [], 0
        while start < len(pieces):
            # Longest match first, so that a listed form with a separator in it is not split.
            for end in range(min(start + self._max_pieces, len(pieces)), start, -1):
                if form := self._find_listed(text[pieces[start].start() : pieces[end - 1].end()]):
                    break
            forms.append(form or self._parse_unlisted(pieces[start][0].strip(), is_alone=len(pieces) == 1))
            start = end
        if not pieces:
            self._check_unlisted(text)
        return frozenset(filter(None, forms))

    def _find_listed(self, text: str) -> str | None:
        """Return the listed form that `text` spells, with or without notes. The marker NA is not the form na."""
        for bare in iter_without_notes(text.strip()):
            if form := bare if bare in self._listed else self._by_spelling.get(normalize_spelling(bare)):
                return form
            if not self._is_missing(bare) and (form := self._by_label.get(normalize_label(bare))):
                return form
        return None

    def _parse_unlisted(self, text: str, is_alone: bool) -> str | None:
        *_, with_last_note, bare = text, *iter_without_notes(text)
        # Square brackets around the whole text mark a transcription.
        is_only_note = re.fullmatch(NOTE, with_last_note) and not with_last_note.startswith("[")
        if self._none_keys & {normalize_label(text), normalize_label(bare)} or (is_only_note and not is_alone):
            return None
        if is_only_note:
            remedy = "Write the form outside the brackets, or list this under `responses.forms.none` or `missing`."
            raise ParseError(f"{text!r} is only a note.", remedy)
        self._check_unlisted(bare)
        return normalize_spelling(bare)

    def _check_unlisted(self, text: str) -> None:
        """Raise ParseError unless `text` can be a new dialect form."""
        if DATE.fullmatch(text):
            message = f"{text!r} is a date, as a spreadsheet makes of codes such as 1/2."
            raise ParseError(message, "Format the column as text, and enter the codes again.")
        parts = [part for part in PUNCTUATION.split(text) if part]
        listed_count = sum(self._find_listed(part) is not None for part in parts)
        if listed_count > 1 or listed_count == len(parts) == 1:
            remedy = (
                "Separate forms by one of `responses.forms.separators`, and put remarks in brackets. "
                "If it is a form of its own, add it to the table of words."
            )
            raise ParseError(f"{text!r} is made of listed forms, but is not one.", remedy)
        is_non_answer = NON_ANSWER.fullmatch(normalize_label(text)) or (self._is_missing(text) and text != "na")
        if is_non_answer or not any(map(str.isalpha, text)):
            remedy = (
                "If it means no answer, list it under `missing`; if no form, under `responses.forms.none`. "
                "If it is a form or its code, add it to the table of words."
            )
            raise ParseError(f"{text!r} is not a listed form of this concept, and does not look like a form.", remedy)
        if not self._allows_unlisted:
            remedy = "Add it to the table of words or of variants, or set `responses.forms.unlisted: dialect`."
            raise ParseError(f"{text!r} is not a listed form of this concept.", remedy)
