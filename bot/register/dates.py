"""Read a date as people write it in a record."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

_DATE = re.compile(
    r"(?P<iso>\d{4}-\d\d-\d\d)|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?(?:st|nd|rd|th)?[- ][A-Za-z]{3,9},?[- ]\d{4}|\b[A-Za-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
)
# Where the day and the month could be either, the day is taken to come first.
_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d-%m-%Y", "%d/%m/%Y", "%d.%m.%Y", "%m/%d/%Y", "%m-%d-%Y"),
    *("%d %B %Y", "%d %b %Y", "%d-%B-%Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y", "%B %d %Y", "%b %d %Y"),
)


class WrittenDate(NamedTuple):
    day: date
    format: str


def find_date(text: str) -> WrittenDate | None:
    """Find the first date in a line, with the `strftime` format in which it is written."""
    found = _DATE.search(text[:500])
    if found is None:
        return None
    with suppress(ValueError):
        return WrittenDate(date.fromisoformat(found[0]), "%Y-%m-%d")
    written = re.sub(r"(?<=\d)(?:st|nd|rd|th)", "", found[0])
    for form in _FORMATS:
        with suppress(ValueError):
            return WrittenDate(datetime.strptime(written, form).replace(tzinfo=UTC).date(), form)
    return None
