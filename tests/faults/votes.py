"""A vote of the fault run: three colleagues vote, one changes their mind, and the owner closes it."""

import asyncio
from contextlib import suppress

from tests.faults.case import Case
from tests.scenarios.steps import adr, question


class Vote(Case):
    kind = "votes"

    def __init__(self, run, number, channel):
        super().__init__(run, number, channel)
        self.words = f"Which way for page {number}?"
        self.voters = [self._member(f"V{number}{letter}") for letter in "abc"]

    def reply(self, request):
        return adr() if "ask_question({" in request.text else question(self.words)

    async def play(self):
        await self._start("dev")
        [asked, *_] = await self._wait(lambda: self.thread.saying(self.words))
        await self._insist(await self.person.click(asked, "Ask the team"))
        [vote, *_] = await self._wait(lambda: self.thread.saying("Nobody has voted yet"))
        await asyncio.gather(*(self._cast(voter, vote, "1 ") for voter in self.voters))
        await self._wait(lambda: self.thread.saying("Product pages: 3 votes"))
        await self._cast(self.voters[0], vote, "2 ")
        await self._wait(lambda: self.thread.saying("Product pages: 2 votes"))
        await self._close()
        await self._wait(lambda: self.thread.files)
        self.finished = True

    async def _cast(self, voter, vote, option):
        await self._insist(await voter.click(vote, option))

    async def _close(self):
        """A form does not open while the server is down, so the owner tries until it does. Once sent, it must count."""
        while True:
            [vote, *_] = self.thread.saying("Product pages: 2 votes")
            if not (await self.person.click(vote, "Close the vote")).acked:
                await asyncio.sleep(0.2)
                continue
            with suppress(AssertionError):
                form = await self.person.modal(self.words, timeout=2)
                break
        await self._insist(await self.person.submit(form, {"Decision": "1 "}))

    def faults(self):
        if len(self.thread.files) != 1:
            yield f"the draft was posted {len(self.thread.files)} times"
        if "The team voted: 2 for “Product pages”, 1 for “Search results”." not in self.thread.files[0].text:
            yield "the record does not hold each vote once"
        if (count := len(self.thread.saying("Product pages: 2 votes"))) > 1:
            yield f"the vote was posted {count} times"
