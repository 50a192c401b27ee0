"""Separate a record's title from the number and the project's name that may stand before it."""

import re
from collections import Counter
from collections.abc import Sequence

_NUMBER = re.compile(
    r"\[?(?P<label>[A-Za-z]{2,8}(?:[-_][A-Za-z]{1,20}){0,3}[-_ ]?#?)?(?P<number>\d{1,8})(?:[a-z](?=[.:]))?"
    r"(?P<after>\]?[.:)]? +(?:[-–—:|] +)?|\]?:)"
)
_LABEL = re.compile(r"(?:m?adr|dr|rfc|decision|architecture decision record)\b", re.IGNORECASE)
_LEAD = re.compile(r"[^\d:]{2,40}?(?: [-–—|] |: )")


def find_shared_lead(titles: Sequence[str]) -> str:
    """Find the words that most of a folder's titles start with, such as `Shop - `."""
    leads = Counter(lead[0] for title in titles if (lead := _LEAD.match(title)))
    if not leads:
        return ""
    [(commonest, times)] = leads.most_common(1)
    if times > 2 and times * 3 > len(titles):
        return commonest
    return ""


def strip_title(title: str, number: int | None, lead: str = "") -> str:
    """Strip from a title its `lead`, and a number such as `12.` or `ADR-012:`."""
    title = title.removeprefix(lead)
    if (words := _LEAD.match(title)) and _LABEL.fullmatch(words[0].strip(" :-–—|")):
        title = title[words.end() :]
    mark = _NUMBER.match(title)
    if mark is None:
        return title
    label = (mark["label"] or "").strip("-_ #")
    is_punctuated = bool(mark["after"].strip())
    # "Use 2 queues" and "2025 hosting" start with a number that is not the record's.
    if _LABEL.match(label) or mark["number"].startswith("0"):
        is_own = True
    elif label:
        is_own = int(mark["number"]) == number and (is_punctuated or label.isupper())
    else:
        is_own = is_punctuated or int(mark["number"]) == number
    rest = title[mark.end() :].strip()
    if is_own and rest:
        return rest
    return title
