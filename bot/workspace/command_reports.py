"""What the agent is told of a command that ran in the sandbox."""

import asyncio
import re
import signal

from bot.agent.consulting import cut_to_bytes
from bot.agent.session import Session
from bot.sandbox.bubblewrap import CommandResult
from bot.sandbox.limits import Limits, format_size
from bot.workspace.checkouts import compute_page_size


async def build_command_report(session: Session, result: CommandResult, limits: Limits) -> str:
    """Tell the agent how a command ended, followed by its output, redacted and cut to fit."""
    output = cut_to_bytes(await asyncio.to_thread(session.redactor.redact, result.output), compute_page_size(session))
    return f"{describe_command_end(result, limits)}\n{output}".strip()


def describe_command_end(result: CommandResult, limits: Limits) -> str:
    """Give a command's exit code, and name any limit of the sandbox that it ran into."""
    if result.ended_by:
        causes = {
            "time": "at the limit of 10 minutes",
            "output": "at the limit of 1 MB of output",
            "memory": f"at the limit of {format_size(limits.memory)} of memory, which all running commands share",
            "processes": f"at the limit of {limits.processes:,} processes",
            "disk": "because the server's disk was nearly full",
            "size": f"at the limit of {format_size(limits.tree_size or 0)} of files",
        }
        return f"It was ended {causes[result.ended_by]}."
    # The kernel holds these two limits, and tells only the program.
    said = f"Exit code {result.exit_code}."
    if result.exit_code == 128 + signal.SIGXFSZ or re.search("(?i)file too large|file size limit", result.output):
        said += f" In the sandbox a file may be at most {format_size(limits.file_size)}."
    if "no space left on device" in result.output.lower():
        said += f" In the sandbox /tmp holds {format_size(limits.scratch)}, "
        said += f"and /dev/shm {format_size(limits.scratch // 4)}."
    if result.exit_code and re.search("MemoryError|Cannot allocate memory|bad_alloc|out of memory", result.output):
        said += f" In the sandbox a command may use {format_size(limits.memory)} of memory."
    return said
