"""What a repository says in `.codeplot/config.yml`. The file is data, and grants nothing."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from bot.errors import Problem

if TYPE_CHECKING:
    from bot.repository.repo import Repo

CONFIG_PATH = ".codeplot/config.yml"


class BadConfig(Problem):
    """A config file that cannot be used. Its text starts with the file and the line."""

    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = f"{cause.rstrip('.')}."
        super().__init__(f"{CONFIG_PATH}, line {line}: {self.cause}")

    def __reduce__(self) -> tuple[type["BadConfig"], tuple[int, str]]:
        """Let it be passed between processes."""
        return BadConfig, (self.line, self.cause)


class Source(NamedTuple):
    """A repository whose decisions are inherited: another one, or a folder or submodule of this one."""

    name: str
    line: int
    repo: "Repo | None" = None
    """Its URL and ref. None for a folder or a submodule."""
    folder: str = ""

    @property
    def address(self) -> str:
        """What it points at. The https and ssh forms of one URL have the same address."""
        if self.repo is None:
            return f"./{self.folder}"
        if self.repo.ref is None:
            return self.repo.key
        return f"{self.repo.key}@{self.repo.ref}"

    @property
    def written(self) -> str:
        """The very URL and ref that are fetched, or the folder."""
        if self.repo is None:
            return self.folder
        return "@".join(filter(None, [self.repo.url, self.repo.ref]))


class GovernedRepo(NamedTuple):
    repo: "Repo"
    line: int


class DeclaredScope(NamedTuple):
    """The globs of the code that a record governs. With none, it governs no code."""

    globs: tuple[str, ...]
    line: int


class Config(NamedTuple):
    inherits: tuple[Source, ...] = ()
    governs: tuple[GovernedRepo, ...] = ()
    scopes: Mapping[str, DeclaredScope] = {}
    """By the record's name as it is written: a path, a number or `arch:17`."""
