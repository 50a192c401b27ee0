"""The comment `codeplot: allow NAME because REASON`, on a line or above it."""

import re
from collections.abc import Iterator, Sequence

_WAIVER = re.compile(
    r"codeplot\s*:\s*allow\s+[`'\"]?((?:[\w-]+:)?[\w.-]+)[`'\"]?[\s,:]+because[\s:]+(?=(\W{0,3}\w.{0,200}))",
    re.IGNORECASE,
)
_COMMENT_STARTS = ("#", "//", "/*", "*", "--", "<!--", ";", "%", "{/*", "{#", "(*")
_MAX_COMMENT_LINES = 5
_MAX_LINE_CHARACTERS = 2000


def find_waiver(name: str, lines: Sequence[str], first: int, last: int) -> str:
    """Find the reason for which a match on these lines, counted from 0, is waived for a guard. Empty if it is not."""
    for line in (lines[first], lines[last], *_read_comment_above(lines, first)):
        for waiver in _WAIVER.finditer(line[-_MAX_LINE_CHARACTERS:]):
            if waiver[1].lower() in (name.lower(), name.lower().rpartition(":")[2]):
                return waiver[2].strip()
    return ""


def _read_comment_above(lines: Sequence[str], number: int) -> Iterator[str]:
    """Yield the comment lines right above a line, the nearest first.

    A waiver at the end of a line of code is that line's own, so only lines that are all comment count.
    """
    for line in reversed(lines[max(number - _MAX_COMMENT_LINES, 0) : number]):
        if not line[:_MAX_LINE_CHARACTERS].lstrip().startswith(_COMMENT_STARTS):
            return
        yield line
