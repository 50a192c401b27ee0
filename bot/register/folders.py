"""Find the folders in which a repository keeps decision records, and the records in each."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from bot.register.filenames import (
    STATUS_FOLDERS,
    get_record_folder,
    is_front_page,
    is_template,
    parse_record_name,
    parse_record_number,
    parse_record_prefix,
)
from bot.register.markups import SUFFIXES
from bot.register.outline import Outline
from bot.register.parse_cache import recall
from bot.register.reading import Read, read_text_or_empty
from bot.register.status import read_status_text
from bot.register.status_meaning import classify_status

Tool = Literal["adr-tools", "log4brains"]

PRD_FOLDER_NAMES = r"prds?|product[-_]requirements"

_FOLDER = re.compile(
    r"(?:^|/)(?:\.?adrs?|(?:(?:architect|design|tech)\w*[-_ ])?decisions?(?:[-_ ](?:records?|logs?))?"
    r"|(?:architektur)?entscheidungen|decisiones|decis[oõ]es|décisions)$",
    re.IGNORECASE,
)
# A numbered PRD has a status, a problem and open questions, as a record has, but it is no decision.
_PRD_NAME = re.compile(rf"(?:{PRD_FOLDER_NAMES})(?:[-_ ]?#?\d.*)?", re.IGNORECASE)
_DOCUMENTATION = re.compile(r"(?:docs?|documentation|architecture)/|\.?adrs?$", re.IGNORECASE)
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor|third[-_]party|[\w-]*tests?|testdata|fixtures|examples?)/")
_ATTACHMENTS = re.compile(r"(?:^|/)(?:assets|attachments|diagrams|images?|img|templates)/")
_INSTRUCTIONS = re.compile(r"(?:^|/)(?:templates?|skills|commands|prompts)/")
"""The folders of pages that show how to write a record, and so have its sections."""
# What adr-tools and MADR call the record that they start a log with.
_FIRST_RECORD = re.compile(r"record.architecture.decisions|use.(?:madr|markdown.\w+.decision.records)", re.IGNORECASE)
_SETTINGS_FILES = (".log4brains.yml", ".adr-dir")
_SAMPLED_FILES = 5
_MIN_UNNUMBERED_RECORDS = 2


class RecordFolder(NamedTuple):
    """A folder of records, and the tool whose settings name it."""

    folder: str
    tool: Tool | None = None


def is_foreign(path: str) -> bool:
    """Whether a file is vendored, an example or part of a test, so that it holds none of the team's decisions."""
    return bool(_FOREIGN.search(path))


def is_named_like_prd(name: str) -> bool:
    """Whether a path or a reference such as "PRD 3" is named for PRDs. `prd/adr` is not: the innermost name counts."""
    for part in reversed(name.split("/")):
        if _PRD_NAME.fullmatch(part):
            return True
        if _FOLDER.search(part) or "adr" in parse_record_prefix(part):
            return False
    return False


def is_prd_among_records(path: str, folder: str, text: str) -> bool:
    """Whether a page in a folder of records is a PRD. One that has a decision is not: `prd` may mean production."""
    return is_named_like_prd(path) and not is_named_like_prd(folder) and not _has_decision(path, text)


def _has_decision(path: str, text: str) -> bool:
    return recall(("a decision", path, text), lambda: Outline(text, path).find_section("decision") is not None)


def find_folders(paths: Sequence[str], read: Read) -> list[RecordFolder]:
    """Find the folders of records: by a tool's settings, by their names, or by what their pages hold."""
    own = [path for path in paths if not _FOREIGN.search(path)]
    homes = {home.folder: home for home in find_configured_folders(own, read).values()}
    for folder in [*find_folders_by_name(own), *find_folders_by_content(own, read)]:
        homes.setdefault(folder, RecordFolder(folder))
    for folder in _find_status_folders(own, list(homes)):
        homes.setdefault(folder, RecordFolder(folder))
    return sorted(homes.values(), key=lambda home: home.folder)


def _find_status_folders(paths: Sequence[str], found: list[str]) -> list[str]:
    """Find the folders such as `withdrawn/` beside one such as `accepted/`, however few records they have."""
    names = (*STATUS_FOLDERS, "accepted", "final")
    parents = {posixpath.dirname(folder) for folder in found if posixpath.basename(folder) in names}
    if not parents:
        return []
    siblings = {posixpath.join(parent, name) for parent in parents for name in names}
    return [folder for folder in _group_numbered_files(paths) if folder in siblings]


