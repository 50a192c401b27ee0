"""The cases in which something happens outside Slack, and a poll must tell of it once."""

import asyncio
import math

from tests.fakes.git_repos import commit
from tests.fakes.hosts.rest import Note
from tests.fakes.model import call
from tests.faults.case import Case
from tests.guard_samples import BREACH
from tests.scenarios.steps import adr


class Publication(Case):
    """A record is published, gets comments, and its pull request is closed."""

    kind = "pull requests"

    def __init__(self, run, number, channel):
        super().__init__(run, number, run.hosted, run.slack.ana)
        self.title = f"Cache page {number} in Redis"
        self.card_words = self.title  # The goal and the draft both have them, whichever the card shows first.
        self.comments = [f"Comment {letter} on page {number}." for letter in "ab"]

    def reply(self, request):
        return adr(title=self.title)

    async def play(self):
        await self._start(f"dev {self.run.github.clone_url} {self.title}")
        [draft, *_] = await self._wait(lambda: self.thread.saying("[Publish]"))
        await self._insist(await self.person.click(draft, "Publish"))
        await self._wait(lambda: self.thread.saying("🚀"))
        pull = self._pulls()[0]
        for comment in self.comments:
            pull.notes.append(Note(next(self.run.github._ids), "ben", comment))
            await self._wait(lambda comment=comment: self.thread.saying(comment))
        pull.state = "closed"
        await self._wait(lambda: self.thread.saying("was closed without being merged"))
        self.finished = True

    def _pulls(self):
        return [pull for pull in self.run.github.pulls if self.title.lower() in pull.title.lower()]

    def faults(self):
        if len(self._pulls()) != 1:
            yield f"{len(self._pulls())} pull requests were opened"
        if (cards := sum(self.title in card.text for card in self.channel.messages)) != 1:
            yield f"the card was posted {cards} times"
        for words in ("🚀", *self.comments, "was closed without being merged"):
            if (count := len(self.thread.saying(words))) != 1:
                yield f"“{words}” was posted {count} times"


class Breach(Case):
    """A commit goes against a guard of the watched repository. One is played at a time: the model judges one match."""

    kind = "watched commits"

    @staticmethod
    async def prepare(run):
        verdict = {"match": 1, "verdict": "breach", "reason": "It opens its own connection."}
        run.model.always(call("judge_findings", verdicts=[verdict]), role="Lookout")
        await run.slack.ana.command("watch", run.watched)
        await run.watched.wait_for("turned on the drift watch", timeout=60)

    def __init__(self, run, number, channel):
        super().__init__(run, number, run.watched)
        self.path = f"shop/breach{number}.py"

    async def play(self):
        await asyncio.to_thread(commit, self.run.repo, {self.path: BREACH})
        await self.channel.changes.until(self._alerts, lambda: "no alert", math.inf)
        self.finished = True

    def _alerts(self):
        return [message for message in self.channel.messages if f"{self.path}:3" in message.text]

    def faults(self):
        if len(self._alerts()) != 1:
            yield f"the alert was posted {len(self._alerts())} times"
