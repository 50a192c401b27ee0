"""What an agent tells its hook. Claude Code and Codex send the same JSON, and differ in their tools."""

import json
import os
import re
from typing import Any, NamedTuple

from bot.errors import Problem

MAX_INPUT_BYTES = 64 * 1024 * 1024
_MAX_COMMAND_CHARACTERS = 10_000
_MAX_PATH_CHARACTERS = 4096
_PATH_FIELDS = ("file_path", "notebook_path", "path")
_READING_TOOLS = ("Read", "Bash")
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch")
_READING_PROGRAMS = ("cat", "bat", "head", "tail", "less", "more", "nl", "sed", "awk", "grep", "rg", "Get-Content")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Event(NamedTuple):
    name: str
    session: str
    subagent: str
    """The id of the subagent that caused it, if one did. A subagent has a context of its own."""
    folder: str
    fields: dict[str, Any]

    @property
    def is_read(self) -> bool:
        return self.name == "PostToolUse" and self.fields.get("tool_name") in _READING_TOOLS

    @property
    def is_edit(self) -> bool:
        return self.name == "PreToolUse" and self.fields.get("tool_name") in _EDITING_TOOLS


def parse_event(data: bytes) -> Event:
    """Parse the hook's standard input. Raises Problem if it is no event."""
    if len(data) > MAX_INPUT_BYTES:
        raise Problem("Its input is larger than 64 MB.")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        raise Problem("Its input is not JSON.") from None
    for name in ("hook_event_name", "session_id", "cwd"):
        if not isinstance(fields, dict) or not isinstance(fields.get(name), str) or not fields[name]:
            raise Problem(f"Its input has no `{name}`.")
    return Event(
        name=fields["hook_event_name"],
        session=fields["session_id"],
        subagent=str(fields.get("agent_id") or ""),
        folder=os.path.abspath(fields["cwd"]),
        fields=fields,
    )


def list_files(event: Event) -> list[str]:
    """List the files that a tool has read or is about to edit, as absolute paths without links."""
    arguments = event.fields.get("tool_input")
    if not isinstance(arguments, dict):
        raise Problem("Its input has no `tool_input`.")
    paths = [arguments[name] for name in _PATH_FIELDS if isinstance(arguments.get(name), str)]
    command = arguments.get("command")
    if not isinstance(command, str):
        if not paths:
            raise Problem("Its `tool_input` names no file.")
    elif event.is_edit:
        paths += [path.strip() for path in re.findall(_PATCHED_FILE, command)]
    else:
        paths += _find_files_read_by_shell(command, event.folder)
    if any("\0" in path or len(path) > _MAX_PATH_CHARACTERS for path in paths):
        raise Problem("Its `tool_input` has a path that no file can have.")
    return list(dict.fromkeys(os.path.realpath(os.path.join(event.folder, path)) for path in paths))


def _find_files_read_by_shell(command: str, folder: str) -> list[str]:
    """Find the files that a command gives to a program such as `cat`. One that is missed is caught at its edit."""
    import shlex

    lexer = shlex.shlex(command[:_MAX_COMMAND_CHARACTERS].replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return []
    # After a `cd`, Claude Code reports the new folder and Codex the old one, so both are tried.
    folders = [folder]
    files = []
    program = None
    for word in words:
        if not word.strip(";&|()"):
            program = None
        elif program is None:
            program = os.path.basename(word)
        elif program == "cd":
            folders = [os.path.join(folders[0], word), folder]
        elif program in _READING_PROGRAMS:
            files += [path for path in (os.path.join(each, word) for each in folders) if os.path.isfile(path)][:1]
    return files