def list_files_to_inspect(paths: Sequence[str]) -> list[str]:
    """List the files that `find_folders` may read, for a caller that has to fetch them first."""
    groups = [*_group_numbered_files(paths).values(), *_group_unnumbered_pages(paths).values()]
    samples = [path for pages in groups for path in pages[-_SAMPLED_FILES:]]
    return [*(path for path in paths if path.endswith(_SETTINGS_FILES)), *samples]


def find_configured_folders(paths: Iterable[str], read: Read) -> dict[str, RecordFolder]:
    """Find the folders that `.adr-dir` and `.log4brains.yml` name, by the part of the repository that each serves."""
    homes: dict[str, RecordFolder] = {}
    files = [posixpath.split(path) for path in paths if path.endswith(_SETTINGS_FILES)]
    # What is read later wins: the deeper file, and `.adr-dir` beside `.log4brains.yml`.
    for level, name in sorted(files, key=lambda file: (len(file[0]), file[1] == ".adr-dir")):
        text = read_text_or_empty(read, posixpath.join(level, name))
        if name == ".log4brains.yml":
            homes |= _read_log4brains_settings(level, text)
        elif name == ".adr-dir" and (folder := resolve_folder_setting(level, text)) is not None:
            homes[level] = RecordFolder(folder, "adr-tools")
    return homes


def resolve_folder_setting(level: str, text: object) -> str | None:
    """Resolve the folder that a setting, or a file in `level`, names. None if it leads out of the repository."""
    if not isinstance(text, str) or not text.strip() or not text.strip().isprintable():
        return None
    folder = posixpath.normpath(posixpath.join(level, text.strip().replace("\\", "/")))
    if folder.startswith("/") or {"..", ".git"} & set(folder.lower().split("/")):
        return None
    if folder == ".":
        return ""
    return folder


def _read_log4brains_settings(level: str, text: str) -> dict[str, RecordFolder]:
    import yaml

    try:
        project = yaml.safe_load(text)["project"]
        entries = [*(project.get("packages") or ()), project | {"path": "."}]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError, RecursionError):
        return {}
    homes = {}
    for entry in entries:
        if isinstance(entry, dict):
            served = resolve_folder_setting(level, entry.get("path"))
            folder = resolve_folder_setting(level, entry.get("adrFolder"))
            if served is not None and folder is not None:
                homes[served] = RecordFolder(folder, "log4brains")
    return homes


def find_folders_by_name(paths: Iterable[str]) -> Counter[str]:
    """Find the folders whose name, or whose files' names, say that they hold records, each with how many it has."""
    records: Counter[str] = Counter()
    for path in paths:
        if not path.endswith((*SUFFIXES, ".gitkeep")) or _FOREIGN.search(path):
            continue
        name = parse_record_name(path)
        folder = posixpath.dirname(path)
        if name:
            folder = get_record_folder(path)
        if _FOLDER.search(folder):
            if name:
                records[folder] += 1
            elif _DOCUMENTATION.match(folder) or _awaits_first_record(path):
                records.setdefault(folder, 0)
        elif name and _FOLDER.search(posixpath.dirname(folder)):
            records[posixpath.dirname(folder)] += 1
        elif name and ("adr" in (name["prefix"] or "").lower() or _FIRST_RECORD.fullmatch(name["slug"] or "")):
            records[folder] += 1
    return records


def _awaits_first_record(path: str) -> bool:
    """Whether a page in a folder that is named for records is their template or their introduction.

    A module called `decisions` may have a README too, so that counts only at the top, under a name of several words.
    """
    folder = posixpath.dirname(path)
    if is_template(path):
        return not holds_instructions(folder)
    return is_front_page(path) and bool(re.fullmatch(r"\w+(?:[-_ ]\w+)+", folder))


def holds_instructions(folder: str) -> bool:
    """Whether a folder is one of templates or prompts, or lies in one, so that no record belongs there."""
    return bool(_INSTRUCTIONS.search(f"{folder}/"))


def find_folders_by_content(paths: Sequence[str], read: Read) -> Counter[str]:
    """Find the folders of any name in which most of the newest numbered files read like records.

    Pages with no number count too, in a folder that is named for records, such as a blog's `content/decisions`.
    Several of them must have a decision, since a module of that name may have notes that look much like records.
    """
    records: Counter[str] = Counter()
    for folder, numbered in _group_numbered_files(paths).items():
        if len(numbered) == 1 and not _is_whole_first_record(numbered[0], read):
            continue
        if _are_mostly_like_records(numbered, read):
            records[folder] = len(numbered)
    for folder, pages in _group_unnumbered_pages(paths).items():
        decisions = sum(_has_decision(path, read_text_or_empty(read, path)) for path in pages[-_SAMPLED_FILES:])
        if decisions >= _MIN_UNNUMBERED_RECORDS and _are_mostly_like_records(pages, read):
            records[folder] = len(pages)
    return records


