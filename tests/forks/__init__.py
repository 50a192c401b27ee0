"""Starts Codeplot's processes in a moment, by forking them from a parent that has only loaded the code."""

import asyncio
import atexit
import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from functools import cache

from tests.harness import ROOT, Subprocess, eventually

CODEPLOT = [sys.executable, "-P", "-m", "bot"]
BASICS = {"LANG": "C.UTF-8", "PYTHONPATH": str(ROOT)}
READ_WHILE_LOADING = ("PYTHON", "LANG", "LC_", "SSL_", "TZ")
"""The starts of the variables that would come too late for a fork."""

_requesting = threading.Lock()


class Process:
    """A process in a session of its own. It is a fork if it is `CODEPLOT` and can be, and otherwise starts afresh."""

    def __init__(self, command, cwd, env, streams):
        """`streams` are the descriptors of its input, output and errors. A terminal as input becomes its own."""
        words = [str(word) for word in command]
        request = {"module": None, "arguments": words, "cwd": str(cwd), "env": env}
        if words[: len(CODEPLOT)] == CODEPLOT and can_fork(env):
            request |= {"module": CODEPLOT[-1], "arguments": words[len(CODEPLOT) :]}
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, _requesting:
                socket.send_fds(start_parent(), [b"+"], [theirs.fileno(), *streams])
            ours.sendall(json.dumps(request).encode() + b"\n")
            self._answers = ours.makefile("rb", buffering=0)
        self.pid = int(self._answers.readline())
        self._status = None

    @property
    def returncode(self):
        if self._status is None and select.select([self._answers], [], [], 0)[0]:
            with self._answers:
                self._status = int(self._answers.readline())
        return self._status

    async def wait(self, timeout=60):
        await eventually(lambda: self.returncode is not None, timeout, "it did not exit")

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        """Returns once it has ended."""
        self.send_signal(signal.SIGKILL)
        if self.returncode is None:
            select.select([self._answers], [], [])


class Forked(Subprocess):
    """`codeplot serve` as a `Process`."""

    def __init__(self, slack, env, folder):
        super().__init__(slack, env, folder, [*CODEPLOT, "serve"])

    async def _launch(self):
        with open(os.devnull) as nothing, self.log_path.open("ab") as log:
            streams = [nothing.fileno(), log.fileno(), log.fileno()]
            self.process = await asyncio.to_thread(Process, self.command, self.folder, self.variables, streams)


def can_fork(env):
    early = {name: value for name, value in env.items() if name.startswith(READ_WHILE_LOADING)}
    early.pop("PYTHONUNBUFFERED", None)
    return early == BASICS


@cache
def start_parent():
    """Returns the socket that takes requests. The parent ends with this process."""
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-P", str(ROOT / "tests/forks/parent.py")]
    pipe = subprocess.PIPE  # Python remembers that a file can seek, and a child's stream may not.
    with theirs:
        parent = subprocess.Popen(command, env=BASICS, cwd="/", stdin=theirs, stdout=pipe, stderr=subprocess.STDOUT)
    if not ours.recv(1):
        raise AssertionError(f"Codeplot could not be loaded:\n{parent.stdout.read().decode()}")

    @atexit.register
    def end_parent():
        ours.close()
        parent.wait()

    return ours
