"""List every decision record of a repository."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from bot.errors import Problem
from bot.register.cited_code import CodePaths, list_mentions
from bot.register.dates import find_date, learn_date_order
from bot.register.entry import RecordEntry, build_title_from_path, read_entry
from bot.register.entry_json import dump_entry, load_entry
from bot.register.filenames import is_front_page, is_template, parse_record_name, parse_record_number
from bot.register.folders import (
    find_folders,
    is_foreign,
    is_like_record,
    is_named_for_records,
    is_only_named_like_record,
    is_prd_among_records,
    list_record_pages,
    resolve_folder_setting,
)
from bot.register.layout_records import EntryFinder, ParsedRecord, parse_layout_records, read_companion
from bot.register.layouts import ONE_FILE_LOG, find_layout
from bot.register.layouts.one_file_log import is_prose
from bot.register.markups import SUFFIXES
from bot.register.outline import Outline
from bot.register.parse_cache import recall
from bot.register.reading import Read, read_record_text, read_text_or_empty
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
    records |= _find_layout_files(paths, records, read)
    _refuse_too_many(len(records))
    return records


def _refuse_too_many(count: int) -> None:
    if count > MAX_RECORDS:
        raise Problem(f"This repository has {count:,} decision records. The most that can be read is 10,000.")


def _find_layout_files(paths: Sequence[str], records: dict[str, str], read: Read) -> dict[str, str]:
    """Find the further files that may hold decisions, each with its folder. Those of spec tools come last."""
    used_folders = set(records.values())
    found = []
    for path in paths:
        layout = find_layout(path)
        if layout is None or path in records or is_foreign(path) or is_template(path):
            continue
        if layout is not ONE_FILE_LOG or not _only_describes_records(path, used_folders, read):
            found.append((layout.is_read_only, path, layout.find_folder(path)))
    return {path: folder for _, path, folder in sorted(found)}


def _only_describes_records(path: str, folders: set[str], read: Read) -> bool:
    """Whether a page that is named like a log is a folder's index, or prose that lies beside a folder or names it."""
    level = posixpath.dirname(path)
    if is_front_page(path) and level in folders:
        return True
    if not folders:
        return False
    text = read_text_or_empty(read, path)
    is_beside = any(posixpath.dirname(folder) == level or ("/" in folder and folder in text) for folder in folders)
    return is_beside and recall(("prose", path, text), lambda: is_prose(path, text))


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
        for entry, relations, mentions in parse_record_file(path, folder, read, is_known=path in known_records):
            entries.append(replace(entry, cites=code.find_cited_paths(mentions, path)))
            stated[entry.name] = relations
    _refuse_too_many(len(entries))
    return _fill_in_relations(_fill_in_dates(_drop_summaries(_strip_titles(entries))), stated)


def parse_record_file(path: str, folder: str, read: Read, *, is_known: bool) -> list[ParsedRecord]:
    """Read the records that a file holds: those of its layout, or else the one that it is."""
    try:
        text = read_record_text(read, path)
    except Problem as problem:
        if not (is_known or _is_numbered(path, folder) or find_layout(path)):
            return []
        entry = RecordEntry(path, folder, parse_record_number(path), build_title_from_path(path), problem=str(problem))
        return [ParsedRecord(entry, [], [])]
    companion = read_companion(path, read)

    def parse_to_json() -> list[Any]:
        records = _parse_record_text(path, folder, text, companion, is_known=is_known)
        return [[dump_entry(entry), relations, mentions] for entry, relations, mentions in records]

    return [
        ParsedRecord(load_entry(fields), [Relation(kind, tuple(names)) for kind, names in relations], mentions)
        for fields, relations, mentions in recall(("file", path, folder, str(is_known), text, companion), parse_to_json)
    ]


def _is_numbered(path: str, folder: str) -> bool:
    return folder != path and parse_record_name(path) is not None


