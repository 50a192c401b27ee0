"""Each `codeplot` command, timed as a process of its own."""

import asyncio
import json
import os
import shlex
import time
from collections.abc import Iterator
from typing import NamedTuple

import typer

from benchmarks.commands.inputs import ANSWER, Inputs
from benchmarks.decisions import CODEPLOT
from bot.agent.kinds import SESSION_KINDS
from bot.cli.commands import app

GOAL = "cache the stock of each order line"


class Case(NamedTuple):
    """A command to time. In its text, ROUND is the round's number, HOME a scratch folder and REPO the repository."""

    typed: str
    expected: str
    """Words of its output, without which it has not done the work that is timed."""
    given: str = ""
    """Its standard input."""


def _write_lines(*messages: dict) -> str:
    return "".join(json.dumps(message) + "\n" for message in messages)


_GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}}
_SEARCH = {"name": "search_decisions", "arguments": {"query": "stock"}}
_MCP_CALL = _write_lines(
    {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _GREETING},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
    {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": _SEARCH},
)
_READ = {"tool_name": "Read", "tool_input": {"file_path": "app0/part0/views0.py"}}
_HOOK_EVENT = _write_lines({"hook_event_name": "PostToolUse", "session_id": "sessionROUND", "cwd": "REPO", **_READ})

CASES = [
    Case("decisions sync", "arch"),
    Case("decisions list", "choice 12"),
    Case("decisions search stock", "choice"),
    Case("decisions show 7", "choice 7"),
    Case("decisions for app0/part0/views0.py", "Reach Redis"),
    Case("decisions suggest", "library"),
    Case("decisions lint", "record"),
    Case("check", "1 finding"),
    Case("check --base HEAD~2", "1 finding"),
    Case("mcp", "choice", _MCP_CALL),
    Case("hook", "Reach Redis", _HOOK_EVENT),
    Case("agents install claude cursor", "claude"),
    *(Case(f"{command} {GOAL}", ANSWER) for command in SESSION_KINDS),
    Case("sessions list", "There are more"),
    Case("sessions search word3 word40", "Add a queue"),
    Case("sessions show long0", "You wrote"),
    Case("sessions replay long0", "You wrote"),
    Case("sessions export long0 --format html", "You wrote"),
    Case("sessions delete longROUND", "Deleted"),
    Case("stats", "Pull requests"),
    Case("stats --html", "acme/payments"),
    Case("credentials list", "team2"),
    Case("credentials add --scope git.example.org/newROUND/*", "Stored", "token-of-a-new-team"),
    Case("credentials import HOME/tokens.env", "GITLAB_TOKEN"),
    Case("credentials revoke cred_ROUND", "Revoked"),
    Case("credentials rotate", "Re-encrypted"),
    Case("backup HOME/backup.db", "Backed up"),
    Case("restore HOME/backup.db", "Restored"),
    Case("migrate", "up to date"),
    Case("manifest", "slash_commands"),
    Case("doctor", "MCP config"),
    Case("serve", ""),
]


def list_product_commands() -> list[str]:
    """List the commands and subcommands that `codeplot` has."""

    def walk(group, prefix: str) -> Iterator[str]:
        for name, command in group.commands.items():
            if isinstance(command, typer.core.TyperGroup):
                yield from walk(command, f"{prefix}{name} ")
            else:
                yield f"{prefix}{name}"

    return list(walk(typer.main.get_command(app), ""))


async def time_command(inputs: Inputs, case: Case, round_number: int) -> float:
    """Run a command in the repository, and return the seconds until it has ended or, if it serves, has answered."""
    server = inputs.side.server
    if case.typed == "serve":
        seconds = await inputs.side.start()
        await server.stop()
        return seconds

    def fill_in(text: str) -> str:
        text = text.replace("ROUND", str(round_number))
        return text.replace("HOME", str(server.folder)).replace("REPO", str(inputs.repo))

    (server.folder / "tokens.env").write_text("GITLAB_TOKEN=token-of-an-old-team\nGITLAB_TOKEN_SCOPE=git.example.org/*")
    variables = {"PATH": os.environ["PATH"], "HOME": str(server.folder), "LANG": "C.UTF-8"} | server.env
    if case.typed.startswith("restore"):
        variables["CODEPLOT_DATA_DIR"] = fill_in("HOME/restoredROUND")
    words = [fill_in(word) for word in shlex.split(case.typed)]
    streams = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    began = time.perf_counter()
    process = await asyncio.create_subprocess_exec(*CODEPLOT, *words, cwd=inputs.repo, env=variables, **streams)
    process.stdin.write(fill_in(case.given).encode())
    output = b""
    if case.typed == "mcp":  # It drops a call when its input ends.
        output = await process.stdout.readline() + await process.stdout.readline()
    process.stdin.close()
    output += await process.stdout.read()
    await process.wait()
    seconds = time.perf_counter() - began
    assert case.expected.encode() in output, f"codeplot {case.typed}: {output[-2_000:].decode(errors='replace')}"
    return seconds
