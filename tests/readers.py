"""The readers that this project wrote, each with the pieces of its syntax, for the fuzz test and its benchmark."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from bot.coding_agents.hook.event import list_files, parse_event
from bot.documents.conventions.index_lines import IndexEntry
from bot.documents.conventions.indexes import add_to_index
from bot.errors import Problem
from bot.guards.guard_file import read_guard
from bot.history.ecosystems.catalogue import read_dependency_file
from bot.register.inheritance.config_file import parse_config
from bot.register.listing import find_records, read_records
from bot.register.status_meaning import classify_status
from bot.repository.address import parse_repo, split_leading_repo
from bot.sessions import message_parsing
from bot.sessions.conversation.remembering import parse_fact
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
LOG = [
    "## ",
    "### ",
    "## D-1: ",
    "**D1** ",
    "**",
    "2024-01-02 ",
    "Decision: ",
    "**Status:** ",
    "| 1 | A | B |\n",
    "1. ",
]
STATUS = ["accepted ", "not ", "once ", "superseded by ", "no longer ", "in part ", "proposed", " -> ", "~~", "(", ", "]
CONFIG = [
    "inherits:\n",
    "governs:\n",
    "scopes:\n",
    "  arch: ",
    "  - ",
    "https://git.example.com/a/b.git",
    "@",
    "../",
    "!",
]
HOOK = ["{", "}", "[", '"', '"cwd":"/",', '"tool_input":', "null", "\\ud800", "\\u0000"]
SHELL = ["cat ", "cd ", "&& ", "; ", "'", '"', "$(", "../", "a/", "*** Update File: "]

QUESTION = Request(id="r1", kind="question", agent="Architect", question="Which?", options=[Option(label="Pages")])


class Reader(NamedTuple):
    read: Callable[[str], object]
    """May refuse with a Problem, and may raise nothing else."""
    pieces: list[str]


def _record(path, start, pieces=()):
    def read(text):
        files = {path: (start + text).encode()}
        return read_records(find_records(list(files), files.__getitem__), list(files), files.__getitem__)

    return Reader(read, [*pieces, *MARKUP, *ANYWHERE])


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


def _config(start):
    return Reader(lambda text: parse_config((start + text).encode()), CONFIG + YAML + ANYWHERE)


def _hook_input(name, tool, field):
    def read(text):
        event = {"hook_event_name": name, "session_id": "s", "cwd": "/nowhere", "tool_name": tool}
        return list_files(parse_event(json.dumps(event | {"tool_input": {field: text}}).encode()))

    return Reader(read, SHELL + ANYWHERE)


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
        lambda words: parse_fact(f"remember that {words}"),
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
    "Markdown records": _record("docs/adr/0001-a.md", "# A\n## Status\n"),
    "reStructuredText records": _record("docs/adr/0001-a.rst", "A\n=\n\nStatus\n------\n"),
    "AsciiDoc records": _record("docs/adr/0001-a.adoc", "= A\n\n== Status\n"),
    "logs of headings": _record("DECISIONS.md", "# Decisions\n\n## D-1: A\n\nB\n\n## D-2: C\n", LOG),
    "logs of rows": _record("DECISIONS.md", "| No. | Decision | Status |\n|-|-|-|\n| 1 | A | ", LOG),
    "OpenSpec designs": _record("openspec/changes/a/design.md", "## Decisions\n\n### A\n", LOG),
    "spec-kit research": _record("specs/001-a/research.md", "## A\n\n**Decision**: ", LOG),
    "PEPs": _record("peps/pep-0001.rst", "PEP: 1\nTitle: A\nStatus: "),
    "KEPs": _record("keps/sig-a/1-a/README.md", "---\nstatus: ", YAML),
    "statuses": Reader(classify_status, STATUS + ANYWHERE),
    "new config files": _config(""),
    "sources in a config file": _config("inherits:\n  arch: "),
    "scopes in a config file": _config("scopes:\n  docs/adr/0001-a.md:\n    - "),
    "hook input": Reader(lambda text: parse_event(text.encode()), HOOK + ANYWHERE),
    "paths in hook input": _hook_input("PostToolUse", "Read", "file_path"),
    "commands in hook input": _hook_input("PostToolUse", "Bash", "command"),
    "patches in hook input": _hook_input("PreToolUse", "apply_patch", "command"),
    "index lists": _index("docs/adr/README.md", "# Index\n\n- [A](0001-a.md) "),
    "index tables": _index("docs/adr/README.md", "| Title | Status |\n|-|-|\n| [A](0001-a.md) | "),
    "toctrees": _index("docs/adr/index.rst", ".. toctree::\n\n   0001-a"),
    "new guards": _guard(""),
    "edited guards": _guard(GUARD_TEXT),
    "repository addresses": Reader(_address, ADDRESS + ANYWHERE),
    "typed messages": Reader(_typed, WORDS + ANYWHERE),
    **{path: _dependency_file(path) for path in SAMPLES},
}
