"""Reading an answer that names several options, such as "1 and 3, because it broke twice"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.agent.state.histories import is_question
from storage.values import Request

_JOINER = r"(?:\s?[,，、،]\s?(?:and |& ?)?| ?[&+＆＋・と和و] ?| and |[ \u3000])"
OPTION_NUMBER = r"(?:10|\d)"
NUMBER_LIST = re.compile(
    rf"(?:(?:both|options?) )?#?{OPTION_NUMBER}(?:{_JOINER}#?{OPTION_NUMBER}){{0,9}}(?!\w|[.,]\d\d|\.\d)", re.IGNORECASE
)
# Not "2 and 3 are wrong" or "1: no, 2: yes", where a number is no tick.
_OWN_WORDS = re.compile(r"[,.;]?\s+((?:because|since|and|also|plus|but)\b.+)", re.IGNORECASE | re.DOTALL)
_NEW_SENTENCE = re.compile(r"(?:[,.;،]\s+|。\s*|\s*\n\s*)(\D.*)", re.DOTALL)
_ALL = re.compile(r"all(?: of (?:them|these|those|the above))?", re.IGNORECASE)


class Ticks(NamedTuple):
    """An answer to a question of fact."""

    numbers: list[int]
    words: str = ""


def parse_ticks(text: str, request: Request) -> Ticks | None:
    """Read the options that a reply ticks, and the words after them. None unless it plainly starts with ticks."""
    text = text.strip()
    offered = range(1, len(request.options) + 1)
    if not request.several or is_question(text):
        return None
    if _ALL.fullmatch(text.rstrip(".!")):
        return Ticks(list(offered))
    listed = NUMBER_LIST.match(text)
    if listed is None:
        return None
    numbers = sorted({int(number) for number in re.findall(OPTION_NUMBER, listed[0])})
    if not set(numbers) <= set(offered):
        return None
    rest = text[listed.end() :]
    if not rest.strip(".! 。！"):
        return Ticks(numbers)
    words = _OWN_WORDS.fullmatch(rest)
    if words is None and len(numbers) > 1:
        words = _NEW_SENTENCE.fullmatch(rest)
    if words is None:
        return None
    return Ticks(numbers, words[1])


def format_ticks(numbers: Sequence[int], words: str, request: Request) -> str:
    """Word an answer for the log: the labels of the ticked options, and then the person's own words."""
    labels = "; ".join(request.options[number - 1].label for number in numbers)
    if labels and words:
        return f"{labels} — {words}"
    return labels or words
