"""Running a program with limits on time and output, so that nothing of it outlives the call."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.repository.failures import GitProblem

_MAX_ERROR_BYTES = 256 * 1024


@dataclass(frozen=True)
class ProgramResult:
    code: int
    output: bytes
    errors: str
    is_cut: bool
    """Whether the program was ended because its output passed the limit."""


async def run_program(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    timeout: float,
    cwd: Path | str = "/",
    stdin: bytes = b"",
    limit: int | None = None,
) -> ProgramResult:
    """Runs a program to its end, and collects its output. Raises TimeoutError.

    Past `limit` bytes of output the program is ended, and the result is marked as cut.
    """
    pipe = asyncio.subprocess.PIPE
    try:
        # A session of its own has no terminal to prompt on, and can be killed as a whole.
        process = await asyncio.create_subprocess_exec(
            *command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except FileNotFoundError:
        raise GitProblem(f"`{command[0]}` could not be started. The server's operator needs to install it.") from None
    assert process.stdin and process.stdout and process.stderr

    def kill_group() -> None:
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(process.pid, signal.SIGKILL)
            else:  # `decisions --repo URL` may run on Windows, which has no such groups.
                process.kill()

    async def write_input(stream: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            stream.write(stdin)
            await stream.drain()
        stream.close()

    async def read_output(stream: asyncio.StreamReader, max_bytes: int | None) -> bytes:
        data = bytearray()
        while chunk := await stream.read(1 << 16):
            if max_bytes is None or len(data) <= max_bytes:
                data += chunk
                if max_bytes is not None and len(data) > max_bytes:
                    kill_group()
        return bytes(data)

    exchange = asyncio.gather(
        read_output(process.stdout, limit),
        read_output(process.stderr, _MAX_ERROR_BYTES),
        write_input(process.stdin),
        process.wait(),
    )
    try:
        async with asyncio.timeout(timeout):
            output, errors, _, code = await asyncio.shield(exchange)
    except BaseException:
        kill_group()
        await asyncio.wait([exchange], timeout=5)
        raise
    is_cut = limit is not None and len(output) > limit
    return ProgramResult(code, output[:limit], errors.decode(errors="replace"), is_cut)
