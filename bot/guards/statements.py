"""Read the statement around a match, in a form that a formatter does not change."""

import re
from collections.abc import Sequence

_MAX_LINES_AROUND = 12
_MAX_LINE_CHARACTERS = 300
_WORD = re.compile(r"\w+")
_CONTINUED = ("(", "[", ",", "=", "\\")


def read_statement_words(lines: Sequence[str], first: int, last: int) -> tuple[str, ...]:
    """Read the words of the statement that holds these lines, counted from 0. Brackets show how far it goes."""
    last = min(last, first + _MAX_LINES_AROUND)
    text = " ".join(line[:_MAX_LINE_CHARACTERS] for line in lines[first : last + 1])
    for line in reversed(lines[max(first - _MAX_LINES_AROUND, 0) : first]):
        above = line[:_MAX_LINE_CHARACTERS].rstrip()
        if not above.endswith(_CONTINUED) and _count_open(text, "([{", ")]}") >= 0:
            break
        text = f"{above} {text}"
    for line in lines[last + 1 : last + 1 + _MAX_LINES_AROUND]:
        if _count_open(text, "([", ")]") <= 0:
            break
        text = f"{text} {line[:_MAX_LINE_CHARACTERS]}"
    return tuple(_WORD.findall(text))


def _count_open(text: str, openers: str, closers: str) -> int:
    return sum(map(text.count, openers)) - sum(map(text.count, closers))
