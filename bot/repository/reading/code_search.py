"""Searching a tree. git finds the files, and their lines are matched once they are text, whatever their encoding."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.decoding import SOURCE_ENCODINGS, decode
from bot.errors import Problem
from bot.repository.failures import GitProblem, summarize_errors
from bot.repository.git.command import limit_to_path
from bot.repository.git.running import run_git
from bot.repository.reading.file_roles import classify_file
from bot.repository.reading.versions import LocalGit, open_local_git
from bot.repository.tree import FileMatches, Match, Search, SearchResults, clean_path, decode_path

MAX_MATCHES = 200
_MAX_PATTERN_CHARS = 2000
_MAX_LINE_CHARS = 300
_MAX_FILE_BYTES = 32 * 1024 * 1024
_SEARCH_SECONDS = 20
_FILES_THAT_SHARE_ROOM = 4
"""Where fewer files match, each shows more of its matches."""
_RANK_BY_ROLE = {"source": 0, "prose": 1, "test": 1, "generated": 2}
_UTF16_MARKS = ("^\udcff\udcfe", "^\udcfe\udcff")
_PIECE = re.compile(r"\\.|\[[^]]*]|\(\?:")
# git's extended expressions lack some forms that everyone writes, and RE2 lacks git's ends of a word.
_FOR_GIT = {r"\d": "[0-9]", "(?:": "("}
_FOR_RE2 = {r"\<": r"\b", r"\>": r"\b"}

Locate = Callable[[str], int | None]
"""Gives the place of the first match in a line."""


class _Matcher(NamedTuple):
    """One pattern in two forms: to find it in a line, and for `git grep` to find the files that have it."""

    locate: Locate
    git_options: list[str]


async def search_lines(git_dir: Path, tree: str, pattern: str, path: str | None) -> list[Match]:
    """Finds the first 200 lines of a tree that match a pattern."""
    results = await search_files(
        git_dir, tree, Search(pattern, path or "", per_file=MAX_MATCHES, room=MAX_MATCHES * 1000)
    )
    return [match for file in results.files for match in file.matches][:MAX_MATCHES]


async def search_files(git_dir: Path, tree: str, search: Search) -> SearchResults:
    """Finds a tree's matches file by file, source code first, with an account of what is left out."""
    pattern = search.pattern
    if not pattern or "\0" in pattern or len(pattern) > _MAX_PATTERN_CHARS:
        raise Problem("A search needs a pattern of 1 to 2,000 characters.")
    folder = clean_path(search.folder)
    matcher = _build_regex_matcher(pattern)
    matching = await _list_matching_files(git_dir, tree, folder, "-I", *matcher.git_options)
    if matching is None:
        # It has a form that git's extended expressions lack, such as `(?i:word)`.
        matching = await _list_matching_files(git_dir, tree, folder, "-I", "--perl-regexp", "-e", pattern) or []
    possible = set(await _list_files_in_other_encodings(git_dir, tree, folder, pattern)).difference(matching)
    return await asyncio.to_thread(_collect_matches, git_dir, tree, search, matcher.locate, matching, possible)


def _build_regex_matcher(pattern: str) -> _Matcher:
    """Reads the pattern as a regular expression, or as plain text if it is not one."""
    from bot.repository.reading.patterns import Regex

    try:
        regex = Regex(_PIECE.sub(lambda piece: _FOR_RE2.get(piece[0], piece[0]), pattern))
    except ValueError:
        return _build_text_matcher(pattern)
    extended = _PIECE.sub(lambda piece: _FOR_GIT.get(piece[0], piece[0]), pattern.replace("(?i)", ""))
    case = "--ignore-case" if "(?i)" in pattern else "--no-ignore-case"
    return _Matcher(regex.find_match_start, ["--extended-regexp", case, "-e", extended])


def _build_text_matcher(pattern: str) -> _Matcher:
    def find_match_start(line: str) -> int | None:
        if pattern not in line:
            return None
        return line.index(pattern)

    return _Matcher(find_match_start, ["--fixed-strings", "-e", pattern])


async def _list_matching_files(git_dir: Path, tree: str, folder: str, *options: str) -> list[str] | None:
    """Lists the files that `git grep` matches with these options. Returns None if it rejects the expression."""
    command = ["grep", "--files-with-matches", "-z", *options, tree, *limit_to_path(folder)]
    finished = await run_git(*command, git_dir=git_dir, timeout=_SEARCH_SECONDS)
    if finished.code in (0, 1):
        return [name.partition(":")[2] for name in os.fsdecode(finished.output).split("\0") if name]
    if "--extended-regexp" in options:
        return None
    raise GitProblem(f"The search failed: {summarize_errors(finished.errors)}")


