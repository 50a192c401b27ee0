"""Find where a page that lists the records disagrees with them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.register.entry import RecordEntry
from bot.register.filenames import get_record_stem, is_front_page, is_template
from bot.register.lint.finding import Finding
from bot.register.lint.pages import read_links
from bot.register.lint.places import Places
from bot.register.markups import SUFFIXES, find_markup
from bot.register.names import AnchorIndex
from bot.register.roles import classify_heading
from bot.register.status_meaning import classify_status, is_status_statement
from bot.repository.tree import is_within

_ITEM = re.compile(r"\s*+(?:[-*+|]|\d+\. )|.*\|")
_NUMBER_CELL = re.compile(r"(?:[A-Za-z]{1,8}[-_ ]?)?#?(\d{1,6})")
_LISTS_ALL = re.compile(r"^\s*+:glob:", re.MULTILINE)


def list_possible_indexes(entries: Sequence[RecordEntry], paths: Sequence[str]) -> dict[str, list[RecordEntry]]:
    """List the pages in or just above each folder of records that may be its index, each with the records below it."""
    by_folder = defaultdict(list)
    for entry in entries:
        if entry.anchor is None:
            by_folder[entry.folder].append(entry)
    records = {entry.path for entry in entries}
    pages = {}
    for path in paths:
        if not path.endswith(SUFFIXES) or path in records or is_template(path):
            continue
        folder = posixpath.dirname(path)
        home = next((home for home in by_folder if is_within(folder, home) and (home or not folder)), None)
        if home is not None and (folder == home or is_front_page(path)):
            pages[path] = [entry for entry in by_folder[home] if is_within(entry.path, folder)]
        elif re.search(r"(?i)(?:^|/)(?:readme|index|[\w-]*(?:adr|decision)[\w-]*)\.\w+$", path):
            pages[path] = [
                entry for home in by_folder if posixpath.dirname(home) == folder for entry in by_folder[home]
            ]
    return {path: covered for path, covered in pages.items() if covered}


def find_listed_records(
    page: str, lines: list[str], records: Sequence[RecordEntry], places: Places
) -> dict[int, RecordEntry]:
    """Find the record that each item or row of a page stands for, by line. A page that lists few is no index."""
    by_path = {entry.path: entry for entry in records}
    by_stem = {get_record_stem(entry.path): entry for entry in records}
    by_number = defaultdict(list)
    for entry in records:
        by_number[entry.number].append(entry)
    first_links: dict[int, str | None] = {}
    for link in read_links(lines, page):
        first_links.setdefault(link.line, places.resolve_link(link))
    listed = {}
    for at, line in enumerate(lines, 1):
        number = _NUMBER_CELL.fullmatch(_read_cells(line, page)[0])
        if line[:1].isspace() and get_record_stem(line.strip()) in by_stem:  # An entry of a toctree.
            listed[at] = by_stem[get_record_stem(line.strip())]
        elif _ITEM.match(line) and (linked := by_path.get(first_links.get(at) or "")):
            listed[at] = linked
        elif "|" in line and number and len(by_number[int(number[1])]) == 1 and at not in first_links:
            listed[at] = by_number[int(number[1])][0]
    count = len({entry.name for entry in listed.values()})
    is_own_front_page = is_front_page(page) and is_within(page, records[0].folder)
    if (is_own_front_page and count > 1) or 2 * count >= max(len(records), 4 - 2 * is_own_front_page):
        return listed
    return {}


def find_log_index_faults(page: str, lines: list[str], entries: Sequence[RecordEntry]) -> Iterator[Finding]:
    """Yield the faults of a table or a list that stands in a log, outside its entries, and lists most of them."""
    inside = {at for entry in entries for at in entry.lines or ()}
    lines = ["\n" if at in inside else line for at, line in enumerate(lines)]
    anchors = AnchorIndex(entries)
    by_number = {entry.number: entry for entry in entries}
    has_unique_numbers = len(by_number) == len(entries)
    listed: dict[int, RecordEntry] = {}
    for link in read_links(lines, page):
        if link.path == page and _ITEM.match(lines[link.line - 1]) and (entry := anchors.find(link.anchor)):
            listed.setdefault(link.line, entry)
    for at, line in enumerate(lines, 1):
        number = _NUMBER_CELL.fullmatch(_read_cells(line, page)[0])
        if "|" in line and number and has_unique_numbers and int(number[1]) in by_number:
            listed.setdefault(at, by_number[int(number[1])])
    if 2 * len({entry.name for entry in listed.values()}) > max(len(entries), 2):
        yield from find_index_faults(page, lines, entries, listed)


def find_index_faults(
    page: str, lines: list[str], records: Sequence[RecordEntry], listed: dict[int, RecordEntry]
) -> Iterator[Finding]:
    """Yield each row whose status is not its record's, and each record that the index leaves out."""
    for at, stated in _read_statuses(page, lines, listed):
        entry = listed[at]
        meant = classify_status(stated)
        if "unknown" not in (meant, entry.status) and meant != entry.status:
            message = f"The index says “{stated[:80]}”, but {entry.name} is {entry.status}. Correct one of them."
            yield Finding(page, at, "index", message)
    yield from _find_rows_without_record(page, lines, records, listed)
    text = "".join(lines)
    if _LISTS_ALL.search(text):
        return
    words = set(re.findall(r"[\w-]+", text))
    names = {entry.name for entry in listed.values()}
    folders = {entry.folder for entry in listed.values()}
    for entry in records:
        is_named = entry.name in names or (entry.anchor is None and get_record_stem(entry.path) in words)
        if not is_named and entry.folder in folders:
            yield Finding(page, max(listed), "index", f"The index leaves out {entry.name}. Add its line.")


