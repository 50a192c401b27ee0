"""The ecosystems, and reading a dependency file of any of them."""

import re
from functools import lru_cache
from typing import NamedTuple

from bot.decoding import SETTINGS_ENCODINGS, decode
from bot.history.ecosystems.containers import CONTAINERS
from bot.history.ecosystems.dotnet import DOTNET
from bot.history.ecosystems.ecosystem import Ecosystem, Reader
from bot.history.ecosystems.go import GO
from bot.history.ecosystems.java import JAVA
from bot.history.ecosystems.javascript import JAVASCRIPT
from bot.history.ecosystems.php import PHP
from bot.history.ecosystems.python import PYTHON
from bot.history.ecosystems.ruby import RUBY
from bot.history.ecosystems.rust import RUST
from bot.history.paths import is_borrowed
from bot.repository.reading.file_roles import classify_file

ECOSYSTEMS = {each.name: each for each in (PYTHON, JAVASCRIPT, GO, RUST, JAVA, RUBY, PHP, DOTNET, CONTAINERS)}
MAX_DEPENDENCY_FILE_BYTES = 500_000

_FILE_KINDS = [
    (pattern, ecosystem, reader) for ecosystem in ECOSYSTEMS.values() for pattern, reader in ecosystem.readers.items()
]
_DEPENDENCY_FILE = re.compile("(?:^|/)(?:" + "|".join(f"({pattern})" for pattern, _, _ in _FILE_KINDS) + r")\Z")
# Most paths are turned down by their ending, which is far quicker than the pattern.
_ENDINGS = (
    *(".txt", ".in", ".toml", ".json", ".xml", ".mod", ".gradle", ".kts", ".cfg", ".gemspec", ".props", ".config"),
    *(".yml", ".yaml", "proj", "file", "setup.py", "gems.rb"),
)
_DEVELOPMENT_PATH = re.compile(
    r"(?<![a-z])(?:dev(?:elop|elopment|container)?|tests?|testing|docs?|lint|ci|local)(?![a-z])"
)
_PACKAGE_NAME = re.compile(r"[@\w][\w@./:~+-]{0,199}", re.ASCII)


class Package(NamedTuple):
    ecosystem: str
    name: str

    @property
    def short_name(self) -> str:
        return ECOSYSTEMS[self.ecosystem].shorten_name(self.name)


class DependencyFile(NamedTuple):
    packages: frozenset[Package] = frozenset()
    runtime: frozenset[Package] = frozenset()
    """Those of them that the product itself needs."""
    own: frozenset[Package] = frozenset()


def is_dependency_file(path: str) -> bool:
    """Whether a path is one of the project's own dependency files, and not that of an example or of copied code."""
    return path.endswith(_ENDINGS) and _find_reader(path) is not None


@lru_cache(maxsize=4096)
def _find_reader(path: str) -> tuple[Ecosystem, Reader] | None:
    found = _DEPENDENCY_FILE.search(path)
    if not found or not found.lastindex or is_borrowed(path):
        return None
    _, ecosystem, reader = _FILE_KINDS[found.lastindex - 1]
    return ecosystem, reader


def read_dependency_file(path: str, data: bytes) -> DependencyFile | None:
    """Reads the packages that a dependency file names. Returns None if it is not of its format."""
    found = _find_reader(path)
    text = decode(data, SETTINGS_ENCODINGS)
    if found is None or text is None:
        return None
    ecosystem, reader = found
    try:
        declared = reader(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError):
        return None
    runtime, development, own = (
        frozenset(Package(ecosystem.name, name) for name in names if _PACKAGE_NAME.fullmatch(name))
        for names in declared
    )
    if classify_file(path) != "source" or _DEVELOPMENT_PATH.search(path.lower()):
        return DependencyFile(runtime | development, own=own)
    return DependencyFile(runtime | development, runtime, own)
