"""Detects look-alikes of YAML punctuation, as typed with a Japanese keyboard or a word processor."""

import re
from collections.abc import Iterator

from dialectloss.core.errors import CONFIG_FILE, Problem

TYPO_MESSAGES = {
    r"^ *[\t\u3000\u00a0]\s*\S": "The line is indented with a tab or a wide space. Use ordinary spaces.",
    r"^\s*(- )?\w+(：|:[\u3000\u00a0])": "The colon or the space after it is a wide one. Type `: ` in half width.",
    r"[\[{][^\]}\"']*[、，]": "The list has a wide comma. Separate its items with `, ` in half width.",
    r"(^\s*|[{,] *)\w+:[^\s/\\]": "A colon has no space after it. Write `key: value`.",
}


def find_typos(source: bytes) -> Iterator[Problem]:
    """Yield likely causes of errors in `source`. Use it only on an invalid config: a title may contain them too."""
    lines = [line.partition("#")[0] for line in source.decode("utf-8-sig", errors="replace").splitlines()]
    for pattern, text in TYPO_MESSAGES.items():
        if line_numbers := [number for number, line in enumerate(lines, 1) if re.search(pattern, line)]:
            message, _, remedy = text.partition(". ")
            yield Problem(CONFIG_FILE, line_numbers[0], None, f"{message}.", remedy)
