"""A review of the fault run: a pull request goes against a record, gets a second commit, and keeps one comment."""

import asyncio
import math

from tests.fakes.model import call
from tests.faults.case import Case
from tests.guard_samples import BREACH, RECORD
from tests.harness import eventually

SIDESTEP = "link = socket.create_connection(('cache', 6379))"


class PullReview(Case):
    kind = "reviews"

    @staticmethod
    async def prepare(run):
        await run.slack.ana.command(f"repo {run.github.clone_url}", run.hosted)
        await run.slack.ana.command("watch pulls", run.hosted)
        await run.hosted.wait_for("turned on the review of open pull requests", timeout=60)

    def __init__(self, run, number, channel):
        super().__init__(run, number, run.hosted)
        self.github = run.github
        self.advised, *self.guarded = (f"shop/{self.name}/{name}.py" for name in ("raw", "first", "second"))
        self.decision = f"Keep cart {number} in Redis."
        self.pull, self.heads = None, []

    def reply(self, request):
        breach = {"record": RECORD, "sentence": "Only `shop/cache.py` talks to Redis", "path": self.advised, "line": 1}
        breach |= {"code": SIDESTEP, "reason": "It speaks to Redis itself."}
        return call("report_review", breaches=[breach], new_decision=self.decision)

    async def play(self):
        files = {self.advised: f"{SIDESTEP}\n", self.guarded[0]: BREACH}
        self.pull = self.github.pull(await asyncio.to_thread(self.github.propose, self.name, files))
        await self._wait_for_status()
        await asyncio.to_thread(self.github.commit, {self.guarded[1]: BREACH}, self.name)
        await self._wait_for_status()
        await eventually(lambda: self._offers() and any(map(self._is_current, self._comments())), math.inf)
        self.pull.state = "closed"
        self.finished = True

    async def _wait_for_status(self):
        self.heads.append(self.github.tip_of(self.name))
        await eventually(lambda: self.github.list_statuses(self.heads[-1]), math.inf)

    def _comments(self):
        return self.github.said(self.pull.number)

    def _is_current(self, comment):
        return f"As of {self.heads[-1][:7]}" in comment

    def _offers(self):
        return [message for message in self.channel.messages if self.decision in message.text]

    def transcript(self):
        statuses = [self.github.list_statuses(head) for head in self.heads]
        return f"Statuses: {statuses}\nComments: {self.pull and self._comments()}\n{super().transcript()}"

    def faults(self):
        once = {"the review's comment": self._comments(), "the offer to write it down": self._offers()}
        yield from self._check_posted_once(once)
        for comment in self._comments()[:1]:
            for place in (f"{self.advised}:1", *(f"{path}:3" for path in self.guarded)):
                if (count := comment.count(f"`{place}`")) != 1:
                    yield f"the comment names {place} {count} times"
        for head, findings in zip(self.heads, (2, 3), strict=True):
            *_, description = self.github.list_statuses(head)[-1]
            if f"for {findings} findings" not in description:
                yield f"a head with {findings} findings has the status “{description}”"
