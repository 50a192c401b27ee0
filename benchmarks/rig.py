"""The bots under measurement. Each is a process of its own, with its own fake Slack and model in this one."""

import asyncio
import itertools
import json
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import psutil

from tests.fakes.model import FakeModel, text
from tests.fakes.slack import FakeSlack
from tests.harness import ROOT, SHOP, Subprocess, environment, make_repo
from tests.scenarios.steps import question

PATIENCE = 300
CHANNELS = 20
LOOK_EVERY = 0.25
QUESTION = question(context="The catalogue runs three queries for each product page, and none of them is cached.")


class InstantModel(FakeModel):
    """The strict fake hashes each request several times over, which would count as the bot's time."""

    def _check(self, request):
        return None

    def _input_usage(self, request):
        return {"input_tokens": 0, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}


class Side:
    def __init__(self, slack, model, server: Subprocess, *, is_floor: bool) -> None:
        self.slack, self.model, self.server, self.is_floor = slack, model, server, is_floor
        self.channels = [slack.add_channel(f"team-{number}") for number in range(CHANNELS)]
        self.acks: list[float] = []
        self._numbers = itertools.count()
        self.think_for(0)

    def think_for(self, seconds: float) -> None:
        """Both sides get the same characters in the same number of pieces: one as a tool call, one as text."""
        answer = text(json.dumps(QUESTION.blocks[0]["input"])) if self.is_floor else QUESTION
        self.model.always(replace(answer, delay=seconds))

    async def start(self) -> float:
        """Seconds until it is connected to Slack."""
        began = time.perf_counter()
        await self.server.start(lambda: self.slack.connections)
        return time.perf_counter() - began

    @property
    def megabytes(self) -> float:
        return psutil.Process(self.server.pid).memory_info().rss / 2**20

    async def open_thread(self):
        """A thread with its first question. Owners take turns, since one person may start only so many."""
        number = next(self._numbers)
        channel, owner = self.channels[number % CHANNELS], f"U0OWNER{number // 25}"
        person = self.slack.people.get(owner) or self.slack.add_person(owner[2:].title())
        channel.members.add(person.id)
        words = "Add a cache" if self.is_floor else f"{self.slack.mention} dev Add a cache"
        thread = (await person.say(channel, words)).thread
        await thread.until(lambda: len(thread.order) >= (2 if self.is_floor else 3), timeout=PATIENCE)
        return thread

    async def open_threads(self, count: int) -> list:
        return await at_most(20, [self.open_thread] * count)

    async def turn(self, thread, words: str = "1") -> float:
        """Seconds from a person's reply to the bot's next message."""
        calls_before = self.model.count
        due, began = len(thread.order) + 2, time.perf_counter()
        saying = asyncio.create_task(self.slack.ana.say(thread, words))
        await thread.until(lambda: len(thread.order) >= due, timeout=PATIENCE)
        took = time.perf_counter() - began
        assert self.model.count > calls_before, "The bot posted without calling the model, so this timed a failure"
        receipt = await saying
        self.acks.append(receipt.seconds if receipt.acked else PATIENCE)
        return took

    async def settle(self) -> None:
        """Wait for the edits that follow a question, so that they are not charged to whoever is measured next."""
        process = psutil.Process(self.server.pid)
        while True:
            before = sum(process.cpu_times()[:2])
            await asyncio.sleep(LOOK_EVERY)
            if sum(process.cpu_times()[:2]) - before < LOOK_EVERY / 10:
                return


class Rig:
    def __init__(self, stack: AsyncExitStack, folder: Path, postgres) -> None:
        self.stack, self.folder, self._postgres = stack, folder, postgres
        self.on_postgres = postgres is not None
        self._numbers = itertools.count()

    def shop(self) -> Path:
        return make_repo(self.folder / f"shop-{next(self._numbers)}", SHOP)

    async def floor(self, *, start: bool = True) -> Side:
        return await self._side([sys.executable, str(ROOT / "benchmarks" / "floor.py")], InstantModel(), start, {})

    async def codeplot(self, *, start: bool = True, strict: bool = False, **settings) -> Side:
        settings["DATABASE_URL"] = self._postgres and self._postgres.new_database()
        return await self._side(None, FakeModel() if strict else InstantModel(), start, settings)

    async def _side(self, command, model, start: bool, settings: dict) -> Side:
        slack, folder = FakeSlack(), self.folder / f"side-{next(self._numbers)}"
        for fake in (slack, model):
            await self.stack.enter_async_context(fake)
            fake.recording = False
        slack.delivery.ack_timeout = PATIENCE
        env = environment(slack, model, folder / "data", **{"PYTHONPATH": ROOT, **settings})
        side = Side(slack, model, Subprocess(slack, env, folder, command), is_floor=bool(command))
        self.stack.push_async_callback(side.server.kill)
        if start:
            await side.start()
        return side


async def at_most(limit: int, jobs) -> list:
    slots = asyncio.Semaphore(limit)

    async def run(job):
        async with slots:
            return await job()

    return await asyncio.gather(*map(run, jobs))
