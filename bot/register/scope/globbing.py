"""Match a path against globs that read as in .gitignore.

`Globs` of the guards does the same through two libraries. A hook has no time to load those.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

_WILDCARDS = frozenset("*?[\\")


def is_plain(text: str) -> bool:
    """Whether a glob, or a part of one, has no wildcard."""
    return _WILDCARDS.isdisjoint(text)


def escape_path(path: str) -> str:
    """Make the glob that covers one file or folder, whatever characters its name has."""
    return "/" + "".join(f"\\{character}" if character in _WILDCARDS else character for character in path)


def split_glob(glob: str) -> list[str]:
    """Split a glob into the patterns of a path's names, from the root. One with no slash inside fits at any depth."""
    names = [name for name in glob.split("/") if name]
    if "/" not in glob.rstrip("/"):
        names.insert(0, "**")
    if names[-1:] == ["**"]:
        names[-1] = "*"
    elif glob.endswith("/"):
        names.append("*")
    return names


def find_covering_glob(globs: Sequence[str], path: str) -> str | None:
    """Find the last glob that covers a path, unless a later one that starts with `!` takes the path out again."""
    for glob in reversed(globs):
        if matches_glob(glob.removeprefix("!"), path):
            if glob.startswith("!"):
                return None
            return glob
    return None


def matches_glob(glob: str, path: str) -> bool:
    """Whether a glob matches a path, or a folder above it."""
    for pattern in glob.split("/"):
        if pattern not in path and is_plain(pattern):  # Most globs are turned down here.
            return False
    names = path.split("/")
    depths = {0}
    for pattern in split_glob(glob):
        if pattern == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(names) and _matches_name(pattern, names[depth])}
        if not depths:
            return False
    return True


def _matches_name(pattern: str, name: str) -> bool:
    if is_plain(pattern):
        return pattern == name
    if pattern == "*":
        return True
    return fnmatchcase(name, _translate_for_fnmatch(pattern))


def _translate_for_fnmatch(pattern: str) -> str:
    """Rewrite git's `\\*` and `[^a]` as `[*]` and `[!a]`."""
    translated: list[str] = []
    characters = iter(pattern)
    for character in characters:
        if character == "\\":
            character = next(characters, "")
            if character in "*?[":
                character = f"[{character}]"
        elif character == "^" and translated[-1:] == ["["]:
            character = "!"
        translated.append(character)
    return "".join(translated)
