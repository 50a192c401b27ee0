"""Open the sources that a version's config names. The caller says how: a laptop and the server differ in that."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from bot.errors import Problem
from bot.register.inheritance.config import CONFIG_PATH, BadConfig, Config, Source
from bot.repository.reading.versions import FileSet, list_paths_under

_MISNAMED_CONFIG = ".codeplot/config.yaml"

OpenSource = Callable[[Source], FileSet]
"""Gives the files of a URL or a submodule. It raises Problem for one that is missing, with words that anyone who can
read the config may see, and BadConfig for one that is the repository itself."""


@dataclass(frozen=True)
class Inheritance:
    """One version's config, and what came of opening its sources."""

    config: Config = field(default_factory=Config)
    opened: dict[str, FileSet] = field(default_factory=dict)
    """The files of each source that could be opened, by its name."""
    missing: dict[str, str] = field(default_factory=dict)
    """Why each of the others could not, by its name."""


class FolderFiles:
    """The files below one folder of a version, as if that folder were the root."""

    def __init__(self, version: FileSet, folder: str) -> None:
        self._version = version
        self._prefix = f"{folder}/"
        self.paths = dict.fromkeys(
            path.removeprefix(self._prefix) for path in list_paths_under(version, self._prefix)
        ).keys()

    def has(self, path: str) -> bool:
        return self._version.has(self._prefix + path)

    def read(self, path: str) -> bytes | None:
        return self._version.read(self._prefix + path)


def read_config(version: FileSet) -> Config:
    """Read a version's config, which is empty if it has no such file. Raises BadConfig."""
    if not version.has(CONFIG_PATH):
        if version.has(_MISNAMED_CONFIG):
            raise BadConfig(1, f"there is no such file, and {_MISNAMED_CONFIG} is not read. Rename that")
        return Config()
    from bot.register.inheritance.config_file import parse_config

    data = version.read(CONFIG_PATH)
    if data is None:
        raise BadConfig(1, "it is a link, or is larger than 1 MB")
    return parse_config(data)


def refuse_self_inheritance(source: Source, own_keys: Collection[str]) -> None:
    """Raise BadConfig if a source is the repository itself. `own_keys` has the `Repo.key` of each of its addresses."""
    if source.repo and source.repo.key.casefold() in {key.casefold() for key in own_keys}:
        raise BadConfig(source.line, f"`{source.name}` is this repository, which cannot inherit from itself")


def open_inheritance(version: FileSet, open_source: OpenSource) -> Inheritance:
    """Open each source of a version's config. What those inherit in turn is not followed. Raises BadConfig."""
    inheritance = Inheritance(read_config(version))
    for source in inheritance.config.inherits:
        try:
            inheritance.opened[source.name] = _open_folder(version, source) or open_source(source)
        except BadConfig:
            raise
        except Problem as problem:
            inheritance.missing[source.name] = str(problem)
    return inheritance


def _open_folder(version: FileSet, source: Source) -> FileSet | None:
    """Open a source that is a plain folder. A submodule has no files among those of the version."""
    if source.folder and (files := FolderFiles(version, source.folder)).paths:
        return files
    return None


def describe_missing_source(name: str, cause: str) -> str:
    return f"The inherited repository `{name}` is missing. {cause}"
