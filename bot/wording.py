"""Small turns of phrase that every front end shares."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

_LINKS = re.compile(
    "about|across|after|against|and|as|at|because|before|behind|between|but|by|during|for|from|if|in|instead|into|of|"
    "on|onto|or|over|per|rather|so|than|that|through|to|under|unless|until|via|when|where|which|while|with|within|without",
    re.IGNORECASE,
)
_NEEDS_A_SEQUEL = re.compile(
    rf"{_LINKS.pattern}|an?|the|its|our|their|each|every|no|not|only|is|are|[-–—&]", re.IGNORECASE
)


def shorten(text: str, limit: int, gap: str = " ") -> str:
    """Cut a title after a whole phrase, or else a whole word, and never after a word such as "before" or "the"."""
    if len(text) <= limit:
        return text
    words = text.split(gap)
    fitting = text[: limit + 1].count(gap)
    if not fitting:
        return text[:limit]
    phrase_ends = (at for at in range(fitting, fitting // 2, -1) if _LINKS.fullmatch(words[at]))
    kept = words[: next(phrase_ends, fitting)]
    while len(kept) > 1 and _NEEDS_A_SEQUEL.fullmatch(kept[-1]):
        kept.pop()
    return gap.join(kept)


def clip(text: str, limit: int) -> str:
    """Cut a text to at most `limit` characters, the last of which is then an ellipsis."""
    if len(text) <= limit:
        return text
    return text[: max(limit - 1, 0)].rstrip() + "…"


def clip_to_line(text: str, limit: int) -> str:
    """Put a text on one line, with single spaces, and clip it to `limit` characters."""
    return clip(" ".join(text[: limit * 8].split()), limit)


def format_code_block(code: str, language: str = "") -> str:
    """Format a Markdown code block that no backticks in the code can break."""
    fence = "`" * max(3, _measure_longest_backtick_run(code) + 1)
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def format_inline_code(text: str) -> str:
    """Format a Markdown code span that no backtick or line end in the text can break."""
    words = " ".join(text.split())
    if "`" not in words:
        return f"`{words}`"
    ticks = "`" * (_measure_longest_backtick_run(words) + 1)
    return f"{ticks} {words} {ticks}"


def remove_backticks(text: str) -> str:
    """Take the marks of inline code out of a text that is to be shown plain."""
    return text.replace("`", "")


def _measure_longest_backtick_run(text: str) -> int:
    return max((len(run) for run in re.findall("`+", text)), default=0)


def format_count(number: int, noun: str) -> str:
    """Format a number with its noun: "1 file", "1,200 files"."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {noun}s"


def format_dollars(dollars: float) -> str:
    if 0 < dollars < 0.005:
        return "under $0.01"
    return f"${dollars:,.2f}"


def join_with_or(names: Iterable[str]) -> str:
    """Join at least one name, each once, as "a, b or c"."""
    *first, last = dict.fromkeys(names)
    if not first:
        return last
    return f"{', '.join(first)} or {last}"


def join_with_and(names: Iterable[str]) -> str:
    """Join names as "a, b and c"."""
    listed = list(names)
    if len(listed) < 2:
        return "".join(listed)
    return f"{', '.join(listed[:-1])} and {listed[-1]}"


def suggest_correction(typed: str, known: Iterable[str]) -> str:
    """Ask whether the most similar known name was meant, with a space before the question. Empty if none is similar."""
    import difflib  # A hook imports this module at every read of a file.

    return "".join(f" Did you mean “{name}”?" for name in difflib.get_close_matches(typed, list(known), n=1))


def format_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def format_duration(seconds: float) -> str:
    """Format a length of time, in the largest unit that rounds it by a tenth at most: "3 hours", "90 minutes"."""
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= size and abs(round(seconds / size) * size - seconds) <= seconds / 10:
            return format_count(round(seconds / size), unit)
    return format_count(round(seconds), "second")
