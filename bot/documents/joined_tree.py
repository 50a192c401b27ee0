"""All the repositories that a session has read, as one tree to check citations against."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bot.register.register import Register
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import split_repository_prefix


@dataclass(frozen=True)
class JoinedTree:
    """The main repository's files, and each other one's under `@name/`. An inherited record is cited as `arch:17`."""

    snapshots: Mapping[str, Snapshot]
    """By the names of their checkouts, the main one first."""
    register: Register
    source_roots: Mapping[str, str]
    """For each inherited source, what stands before the path of one of its records."""

    def _locate_path(self, path: str) -> tuple[Snapshot, str]:
        name, within = split_repository_prefix(path, self.snapshots)
        return self.snapshots[name or self._main_name], within

    @property
    def _main_name(self) -> str:
        return next(iter(self.snapshots))

    def _build_path(self, name: str, within: str) -> str:
        if name == self._main_name:
            return within
        return f"@{name}/{within}"

    async def list_files(self) -> list[str]:
        return [
            self._build_path(name, path) for name, each in self.snapshots.items() for path in await each.list_files()
        ]

    async def list_submodules(self) -> list[str]:
        listed = self.snapshots.items()
        return [self._build_path(name, path) for name, each in listed for path in await each.list_submodules()]

    async def read(self, path: str) -> bytes:
        snapshot, within = self._locate_path(path)
        return await snapshot.read(within)

    def build_link(self, path: str, first: int | None = None, last: int | None = None) -> str | None:
        """Build a lasting link to a file or its lines, in whichever repository it is."""
        snapshot, within = self._locate_path(path)
        return snapshot.repo.build_file_link(snapshot.commit, within, first, last)

    def is_elsewhere(self, path: str) -> bool:
        """Return whether a listed path is in another repository than the main one."""
        return self.remove_any_prefix(path) != path

    def remove_own_prefix(self, path: str) -> str:
        """Remove the `@name/` of the main repository, which a model may write as it does the others'."""
        return path.removeprefix(f"@{self._main_name}/")

    def remove_any_prefix(self, path: str) -> str:
        return split_repository_prefix(path, self.snapshots)[1]

    def is_inherited_name(self, text: str) -> bool:
        """Return whether a text names a record of an inherited source, as `arch:17` does."""
        source, colon, _ = text.strip("` ").partition(":")
        return bool(colon) and source in self.source_roots

    def find_inherited_names(self, prose: str) -> list[str]:
        """Find the inherited records that a text names by number."""
        return list(filter(self.is_inherited_name, re.findall(r"(?<![\w/.:@-])[\w.-]{1,100}:\d{1,9}\b", prose)))

    def resolve_citation(self, text: str) -> str:
        """Return a citation with its path as this tree lists it. Raises Problem for an unknown inherited record."""
        text = text.strip("` ")
        if self.is_inherited_name(text):
            entry = self.register.find_record(text)
            return self.source_roots[text.partition(":")[0]] + entry.name.partition(":")[2]
        return self.remove_own_prefix(text)
