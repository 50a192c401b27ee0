"""Runs the real bot against the fakes, in this process or in its own."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from pathlib import Path

import aiohttp

from tests.fakes.loopback import free_port
from tests.fakes.shop import SHOP, git, make_repo
from tests.fakes.waiting import eventually

__all__ = ["ROOT", "SHOP", "InProcess", "Subprocess", "environment", "eventually", "files_in", "git", "make_repo"]

ROOT = Path(__file__).parents[1]
ENCRYPTION_KEY = "dGVzdC1rZXktdGVzdC1rZXktdGVzdC1rZXktdGVzdCE="


def environment(slack, model, data_dir, repo=None, mode="socket", **overrides):
    """The bot's settings for these fakes. An override of None unsets its name."""
    entry = {"socket": {"SLACK_APP_TOKEN": slack.app_token}, "http": {"SLACK_SIGNING_SECRET": slack.signing_secret}}
    values = {
        "SLACK_BOT_TOKEN": slack.bot_token,
        "SLACK_API_URL": slack.api_url,
        **entry[mode],
        "ANTHROPIC_API_KEY": model.api_key,
        "ANTHROPIC_BASE_URL": model.url,
        "PORT": free_port(),
        "CODEPLOT_DATA_DIR": data_dir,
        "CODEPLOT_REPO": repo,
        "CODEPLOT_REPOMIX_COMMAND": "off",
        "CODEPLOT_SLACK_PACE": "0",
        "CODEPLOT_ENCRYPTION_KEYS": ENCRYPTION_KEY if overrides.get("DATABASE_URL") else None,
        **overrides,
    }
    return {name: str(value) for name, value in values.items() if value is not None}


def files_in(folder):
    """Each file's content by its path. Unlike `rglob`, this holds while a running bot deletes some of them."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                found[path] = path.read_bytes() if path.is_file() else b""
    return found


class Server:
    """What the two ways of running share. Subclasses launch and end the bot."""

    services = None

    def __init__(self, slack, env, folder):
        self.slack, self.env, self.folder = slack, env, Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log_path = self.folder / "server.log"
        self.log_path.touch()

    url = property(lambda self: f"http://127.0.0.1:{self.env['PORT']}")
    data_dir = property(lambda self: Path(self.env["CODEPLOT_DATA_DIR"]))
    log = property(lambda self: self.log_path.read_text(errors="replace"))

    async def get(self, path):
        """(status, text) of a GET; the status is None while nothing listens."""
        try:
            async with aiohttp.request("GET", self.url + path, timeout=aiohttp.ClientTimeout(5)) as response:
                return response.status, await response.text()
        except (aiohttp.ClientError, TimeoutError):
            return None, ""

    async def healthy(self):
        return (await self.get("/healthz"))[0] == 200

    async def start(self, ready=None):
        """Launch the bot, and wait for `ready`, which by default is a healthy /healthz."""
        await self._launch()

        async def started():
            self._check_alive()
            answer = (ready or self.healthy)()
            return await answer if asyncio.iscoroutine(answer) else answer

        await eventually(started, timeout=60, message=f"the bot did not get ready; see {self.log_path}")
        if "SLACK_APP_TOKEN" not in self.env:
            self.slack.delivery.endpoints.append(f"{self.url}/slack/events")
        return self

    async def stop(self):
        """Shut down in good order."""
        self._withdraw()
        await self._end(gently=True)

    async def kill(self):
        """End at once. Only a bot in its own process is denied its clean-up."""
        self._withdraw()
        await self._end(gently=False)

    async def restart(self, **overrides):
        """Stop if still running, and start again on the same data, with any settings changed."""
        await self.stop()
        self.env = {name: str(value) for name, value in (self.env | overrides).items() if value is not None}
        return await self.start()

    def _withdraw(self):
        with contextlib.suppress(ValueError):
            self.slack.delivery.endpoints.remove(f"{self.url}/slack/events")


class InProcess(Server):
    pid = property(lambda self: os.getpid())
    _task = None

    async def _launch(self):
        self._stopping, entered = asyncio.Event(), asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run(entered))
        await asyncio.wait([entered, self._task], return_when=asyncio.FIRST_COMPLETED)

    async def _run(self, entered):
        from bot.app import run_server
        from bot.settings.schema import Settings

        handler = logging.FileHandler(self.log_path)
        logging.getLogger().addHandler(handler)
        try:
            async with run_server(Settings.from_values(self.env)) as self.services:
                entered.set_result(None)
                await self._stopping.wait()
        finally:
            logging.getLogger().removeHandler(handler)
            handler.close()

    def _check_alive(self):
        if self._task.done():
            task, self._task = self._task, None
            task.result()

    async def _end(self, gently):
        task, self._task = self._task, None
        if task:
            self._stopping.set() if gently else task.cancel()
            await asyncio.wait([task], timeout=30)
            assert task.done(), "The bot did not shut down in 30 s"
            if not task.cancelled():
                task.result()


class Subprocess(Server):
    pid = property(lambda self: self.process.pid)
    process = None

    def __init__(self, slack, env, folder, command=None):
        super().__init__(slack, env, folder)
        self.command = command or [sys.executable, "-m", "bot", "serve"]

    async def _launch(self):
        self.process = await self._spawn()

    @property
    def variables(self):
        """The process's whole environment."""
        basics = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        if self.command[0] == sys.executable:
            basics["PYTHONPATH"] = str(ROOT)  # This checkout, whichever one is installed.
        return basics | self.env

    async def _spawn(self, **streams):
        with self.log_path.open("ab") as log:
            streams = {"stdin": asyncio.subprocess.DEVNULL, "stdout": log, "stderr": log} | streams
            return await asyncio.create_subprocess_exec(
                *self.command, env=self.variables, cwd=self.folder, start_new_session=True, **streams
            )

    def _check_alive(self):
        assert self.process.returncode is None, f"The bot exited with {self.process.returncode}:\n{self.log}"

    async def _end(self, gently):
        if not self.process or self.process.returncode is not None:
            return
        if gently:
            self.process.terminate()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.process.wait(), 30)
                return
        os.killpg(self.process.pid, signal.SIGKILL)
        await self.process.wait()
        assert not gently, f"The bot ignored SIGTERM for 30 s:\n{self.log}"
