"""What the fault run's cases share: a person who keeps trying while the server comes and goes."""

import asyncio
import math
import random
from contextlib import suppress


class Case:
    """A subclass has a `kind`, `play()` for its people, `reply(request)` for its model, and `faults()` afterwards."""

    def __init__(self, run, number, channel, person=None):
        self.run, self.slack, self.channel = run, run.slack, channel
        self.number, self.name = number, f"case-{number:04d}"
        self.card_words = self.name
        self.person = person or self._member(f"P{number}")
        self.thread, self.finished = None, False
        self._random = random.Random(f"{run.seed} {number}")

    @staticmethod
    async def prepare(run):
        """Sets up what all cases of the kind need, before the faults begin."""

    def list_problems(self, request):
        """What the second reader finds in a draft."""
        return []

    def transcript(self):
        if self.thread:
            return self.thread.transcript()
        return self.slack.explain(f"It has no thread in #{self.channel.name}", self.channel.messages[-5:])

    def _chance(self, likelihood, *what):
        """The same for a seed, in whatever order things happen."""
        return random.Random(repr((self.run.seed, self.name, what))).random() < likelihood

    def _check_heard_once(self, words, requests):
        counts = {text.count(words) for text in requests} or {0}
        return [f"“{words}” was heard {count} times" for count in counts - {1}]

    def _check_posted_once(self, posts_by_name):
        return [f"{name} was posted {len(posts)} times" for name, posts in posts_by_name.items() if len(posts) != 1]

    def _member(self, name):
        person = self.slack.add_person(name)
        self.channel.members.add(person.id)
        return person

    async def _start(self, command):
        receipt = await self.person.command(f"{command} {self.name}", self.channel)
        while self.thread is None or self.thread.card is None:
            await self._insist(receipt)
            with suppress(AssertionError):  # It may have been told to try again.
                self.thread = (await self.channel.wait_for(self.card_words, timeout=5)).thread
                # A card that two replicas have posted either gets the replies, or is deleted as the double.
                await self.thread.until(lambda: len(self.thread.messages) != 1, timeout=math.inf)
            receipt.acked = False

    async def _insist(self, receipt):
        """Deliver until it is acknowledged with no request to try again, and sometimes once more."""
        while not receipt.acked or "please try again" in str(receipt.body):
            if not (receipt := await self.slack.redeliver(receipt)).acked:
                await asyncio.sleep(0.2)
        if self._random.random() < 0.3:
            self.run.happened["redeliveries"] += 1
            await self.slack.redeliver(receipt)

    async def _wait(self, condition):
        """A model that fails several times over halts the session, and then the person clicks Retry."""
        clicked = set()

        def halts():
            return [message for message in self.thread.saying("[Retry]") if message.ts not in clicked]

        while not (found := condition()):
            await self.thread.until(lambda: condition() or halts(), timeout=math.inf)
            for halt in halts():
                clicked.add(halt.ts)
                self.run.happened["retries by a person"] += 1
                await self._insist(await self.person.click(halt, "Retry"))
        return found
