"""A repository's records at one moment, and the questions that can be asked of them."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.listing import find_records, read_records
from bot.register.names import find_by_name
from bot.register.outline import split_lines
from bot.register.reading import build_reader, read_text_or_empty
from bot.register.status_meaning import Status
from bot.repository.reading.versions import FileSet, StoredFiles, list_committed_files, open_local_git
from bot.wording import clip, join_with_or

if TYPE_CHECKING:
    from storage.ranking import Index

STATUSES: tuple[str, ...] = get_args(Status)

_NUMBER = re.compile(r"(?!prd)[a-z -]{0,20}#?0*(\d{1,9})", re.IGNORECASE)
_SEARCHED_CHARACTERS = 100_000
_WEIGHT_IF_NOT_IN_FORCE = 0.9


class Register:
    """The decision records of one version of a repository, with their texts."""

    def __init__(self, entries: Sequence[RecordEntry], files: Mapping[str, bytes]) -> None:
        self.entries = list(entries)
        self.by_name = {entry.name: entry for entry in entries}
        self._files = files
        self._lines_by_file: dict[str, list[str]] = {}

    @classmethod
    def read(cls, version: FileSet, folder_setting: str | None = None) -> Self:
        """Read the records among a version's files. `folder_setting` names one more folder to look in."""
        paths = list(version.paths)
        read = build_reader(version)
        records = {
            path: folder for path, folder in find_records(paths, read, folder_setting).items() if version.has(path)
        }
        files = {}
        if isinstance(version, StoredFiles):
            files = version.read_together(list(records))

        def read_and_keep(path: str) -> bytes:
            if path not in files:
                files[path] = read(path)
            return files[path]

        return cls(read_records(records, paths, read_and_keep), files)

    def read_text(self, entry: RecordEntry) -> str:
        """Read a record's own text: its file or, for one of several in a file, its lines."""
        if entry.lines is None:
            return read_text_or_empty(self._files.__getitem__, entry.path)
        if entry.path not in self._lines_by_file:
            self._lines_by_file[entry.path] = split_lines(read_text_or_empty(self._files.__getitem__, entry.path))
        return "".join(self._lines_by_file[entry.path][entry.lines.start : entry.lines.stop])

    def find_record(self, wanted: str) -> RecordEntry:
        """Find the record that a number, a path or a file's name means. Raises Problem for none, or several."""
        wanted = wanted.strip().strip("`").removeprefix("./")
        if wanted in self.by_name:
            return self.by_name[wanted]
        if by_anchor := find_by_name(self.entries, wanted):
            return by_anchor
        found = [entry for entry in self.entries if _is_named(entry, wanted)]
        if not found and (number := _NUMBER.fullmatch(wanted)):
            found = [entry for entry in self.entries if entry.number == int(number[1])]
            # A log's own numbers, and a proposal's, do not make those of the folders' records ambiguous.
            found = [entry for entry in found if entry.anchor is None and not entry.needs_status] or found
        if not found:
            raise Problem(f"There is no decision record “{clip(wanted, 200)}”. Give its number or its path.")
        if len(found) > 1:
            paths = ", ".join(entry.name for entry in found[:10])
            raise Problem(f"“{wanted}” fits several records. Give the path of one: {paths}")
        return found[0]

    @cached_property
    def _index(self) -> "Index":
        from storage.ranking import Index

        texts = (
            (entry.title, f"{entry.gist} {self.read_text(entry)[:_SEARCHED_CHARACTERS]}") for entry in self.entries
        )
        return Index(texts)

    def list_records(self, question: str | None = None, status: str | None = None) -> list[RecordEntry]:
        """List all the records in their order or, given a question, those that bear on it, the best first."""
        if status and status.lower() not in STATUSES:
            raise Problem(f"“{clip(status, 40)}” is no status. A status is {join_with_or(STATUSES)}.")
        entries = self.entries
        if question is not None:
            entries = [found for found in self.rank_with_other_texts(question, []) if isinstance(found, RecordEntry)]
        return [entry for entry in entries if not status or entry.status == status.lower()]

    def rank_with_other_texts(self, question: str, others: Sequence[tuple[str, str]]) -> list[RecordEntry | int]:
        """Rank the records and other texts, each a title and a body, by how well they fit a question.

        One of the other texts is returned as its index in `others`.
        """
        scored: list[tuple[float, RecordEntry | int]] = []
        for place, score in self._index.rank_texts(question, others):
            if place >= len(self.entries):
                scored.append((score * _WEIGHT_IF_NOT_IN_FORCE, place - len(self.entries)))
            elif self.entries[place].in_force:
                scored.append((score, self.entries[place]))
            else:
                scored.append((score * _WEIGHT_IF_NOT_IN_FORCE, self.entries[place]))
        ranked = [found for _, found in sorted(scored, key=lambda pair: -pair[0])]
        return sorted(ranked, key=lambda found: isinstance(found, RecordEntry) and found.is_read_only)

    def list_successors(self, entry: RecordEntry) -> list[RecordEntry]:
        """List the records that superseded this one, then those that superseded them, and so on."""
        found = {entry.name: entry}
        waiting = list(entry.superseded_by)
        while waiting:
            name = waiting.pop(0)
            if name not in found and name in self.by_name:
                found[name] = self.by_name[name]
                waiting += found[name].superseded_by
        return list(found.values())[1:]

    def describe_status(self, entry: RecordEntry) -> str:
        """Describe a record's status in a few words, with its successors: "superseded by ADR 20, then ADR 31"."""
        if successors := self.list_successors(entry):
            direct = " and ".join(format_short_name(each) for each in successors if each.name in entry.superseded_by)
            later = [format_short_name(each) for each in successors if each.name not in entry.superseded_by]
            return ", then ".join([f"superseded by {direct}", *later[-3:]])
        if entry.problem:
            return "unreadable"
        if entry.status != "unknown":
            return entry.status
        if entry.status_text:
            return f"not in force: its status “{clip(entry.status_text, 60)}” cannot be read"
        if entry.needs_status:
            return "not in force: no status was found"
        return "no status stated"


