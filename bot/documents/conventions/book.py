"""Add a new document to a book's table of contents. A book publishes only the pages that are listed there."""

import posixpath
import re

from bot.documents.conventions.folders import list_folders_up_to_root
from bot.documents.editing import edit_text_file
from bot.documents.prose import build_relative_link, escape_markdown
from bot.documents.reading import list_files
from bot.errors import Problem
from bot.repository.tree import Files

_CONTENTS = ("SUMMARY.md", "_sidebar.md")
"""The tables of contents of mdBook and GitBook, and of docsify."""
_ENTRY = re.compile(r"([-*+]) +\[.*\]\(.*\)")


async def edit_table_of_contents(tree: Files | None, path: str, title: str, part: str) -> dict[str, bytes]:
    """Give the edited table of contents of the book that a document lies in, by its path. Empty if there is none.

    In an mdBook, the document goes into a part with the title `part`. Other books have no such titles.
    """
    files = await list_files(tree)
    page = find_table_of_contents(files, path)
    if tree is None or page is None:
        return {}
    if not any(posixpath.basename(other) == "book.toml" for other in files):
        part = ""
    try:
        return {page: add_to_table_of_contents(await tree.read(page), page, path, title, part)}
    except Problem:
        return {}  # What cannot be read as text is no book's contents.


def find_table_of_contents(files: list[str], path: str) -> str | None:
    """Find the table of contents nearest above a path."""
    folders = list_folders_up_to_root(posixpath.dirname(path))
    pages = [page for page in files if posixpath.basename(page) in _CONTENTS and posixpath.dirname(page) in folders]
    return max(pages, key=len, default=None)


def add_to_table_of_contents(data: bytes, page: str, path: str, title: str, part: str) -> bytes:
    """Add a record as the last chapter. A page that has no list of links, or that has this one, stays as it is."""
    target = build_relative_link(path, page)

    def add_chapter(text: str, newline: str) -> str:
        lines = text.splitlines(keepends=True)
        entries = [at for at, line in enumerate(lines) if _ENTRY.match(line.lstrip())]
        if not entries or target in text:
            return text
        last = entries[-1]
        bullet = lines[last].lstrip()[0]
        lines[last] = lines[last].rstrip("\r\n") + newline
        lines.insert(last + 1, f"{bullet} [{escape_markdown(title)}]({target}){newline}")
        if part and f"# {part}" not in text:
            lines.insert(last + 1, f"{newline}# {part}{newline}{newline}")
        return "".join(lines)

    return edit_text_file(data, add_chapter)
