"""Host keys, and the ssh command that git is given."""

import asyncio
import base64
import hashlib
import os
import shlex
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import NamedTuple

from bot.errors import Problem
from bot.repository.failures import GitProblem, UnknownHostKey
from bot.repository.git.environment import inherit_environment
from bot.repository.processes import run_program
from bot.repository.repo import Repo

_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "GlobalKnownHostsFile=/dev/null",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "PreferredAuthentications=publickey",
    "ConnectTimeout=15",
)


class _HostKey(NamedTuple):
    """A line of known_hosts."""

    host: str
    algorithm: str
    encoded: str


@asynccontextmanager
async def prepare_ssh_command(private: str | None, known_hosts: str) -> AsyncIterator[str]:
    """Yields an ssh command that offers this key alone and trusts these hosts alone, good until the block ends."""
    key = None
    if private:
        from bot.repository.git.ssh_keys import convert_to_openssh

        key = await asyncio.to_thread(convert_to_openssh, private)
    with ExitStack() as stack:
        hosts_file = _write_temporary_file(stack, f"{known_hosts}\n")
        options = [*_OPTIONS, f'UserKnownHostsFile="{hosts_file}"']
        if key:
            options.append(f'IdentityFile="{_write_temporary_file(stack, key)}"')
        else:
            options.append("IdentityFile=none")
        yield shlex.join(["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)])


def _write_temporary_file(stack: ExitStack, text: str) -> str:
    """Writes a private file that lasts as long as the stack, and returns its path.

    The file is in memory alone where the system can do that.
    """
    if hasattr(os, "memfd_create") and os.path.isdir(f"/proc/{os.getpid()}/fd"):
        descriptor = os.memfd_create("ssh")
        stack.callback(os.close, descriptor)
        os.fchmod(descriptor, 0o600)
        # ssh closes the descriptors that it inherits, so it is pointed at this process's own.
        path = f"/proc/{os.getpid()}/fd/{descriptor}"
    else:
        descriptor, path = tempfile.mkstemp(prefix="codeplot-")
        stack.callback(os.close, descriptor)
        stack.callback(os.unlink, path)
    os.write(descriptor, text.encode())
    return path


async def build_unknown_host_error(repo: Repo) -> Problem:
    """Asks the host for its SSH key, and builds the error that shows a person what they would approve."""
    command = ["ssh-keyscan", "-T", "10", "-t", "ed25519,ecdsa,rsa", "-p", str(repo.port or 22), "--", repo.hostname]
    scan = await run_program(command, env=inherit_environment(), timeout=40, limit=1 << 16)
    lines = [line.split() for line in scan.output.decode(errors="replace").splitlines() if not line.startswith("#")]
    keys = [_HostKey(*line) for line in lines if len(line) == 3]
    if not keys:
        return GitProblem(f"{repo.host} did not show its SSH host key. Try again, or use a token instead.")
    # Ed25519 is preferred.
    chosen = min(keys, key=lambda key: (key.algorithm != "ssh-ed25519", key.algorithm))
    digest = hashlib.sha256(base64.b64decode(chosen.encoded)).digest()
    fingerprint = "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
    return UnknownHostKey(repo.host, " ".join(chosen), fingerprint)
