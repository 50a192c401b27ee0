"""One run through the real server, with a person who approves every step and has no advice."""

import asyncio
import contextlib
import sqlite3
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.trial.case import TrialError
from benchmarks.trial.codeplot_server import BUSY_SESSIONS, SLACK_PATIENCE_SECONDS
from benchmarks.trial.models import Models
from bot.agent.state.lessons import EPISODES_INTRO
from bot.workspace.suite_verdict import has_failed
from storage import events as ev
from tests.fakes.model import FakeModel, Reply, Request, reply
from tests.fakes.registry import FakeRegistry
from tests.fakes.slack import FakeSlack
from tests.fakes.slack.workspace import Thread
from tests.harness import Subprocess, environment
from tests.scenarios.steps import session_of

POLL_SECONDS = 1
QUIET_POLLS = 3
MAX_NUDGES = 4
NUDGE = "Use your own judgement, and go on."


class Count(NamedTuple):
    """The model calls that a run made before its first passing test, or in all if none passed."""

    has_passed: bool
    calls: int
    """Of all its agents, the reviewers too."""
    forge_calls: int
    had_episodes: bool


def count_calls(events: list[ev.Event]) -> Count:
    passes = [isinstance(each, ev.SuiteRan) and not (has_failed(each) or each.not_started) for each in events]
    if any(passes):
        events = events[: passes.index(True)]
    agents = [event.agent for event in events if isinstance(event, ev.Spent) and event.model]
    had_episodes = any(isinstance(event, ev.Told) and event.text.startswith(EPISODES_INTRO) for event in events)
    return Count(any(passes), len(agents), agents.count("Forge"), had_episodes)


class Team:
    """A server with a database of its own, and the person who gives it tasks."""

    def __init__(self, slack: FakeSlack, models: Models) -> None:
        self.slack = slack
        self.models = models
        self.conversation = ""
        self.server: Subprocess

    async def run_task(self, conversation: str, task: str, *, to_the_end: bool) -> Count:
        """Have a task done: to its result, or only to its first passing test."""
        self.conversation = conversation
        thread = await self.slack.ana.start(f"run {task}", timeout=SLACK_PATIENCE_SECONDS)
        nudges = 0
        quiet_polls = 0
        while True:
            await asyncio.sleep(POLL_SECONDS)
            events = self._read_events(thread)
            count = count_calls(events)
            if (count.has_passed and not to_the_end) or any(isinstance(event, ev.Finished) for event in events):
                break
            quiet_polls += 1
            if self._query(BUSY_SESSIONS):
                quiet_polls = 0
            if quiet_polls < QUIET_POLLS:
                continue
            quiet_polls = 0
            if await self._approve(thread):
                continue
            if nudges == MAX_NUDGES:
                break
            nudges += 1
            await self.slack.ana.say(thread, NUDGE)
        self.models.finish(conversation, ["codeplot"])
        (self.server.folder.parent / f"{conversation}.txt").write_text(thread.transcript(), encoding="utf-8")
        return count

    async def _approve(self, thread: Thread) -> bool:
        waiting = [message for message in thread.messages if "Approve" in message.buttons]
        for message in waiting:
            await self.slack.ana.click(message, "Approve")
        return bool(waiting)

    async def relay_request(self, request: Request) -> Reply:
        return reply(*await self.models.answer("codeplot", self.conversation, request.body))

    def _read_events(self, thread: Thread) -> list[ev.Event]:
        rows = self._query(
            "SELECT type, data FROM codeplot_events WHERE session_id = ? ORDER BY seq", session_of(thread)
        )
        return [ev.TYPES[kind].model_validate_json(data) for kind, data in rows]

    def _query(self, statement: str, *values: str) -> list[tuple[str, ...]]:
        if self.server.process.returncode is not None:
            raise TrialError(f"The server ended:\n{self.server.log[-2_000:]}")
        address = f"{(self.server.data_dir / 'codeplot.db').as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(statement, values).fetchall()


@contextlib.asynccontextmanager
async def open_team(clone: Path, registry: FakeRegistry, models: Models, folder: Path) -> AsyncIterator[Team]:
    async with FakeSlack() as slack, FakeModel() as model:
        slack.delivery.ack_timeout = SLACK_PATIENCE_SECONDS
        team = Team(slack, models)
        model.recording = False
        model.always(team.relay_request)
        command = [sys.executable, "-m", "benchmarks.trial.patient_server", "serve"]
        settings = {**registry.settings, "CODEPLOT_WEB_SEARCH": "off"}
        team.server = Subprocess(slack, environment(slack, model, folder / "data", clone, **settings), folder, command)
        try:
            await team.server.start(ready=lambda: slack.delivery.connections)
            yield team
        finally:
            await team.server.kill()
