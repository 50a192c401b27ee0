"""Host keys, and the ssh command that git is given."""

import asyncio
import base64
import hashlib
import os
import shlex
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from bot.errors import Problem
from bot.repository.failures import GitProblem, UnknownHostKey
from bot.repository.git.environment import inherited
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


@asynccontextmanager
async def ssh_command(private: str | None, known_hosts: str) -> AsyncIterator[str]:
    """A command that offers this key alone and trusts these hosts alone, good until the block ends."""
    key = None
    if private:
        from bot.repository.git.ssh_keys import in_openssh_form

        key = await asyncio.to_thread(in_openssh_form, private)
    with ExitStack() as stack:
        options = [
            *_OPTIONS,
            f'UserKnownHostsFile="{_passing_file(stack, known_hosts + chr(10))}"',
            f'IdentityFile="{_passing_file(stack, key)}"' if key else "IdentityFile=none",
        ]
        yield shlex.join(["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)])


def _passing_file(stack: ExitStack, text: str) -> str:
    """The path of a private file that lasts as long as the stack, and is in memory alone where the system can."""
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


async def unknown_host(repo: Repo) -> Problem:
    """Asks the host for its key, so that a person can be shown what they would approve."""
    command = ["ssh-keyscan", "-T", "10", "-t", "ed25519,ecdsa,rsa", "-p", str(repo.port or 22), "--", repo.hostname]
    scan = await run_program(command, env=inherited(), timeout=40, limit=1 << 16)
    lines = [line.split() for line in scan.output.decode(errors="replace").splitlines() if not line.startswith("#")]
    keys = sorted((line for line in lines if len(line) == 3), key=lambda line: (line[1] != "ssh-ed25519", line[1]))
    if not keys:
        return GitProblem(f"{repo.host} did not show its SSH host key. Try again, or use a token instead.")
    digest = hashlib.sha256(base64.b64decode(keys[0][2])).digest()
    return UnknownHostKey(repo.host, " ".join(keys[0]), "SHA256:" + base64.b64encode(digest).decode().rstrip("="))