def _are_mostly_like_records(pages: list[str], read: Read) -> bool:
    samples = pages[-_SAMPLED_FILES:]
    return sum(_is_file_like_record(path, read) for path in samples) * 2 > len(samples)


def _is_whole_first_record(path: str, read: Read) -> bool:
    """Whether a page has the number 1, a status, a context and a decision, so that it needs no neighbour as proof."""
    if parse_record_number(path) != 1:
        return False
    text = read_text_or_empty(read, path)
    return recall(("a whole record", path, text), lambda: _has_status_context_and_decision(Outline(text, path)))


def _has_status_context_and_decision(outline: Outline) -> bool:
    has_sections = outline.find_section("context") and outline.find_section("decision")
    return bool(has_sections) and classify_status(read_status_text(outline)) != "unknown"


def _is_file_like_record(path: str, read: Read) -> bool:
    text = read_text_or_empty(read, path)
    return recall(("like a record", path, text), lambda: is_like_record(Outline(text, path)))


def _group_numbered_files(paths: Iterable[str]) -> dict[str, list[str]]:
    """Group numbered pages other than PRDs by folder, for the folders that are not named for records."""
    folders = defaultdict(list)
    for path in paths:
        if path.endswith(SUFFIXES) and parse_record_name(path) and not (is_foreign(path) or is_named_like_prd(path)):
            folders[get_record_folder(path)].append(path)
    return {folder: sorted(found) for folder, found in folders.items() if not _FOLDER.search(folder)}


def _group_unnumbered_pages(paths: Iterable[str]) -> dict[str, list[str]]:
    """Group pages by folder, for the folders that are named for records but have no numbered page to prove it."""
    folders = defaultdict(list)
    for path in paths:
        if path.endswith(SUFFIXES) and _FOLDER.search(folder := posixpath.dirname(path)) and not _FOREIGN.search(path):
            folders[folder].append(path)
    unnumbered = (
        folder
        for folder, pages in folders.items()
        if not (any(map(parse_record_name, pages)) or holds_instructions(folder))
    )
    return {folder: pages for folder in unnumbered if (pages := list_record_pages(folder, folders[folder]))}


def is_like_record(outline: Outline) -> bool:
    """Whether a page has the sections of a decision or a proposal. A blog post may have a status, but lacks those."""
    has_status = classify_status(read_status_text(outline)) != "unknown"
    has_context = outline.find_section("context") is not None
    has_decision = outline.find_section("decision") is not None
    has_trade_offs = any(outline.find_section(role) for role in ("alternatives", "options", "consequences"))
    if has_context and outline.find_section("questions"):
        return True
    if has_status:
        return has_context or has_decision or has_trade_offs
    return has_context and has_decision and has_trade_offs


def is_named_for_records(folder: str) -> bool:
    """Whether a folder's name, or that of the one above it, says that it holds records."""
    return bool(_FOLDER.search(folder) or _FOLDER.search(posixpath.dirname(folder)))


def is_only_named_like_record(path: str, read: Read) -> bool:
    """Whether a page has "ADR" before its number but no part of a record, as a report on a decision's tests has."""
    if "adr" not in parse_record_prefix(path):
        return False
    text = read_text_or_empty(read, path)
    return bool(text) and recall(("no part of a record", path, text), lambda: _has_no_record_part(Outline(text, path)))


def _has_no_record_part(outline: Outline) -> bool:
    has_section = any(map(outline.find_section, ("context", "decision", "alternatives", "options", "consequences")))
    return not has_section and classify_status(read_status_text(outline)) == "unknown"


def find_look_alike_folders(paths: Iterable[str], read: Read) -> set[str]:
    """Find the folders of any other name whose newest numbered pages are all only named like records."""
    return {
        folder
        for folder, numbered in _group_numbered_files(paths).items()
        if not is_named_for_records(folder)
        and all(is_only_named_like_record(path, read) for path in numbered[-_SAMPLED_FILES:])
    }


def list_record_pages(folder: str, paths: Iterable[str]) -> list[str]:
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
    categories = {posixpath.dirname(path) for path in pages if not is_front_page(path) and parse_record_name(path)}
    introductions = {folder, *categories}
    kept = [
        path
        for path in pages
        if not is_front_page(path) or (parse_record_name(path) and posixpath.dirname(path) not in introductions)
    ]
    return sorted(kept, key=_build_age_key)


def _build_age_key(path: str) -> tuple[str, int]:
    name = parse_record_name(path)
    if name is None:
        return "", -1
    return (name["date"] or "").replace("-", ""), parse_record_number(path) or 0
