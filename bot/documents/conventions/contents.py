"""Give a repository's first record its line in the table of contents that the team keeps for its documents."""

import json
import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from bot.documents.conventions.book import edit_table_of_contents
from bot.documents.conventions.folders import list_folders_up_to_root
from bot.documents.conventions.indexes import is_generated
from bot.documents.conventions.sites import DOCUMENTS_FOLDER, find_documentation, find_yaml_value
from bot.documents.editing import edit_text_file
from bot.documents.prose import build_relative_link, escape_markdown
from bot.documents.reading import list_files
from bot.errors import Problem
from bot.register.filenames import is_front_page
from bot.register.markups.markdown import get_markdown_parser
from bot.repository.tree import Files

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_PART = "Decision records"
_TOCTREE = re.compile(r"\.\. toctree::\s*|(?P<fence>`{3,}|:{3,})\{toctree\}\s*")
_FOR_DEVELOPERS = re.compile(r":caption:.*(?:decision|architect|design|develop|contribut|internal)", re.IGNORECASE)
_BULLET = re.compile(r" *[-*+] +|")
_DOCUMENT_LINK = re.compile(r"([\w./%-]+\.(?:md|rst|adoc))(?:#.*)?")
_MIN_LISTED_DOCUMENTS = 2

_Edit = Callable[[str, str], str]


async def list_first_record(tree: Files | None, path: str, title: str, part: str = _PART) -> dict[str, bytes]:
    """Give the one table of contents that now lists the record, by its path. Empty if none can safely be extended.

    `part` is the title under which it is listed, where the contents have such titles.
    """
    if tree is None:
        return {}
    if book := await edit_table_of_contents(tree, path, title, part):
        return book
    for page, edit in await _list_edits(tree, path, title, part):
        try:
            data = await tree.read(page)
            edited = edit_text_file(data, partial(_edit_unless_generated, edit))
        except Problem:
            continue  # The next page may do.
        if edited != data:
            return {page: edited}
        break
    return {}


async def _list_edits(tree: Files, path: str, title: str, part: str) -> list[tuple[str, _Edit]]:
    """List the pages that may take the line, the best first. Each edit raises Problem if its page has no place."""
    files = await list_files(tree)
    edits: list[tuple[str, _Edit]] = []
    site = await find_documentation(tree, files)
    if site and site.can_build(path):
        target = path.removeprefix(f"{site.folder}/")
        if site.tool == "Sphinx":
            edits.append((site.contents_page, partial(_add_to_toctree, posixpath.splitext(target)[0])))
        else:
            edits.append((site.contents_page, partial(_add_to_nav, target, title, part)))
    pages = [page for page in files if page.endswith(".md") and is_front_page(page)]
    for folder in list_folders_up_to_root(posixpath.dirname(path)):
        edits += [
            (page, partial(_add_to_list, page, path, title)) for page in pages if posixpath.dirname(page) == folder
        ]
    return edits


def _edit_unless_generated(edit: _Edit, text: str, newline: str) -> str:
    if any(map(is_generated, text.splitlines())):
        raise Problem("it is generated")
    return edit(text, newline)


def _add_to_toctree(name: str, text: str, newline: str) -> str:
    """Add a page to the toctree for developers, or else to the last. One that covers it already is left as it is."""
    lines = _split_lines(text)
    toctrees = [body for at in range(len(lines)) if (body := _find_toctree_body(lines, at))]
    written = [lines[at].strip() for body in toctrees for at in body]
    if any(fnmatchcase(name, line) and name.count("/") == line.count("/") for line in written):
        return text
    with_entries = [body for body in toctrees if not lines[body[-1]].lstrip().startswith(":")]
    if not with_entries:
        raise Problem("it has no toctree")
    fitting = (body for body in with_entries if any(_FOR_DEVELOPERS.search(lines[at]) for at in body))
    last = next(fitting, with_entries[-1])[-1]
    indent = lines[last].removesuffix(lines[last].lstrip())
    return _insert_lines(lines, last, [indent + name], newline)


def _find_toctree_body(lines: list[str], start: int) -> list[int]:
    """Find the lines, other than blank ones, of the toctree that starts on a line. Empty if none does."""
    opening = _TOCTREE.fullmatch(lines[start])
    if opening is None:
        return []
    following = (at for at in range(start + 1, len(lines)) if lines[at].strip())
    if fence := opening["fence"]:
        return list(takewhile(lambda at: not lines[at].startswith(fence), following))
    return list(takewhile(lambda at: lines[at][0].isspace(), following))


def _add_to_nav(target: str, title: str, part: str, text: str, newline: str) -> str:
    """Add a page at the end of MkDocs' `nav`, in a part for the records."""
    import yaml

    nav = find_yaml_value(text, "nav")
    if not isinstance(nav, yaml.SequenceNode) or nav.flow_style or not nav.value:
        raise Problem("it has no list under `nav`")
    if target in text:
        return text
    lines = _split_lines(text)
    # The node ends where the next key starts, after any comments above that.
    end = len(_split_lines(text[: nav.end_mark.index]))
    last = max(at for at in range(end) if lines[at].strip() and not lines[at].lstrip().startswith("#"))
    indent = " " * nav.start_mark.column
    part_line = f"{indent}- {part}:"
    added = [f"{indent}    - {json.dumps(title, ensure_ascii=False)}: {target}"]
    if lines[nav.value[-1].start_mark.line].rstrip() != part_line:
        added.insert(0, part_line)
    edited = _insert_lines(lines, last, added, newline)
    after = find_yaml_value(edited, "nav")
    if after is None or len(after.value) != len(nav.value) + len(added) - 1:
        raise Problem("its `nav` has a form that I cannot extend")
    return edited


def _add_to_list(page: str, path: str, title: str, text: str, newline: str) -> str:
    """Add a link to the last list of a Markdown page in which most items start with a link to a document."""
    from markdown_it.tree import SyntaxTreeNode

    target = build_relative_link(path, page)
    if target in text:
        return text
    lines = _split_lines(text)
    for node in reversed(SyntaxTreeNode(get_markdown_parser(html=True).parse(text)).children):
        if node.type != "bullet_list" or node.map is None:
            continue
        documents = sum(_starts_with_document(item, page) for item in node.children)
        if documents >= _MIN_LISTED_DOCUMENTS and 2 * documents > len(node.children):
            last = max(at for at in range(*node.map) if lines[at].strip())
            item = f"{_BULLET.findall(lines[node.map[0]])[0]}[{escape_markdown(title)}]({target})"
            return _insert_lines(lines, last, [item], newline)
    raise Problem("it has no list of documents")


def _starts_with_document(item: "SyntaxTreeNode", page: str) -> bool:
    """Whether a list's item starts with a link to one of the repository's documents, inline or by reference."""
    first = next((node for node in item.walk() if node.type == "link" or (node.type == "text" and node.content)), None)
    link = first and _DOCUMENT_LINK.fullmatch(str(first.attrs.get("href", "")))
    if not link:
        return False
    return bool(DOCUMENTS_FOLDER.match(posixpath.normpath(posixpath.join(posixpath.dirname(page), link[1]))))


def _split_lines(text: str) -> list[str]:
    """Split a text at the line ends that Markdown knows, which are fewer than Python's, and keep them."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _insert_lines(lines: list[str], last: int, added: list[str], newline: str) -> str:
    """Join the lines, with more after the line `last`."""
    inserted = [line + newline for line in (lines[last].rstrip("\r\n"), *added)]
    return "".join([*lines[:last], *inserted, *lines[last + 1 :]])
