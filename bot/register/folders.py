"""Find the folders in which a repository keeps decision records, and the records in each."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from bot.register.filenames import folder_of, is_front_page, is_template, number_of, record_name
from bot.register.markups import SUFFIXES
from bot.register.outline import Outline
from bot.register.reading import Read, text_or_nothing
from bot.register.status import meaning_of, status_of

Tool = Literal["adr-tools", "log4brains"]

_FOLDER = re.compile(
    r"(?:^|/)(?:\.?adrs?|(?:(?:architect|design|tech)\w*[-_ ])?decisions?(?:[-_ ](?:records?|logs?))?"
    r"|(?:architektur)?entscheidungen|decisiones|decis[oõ]es|décisions)$",
    re.IGNORECASE,
)
_DOCUMENTATION = re.compile(r"(?:docs?|documentation|architecture)/|\.?adrs?$", re.IGNORECASE)
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor|third[-_]party|[\w-]*tests?|testdata|fixtures|examples?)/")
_ATTACHMENTS = re.compile(r"(?:^|/)(?:assets|attachments|diagrams|images?|img|templates)/")
# What adr-tools and MADR call the record that they start a log with.
_FIRST_RECORD = re.compile(r"record.architecture.decisions|use.(?:madr|markdown.\w+.decision.records)", re.IGNORECASE)
_SETTINGS_FILES = (".log4brains.yml", ".adr-dir")
_SAMPLED_FILES = 5


class Home(NamedTuple):
    """A folder of records, and the tool whose settings name it."""

    folder: str
    tool: Tool | None = None


def find_folders(paths: Sequence[str], read: Read) -> list[Home]:
    """Find the folders of records: by a tool's settings, by their names, or by what their numbered files hold."""
    own = [path for path in paths if not _FOREIGN.search(path)]
    homes = {home.folder: home for home in configured_folders(own, read).values()}
    for folder in [*named_folders(own), *confirmed_folders(own, read)]:
        homes.setdefault(folder, Home(folder))
    return sorted(homes.values(), key=lambda home: home.folder)


def clues(paths: Sequence[str]) -> list[str]:
    """List the files that `find_folders` may read, for a caller that has to fetch them first."""
    samples = [path for records in _group_numbered_files(paths).values() for path in records[-_SAMPLED_FILES:]]
    return [*(path for path in paths if path.endswith(_SETTINGS_FILES)), *samples]


def configured_folders(paths: Iterable[str], read: Read) -> dict[str, Home]:
    """Find the folders that `.adr-dir` and `.log4brains.yml` name, by the part of the repository that each serves."""
    homes: dict[str, Home] = {}
    files = [posixpath.split(path) for path in paths if path.endswith(_SETTINGS_FILES)]
    # What is read later wins: the deeper file, and `.adr-dir` beside `.log4brains.yml`.
    for level, name in sorted(files, key=lambda file: (len(file[0]), file[1] == ".adr-dir")):
        text = text_or_nothing(read, posixpath.join(level, name))
        if name == ".log4brains.yml":
            homes |= _read_log4brains_settings(level, text)
        elif name == ".adr-dir" and (folder := named_in(level, text)) is not None:
            homes[level] = Home(folder, "adr-tools")
    return homes


def named_in(level: str, text: object) -> str | None:
    """Resolve the folder that a setting, or a file in `level`, names. None if it leads out of the repository."""
    if not isinstance(text, str) or not text.strip() or not text.strip().isprintable():
        return None
    folder = posixpath.normpath(posixpath.join(level, text.strip().replace("\\", "/")))
    if folder.startswith("/") or {"..", ".git"} & set(folder.lower().split("/")):
        return None
    if folder == ".":
        return ""
    return folder


def _read_log4brains_settings(level: str, text: str) -> dict[str, Home]:
    import yaml

    try:
        project = yaml.safe_load(text)["project"]
        entries = [*(project.get("packages") or ()), project | {"path": "."}]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError, RecursionError):
        return {}
    homes = {}
    for entry in entries:
        if isinstance(entry, dict):
            served = named_in(level, entry.get("path"))
            folder = named_in(level, entry.get("adrFolder"))
            if served is not None and folder is not None:
                homes[served] = Home(folder, "log4brains")
    return homes


def named_folders(paths: Iterable[str]) -> Counter[str]:
    """Find the folders whose name, or whose files' names, say that they hold records, each with how many it has."""
    records: Counter[str] = Counter()
    for path in paths:
        if not path.endswith((*SUFFIXES, ".gitkeep")) or _FOREIGN.search(path):
            continue
        name = record_name(path)
        folder = posixpath.dirname(path)
        if name:
            folder = folder_of(path)
        if _FOLDER.search(folder):
            if name:
                records[folder] += 1
            elif _DOCUMENTATION.match(folder):
                records.setdefault(folder, 0)
        elif name and _FOLDER.search(posixpath.dirname(folder)):
            records[posixpath.dirname(folder)] += 1
        elif name and ("adr" in (name["prefix"] or "").lower() or _FIRST_RECORD.fullmatch(name["slug"] or "")):
            records[folder] += 1
    return records


def confirmed_folders(paths: Iterable[str], read: Read) -> Counter[str]:
    """Find the folders of any name in which most of the newest numbered files read like records."""
    records: Counter[str] = Counter()
    for folder, numbered in _group_numbered_files(paths).items():
        samples = numbered[-_SAMPLED_FILES:]
        alike = sum(reads_like_record(Outline(text_or_nothing(read, path), path)) for path in samples)
        if alike * 2 > len(samples):
            records[folder] = len(numbered)
    return records


def _group_numbered_files(paths: Iterable[str]) -> dict[str, list[str]]:
    """Group numbered pages by folder, for the folders that have several and are not named for records."""
    folders = defaultdict(list)
    for path in paths:
        if path.endswith(SUFFIXES) and record_name(path) and not _FOREIGN.search(path):
            folders[folder_of(path)].append(path)
    return {folder: sorted(found) for folder, found in folders.items() if len(found) > 1 and not _FOLDER.search(folder)}


def reads_like_record(outline: Outline) -> bool:
    """Whether a page has the sections of a decision or a proposal. A blog post may have a status, but lacks those."""
    has_status = meaning_of(status_of(outline)) != "unknown"
    has_context = outline.section("context") is not None
    has_decision = outline.section("decision") is not None
    has_trade_offs = any(outline.section(role) for role in ("alternatives", "options", "consequences"))
    if has_context and outline.section("questions"):
        return True
    if has_status:
        return has_context or has_decision or has_trade_offs
    return has_context and has_decision and has_trade_offs


def pages_in(folder: str, paths: Iterable[str]) -> list[str]:
    """List the pages that may be records in a folder and its categories: unnumbered ones, then oldest first."""
    prefix = f"{folder}/" if folder else ""
    pages = [
        path
        for path in paths
        if path.startswith(prefix)
        and path.endswith(SUFFIXES)
        and (folder or "/" not in path)
        and not _ATTACHMENTS.search(path.removeprefix(prefix))
        and not is_template(path)
    ]
    # `01-storage/README.md` beside numbered records introduces a category.
    categories = {posixpath.dirname(path) for path in pages if not is_front_page(path) and record_name(path)}
    introductions = {folder, *categories}
    kept = [
        path
        for path in pages
        if not is_front_page(path) or (record_name(path) and posixpath.dirname(path) not in introductions)
    ]
    return sorted(kept, key=_build_age_key)


def _build_age_key(path: str) -> tuple[str, int]:
    name = record_name(path)
    if name is None:
        return "", -1
    return (name["date"] or "").replace("-", ""), number_of(path) or 0
