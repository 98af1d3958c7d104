"""Asks a drafted config's questions in the terminal."""

import sys
from typing import Any

from dialectloss.draft.document import UnansweredError
from dialectloss.draft.questions import Question


def ask_in_terminal(question: Question) -> Any:
    """Prompt until `question` has a valid answer. Raises UnansweredError on an empty one, or with no terminal."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise UnansweredError
    print(f"\n{question.text}")
    if question.is_menu:
        print(*(f"  {number}. {description}" for number, description in enumerate(question.options, 1)), sep="\n")
    while True:
        try:
            answer = input(f"{question.instruction}, or just Enter to decide later: ")
        except EOFError:
            raise UnansweredError from None
        if not answer.strip():
            raise UnansweredError
        try:
            return question.parse(answer)
        except ValueError as error:
            print(error)
