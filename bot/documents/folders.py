"""Find the folders in which a repository keeps ADRs, from the session's own folder out to the root."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from bot.documents.filenames import DOCUMENTS, own_name, record_name
from bot.documents.outline import read_text
from bot.errors import Problem
from bot.repository.tree import Files, clean_path

_FOLDER = re.compile(
    r"(?:^|/)(?:\.?adrs?|(?:(?:architect|design|tech)\w*[-_])?decisions?(?:[-_](?:records?|log))?"
    r"|(?:architektur)?entscheidungen|decisiones|decis[oõ]es|décisions)$",
    re.IGNORECASE,
)
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor|third[-_]party|tests?|testdata|fixtures|examples?)/")
_SHARED = re.compile(r"\.|[^/]*(?:\bdoc(?:s|umentation)?\b|architect|site\b|wiki|handbook)|design/", re.IGNORECASE)
# What adr-tools and MADR call the record that they start a log with.
_FIRST_RECORD = re.compile(r"record.architecture.decisions|use.(?:madr|markdown.\w+.decision.records)", re.IGNORECASE)


class Home(NamedTuple):
    folder: str
    tool: Literal["adr-tools", "log4brains"] | None = None


def levels(within: str | None) -> list[str]:
    """A folder, each folder above it, and the root."""
    parts = within.split("/") if within else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def below(level: str, files: Iterable[str]) -> list[str]:
    """The files under a folder, by their paths from it."""
    prefix = f"{level}/" if level else ""
    return [path.removeprefix(prefix) for path in files if path.startswith(prefix)]


async def homes(tree: Files | None, files: list[str], setting: str | None, within: str | None) -> list[Home]:
    """Where a new record goes, and then the folders whose records also bear on it."""
    configured: dict[str, Home] = {}
    for level in reversed(levels(within)):
        if tree and posixpath.join(level, ".log4brains.yml") in files:
            configured |= await _log4brains(tree, level)
        if tree and (marker := posixpath.join(level, ".adr-dir")) in files:
            folder = _folder(level, await read_text(tree, marker))
            configured |= {} if folder is None else {level: Home(folder, "adr-tools")}
    found = [_folder("", setting)]
    for level in levels(within):
        home = configured.get(level)
        found.append(home.folder if home else _existing(level, files, is_own=level == (within or "")))
    by_folder = {home.folder: home for home in configured.values()}
    return [by_folder.get(folder, Home(folder)) for folder in dict.fromkeys(found) if folder is not None]


def _folder(level: str, text: object) -> str | None:
    """The folder that a setting, or a file in `level`, names, unless it leads out of the repository."""
    if not isinstance(text, str) or not text.strip():
        return None
    try:
        return clean_path(posixpath.normpath(posixpath.join(level, text.strip().replace("\\", "/"))))
    except Problem:
        return None


async def _log4brains(tree: Files, level: str) -> dict[str, Home]:
    """The ADR folder of the project and of each of its packages, by the folder that it serves."""
    import yaml

    try:
        project = yaml.safe_load(await read_text(tree, posixpath.join(level, ".log4brains.yml")))["project"]
        entries = [
            entry for entry in (*(project.get("packages") or ()), project | {"path": "."}) if type(entry) is dict
        ]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError, RecursionError):
        return {}
    pairs = [(_folder(level, entry.get("path")), _folder(level, entry.get("adrFolder"))) for entry in entries]
    return {path: Home(folder, "log4brains") for path, folder in pairs if path is not None and folder is not None}


def _existing(level: str, files: list[str], *, is_own: bool) -> str | None:
    records: Counter[str] = Counter()
    for path in below(level, files):
        if not path.endswith((*DOCUMENTS, ".gitkeep")) or _FOREIGN.search(path):
            continue
        name = record_name(path)
        folder = path.removesuffix(own_name(path)).rstrip("/") if name else posixpath.dirname(path)
        # Seen from a package, a folder deep in some other part of the repository is another package's.
        if not is_own and "/" in folder and not (_SHARED.match(folder) or _FOLDER.search(folder.partition("/")[0])):
            continue
        is_documentation = re.match(r"(?:docs?|documentation|architecture)/|\.?adrs?$", folder, re.IGNORECASE)
        if _FOLDER.search(folder) and (name or is_documentation):
            records[folder] += bool(name)
        elif name and _FOLDER.search(posixpath.dirname(folder)):
            records[posixpath.dirname(folder)] += 1
        elif name and ((name["prefix"] or "").lower().startswith("adr") or _FIRST_RECORD.fullmatch(name["slug"] or "")):
            records[folder] += 1
    # In a monorepo, the folder nearest the top is the one for the whole project.
    best = min(records, key=lambda f: (not records[f], max(f.count("/"), 1), -records[f], f), default=None)
    return None if best is None else posixpath.join(level, best).rstrip("/")
