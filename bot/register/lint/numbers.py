"""Find the numbers that two records share."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.register.entry import RecordEntry
from bot.register.filenames import get_record_folder, get_record_stem, parse_record_prefix
from bot.register.lint.finding import Finding, get_first_line

# `0012a-…`, `0012.1-…`, `0012-addendum` and `0012-cache.de` belong to record 12, and say so.
_COMPANION = re.compile(
    r"^\D*+\d++(?:[a-z](?![a-z])|[.-]\d{1,2}(?:[-_]|$))|\.[a-z]{2}(?:[-_][a-z]{2,4})?$"
    r"|(?<![a-z])(?:addendum|amendment|appendix|annex|supplement)(?![a-z])",
    re.IGNORECASE,
)


def find_number_faults(entries: Sequence[RecordEntry]) -> Iterator[Finding]:
    """Yield each record whose number an earlier one of its series has."""
    for series in _list_series(entries):
        first_users: dict[int | None, RecordEntry] = {}
        free = max(entry.number or 0 for entry in series) + 1
        for entry in series:
            first = first_users.setdefault(entry.number, entry)
            if first is not entry:
                advice = f"Give the newer of the two a free number, such as {free}, and mend the links to it."
                message = f"The number {entry.number} is also that of {first.name}. {advice}"
                yield Finding(entry.path, get_first_line(entry), "number", message)
                free += 1


def _list_series(entries: Sequence[RecordEntry]) -> Iterator[list[RecordEntry]]:
    """Group the records that are numbered together: by folder or log, and by the letters before their numbers."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.number is None:
            continue
        if entry.anchor is not None:
            groups[entry.path, re.split(rf"0*{entry.number}(?:-|$)", entry.anchor)[0]].append(entry)
        elif not _COMPANION.search(get_record_stem(entry.path)):
            letters = parse_record_prefix(entry.path).strip("-_ ").removeprefix("adr")
            groups[entry.folder, letters].append(entry)
    for (_, letters), group in groups.items():
        if group[0].anchor is None:
            yield from _split_by_category(group)
        elif letters or sum(entry.number == 1 for entry in group) < 2:  # Plain lists start again in each section.
            yield group


def _split_by_category(group: list[RecordEntry]) -> list[list[RecordEntry]]:
    """Split a folder's records by subfolder, if each of those counts for itself."""
    categories = defaultdict(list)
    for entry in group:
        categories[get_record_folder(entry.path)].append(entry)
    lowest = [min(entry.number or 0 for entry in category) for category in categories.values()]
    names = [posixpath.basename(entry.path) for entry in group]
    has_copies = 2 * len(set(names)) <= len(names)
    if has_copies or sum(number <= 1 for number in lowest) > 1:
        return list(categories.values())
    return [group]
