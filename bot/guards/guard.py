"""What a guard is, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from bot.errors import Problem
from bot.repository.reading.patterns import Globs, Regex

FOLDER = ".codeplot/guards"
SYNTAX_KEYS = ("rule", "constraints", "utils")
KEYS = (
    "record",
    "message",
    "level",
    "repos",
    "include",
    "exclude",
    "all_files",
    "language",
    *SYNTAX_KEYS,
    "regex",
    "forbid_paths",
    "examples",
)
"""The keys of a guard's file, in their usual order."""

Level = Literal["warning", "error"]


class BadGuard(Problem):
    """A guard that cannot be used. Its text starts with the guard's file."""

    def __init__(self, path: str, cause: str, source: str | None = None) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = path
        self.cause = cause
        self.source = source

    def __reduce__(self) -> tuple[type["BadGuard"], tuple[str, str, str | None]]:
        """Let a report that holds it be passed between processes."""
        return type(self), (self.path, self.cause, self.source)


class UnreadGuards(BadGuard):
    """Inherited guards that could not even be read, since their source is missing or the config is bad."""


@dataclass(frozen=True)
class SyntaxRule:
    """An ast-grep rule, and the grammars to run it in."""

    grammars: tuple[str, ...]
    config: dict[str, Any]
    """ast-grep's own `rule`, with its `constraints` and `utils` if it has them."""


@dataclass(frozen=True, eq=False)
class Guard:
    """A rule that holds the code to the decision record at `record`. `breaks` and `fine` are its examples."""

    name: str
    path: str
    record: str
    message: str
    level: Level
    matcher: SyntaxRule | Regex | Globs
    include: Globs | None
    exclude: Globs | None
    all_files: bool
    breaks: tuple[str, ...]
    fine: tuple[str, ...]
    repos: Globs | None = None
    """The repositories that it is limited to, in lower case."""
    source: str | None = None
    """The inherited repository that holds it. Its name, path and record then start with that name, as in `arch:`."""
    needs_file_in_scope: bool = True

    def applies_to_repo(self, repo_names: Sequence[str]) -> bool:
        """Whether it applies to a repository of these names. One whose name is unknown is held to every guard."""
        if self.repos is None or not repo_names:
            return True
        return any(self.repos.matches_path(name.lower()) for name in repo_names)


class NeighbouringLines(NamedTuple):
    """The nearest lines around a match that are not blank."""

    above: str = ""
    below: str = ""


class Hit(NamedTuple):
    """One place that a guard matches. A forbidden path is a hit on its first line, with no text."""

    path: str
    line: int
    text: str = ""
    """What was matched, with its white space evened out."""
    whole_line: str = ""
    surroundings: NeighbouringLines = NeighbouringLines()
    waiver: str = ""
    """The reason that a comment gives for waiving it."""
    statement: tuple[str, ...] = ()
    """The words of the statement that it stands in."""

    @property
    def waived(self) -> bool:
        return bool(self.waiver)
