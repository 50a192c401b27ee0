"""Runs `codeplot` as a person or a script would: through pipes, or in a pseudo-terminal with an emulated screen."""

import asyncio
import contextlib
import os
import select
import termios
from dataclasses import dataclass

import pyte

from tests.forks import CODEPLOT, Process
from tests.harness import ROOT, eventually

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
        (reads_input, feeds), (out, writes_out), (err, writes_err) = os.pipe(), os.pipe(), os.pipe()
        streams = [reads_input, writes_out, writes_err]
        process = await asyncio.to_thread(
            Process, [*CODEPLOT, *arguments], self.cwd, self._environment(settings), streams
        )
        for descriptor in streams:
            os.close(descriptor)
        try:
            async with asyncio.timeout(PATIENCE):
                await write_pipe(feeds, stdin)
                printed = await asyncio.gather(read_pipe(out), read_pipe(err))
                await process.wait()
        finally:
            process.kill()
        return Ran(process.returncode, *printed)

    def open(self, *arguments, command=CODEPLOT, columns=100, **settings):
        self.ptys.append(Pty([*command, *arguments], self.cwd, self._environment(settings), columns))
        return self.ptys[-1]

    def close(self):
        for pty in self.ptys:
            print(pty.text)  # Shown when the test fails.
            pty.close()
        self.ptys.clear()


async def write_pipe(descriptor, text):
    """Starts to write the text, and closes the pipe after it."""
    pipe, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, os.fdopen(descriptor, "wb"))
    pipe.write(text.encode())
    pipe.close()


async def read_pipe(descriptor):
    reader = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, os.fdopen(descriptor, "rb"))
    return (await reader.read()).decode()


class Pty:
    def __init__(self, command, cwd, env, columns, rows=30):
        self._keyboard, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (rows, columns))
        self.child = Process(command, cwd, env, [terminal] * 3)
        os.close(terminal)
        self.screen = pyte.HistoryScreen(columns, rows, history=5_000)
        self._stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self._text = ""

    @property
    def text(self):
        """The scrollback and the screen."""
        if data := self._read_new_output():
            self.raw += data
            self._stream.feed(data)
            rows = [*self.screen.history.top, *(self.screen.buffer[y] for y in range(self.screen.lines))]
            lines = ["".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows]
            self._text = "\n".join(lines).rstrip()
        return self._text

    def _read_new_output(self):
        output = b""
        with contextlib.suppress(OSError):  # Linux's way to say that the other end is closed.
            while select.select([self._keyboard], [], [], 0)[0] and (data := os.read(self._keyboard, 1 << 16)):
                output += data
        return output

    async def sees(self, words, count=1):
        def seen():
            alive = self.child.returncode is None
            found = " ".join(self.text.split()).count(words) >= count
            assert found or alive, f"It exited before showing “{words}”"
            return found

        await eventually(seen, PATIENCE, f"no “{words}”")

    def press(self, *keys):
        os.write(self._keyboard, "".join(keys).encode())

    def type(self, text):
        self.press(text, ENTER)

    async def exit_code(self):
        await eventually(lambda: self.text is not None and self.child.returncode is not None, PATIENCE, "no exit")
        return self.child.returncode

    def close(self):
        self.child.kill()
        os.close(self._keyboard)