async def _list_files_in_other_encodings(git_dir: Path, tree: str, folder: str, pattern: str) -> list[str]:
    """Lists the files in which git, which compares bytes, cannot see a match that their text may have."""
    files = await _list_utf16_files(git_dir, tree, folder)
    options = set()
    for word in re.findall(r"[^\x00-\x7f]+", pattern)[:5]:
        for encoding in SOURCE_ENCODINGS:
            with suppress(UnicodeError):
                if not encoding.startswith("utf"):
                    options.add(f"-e{os.fsdecode(word.encode(encoding))}")
    if options:
        files += await _list_matching_files(git_dir, tree, folder, "-I", "--fixed-strings", *options) or []
    return files


async def _list_utf16_files(git_dir: Path, tree: str, folder: str) -> list[str]:
    marks = [f"-e{mark}" for mark in _UTF16_MARKS]
    return await _list_matching_files(git_dir, tree, folder, "--text", "--basic-regexp", *marks) or []


def _collect_matches(
    git_dir: Path, tree: str, search: Search, locate: Locate, matching: Sequence[str], possible: set[str]
) -> SearchResults:
    """Reads files until the room is used up. `matching` files are known to match, and `possible` ones may."""
    from bot.repository.reading.patterns import Globs

    try:
        excluded = Globs(search.exclude)
    except ValueError as error:
        raise Problem(f"`exclude` cannot be used: {error}.") from None
    paths = sorted((path for path in [*matching, *possible] if not excluded.matches_path(path)), key=_rank_source_first)
    if 0 < len(paths) < _FILES_THAT_SHARE_ROOM:
        search = search._replace(per_file=search.per_file * _FILES_THAT_SHARE_ROOM // len(paths))
    shown = []
    left = []
    room = search.room
    with open_local_git(git_dir) as git:
        for path in paths:
            is_known_to_match = path not in possible
            if room <= 0 and is_known_to_match:
                left.append(decode_path(path))
                continue
            file = _find_file_matches(git, tree, path, search, locate)
            if file is None:
                if is_known_to_match:
                    left.append(decode_path(path))
            elif room <= 0 and file.matches:
                left.append(file.path)
            elif file.matches:
                shown.append(file)
                room -= sum(len(line.path) + len(line.text) + 10 for line in [*file.matches, *file.context])
    return SearchResults(shown, left)


def _rank_source_first(path: str) -> tuple[int, str]:
    return _RANK_BY_ROLE[classify_file(path)], path


def _find_file_matches(git: LocalGit, tree: str, path: str, search: Search, locate: Locate) -> FileMatches | None:
    """Finds one file's matching lines and their context. Returns None if the file cannot be read as text."""
    if "\n" in path:
        return None
    data = git.read_blob(f"{tree}:{path}", _MAX_FILE_BYTES)
    if data is None:
        return None
    text = decode(data)
    if text is None:
        return None
    lines = [line.rstrip("\r") for line in search.clean(text).removesuffix("\n").split("\n")]
    places = {}
    for number, line in enumerate(lines):
        place = locate(line)
        if place is not None:
            places[number] = place
    first = list(places)[: search.per_file]
    near = sorted(set(_list_nearby_numbers(first, search.context, len(lines))).difference(first))
    name = decode_path(path)
    return FileMatches(
        path=name,
        matches=[Match(name, number + 1, _shorten_line(lines[number], places[number])) for number in first],
        context=[Match(name, number + 1, _shorten_line(lines[number], 0)) for number in near],
        omitted_count=len(places) - len(first),
    )


def _list_nearby_numbers(numbers: Sequence[int], context: int, total: int) -> Iterator[int]:
    for number in numbers:
        yield from range(max(number - context, 0), min(number + context + 1, total))


def _shorten_line(line: str, place: int) -> str:
    """Cuts a long line down to the part that holds the match."""
    if len(line) <= _MAX_LINE_CHARS:
        return line
    if place < _MAX_LINE_CHARS // 2:
        return f"{line[:_MAX_LINE_CHARS]}…"
    start = place - _MAX_LINE_CHARS // 2
    return f"…{line[start : start + _MAX_LINE_CHARS]}…"
