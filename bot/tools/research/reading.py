"""Listing, searching and reading files."""

import asyncio

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Tool
from bot.decoding import decode
from bot.errors import Problem
from bot.repository.reading import ast_grep
from bot.repository.reading.file_tree import render_file_tree
from bot.repository.reading.unfetched import find_lfs_files, refuse_submodule
from bot.repository.tree import FileMatches, Search, Tree, clean_path, is_within
from bot.wording import clip, format_count
from bot.workspace.checkouts import compute_page_size, get_main_checkout_name, locate_path, open_current_tree

CHARACTERS_PER_MATCH = 450
"""A file gets one match for so many characters of room. Even its longest lines then leave room for other files."""


class ListFiles(BaseModel):
    path: str | None = Field(None, description="A folder. Omit it for the root.")


class SearchCode(BaseModel):
    pattern: str = Field(min_length=1, description="An extended regular expression. Start it with (?i) to ignore case.")
    path: str | None = None
    exclude: list[str] | None = Field(None, description="Globs to leave out, as in .gitignore.")
    context: int | None = Field(None, ge=0, le=10, description="Lines to show before and after each match.")


class OutlineFile(BaseModel):
    path: str


class ReadFile(BaseModel):
    path: str
    start: int | None = Field(None, description="The first line, from 1.")
    end: int | None = None


async def list_files(session: Session, _: Call, arguments: ListFiles) -> str:
    """List the files under a folder, or outline them if the list would be too long."""
    name, path = locate_path(session, arguments.path or "")
    folder = _clean_folder(path)
    tree = await open_current_tree(session, name)
    everything = await tree.list_files()
    limit = compute_page_size(session) // 2
    files = [file for file in everything if is_within(file, folder)]
    notes = await _describe_submodules(tree, folder)
    if not files and not notes:
        raise Problem(f"There are no files under {arguments.path or 'the root'}.")
    if large := await find_lfs_files(tree, everything, folder):
        notes.append(f"[Kept in Git LFS, and not fetched: {clip(', '.join(large), limit // 4)}]")
    if sum(len(file) + 1 for file in files) > limit:
        return "\n".join([await asyncio.to_thread(render_file_tree, files, limit), *notes])
    return "\n".join([*files, *notes])


async def search_code(session: Session, _: Call, arguments: SearchCode) -> str:
    """Search the files for a regular expression, and give the matches as grep does, cut to fit."""
    name, path = locate_path(session, arguments.path or "")
    tree = await open_current_tree(session, name)
    folder = _clean_folder(path)
    room = compute_page_size(session) // 3
    search = Search(
        arguments.pattern,
        folder,
        exclude=arguments.exclude or (),
        context=arguments.context or 0,
        per_file=max(room // (CHARACTERS_PER_MATCH * (1 + 2 * (arguments.context or 0))), 2),
        room=room,
        clean=session.redactor.redact,
    )
    results = await tree.search_files(search)
    if not results.files and not results.other_paths:
        return "\n".join(["No matches.", *await _describe_submodules(tree, folder)])
    prefix = "" if name == get_main_checkout_name(session) else f"@{name}/"
    lines = [line for file in results.files for line in _format_matches(file, prefix)]
    if results.other_paths:
        names = clip(", ".join(results.other_paths[:20]), 600)
        lines.append(
            f"[Cut here. Matches in {format_count(len(results.other_paths), 'more file')} are not shown: {names}]"
        )
    return "\n".join(lines)


def _format_matches(file: FileMatches, prefix: str) -> list[str]:
    """Formats matches as grep does: a colon follows a match's line number, and a hyphen that of a nearby line."""
    lines = [
        f"{prefix}{line.path}:{line.line}{':' if line in file.matches else '-'} {line.text}"
        for line in sorted([*file.matches, *file.context])
    ]
    if file.omitted_count:
        lines.append(f"[Cut: {format_count(file.omitted_count, 'more matching line')} in {prefix}{file.path}.]")
    return lines


async def outline_file(session: Session, _: Call, arguments: OutlineFile) -> str:
    """List the classes and functions of a source file, with their lines."""
    name, path = locate_path(session, arguments.path)
    text = decode(await (await open_current_tree(session, name)).read(path)) or ""
    symbols = await asyncio.to_thread(lambda: ast_grep.list_signatures(path, session.redactor.redact(text)))
    if not symbols:
        raise Problem(f"{arguments.path} has no outline. Read it, or search it.")
    shown = _take_fitting_lines(symbols, compute_page_size(session) // 2)
    if len(shown) < len(symbols):
        shown.append(
            f"[Cut here. {format_count(len(symbols) - len(shown), 'more line')} of the outline are not shown.]"
        )
    return "\n".join(shown)


async def read_file(session: Session, _: Call, arguments: ReadFile) -> str:
    """Return a page of a file, redacted, with line numbers."""
    name, path = locate_path(session, arguments.path)
    lines = await read_redacted_lines(session, await open_current_tree(session, name), path)
    return format_numbered_page(session, arguments.path, lines, arguments.start, arguments.end)


async def read_redacted_lines(session: Session, tree: Tree, path: str) -> list[str]:
    """Read a text file's lines. It is redacted whole, since a page might begin in the middle of a private key."""
    text = decode(await tree.read(path))
    if text is None:
        raise Problem(f"{path} is a binary file.")
    if not text:
        return []
    return (await asyncio.to_thread(session.redactor.redact, text)).removesuffix("\n").split("\n")


def format_numbered_page(session: Session, path: str, lines: list[str], start: int | None, end: int | None) -> str:
    """Number the lines from `start` to `end`, as many as fit one page, and say how to read on."""
    if not lines:
        return f"{path} is empty."
    first = max(start or 1, 1)
    last = min(end or len(lines), len(lines))
    if first > last:
        raise Problem(f"That range is empty: {path} has {len(lines)} lines.")
    numbered = [f"{number}\t{line.rstrip()}" for number, line in enumerate(lines[first - 1 : last], first)]
    shown = _take_fitting_lines(numbered, compute_page_size(session))
    last_shown = first + len(shown) - 1
    if last_shown < last:
        shown.append(f"[Read on with start={last_shown + 1}.]")
    return "\n".join([f"{path}:{first}-{last_shown} of {len(lines)} lines", *shown])


async def _describe_submodules(tree: Tree, folder: str) -> list[str]:
    """Names the submodules, whose code is never fetched and would otherwise seem not to exist."""
    submodules = await tree.list_submodules()
    refuse_submodule(folder, submodules)
    inside = ", ".join(path for path in submodules if is_within(path, folder))
    if not inside:
        return []
    return [f"[Submodules, whose files are not fetched: {clip(inside, 500)}]"]


def _clean_folder(path: str) -> str:
    """Normalize a folder's path. The root is the empty string."""
    if not path.strip("/"):
        return ""
    return clean_path(path)


def _take_fitting_lines(lines: list[str], limit: int) -> list[str]:
    """Take lines from the start until they fill `limit` characters. The first is always taken, clipped if need be."""
    shown: list[str] = []
    room = limit
    for line in lines:
        room -= len(line) + 1
        if room < 0 and shown:
            break
        shown.append(clip(line, limit))
    return shown


TOOLS = [
    Tool("list_files", "List the repository's files.", ListFiles, READ, list_files),
    Tool("search_code", "Search the repository. Gives path:line for each match.", SearchCode, READ, search_code),
    Tool("read_file", "Read a file, or a range of it, with line numbers.", ReadFile, READ, read_file),
    Tool(
        "outline_file", "List a source file's classes and functions, with their lines.", OutlineFile, READ, outline_file
    ),
]
