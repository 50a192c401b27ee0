"""Find the links and the paths that lead nowhere."""

import re
from collections.abc import Iterator

from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.inheritance.config import CONFIG_PATH
from bot.register.inheritance.joining import JoinedRegister
from bot.register.lint.finding import Finding, get_first_line
from bot.register.lint.pages import Link, read_links
from bot.register.lint.places import Places
from bot.register.names import build_anchor, find_by_anchor
from bot.register.outline import Outline
from bot.wording import clip

_NOT_MEANT_TO_EXIST = re.compile(
    r"\b(?:remov|delet|renam|mov(?:e|ed|ing)\b|replac|drop|retir|former|previous|old\b|legacy|no longer|instead of"
    r"|was\b|were\b|e\.g|example|such as|future|planned|will\b|would\b|could\b|generat|ignored"
    r"|upstream|artifact|output|writ(?:es|ten))",
    re.IGNORECASE,
)
_MADE_BY_TOOLS = re.compile(
    r"(?:^|/)(?:build|dist|out|target|coverage|node_modules|tmp|logs?|[\w-]*(?:results|reports|cache))/"
    r"|\.(?:env|log|db|sqlite|local)\b"
)


def find_dead_links(path: str, lines: list[str], places: Places, register: JoinedRegister) -> Iterator[Finding]:
    """Yield each link of a page to a file that is not there, or to an entry that a log does not have."""
    for link in read_links(lines, path):
        shown = clip(link.written, 200)
        if places.resolve_link(link) is None:
            yield Finding(path, link.line, "link", f"The link to {shown} is dead. {places.advise(link.path)}")
        elif link.anchor and _is_missing_entry(link, places, register):
            message = f"The link to {shown} names no entry of {link.path}. Correct what follows the #."
            yield Finding(path, link.line, "link", message)


def _is_missing_entry(link: Link, places: Places, register: JoinedRegister) -> bool:
    if link.path in register.by_name or f"{link.path}#{link.anchor}" in register.by_name:
        return False
    entries = [entry for entry in register.entries if entry.path == link.path and entry.source is None]
    if not entries or find_by_anchor(entries, link.anchor) or re.fullmatch(r"L\d+(?:-L\d+)?", link.anchor):
        return False
    text = places.read_text(link.path)
    outline = Outline(text, link.path)
    headings = {build_anchor(outline.markup.extract_text(heading.name)) for heading in outline.headings}
    is_declared = any(mark in text for mark in (f'="{link.anchor}"', f"{{#{link.anchor}}}", f"[[{link.anchor}]]"))
    return not is_declared and headings.isdisjoint([link.anchor.lower(), re.sub(r"-\d+$", "", link.anchor)])


def find_dead_paths(entry: RecordEntry, lines: list[str], places: Places) -> Iterator[Finding]:
    """Yield each file of code that a record in force cites as it is today, and that is not there."""
    if not entry.in_force:
        return
    first = get_first_line(entry)
    if entry.lines is not None:
        lines = lines[entry.lines.start : entry.lines.stop]
    for path in entry.cites:
        if path in places.known or not _is_expected_here(path, places):
            continue
        citing = [at for at, line in enumerate(lines) if f"`{path}" in line or f"`./{path}" in line]
        if citing and not any(_NOT_MEANT_TO_EXIST.search(re.sub("`[^`]*`", "", lines[at])) for at in citing):
            message = f"This record is in force and cites {path}, which is not there. {places.advise(path)}"
            yield Finding(entry.path, first + citing[0], "path", message)


def _is_expected_here(path: str, places: Places) -> bool:
    """Whether a path starts in one of the repository's folders, and is no short form of a longer one."""
    is_elsewhere = places.find_by_ending(path) or places.is_in_other_tree(path) or places.is_in_source_folder(path)
    return not is_elsewhere and not _MADE_BY_TOOLS.search(path) and path.partition("/")[0] in places.known


def find_dead_scope_names(register: JoinedRegister) -> Iterator[Finding]:
    """Yield each name under `scopes` in the config file that fits no record."""
    missing_sources = tuple(f"{name}:" for name in register.missing)
    for name, scope in register.config.scopes.items():
        if name.startswith(missing_sources):
            continue
        try:
            register.find_record(name)
        except Problem as problem:
            yield Finding(CONFIG_PATH, scope.line, "path", f"This scope is not used. {problem}")
