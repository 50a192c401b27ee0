"""A server that starts in a moment, because it is forked from a parent that has only loaded the code.

The parent never opens a database or a connection, and it outlives each server. So every server is a new process
that has nothing from the one before it.
"""

import asyncio
import gc
import importlib
import os
import signal
import sys

from tests.faults.broken import BREAKS
from tests.harness import Subprocess

IMPORTED_AHEAD = [
    *("bot.app", "bot.cli.commands", "bot.cli.guided", "bot.settings.sources"),
    *("alembic.command", "alembic.config", "anthropic", "anthropic.resources", "chardet", "httpcore2"),
    *("httpx", "jinja2", "markdown_it.tree", "markdownify", "slugify", "w3lib.encoding", "yaml"),
    *("httpcore", "sqlalchemy.dialects.sqlite", "anyio._backends._asyncio"),
]
FOR_POSTGRES = ["bot.workers.replica_dispatcher", "sqlalchemy.dialects.postgresql"]


class ForkedServer(Subprocess):
    """Use it as a context manager, which starts and ends the parent."""

    def __init__(self, slack, env, folder, broken=()):
        super().__init__(slack, env, folder, [sys.executable, "-m", __name__, *broken])

    async def __aenter__(self):
        self._parent = await self._spawn(stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE)
        return self

    async def __aexit__(self, *exception):
        await self.kill()
        self._parent.kill()
        await self._parent.wait()

    async def _launch(self):
        self._parent.stdin.write(b"\n")
        pid = await self._parent.stdout.readline()
        assert pid, f"The server's parent has ended:\n{self.log}"
        self.process = ForkedProcess(int(pid), self._parent.stdout)


class ForkedProcess:
    """As much of asyncio's Process as the harness uses."""

    def __init__(self, pid, parent_output):
        self.pid = pid
        self._exit = asyncio.create_task(parent_output.readline())

    @property
    def returncode(self):
        return int(self._exit.result()) if self._exit.done() else None

    async def wait(self):
        await asyncio.shield(self._exit)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def fork_for_each_line():
    """Returns only in a new server. The parent prints each server's id, and later its exit status."""
    while os.read(0, 1):
        if (pid := os.fork()) == 0:
            os.setsid()
            print(os.getpid(), flush=True)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            return
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def load_ahead():
    """Loads the code, and the constants that are slow to make: prices, templates, patterns and certificates."""
    from bot import web_fetch
    from bot.agent.models.prices import look_up_listing
    from bot.documents import filling
    from bot.repository.hosts import calls
    from bot.settings.schema import Settings
    from storage.secrets import library

    for module in IMPORTED_AHEAD + (FOR_POSTGRES if "DATABASE_URL" in os.environ else []):
        importlib.import_module(module)
    for setting in ("model", "fast_model"):
        look_up_listing("anthropic", Settings.model_fields[setting].default)
    for template in filling._build_environment().list_templates(["j2"]):
        filling._build_environment().get_template(template)
        filling._load_template(template)
    library._load_patterns()
    calls._load_certificates()
    web_fetch.load_tls_context()


def main():
    load_ahead()
    for name in sys.argv[1:]:
        BREAKS[name]()
    gc.freeze()  # Or each server's collector would copy all of the parent's memory.
    fork_for_each_line()

    from bot import cli

    sys.argv[1:] = ["serve"]
    cli.main()


if __name__ == "__main__":
    main()
