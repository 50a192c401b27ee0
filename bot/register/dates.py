"""Read a date as people write it in a record."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Literal, NamedTuple

_DATE = re.compile(
    r"(?P<iso>\d{4}-\d\d-\d\d)|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?(?:st|nd|rd|th)?[- ][A-Za-z]{3,9},?[- ]\d{4}|(?<![^\W_])[A-Za-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
)
_BARE_DATE = re.compile(rf"(?P<mark>[*_]{{0,2}})(?P<date>{_DATE.pattern})(?P=mark)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]\d{4}")
_MONTHS = 12
_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d %B %Y", "%d %b %Y", "%d-%B-%Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y", "%B %d %Y", "%b %d %Y"),
)

DateOrder = Literal["day first", "month first"]


class WrittenDate(NamedTuple):
    day: date
    format: str


def find_date(text: str, order: DateOrder | None = None) -> WrittenDate | None:
    """Find the first date in a line, with the `strftime` format in which it is written.

    One such as 02/06/2024 is read in the given order, and is left out if there is none.
    """
    found = _DATE.search(text[:500])
    if found is None:
        return None
    with suppress(ValueError):
        return WrittenDate(date.fromisoformat(found[0]), "%Y-%m-%d")
    written = re.sub(r"(?<=\d)(?:st|nd|rd|th)", "", found[0])
    for form in _list_formats(written, order):
        with suppress(ValueError):
            return WrittenDate(datetime.strptime(written, form).replace(tzinfo=UTC).date(), form)
    return None


def find_date_format(text: str, order: DateOrder | None) -> str | None:
    """Find the `strftime` format of a text that is only a date, or only a month and a year."""
    if _DATE.fullmatch(text) and (found := find_date(text, order)):
        return found.format
    for form in ("%B %Y", "%b %Y", "%B, %Y", "%Y-%m"):
        with suppress(ValueError):
            datetime.strptime(text, form).replace(tzinfo=UTC)
            return form
    return None


def match_bare_date(line: str) -> re.Match[str] | None:
    """Match a line that is only a `date`, with or without a `mark` of emphasis on both sides."""
    return _BARE_DATE.fullmatch(line.rstrip())


def has_date(text: str) -> bool:
    return find_date(text, "day first") is not None


def learn_date_order(texts: Iterable[str]) -> DateOrder | None:
    """Learn whether the day or the month comes first, from the dates that show it. None if they do not settle it."""
    numbers = (_DAY_AND_MONTH.search(text[:500]) for text in texts)
    orders = {_find_only_order(found) for found in numbers if found} - {None}
    if len(orders) != 1:
        return None
    return orders.pop()


def _find_only_order(numbers: re.Match[str]) -> DateOrder | None:
    if int(numbers[1]) > _MONTHS:
        return "day first"
    if int(numbers[3]) > _MONTHS:
        return "month first"
    return None


def _list_formats(written: str, order: DateOrder | None) -> Iterable[str]:
    numbers = _DAY_AND_MONTH.fullmatch(written)
    if numbers is None:
        return _FORMATS
    order = _find_only_order(numbers) or order
    if order == "month first":
        return [numbers[2].join(["%m", "%d", "%Y"])]
    if order == "day first" or int(numbers[1]) == int(numbers[3]):
        return [numbers[2].join(["%d", "%m", "%Y"])]
    return []
