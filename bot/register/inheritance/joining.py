"""One register of a repository's own records and of those that it inherits."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.inheritance.config import Config
from bot.register.inheritance.sources import Inheritance, describe_missing_source
from bot.register.outline import Outline
from bot.register.parse_cache import recall
from bot.register.register import Register
from bot.register.relations import RelationKind, read_relations
from bot.repository.reading.versions import FileSet
from bot.repository.tree import is_within
from bot.wording import clip


class JoinedRegister(Register):
    """A repository's own records, then each source's. The registers that it is made of are left as they are.

    `sources` and `missing` are by the sources' names, and `missing` says why each could not be opened.
    """

    def __init__(
        self, own: Register, config: Config, sources: Mapping[str, Register], missing: Mapping[str, str]
    ) -> None:
        self.config = config
        self.sources = dict(sources)
        self.missing = dict(missing)
        self._own = own
        folders = [source.folder for source in config.inherits if source.folder]
        entries = [entry for entry in own.entries if not any(is_within(entry.path, folder) for folder in folders)]
        self._own_index = Register(entries, {})
        for name, register in sources.items():
            entries += [mark_as_inherited(entry, name) for entry in register.entries]
        super().__init__(entries, {})
        if sources:
            self._link_to_inherited(self._own_index.entries)

    def _link_to_inherited(self, own_entries: Sequence[RecordEntry]) -> None:
        """Fill in what local records say of inherited ones. One that claims to supersede only amends."""
        for entry in own_entries:
            for kind, other in self._read_inherited_relations(entry):
                if kind in ("superseded_by", "amended_by"):
                    self._add_relation(entry.name, kind, other)
                    continue
                self._add_relation(entry.name, "amends", other)
                if entry.in_force:
                    self._add_relation(other, "amended_by", entry.name)
        self.entries = list(self.by_name.values())

    def _read_inherited_relations(self, entry: RecordEntry) -> Iterator[tuple[RelationKind, str]]:
        """Yield each relation that a local record states to an inherited one, with that one's name."""
        text = entry.header or self._own.read_text(entry)
        if not any(f"{name}:" in text for name in self.sources):
            return
        relations = recall(("relations", entry.path, text), lambda: list(read_relations(Outline(text, entry.path))))
        for kind, (reference, *_) in relations:
            if reference.partition(":")[0] in self.sources:
                with suppress(Problem):
                    yield kind, self.find_record(reference).name

    def _add_relation(self, name: str, kind: RelationKind, other: str) -> None:
        entry = self.by_name[name]
        changes: dict[str, Any] = {kind: tuple(dict.fromkeys([*getattr(entry, kind), other]))}
        self.by_name[name] = replace(entry, **changes)

    def read_text(self, entry: RecordEntry) -> str:
        if entry.source is None:
            return self._own.read_text(entry)
        return self.sources[entry.source].read_text(replace(entry, source=None))

    def find_record(self, wanted: str) -> RecordEntry:
        """Find a record as any register does, or by `arch:17` or `arch:PATH`. A bare number means a local one."""
        name, colon, rest = wanted.strip().strip("`").partition(":")
        if colon and name in self.missing:
            raise Problem(describe_missing_source(name, self.missing[name]))
        if not colon or name not in self.sources:
            return self._find_own_record(wanted)
        try:
            return self.by_name[f"{name}:{self.sources[name].find_record(rest).name}"]
        except Problem as problem:
            raise Problem(f"In `{name}`: {problem}") from None

    def _find_own_record(self, wanted: str) -> RecordEntry:
        """Find one of the repository's own records. If there is none, the error names an inherited one that fits."""
        try:
            return self.by_name[self._own_index.find_record(wanted).name]
        except Problem as problem:
            for name, register in self.sources.items():
                try:
                    register.find_record(wanted)
                except Problem:
                    continue
                raise Problem(f"{problem} An inherited one is `{name}:{clip(wanted.strip(), 200)}`.") from None
            raise

    def describe_missing_sources(self) -> list[str]:
        return [describe_missing_source(name, cause) for name, cause in self.missing.items()]


def read_joined_register(version: FileSet, inheritance: Inheritance) -> JoinedRegister:
    """Read a version's records, and those of its opened sources."""
    sources = {name: Register.read(files) for name, files in inheritance.opened.items()}
    return JoinedRegister(Register.read(version), inheritance.config, sources, inheritance.missing)


def mark_as_inherited(entry: RecordEntry, source: str) -> RecordEntry:
    """Give a source's record, and the records that it names, that source's name."""

    def qualify(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"{source}:{name}" for name in names)

    return replace(
        entry,
        source=source,
        supersedes=qualify(entry.supersedes),
        superseded_by=qualify(entry.superseded_by),
        amends=qualify(entry.amends),
        amended_by=qualify(entry.amended_by),
    )
