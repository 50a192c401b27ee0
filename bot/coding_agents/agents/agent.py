"""What Codeplot knows of a coding agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class HookFile:
    """A JSON file of hooks, in the form that Claude Code and Codex share."""

    path: str
    reading_tools: str
    """A pattern for the names of the tools that read a file."""
    editing_tools: str
    has_batch_event: bool = False
    """Whether the agent tells when all the calls of one answer have ended, and the model reads their results."""


@dataclass(frozen=True)
class McpFile:
    """A JSON or TOML file that lists MCP servers under one key."""

    path: str
    key: str
    allows_comments: bool = False
    """Whether the agent accepts comments and trailing commas in this JSON."""


@dataclass(frozen=True)
class RuleFolder:
    """A folder of rule files, each of which the agent loads for the paths in its front matter."""

    path: str
    suffix: str
    format_front_matter: Callable[[Sequence[str]], str]
    """Formats the lines that scope a rule to these globs."""


@dataclass(frozen=True)
class CodingAgent:
    name: str
    """What people type after `codeplot agents install`."""
    signs: tuple[str, ...]
    """The files and folders that show that a repository's team uses it."""
    mcp: McpFile
    hooks: HookFile | None = None
    rules: RuleFolder | None = None
    advice: str = ""
    """What each person has to know after the install."""
