"""Choose a document's path. It never takes the place of another file."""

import posixpath
import re
from collections.abc import Collection
from itertools import count

from bot.documents.conventions.finding import Convention
from bot.documents.reading import list_files, read_text
from bot.documents.record import DocumentFacts
from bot.register.filenames import get_record_stem, parse_record_name
from bot.register.markups import find_markup
from bot.register.outline import Outline
from bot.repository.tree import Files
from bot.wording import shorten

_SIGNATURE = "\nWritten with Codeplot"
_RECENT_RECORDS = 10


def build_slug(title: str, limit: int = 60, otherwise: str = "untitled") -> str:
    """Turn a title into lower-case words with hyphens, for the name of a file or a branch."""
    from slugify import slugify

    spelt = [["C++", "cpp"], ["C#", "csharp"], ["'", ""], ["’", ""]]
    return shorten(slugify(title, replacements=spelt), limit, gap="-") or otherwise


async def choose_record_path(
    title: str,
    record: DocumentFacts,
    tree: Files | None,
    convention: Convention,
    context: str = "",
    taken: Collection[str] = (),
    short_name: str = "",
) -> str:
    """Choose a document's path: its own if the tree has it already, or else the next free one."""
    slug = build_slug(short_name or title)
    for age, path in enumerate(reversed(convention.records)):
        name = parse_record_name(path)
        words = name["slug"] if name else get_record_stem(path)
        may_be_it = age < _RECENT_RECORDS
        if words:
            may_be_it = words.replace("_", "-").startswith(slug)
        if path in taken:
            continue
        if may_be_it and tree and _is_this_record(await read_text(tree, path), path, title, context, record):
            return path
    return await _find_free_path(convention.build_next_path(slug, record.date), record, tree, taken)


async def _find_free_path(wanted: str, record: DocumentFacts, tree: Files | None, taken: Collection[str]) -> str:
    """Add `-2`, `-3` and so on to a path until it is free, or holds what this thread wrote earlier."""
    # Names that differ only in letter case are one file on macOS and Windows.
    used = {path.lower() for path in (*taken, *await list_files(tree))}
    stem, suffix = posixpath.splitext(wanted)
    path = wanted
    numbers = count(2)
    while path in taken or (path.lower() in used and not (tree and _is_signed_by(await read_text(tree, path), record))):
        path = f"{stem}-{next(numbers)}{suffix}"
    return path


def _is_this_record(text: str, path: str, title: str, context: str, record: DocumentFacts) -> bool:
    """Whether a file is this record, written earlier. One in the house style is not signed, so its words tell."""
    if not _extract_letters(Outline(text, path).name or "").endswith(_extract_letters(title)):
        return False
    if _SIGNATURE in text:
        return _is_signed_by(text, record)
    opening = _extract_prose(context, ".md")[:120]
    return bool(opening) and opening in _extract_prose(text, path)


def _extract_prose(text: str, path: str) -> str:
    """Extract a text's letters, without the line numbers that a citation loses when it is written."""
    return _extract_letters(re.sub(r"(?::L?|#L)\d+(?:[-–]L?\d+)?", "", find_markup(path).extract_text(text)))


def _extract_letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _is_signed_by(text: str, record: DocumentFacts) -> bool:
    """Whether a file's last lines say that it was written in this record's thread, at its commit."""
    _, signed, footer = text.rpartition(_SIGNATURE)
    footer = " ".join(footer.split())
    same_commit = f"`{record.commit[:7]}" in footer or f"{record.commit[:7]} <" in footer
    if not record.commit:
        same_commit = "at commit" not in footer
    if record.thread_url:
        return bool(signed and same_commit and re.search(rf"{re.escape(record.thread_url)}[)>\[]", footer))
    return bool(signed) and same_commit and "a thread" not in footer
