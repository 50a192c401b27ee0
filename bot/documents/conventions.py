"""Find where a repository keeps its ADRs, and how it names them."""

import posixpath
import re
from collections import Counter
from datetime import date

from pydantic import BaseModel, ConfigDict

from bot.documents import layout as layouts
from bot.documents.layout import Layout, learn_layout
from bot.documents.outline import read_text
from bot.errors import Problem
from bot.repository.tree import Files, clean_path, is_within

DEFAULT_FOLDER = "docs/decisions"

_FOLDER = re.compile(r"(?:^|/)(?:\.?adrs?|(?:architect\w+[-_])?decisions?(?:[-_](?:records?|log))?)$", re.IGNORECASE)
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor|third[-_]party|tests?|testdata|fixtures|examples?)/")
_RECORD = re.compile(
    r"(?P<prefix>(?:[A-Z]{2,5}|(?i:m?adr|dr|decision))[-_ ]?)?"
    r"(?:(?P<date>(?:19|20)\d\d(?P<dash>-?)[01]\d(?P=dash)[0-3]\d)|(?P<number>\d{1,6}))"
    r"(?:(?P<separator>[-_. ]+)(?P<slug>.+))?\.(?:md|markdown|mdx|rst|adoc)"
)
_TEMPLATE = re.compile(
    r"[._]?(?:m?adr[-_]?)?(?:(?:0+|9{3,}|x+|n+|y+m+d+)[-_])?(?:(?:m?adr|decision|record)[-_])*template(?:[-_]\w+)?\.md"
    r"|(?:adr[-_]?)?(?:x{3,}|n{3,})[-_].*\.md",
    re.IGNORECASE,
)


class Convention(BaseModel):
    model_config = ConfigDict(frozen=True)

    folder: str
    template: str | None = None
    records: list[str] = []
    """The paths of the existing ADRs, oldest first."""
    layout: Layout
    prefix: str = ""
    width: int = 4
    separator: str = "-"
    date_format: str | None = None
    next_number: int | None = 1
    """None where records are named by date."""

    @property
    def headings(self) -> list[str]:
        return [heading.text for heading in self.layout.headings]

    def next_path(self, slug: str, day: date) -> str:
        mark = day.strftime(self.date_format) if self.date_format else f"{self.next_number:0{self.width}}"
        words = slug.replace("-", "_") if self.separator == "_" else slug
        return posixpath.join(self.folder, f"{self.prefix}{mark}{self.separator}{words}.md")


def record_name(path: str) -> re.Match[str] | None:
    name = posixpath.basename(path)
    return None if _TEMPLATE.fullmatch(name) else _RECORD.fullmatch(name)


def number_of(path: str) -> int | None:
    name = record_name(path)
    return int(name["number"]) if name and name["number"] else None


async def discover(tree: Files | None, folder_setting: str | None) -> Convention:
    files = await tree.files() if tree else []
    adr_dir = _folder(await read_text(tree, ".adr-dir")) if tree and ".adr-dir" in files else None
    log4brains = await _log4brains_folder(tree) if tree and ".log4brains.yml" in files else None
    choices = (_folder(folder_setting or ""), adr_dir, log4brains, _existing_folder(files), DEFAULT_FOLDER)
    folder = next(choice for choice in choices if choice is not None)
    inside = [path for path in files if is_within(path, folder) and (folder or "/" not in path)]
    names = {path: name for path in inside if (name := record_name(path))}
    records = sorted(names, key=lambda path: ((names[path]["date"] or "").replace("-", ""), number_of(path) or 0))
    templates = [path for path in inside if _TEMPLATE.fullmatch(posixpath.basename(path))]
    template = min(templates, key=lambda path: (len(path), path), default=None)

    # The commonest style wins, so one stray `2024-notes.md` decides nothing. A tie goes to the newest.
    styles = Counter(_style(names[path]) for path in reversed(records))
    usual = [names[path] for path in records if _style(names[path]) == styles.most_common(1)[0][0]]
    newest = usual[-1] if usual else None
    dated = bool(newest["date"]) if newest else folder == log4brains
    numbers = [int(name["number"]) for name in names.values() if name["number"] and (name in usual or _small(name))]
    width = min((len(name["number"]) for name in usual if name["number"]), default=4)
    if newest and (newest["number"] or "").startswith("0"):
        width = len(newest["number"])

    fallback = layouts.ADR_TOOLS if folder == adr_dir else layouts.LOG4BRAINS if dated else layouts.DEFAULT
    samples = [path for path in reversed(records) if path.endswith((".md", ".markdown", ".mdx"))][:4]
    texts = [await read_text(tree, path) if tree and path else "" for path in (template, *samples)]
    return Convention(
        folder=folder,
        template=template,
        records=records,
        layout=learn_layout(texts[0], texts[1:], fallback, width),
        prefix=(newest and newest["prefix"]) or "",
        width=width,
        separator=(newest and newest["separator"]) or "-",
        date_format=("%Y-%m-%d" if newest and newest["dash"] else "%Y%m%d") if dated else None,
        next_number=None if dated else max(numbers, default=0) + 1,
    )


async def find_record(reference: str, tree: Files | None, convention: Convention) -> str | None:
    """The one existing ADR that a path, a file name or a number names."""
    reference = reference.strip("` ").removeprefix("./")
    if tree and record_name(reference) and reference in await tree.files():
        return reference
    found = [path for path in convention.records if posixpath.basename(path) in (reference, f"{reference}.md")]
    if not found and (number := re.fullmatch(r"(?:[A-Za-z]{2,8}[-_ ]?)?#?(\d{1,8})(?:[.:]? .*)?", reference)):
        names = {path: name for path in convention.records if (name := record_name(path))}
        found = [p for p, n in names.items() if int(n["number"] or n["date"].replace("-", "")) == int(number[1])]
    return found[0] if len(found) == 1 else None


def _small(name: re.Match[str]) -> bool:
    """Whether a name's number is a count, and not a year."""
    return not re.fullmatch(r"(?:19|20)\d\d", name["number"] or "")


def _style(name: re.Match[str]) -> tuple[str, bool, bool]:
    return (name["prefix"] or "").lower(), bool(name["date"]), _small(name)


def _folder(text: str) -> str | None:
    """A folder that a setting or a file names, unless it leads out of the repository."""
    try:
        return clean_path(text.strip().replace("\\", "/")) if text.strip() else None
    except Problem:
        return None


async def _log4brains_folder(tree: Files) -> str | None:
    import yaml

    try:
        folder = yaml.safe_load(await read_text(tree, ".log4brains.yml"))["project"]["adrFolder"]
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        return None
    return _folder(folder) if isinstance(folder, str) else None


def _existing_folder(files: list[str]) -> str | None:
    records: Counter[str] = Counter()
    for path in files:
        if not path.endswith((".md", ".markdown", ".mdx", ".rst", ".adoc", ".gitkeep")) or _FOREIGN.search(path):
            continue
        folder, name = posixpath.dirname(path), record_name(path)
        is_documentation = re.match(r"(?:docs?|documentation|architecture)/|\.?adrs?$", folder, re.IGNORECASE)
        if _FOLDER.search(folder) and (name or is_documentation):
            records[folder] += bool(name)
        elif name and _FOLDER.search(posixpath.dirname(folder)):
            records[posixpath.dirname(folder)] += 1
        elif name and (name["prefix"] or "").lower().startswith("adr"):
            records[folder] += 1
    # In a monorepo, the folder nearest the root is the one for the whole project.
    return min(records, key=lambda f: (not records[f], max(f.count("/"), 1), -records[f], f), default=None)
