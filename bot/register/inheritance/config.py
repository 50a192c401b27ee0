"""What a repository says in `.codeplot/config.yml`. The file is data, and grants nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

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


@dataclass(frozen=True)
class Source:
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


@dataclass(frozen=True)
class GovernedRepo:
    repo: "Repo"
    line: int


@dataclass(frozen=True)
class DeclaredScope:
    """The globs of the code that a record governs. With none, it governs no code."""

    globs: tuple[str, ...]
    line: int


@dataclass(frozen=True)
class Config:
    inherits: tuple[Source, ...] = ()
    governs: tuple[GovernedRepo, ...] = ()
    scopes: Mapping[str, DeclaredScope] = field(default_factory=dict)
    """By the record's name as it is written: a path, a number or `arch:17`."""
