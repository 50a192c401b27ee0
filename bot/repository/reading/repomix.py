"""Packing a commit with the repomix MCP server."""

import asyncio
import importlib
import json
import logging
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bot.errors import Problem
from bot.repository.disk import hash_to_name, hold_lock, make_scratch_folder, write_atomically
from bot.repository.failures import summarize_errors
from bot.repository.git import objects
from bot.repository.git.environment import inherit_environment
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import is_within

logger = logging.getLogger(__name__)

PINNED_PACKAGE = "repomix@1.19.0"
MAX_CONTENT_TOKENS = 250_000
PACK_TIMEOUT_SECONDS = 120
_MAX_PACKS_AT_ONCE = 2
_ADVICE = "The operator can check it with `codeplot doctor`, or set CODEPLOT_REPOMIX_COMMAND."


@dataclass(frozen=True)
class Pack:
    """A repository's files as one text, with their number and size. `content` is None when no context could hold it."""

    files: int
    tokens: int
    content: str | None


def choose_repomix_command(setting: str | None) -> list[str] | None:
    """Chooses the command that starts repomix: the setting, the installed program, or npx. None means it is off."""
    if setting and setting.strip():
        if setting.strip().lower() == "off":
            return None
        return shlex.split(setting)
    if installed := shutil.which("repomix"):
        return [installed]
    return ["npx", "--yes", PINNED_PACKAGE]


class Packer:
    """Runs repomix, a few at a time, and keeps each pack on disk."""

    def __init__(self, data_dir: Path, command: Sequence[str] | None) -> None:
        self.command = command
        self._folder = data_dir.absolute() / "packs"
        self._pack_slots = asyncio.Semaphore(_MAX_PACKS_AT_ONCE)

    async def pack_snapshot(self, snapshot: Snapshot) -> Pack:
        """Packs a snapshot's folder at its commit, or returns the pack that was made of it earlier."""
        if not snapshot.commit:
            return Pack(0, 0, "")
        if not self.command:
            raise Problem("Packing with repomix is switched off on this server.")
        path = self._folder / f"{hash_to_name(snapshot.commit, snapshot.repo.folder or '')}.json"
        if pack := await asyncio.to_thread(_load_cached_pack, path):
            return pack
        async with hold_lock(path):
            if pack := await asyncio.to_thread(_load_cached_pack, path):
                return pack
            async with self._pack_slots, make_scratch_folder() as scratch:
                # The import takes most of a second, and a server that never packs does without its memory.
                await asyncio.gather(_export_code(snapshot, scratch), asyncio.to_thread(importlib.import_module, "mcp"))
                pack = await self._run_repomix(self.command, scratch)
            await asyncio.to_thread(write_atomically, path, json.dumps(asdict(pack)))
            return pack

    async def _run_repomix(self, command: Sequence[str], scratch: Path) -> Pack:
        program = shutil.which(command[0])
        if program is None:
            raise Problem(f"repomix could not be started: `{command[0]}` is not installed. {_ADVICE}")
        call = asyncio.create_task(_request_pack([os.path.abspath(program), *command[1:]], scratch))
        try:
            finished, _ = await asyncio.wait([call], timeout=PACK_TIMEOUT_SECONDS)
        finally:
            # Cancelled once, and then waited for: a second cancellation would cut short the ending of the server.
            call.cancel()
            await asyncio.wait([call])
        if finished and (error := call.exception()) is None:
            return call.result()
        complaint = summarize_errors(await asyncio.to_thread((scratch / "errors").read_text, errors="replace"))
        if not finished:
            logger.warning("repomix timed out: %s", complaint)
            raise Problem(
                f"repomix took more than {PACK_TIMEOUT_SECONDS:g} seconds, and was ended. Name a folder to pack less."
            )
        logger.warning("repomix failed: %r %s", error, complaint)
        raise Problem(f"repomix failed to pack the repository. {_ADVICE}")


def _load_cached_pack(path: Path) -> Pack | None:
    try:
        os.utime(path)
        return Pack(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


async def _export_code(snapshot: Snapshot, scratch: Path) -> None:
    """Writes the code one folder below where the server starts, since npx obeys the .npmrc and packages it finds."""
    rows = (await snapshot.read_entries()).items()
    folder = snapshot.repo.folder or ""
    regular = (objects.FILE, objects.EXECUTABLE)
    paths = await asyncio.to_thread(
        list, (path for path, row in rows if row.mode in regular and is_within(path, folder))
    )
    await objects.export_tree(snapshot.use_mirror(), snapshot.commit, scratch / "code", paths)
    # Without a package.json here, npm would look for one further up.
    (scratch / "package.json").write_text("{}")
    (scratch / "errors").touch()
    (scratch / "tmp").mkdir()


async def _request_pack(command: Sequence[str], scratch: Path) -> Pack:
    """Starts repomix as an MCP server, and has it pack the exported code."""
    from mcp import Client
    from mcp.client.stdio import StdioServerParameters, stdio_client

    server = StdioServerParameters(
        command=command[0],
        # Without --sandbox, repomix runs the repository's repomix.config.js.
        args=[*command[1:], "--mcp", "--sandbox"],
        cwd=scratch,
        env=inherit_environment("NODE_EXTRA_CA_CERTS", "npm_config_registry", "npm_config_cache")
        | {"TMPDIR": str(scratch / "tmp")},
    )
    with (scratch / "errors").open("w") as errors:
        async with Client(stdio_client(server, errlog=errors)) as client:

            async def call_tool(tool: str, **arguments: str) -> Any:
                result = await client.call_tool(tool, arguments)
                if result.is_error:
                    raise RuntimeError(f"{tool}: {result.content}")
                return result.structured_content

            packed = await call_tool("pack_codebase", directory="code")
            files = int(packed["totalFiles"])
            tokens = int(packed["totalTokens"])
            if tokens > MAX_CONTENT_TOKENS:
                return Pack(files, tokens, None)
            output = await call_tool("read_repomix_output", outputId=packed["outputId"])
            return Pack(files, tokens, output["content"])