def _find_rows_without_record(
    page: str, lines: list[str], records: Sequence[RecordEntry], listed: dict[int, RecordEntry]
) -> Iterator[Finding]:
    """Yield each row with no link that lists as accepted a number which no record has."""
    numbers = {entry.number for entry in records}
    linking = {link.line for link in read_links(lines, page)}
    unknown = {}
    follows_record = False
    for at, line in enumerate(lines, 1):
        follows_record = "|" in line and (follows_record or at in listed)
        number = _NUMBER_CELL.fullmatch(_read_cells(line, page)[0])
        has_link = at in linking or "://" in line
        if follows_record and number and int(number[1]) not in numbers and at not in listed and not has_link:
            unknown[at] = int(number[1])
    for at, number_given in unknown.items():
        if any(classify_status(cell) == "accepted" for cell in _read_cells(lines[at - 1], page)[1:]):
            message = f"The index lists record {number_given}, and there is none. Add it, or take out its line."
            yield Finding(page, at, "index", message)


def _read_statuses(page: str, lines: list[str], listed: dict[int, RecordEntry]) -> Iterator[tuple[int, str]]:
    """Yield the status that a line gives its record: in a table's status column, or at the end of an item."""
    column = None
    for at, line in enumerate(lines, 1):
        cells = _read_cells(line, page)
        roles = [classify_heading(cell) for cell in cells]
        if "|" not in line:
            column = None
            tag = re.search(r"(?:\(([^()]++)\)|(?: [-–—]|:) ([^-–—:]++))$", cells[0])
            if (
                at in listed
                and tag
                and is_status_statement(words := tag[1] or tag[2])
                and words not in listed[at].title
            ):
                yield at, words
        elif at not in listed and "status" in roles:
            column = roles.index("status")
        elif at in listed and column is not None and column < len(cells):
            yield at, cells[column]


def _read_cells(line: str, page: str) -> list[str]:
    """Read the words of each cell of a table's row. Any other line is one cell."""
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
    return [find_markup(page).extract_text(cell[:500]) for cell in cells]
