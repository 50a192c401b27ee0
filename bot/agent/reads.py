"""What an interviewer has looked at, in one plain line for people."""

from collections.abc import Iterable

from bot.agent.roles import HISTORY, RECORDS
from bot.wording import format_count, join_with_and
from storage.values import Json

_FILE_TOOLS = ("read_file", "outline_file")
"""The tools that read the one file in their `path`. The line counts those files."""
_SOURCES = {
    **dict.fromkeys((*_FILE_TOOLS, "list_files", "search_code"), "the code"),
    **dict.fromkeys((*RECORDS, "list_unscoped_records"), "the records"),
    **dict.fromkeys(HISTORY, "the history"),
    **dict.fromkeys(("search_threads", "recall"), "earlier threads"),
    "read_link": "a link",
    "git_clone": "another repository",
}
"""Each built-in tool that only looks something up, and the words for what it reads."""


def is_read(tool: str) -> bool:
    """Whether a call of this tool only looks something up. Any other keeps a line of its own."""
    return tool in _SOURCES or tool.startswith("mcp__")


def summarize_reads(calls: Iterable[tuple[str, Json]]) -> str:
    """Say what these calls read, given each one's tool and input: "Read 3 files and the history"."""
    paths = set()
    sources = []
    for tool, arguments in calls:
        if tool in _FILE_TOOLS:
            paths.add(str(arguments.get("path")))
        sources.append(name_source(tool))
    if not sources:
        return "Could not read what I looked for"
    if paths:
        sources = [format_count(len(paths), "file"), *(source for source in sources if source != "the code")]
    return f"Read {join_with_and(dict.fromkeys(sources))}"


def name_source(tool: str) -> str:
    """Name what a tool reads, for one that only looks something up."""
    if tool in _SOURCES:
        return _SOURCES[tool]
    return tool.split("__")[1]  # The name that the operator gave the MCP server.
