"""The readers that this project wrote, each with the pieces of its syntax, for the fuzz test and its benchmark."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from bot.documents.conventions.index_lines import IndexEntry
from bot.documents.conventions.indexes import add_to_index
from bot.errors import Problem
from bot.guards.guard_file import read_guard
from bot.history.ecosystems.catalogue import read_dependency_file
from bot.register.listing import find_records, read_records
from bot.repository.address import parse_repo, split_leading_repo
from bot.sessions import message_parsing
from storage.secrets.redaction import Redactor
from storage.values import Option, Request
from tests.dependency_samples import SAMPLES
from tests.guard_samples import GUARD, GUARD_TEXT

ANYWHERE = [
    " ",
    "\n",
    "\r\n",
    "\t",
    "a",
    "1",
    "9" * 30,
    "²",
    "٣",
    "é",
    "\0",
    "\ufeff",
    "\u2028",
    ".",
    "-",
    ":",
    "/",
    "\\",
]
MARKUP = [
    "# ",
    "## Status\n",
    "Status: ",
    "[",
    "](",
    ")",
    "`",
    "```\n",
    "|",
    "|-|\n",
    "- ",
    "> ",
    "*",
    "<!--",
    "<",
    "_",
]
MARKUP += ["---\n", "===\n", ".. ", ":status: ", "= ", "link:", "Supersedes ", "ADR-1", "0001-a.md", "Date: 2024-13-45"]
YAML = [
    "[",
    "{",
    "&a ",
    "*a",
    "!!int ",
    "!!bool ",
    "!!timestamp ",
    "? ",
    "- ",
    "'",
    '"',
    "|\n",
    "rule: ",
    "regex: ",
    "include: ",
    "examples: ",
]
YAML += ["language: ", "forbid_paths: ", "record: ", "level: ", "(", "**/", "2024-13-45", "<<: "]
ADDRESS = [
    "https://",
    "ssh://",
    "git@",
    "file://",
    "github.com",
    "/tree/",
    "/-/",
    "@",
    "[",
    "]",
    "%",
    "?",
    "#",
    "~",
    ".git",
]
ADDRESS += ["..", "<", "|", "`"]
WORDS = [
    "option ",
    "autonomy ",
    "task: ",
    "aside: ",
    "<@U1>",
    "*",
    "_",
    "`",
    "?",
    "!",
    "#",
    "://",
    "@",
    ".com",
    "write ",
]
WORDS += ["the ", "token ", "PASSWORD=", "a_", "A1b2", '"']

QUESTION = Request(id="r1", kind="question", agent="Architect", question="Which?", options=[Option(label="Pages")])


class Reader(NamedTuple):
    read: Callable[[str], object]
    """May refuse with a Problem, and may raise nothing else."""
    pieces: list[str]


def _record(suffix, start):
    def read(text):
        files = {f"docs/adr/0001-a.{suffix}": (start + text).encode()}
        return read_records(find_records(list(files), files.__getitem__), list(files), files.__getitem__)

    return Reader(read, MARKUP + ANYWHERE)


def _index(page, start):
    new, old = IndexEntry("docs/adr/0002-b.md", "B", "Accepted", date(2025, 1, 31)), ["docs/adr/0001-a.md"]
    return Reader(lambda text: add_to_index((start + text).encode(), page, new, old, old), MARKUP + ANYWHERE)


def _guard(start):
    def read(text):
        return read_guard(GUARD, (start + text).encode())

    return Reader(read, YAML + ANYWHERE)


def _dependency_file(path):
    """The text follows the first line of the format's sample."""
    first, _, rest = SAMPLES[path].text.partition("\n")

    def read(text):
        return read_dependency_file(path, f"{first}\n{text}\n{rest}".encode(errors="replace"))

    return Reader(read, [*dict.fromkeys(re.findall(r"\w+\W?|\W", SAMPLES[path].text)), *ANYWHERE])


def _address(text):
    with suppress(Problem):
        parse_repo(text)
    split_leading_repo(text)


def _typed(text):
    message_parsing.build_inbox_item(Redactor(), "U1", text)
    message_parsing.parse_choice(text, QUESTION)
    message_parsing.add_option_labels(text, QUESTION)
    for read in (
        message_parsing.parse_control,
        message_parsing.is_question_for_bot,
        message_parsing.is_write_down_request,
        message_parsing.is_dont_know,
    ):
        read(text)
    for read in (
        message_parsing.is_aside,
        message_parsing.parse_tasks,
        message_parsing.find_named_hosts,
        message_parsing.find_named_places,
    ):
        read(text)


READERS = {
    "Markdown records": _record("md", "# A\n## Status\n"),
    "reStructuredText records": _record("rst", "A\n=\n\nStatus\n------\n"),
    "AsciiDoc records": _record("adoc", "= A\n\n== Status\n"),
    "index lists": _index("docs/adr/README.md", "# Index\n\n- [A](0001-a.md) "),
    "index tables": _index("docs/adr/README.md", "| Title | Status |\n|-|-|\n| [A](0001-a.md) | "),
    "toctrees": _index("docs/adr/index.rst", ".. toctree::\n\n   0001-a"),
    "new guards": _guard(""),
    "edited guards": _guard(GUARD_TEXT),
    "repository addresses": Reader(_address, ADDRESS + ANYWHERE),
    "typed messages": Reader(_typed, WORDS + ANYWHERE),
    **{path: _dependency_file(path) for path in SAMPLES},
}
