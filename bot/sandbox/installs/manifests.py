"""The files that say what a project installs. They are all that the sandbox holds while a registry can be reached."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import PurePosixPath

from bot.decoding import decode
from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.repository.git.objects import SYMLINK

MAX_MANIFEST_BYTES = 64 << 20
_NAMES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "pylock*.toml", "uv.lock", "uv.toml", ".python-version"),
    *("poetry.lock", "poetry.toml", "pdm.lock", "Pipfile", "Pipfile.lock"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-*.yaml", ".pnpmfile.?js"),
    *("yarn.lock", ".yarnrc", ".yarnrc.yml"),
)
_YARN_FILES = re.compile(r"(^|/)\.yarn/(releases|plugins)/")
_REQUIREMENT = re.compile(r"-[\w-]+([ =].*)?|[./]\S*|[\w+]+:\S+.*|[\w.-]+(/\S*|\s*([\[<>=!~;@(\\].*)?)")
_COMMENT = re.compile(r"(?m)(^|\s)#.*")


def is_manifest(path: str) -> bool:
    """Return whether a file's name makes it a manifest, a lock file, an installer's settings or a patch."""
    return _has_manifest_name(path) or _is_named_like_requirements(path) or path.endswith(".patch")


def read_manifests(tree: Worktree, paths: Collection[str], command: str) -> dict[str, bytes]:
    """Read the files that an installer needs in order to fetch. Code and prose with such a name are left out."""
    found = _read_files(tree, filter(_has_manifest_name, paths))
    found = {path: data for path, data in found.items() if not _is_module_named_setup(path, data, paths)}
    lists = [path for path in paths if path.endswith((".txt", ".in", ".pip", ".lock")) and path not in found]
    wanted = list(filter(_is_named_like_requirements, lists))
    while True:
        found |= {path: data for path, data in _read_files(tree, wanted).items() if _lists_requirements(data)}
        lists = sorted(set(lists).difference(wanted))
        named = list_named_files(command, found)
        wanted = [path for path in lists if PurePosixPath(path).name in named]
        if not wanted:
            break
    patches = [path for path in paths if path.endswith(".patch") and PurePosixPath(path).name in named]
    return found | _read_files(tree, patches)


def list_named_files(command: str, manifests: dict[str, bytes]) -> set[str]:
    """List the words of a command and its manifests that could be the name of a file or a folder."""
    texts = [command, *(data.decode(errors="replace") for data in manifests.values())]
    return {word for text in texts for word in re.findall(r"[\w.@+-]+", text)}


def _has_manifest_name(path: str) -> bool:
    name = PurePosixPath(path).name
    return any(fnmatch(name, pattern) for pattern in _NAMES) or bool(_YARN_FILES.search(path))


def _is_named_like_requirements(path: str) -> bool:
    return bool(re.search(r"(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)$", path))


def _is_module_named_setup(path: str, data: bytes, paths: Collection[str]) -> bool:
    """Return whether a `setup.py` is a part of the project's code, and builds no package."""
    file = PurePosixPath(path)
    if file.name != "setup.py":
        return False
    is_in_package = "/" in path and str(file.with_name("__init__.py")) in paths
    return is_in_package or not re.search(rb"setuptools|distutils|skbuild", data)


def _lists_requirements(data: bytes) -> bool:
    lines = [line.strip() for line in _COMMENT.sub("", decode(data) or "\0").splitlines()]
    return all(_REQUIREMENT.fullmatch(line) for line in lines if line)


def _read_files(tree: Worktree, paths: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for path in paths:
        with suppress(Problem):
            file = tree.load_content(path, MAX_MANIFEST_BYTES)
            found[path] = tree.read(path) if file.mode == SYMLINK else file.data
    return found
