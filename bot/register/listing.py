"""List every decision record of a repository."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.errors import Problem
from bot.register.cited_code import CodePaths
from bot.register.dates import find_date, learn_date_order
from bot.register.entry import RecordEntry, build_title_from_path, read_entry
from bot.register.filenames import parse_record_name, parse_record_number
from bot.register.folders import (
    find_folders,
    is_like_record,
    is_named_for_records,
    is_only_named_like_record,
    list_record_pages,
    resolve_folder_setting,
)
from bot.register.markups import SUFFIXES
from bot.register.outline import Outline
from bot.register.reading import Read, read_record_text
from bot.register.relations import RecordFinder, Relation, read_relations
from bot.register.titles import find_shared_lead, strip_title

MAX_RECORDS = 10_000


def find_records(paths: Sequence[str], read: Read, folder_setting: str | None = None) -> dict[str, str]:
    """Find each page that may be a record, with its folder: folder by folder, and oldest first.

    `folder_setting` names a folder to read besides those that are found. Raises Problem past the limit.
    """
    homes = find_folders(paths, read)
    certain = {home.folder for home in homes if home.tool or is_named_for_records(home.folder)}
    if (chosen := resolve_folder_setting("", folder_setting)) is not None:
        certain.add(chosen)
    folders = certain | {home.folder for home in homes}
    pages_below: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        if path.endswith(SUFFIXES) and (folder := _find_outermost_folder(path, folders)) is not None:
            pages_below[folder].append(path)
    records: dict[str, str] = {}
    for folder in sorted(pages_below):
        pages = list_record_pages(folder, pages_below[folder])
        look_alikes = _find_look_alikes(pages, read, is_certain=folder in certain)
        records |= {path: folder for path in pages if path not in look_alikes}
    if len(records) > MAX_RECORDS:
        raise Problem(f"This repository has {len(records):,} decision records. The most that can be read is 10,000.")
    return records


def _find_look_alikes(pages: list[str], read: Read, *, is_certain: bool) -> set[str]:
    """Find the pages of a folder that are only named like records.

    Where the folder is certain to hold records, or mostly does, they are those that take a real record's number.
    """
    if not is_certain:
        bare = {path for path in pages if is_only_named_like_record(path, read)}
        if len(bare) * 2 >= len(pages):
            return bare
    numbers = {path: parse_record_number(path) for path in pages}
    uses = Counter(numbers.values())
    sharing = [path for path in pages if uses[numbers[path]] > 1]
    bare = {path for path in sharing if is_only_named_like_record(path, read)}
    real_numbers = {numbers[path] for path in sharing if path not in bare}
    return {path for path in bare if numbers[path] in real_numbers}


def _find_outermost_folder(path: str, folders: set[str]) -> str | None:
    """Find the folder of records that a file lies in. One inside another is a category of it."""
    parts = path.split("/")[:-1]
    above = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)] or [""]
    return next((folder for folder in above if folder in folders), None)


def read_records(
    records: dict[str, str], paths: Sequence[str], read: Read, known_records: Collection[str] = ()
) -> list[RecordEntry]:
    """Read what `find_records` found. A file that cannot be read is listed as `unknown`, with the reason.

    The paths in `known_records` count as records, whatever they look like.
    """
    code = CodePaths(paths)
    entries: list[RecordEntry] = []
    stated: dict[str, list[Relation]] = {}
    for path, folder in records.items():
        try:
            text = read_record_text(read, path)
        except Problem as problem:
            if path in known_records or parse_record_name(path):
                entries.append(
                    RecordEntry(
                        path, folder, parse_record_number(path), build_title_from_path(path), problem=str(problem)
                    )
                )
            continue
        outline = Outline(text, path)
        if path in known_records or parse_record_name(path) or is_like_record(outline):
            entries.append(replace(read_entry(path, folder, outline, text), cites=code.find_cited_paths(text, path)))
            stated[path] = list(read_relations(outline))
    return _fill_in_relations(_fill_in_dates(_strip_titles(entries)), stated)


def _fill_in_dates(entries: list[RecordEntry]) -> list[RecordEntry]:
    """Fill in each record's dates, with the day and the month in the order that its folder's other dates show."""
    texts: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        texts[entry.folder] += [entry.date_text, entry.status_text, entry.revisit]
    orders = {folder: learn_date_order(found) for folder, found in texts.items()}
    dated = []
    for entry in entries:
        if written := find_date(entry.date_text, orders[entry.folder]):
            entry = replace(entry, date=written.day)
        if written := find_date(entry.revisit, orders[entry.folder]):
            entry = replace(entry, revisit_on=written.day)
        dated.append(entry)
    return dated


def _strip_titles(entries: list[RecordEntry]) -> list[RecordEntry]:
    """Strip from each title its number, and the words that all its folder's titles start with."""
    titles = defaultdict(list)
    for entry in entries:
        titles[entry.folder].append(entry.title)
    leads = {folder: find_shared_lead(found) for folder, found in titles.items()}
    return [replace(entry, title=strip_title(entry.title, entry.number, leads[entry.folder])) for entry in entries]


def _resolve_relations(path: str, relations: list[Relation], finder: RecordFinder) -> list[tuple[str, str]]:
    """Pair each relation's kind with the path of the other record."""
    resolved: list[tuple[str, str]] = []
    for kind, references in relations:
        other = next(filter(None, (finder.find(reference, path) for reference in references)), None)
        if other is not None and other != path:
            resolved.append((kind, other))
    # Front matter may list a record as superseded, where the text says that only a part of it is.
    amended = {other for kind, other in resolved if kind == "amends"}
    return [(kind, other) for kind, other in resolved if kind != "supersedes" or other not in amended]


def _fill_in_relations(entries: list[RecordEntry], stated: dict[str, list[Relation]]) -> list[RecordEntry]:
    """Fill in each relation on both records, whichever of them states it."""
    status = {entry.path: entry.status for entry in entries}
    unreadable = {entry.path for entry in entries if entry.has_unreadable_status}
    finder = RecordFinder(status)
    links: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for path, relations in stated.items():
        for kind, other in _resolve_relations(path, relations, finder):
            links[path, kind][other] = None
            # A proposal supersedes nothing until it is accepted, unless the old record already says so.
            is_proposal = status[path] in ("proposed", "rejected") or path in unreadable
            if kind in ("supersedes", "amends") and is_proposal and status[other] != "superseded":
                continue
            links[other, _INVERSE_RELATION[kind]][path] = None

    def fill_in(entry: RecordEntry) -> RecordEntry:
        successors = tuple(links[entry.path, "superseded_by"])
        if successors and entry.status != "rejected":
            entry = replace(entry, status="superseded")
        return replace(
            entry,
            supersedes=tuple(links[entry.path, "supersedes"]),
            superseded_by=successors,
            amends=tuple(links[entry.path, "amends"]),
            amended_by=tuple(links[entry.path, "amended_by"]),
        )

    return [fill_in(entry) for entry in entries]


_INVERSE_RELATION = {
    "supersedes": "superseded_by",
    "superseded_by": "supersedes",
    "amends": "amended_by",
    "amended_by": "amends",
}
