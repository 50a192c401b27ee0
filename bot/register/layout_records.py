"""Read the records of a file that has a layout of its own, and find those that a reference means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from bot.register.cited_code import list_mentions
from bot.register.entry import RecordEntry, build_title_from_path, extract_gist, read_entry
from bot.register.layouts import find_layout
from bot.register.markups import find_markup
from bot.register.names import AnchorIndex, find_by_anchor, split_record_name
from bot.register.outline import Outline, split_lines
from bot.register.reading import Read, read_text_or_empty
from bot.register.relations import Relation, read_relations


class ParsedRecord(NamedTuple):
    """What a record says of itself, before anything is known of its neighbours."""

    entry: RecordEntry
    relations: list[Relation]
    mentions: list[str]
    """Its words that may be paths of code."""


def read_companion(path: str, read: Read) -> str:
    """Read the file in which a record's layout keeps its status. It is empty if there is none."""
    layout = find_layout(path)
    if layout is None or layout.companion is None:
        return ""
    return read_text_or_empty(read, posixpath.join(posixpath.dirname(path), layout.companion))


def parse_layout_records(path: str, text: str, companion: str = "") -> list[ParsedRecord]:
    """Parse a file by its layout. A file of no layout, or one that holds no decision, gives none."""
    layout = find_layout(path)
    if layout is None:
        return []
    lines = split_lines(text)
    parsed = []
    for found in layout.read(path, text, companion):
        page = found.write_page()
        outline = Outline(page)
        entry = replace(
            read_entry("", layout.find_folder(path), outline, page),
            path=path,
            number=found.number,
            title=find_markup(path).extract_text(found.title) or build_title_from_path(path),
            gist=extract_gist(found.decision, find_markup(path)),
            anchor=found.anchor,
            lines=found.lines,
            is_read_only=layout.is_read_only,
            needs_status=layout.needs_status,
        )
        own_text = text
        if found.lines is not None:
            entry = replace(entry, header=page)
            own_text = "".join(lines[found.lines.start : found.lines.stop])
        parsed.append(ParsedRecord(entry, list(read_relations(outline)), list_mentions(own_text)))
    return parsed


def parse_log_entries(path: str, text: str) -> list[RecordEntry]:
    """Parse the entries of one file, without their relations."""
    return [parsed.entry for parsed in parse_layout_records(path, text)]


def extract_record_text(name: str, file_text: str) -> str:
    """Extract the text of the record with this name from that of its file. It is empty if the entry is not there."""
    path, anchor = split_record_name(name)
    if anchor is None:
        return file_text
    entry = find_by_anchor(parse_log_entries(path, file_text), anchor)
    if entry is None:
        return ""
    return extract_entry_text(entry, file_text)


def extract_entry_text(entry: RecordEntry, file_text: str) -> str:
    if entry.lines is None:
        return file_text
    return "".join(split_lines(file_text)[entry.lines.start : entry.lines.stop])


class EntryFinder:
    """Finds a record by an anchor, or by its number within a log or a series of proposals."""

    def __init__(self, entries: Sequence[RecordEntry]) -> None:
        by_file: dict[str, list[RecordEntry]] = defaultdict(list)
        self._by_number: dict[tuple[str, int | None], list[str]] = defaultdict(list)
        for entry in entries:
            if entry.anchor is not None:
                by_file[entry.path].append(entry)
            if entry.anchor is not None or entry.needs_status:
                self._by_number[entry.folder, entry.number].append(entry.name)
        self._anchors = {path: AnchorIndex(in_file) for path, in_file in by_file.items()}

    def find(self, reference: str, source: RecordEntry) -> str | None:
        """Find the name of the one record that a reference in `source` means."""
        if number := re.fullmatch(r"[A-Za-z_ -]*#?(\d{1,6})", reference):
            names = self._by_number.get((source.folder, int(number[1])), [])
            return names[0] if len(names) == 1 else None
        target, _, anchor = unquote(reference).partition("#")
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source.path), target))
        for path in (beside, target.lstrip("/") or source.path):
            if anchor and path in self._anchors and (found := self._anchors[path].find(anchor)):
                return found.name
        return None
