"""Runs `codeplot` as a person or a script would: through pipes, or in a pseudo-terminal with an emulated screen."""

import asyncio
import contextlib
import os
import signal
import sys
from dataclasses import dataclass

import pexpect
import pyte

from tests.harness import ROOT, eventually

CODEPLOT = [sys.executable, "-P", "-m", "tests.quick_start"]
UP, DOWN, ENTER, CTRL_C, CTRL_D = "\x1b[A", "\x1b[B", "\r", "\x03", "\x04"
PATIENCE = 60


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def words(self):
        """All the output, however it was wrapped."""
        return " ".join((self.out + self.err).split())


class Shell:
    """A home folder, a working directory and some settings. A setting of None is unset."""

    def __init__(self, home, cwd, **settings):
        home.mkdir(exist_ok=True)
        self.home, self.cwd, self.data_dir, self.ptys = home, cwd, home / "data", []
        self.env = {"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        self.env |= {"PYTHONPATH": ROOT, "CODEPLOT_DATA_DIR": self.data_dir, "CODEPLOT_REPOMIX_COMMAND": "off"}
        self.env |= settings

    def _environment(self, settings):
        return {name: str(value) for name, value in (self.env | settings).items() if value is not None}

    async def run(self, *arguments, stdin="", **settings):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *CODEPLOT, *arguments, cwd=self.cwd, env=self._environment(settings), stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(stdin.encode()), PATIENCE)
        finally:
            if process.returncode is None:
                process.kill()
        return Ran(process.returncode, out.decode(), err.decode())

    def open(self, *arguments, command=CODEPLOT, columns=100, **settings):
        self.ptys.append(Pty([*command, *arguments], self.cwd, self._environment(settings), columns))
        return self.ptys[-1]

    def close(self):
        for pty in self.ptys:
            print(pty.text)  # Shown when the test fails.
            pty.child.kill(signal.SIGKILL)
            pty.child.wait()  # `close` gives it only a tenth of a second, too little on a busy machine.
            pty.child.close()


class Pty:
    def __init__(self, command, cwd, env, columns, rows=30):
        self.child = pexpect.spawn(command[0], command[1:], cwd=cwd, env=env, dimensions=(rows, columns))
        self.child.delaybeforesend = None
        self.screen = pyte.HistoryScreen(columns, rows, history=5_000)
        self._stream = pyte.ByteStream(self.screen)
        self.raw = b""

    @property
    def text(self):
        """The scrollback and the screen."""
        with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF, ValueError):
            while data := self.child.read_nonblocking(1 << 16, timeout=0):
                self.raw += data
                self._stream.feed(data)
        rows = [*self.screen.history.top, *(self.screen.buffer[y] for y in range(self.screen.lines))]
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows).rstrip()

    async def sees(self, words, count=1):
        def seen():
            alive = self.child.isalive()
            found = " ".join(self.text.split()).count(words) >= count
            assert found or alive, f"It exited before showing “{words}”"
            return found

        await eventually(seen, PATIENCE, f"no “{words}”")

    def press(self, *keys):
        self.child.send("".join(keys))

    def type(self, text):
        self.press(text, ENTER)

    async def exit_code(self):
        await eventually(lambda: self.text is not None and not self.child.isalive(), PATIENCE, "it did not exit")
        return self.child.exitstatus