def _parse_record_text(path: str, folder: str, text: str, companion: str, *, is_known: bool) -> list[ParsedRecord]:
    if not is_known and is_prd_among_records(path, folder, text):
        return []
    layout = find_layout(path)
    is_numbered = _is_numbered(path, folder)
    # `01-architecture-decisions.md` among numbered records is one of them.
    may_have_layout = not (is_numbered and layout is ONE_FILE_LOG and is_named_for_records(folder))
    parsed = []
    if may_have_layout:
        parsed = parse_layout_records(path, text, companion)
    # A guard may name a whole log as its record.
    if parsed and not (is_known and parsed[0].entry.anchor):
        return parsed
    is_here_by_name_alone = layout is not None and (folder == layout.find_folder(path) or is_front_page(path))
    if is_here_by_name_alone and not is_known and not is_named_for_records(folder):
        return []
    outline = Outline(text, path)
    if is_known or is_numbered or (folder != path and is_like_record(outline)):
        entry = read_entry(path, folder, outline, text)
        return [*parsed, ParsedRecord(entry, list(read_relations(outline)), list_mentions(text))]
    return []


def _drop_summaries(entries: list[RecordEntry]) -> list[RecordEntry]:
    """Leave out each entry of a log that only lists a record which has a file of its own."""
    titles = {entry.title.casefold() for entry in entries if entry.anchor is None}
    return [
        entry for entry in entries if entry.anchor is None or entry.is_read_only or entry.title.casefold() not in titles
    ]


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
    return [
        entry if entry.anchor else replace(entry, title=strip_title(entry.title, entry.number, leads[entry.folder]))
        for entry in entries
    ]


def resolve_relations(
    entry: RecordEntry, relations: list[Relation], in_logs: EntryFinder, files: RecordFinder
) -> list[tuple[str, str]]:
    """Pair each relation's kind with the name of the other record."""

    def find(reference: str) -> str | None:
        if entry.anchor and reference.startswith("#"):
            return in_logs.find(reference, entry)
        return in_logs.find(reference, entry) or files.find(reference, entry.path)

    resolved: list[tuple[str, str]] = []
    for kind, references in relations:
        other = next(filter(None, map(find, references)), None)
        if other is not None and other != entry.name:
            resolved.append((kind, other))
    # Front matter may list a record as superseded, where the text says that only a part of it is.
    amended = {other for kind, other in resolved if kind == "amends"}
    return [(kind, other) for kind, other in resolved if kind != "supersedes" or other not in amended]


def _fill_in_relations(entries: list[RecordEntry], stated: dict[str, list[Relation]]) -> list[RecordEntry]:
    """Fill in each relation on both records, whichever of them states it."""
    status = {entry.name: entry.status for entry in entries}
    unreadable = {entry.name for entry in entries if entry.has_unreadable_status}
    in_logs = EntryFinder(entries)
    files = RecordFinder(entry.path for entry in entries if entry.anchor is None)
    links: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for source in entries:
        name = source.name
        for kind, other in resolve_relations(source, stated[name], in_logs, files):
            links[name, kind][other] = None
            # A proposal supersedes nothing until it is accepted, unless the old record already says so.
            is_proposal = status[name] in ("proposed", "rejected") or name in unreadable
            if kind in ("supersedes", "amends") and is_proposal and status[other] != "superseded":
                continue
            links[other, _INVERSE_RELATION[kind]][name] = None

    related = {name for name, _ in links}

    def fill_in(entry: RecordEntry) -> RecordEntry:
        if entry.name not in related:
            return entry
        successors = tuple(links[entry.name, "superseded_by"])
        if successors and entry.status != "rejected":
            entry = replace(entry, status="superseded")
        return replace(
            entry,
            supersedes=tuple(links[entry.name, "supersedes"]),
            superseded_by=successors,
            amends=tuple(links[entry.name, "amends"]),
            amended_by=tuple(links[entry.name, "amended_by"]),
        )

    return [fill_in(entry) for entry in entries]


_INVERSE_RELATION = {
    "supersedes": "superseded_by",
    "superseded_by": "supersedes",
    "amends": "amended_by",
    "amended_by": "amends",
}