def read_commit_register(git_dir: Path, commit: str, folder_setting: str | None) -> Register:
    with open_local_git(git_dir) as git:
        return Register.read(list_committed_files(git, commit), folder_setting)


def format_short_name(entry: RecordEntry) -> str:
    """Name a record as "ADR 12" or "arch:12" or, if it has no number, by its title in quotes."""
    if entry.number is None:
        return f"“{clip(entry.title, 80)}”"
    if entry.source is not None:
        return f"{entry.source}:{entry.number}"
    return f"ADR {entry.number}"


def format_full_name(entry: RecordEntry) -> str:
    """Name a record as "ADR 12: Title" or, if it has no number, by its title."""
    if entry.number is None:
        return entry.title
    return f"{format_short_name(entry)}: {entry.title}"


def build_record_json(entry: RecordEntry) -> dict[str, Any]:
    """Build the JSON object that scripts and coding agents get for a record. Fields are only ever added."""
    return {
        "path": entry.path,
        "anchor": entry.anchor,
        "source": entry.source,
        "number": entry.number,
        "title": entry.title,
        "status": entry.status,
        "status_text": entry.status_text,
        "in_force": entry.in_force,
        "date": entry.date.isoformat() if entry.date else None,
        "supersedes": list(entry.supersedes),
        "superseded_by": list(entry.superseded_by),
        "amends": list(entry.amends),
        "amended_by": list(entry.amended_by),
        "deciders": list(entry.deciders),
        "gist": entry.gist,
        "cites": list(entry.cites),
        "problem": entry.problem,
    }


def _is_named(entry: RecordEntry, name: str) -> bool:
    """Whether a name is the end of a record's name or path, with or without the suffix, or is its anchor."""
    endings = (entry.name, entry.path, posixpath.splitext(entry.path)[0])
    return any(f"/{ending}".endswith(f"/{name}") for ending in endings) or name.removeprefix("#") == entry.anchor
