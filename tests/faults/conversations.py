"""An interview or a run of the fault run: what its person and its model do, and what must be true afterwards."""

import asyncio
from collections import Counter

from tests.fakes.model import call, reply
from tests.faults.case import Case
from tests.scenarios.steps import adr, question

STEPS = 3


class Conversation(Case):
    """Odd numbers are runs, whose steps are approved fetches. Even ones are interviews."""

    def __init__(self, run, number, channel):
        super().__init__(run, number, channel)
        self.is_run = bool(number % 2)
        self.kind = "runs" if self.is_run else "interviews"
        self.remarks, self.requests = [], []
        """Each with the step at which it was made."""
        self.approved, self.effects, self.early = set(), Counter(), []
        self._broken_streams = set()
        self._typed_answers = {}

    def _words(self, step):
        return f"{self.run.site}/{self.name}/{step}" if self.is_run else f"Question {step} of {self.name}?"

    # The model

    def reply(self, request):
        step = request.text.count("web_fetch({" if self.is_run else "ask_question({")
        if any(step < earlier for earlier, _ in self.requests):
            self.run.happened["requests from an overtaken replica"] += 1
        self.requests.append((step, request.text))
        if not self.is_run:
            parts = [f"Thought {step}. " * 8, question(self._words(step)) if step < STEPS else adr()]
        elif "create_task({" not in request.text:
            parts = [call("create_task", description="Fetch"), call("set_current_task", task_id="task_1")]
        elif step < STEPS:
            parts = [call("web_fetch", url=self._words(step))]
        else:
            parts = [call("finish", outcome="success", summary="All fetched.")]
        breaks = None
        if step not in self._broken_streams and self._chance(0.25, "stream", step):
            self._broken_streams.add(step)
            self.run.happened["broken streams"] += 1
            breaks = "drop" if step % 2 else "error"
        return reply(*parts, breaks=breaks, chunk_delay=0.01 * self._chance(0.5, "slow", step))

    async def effect(self, step):
        """Whether to answer. Without an answer, the bot cannot know that the effect took place."""
        self.effects[step] += 1
        if step not in self.approved:
            self.early.append(step)
        await asyncio.sleep(0.2)
        return not self._chance(0.3, "effect", step)

    # The person

    async def play(self):
        for step in range(STEPS):
            if self._chance(0.4, "drop", step):
                self.slack.faults.drop("chat.postMessage", containing=self._marker(step))
        await self._start("run" if self.is_run else "dev")
        for step in range(STEPS):
            asked = await self._wait(lambda step=step: self._asking(step))
            await self._remark(step)
            self.approved.add(step)
            if self.is_run or self._random.random() < 0.5:
                await self._insist(await self.person.click(asked[0], "Approve" if self.is_run else "1 "))
            else:
                await self._type_answer(step)
        if not self.is_run:
            draft = await self._wait(lambda: self.thread.saying("[Build this plan]"))
            await self._insist(await self.person.click(draft[0], "Approve"))
        await self._wait(lambda: "Done · success" in self.thread.card.text and self._settled())
        self.finished = True

    async def _type_answer(self, step):
        self._typed_answers[step] = typed = await self.person.say(self.thread, "1")
        if typed.acked:
            await self._insist(typed)
        else:
            self.run.happened["answers left to the catch-up"] += 1

    async def _remark(self, step):
        """Two messages, delivered in the wrong order."""
        remarks = [f"remark {step}{letter} of {self.name}" for letter in "ab"]
        receipts = [await self.person.say(self.thread, f"aside: {remark}", deliver=False) for remark in remarks]
        for receipt in reversed(receipts):
            await self._insist(receipt)
        self.remarks += [(step, remark) for remark in remarks]

    def _marker(self, step):
        return f"Approval needed: web_fetch {self._words(step)}" if self.is_run else self._words(step)

    def _asking(self, step):
        return [m for m in self.thread.saying(self._words(step)) if not self.is_run or "Approval" in m.text]

    def _accepted_files(self):
        return [file for file in self.thread.files if file.title.endswith("(accepted)")]

    def _shows_answer(self, step):
        """An answer that was typed under a double, above the copy that was kept, is rightly heard as a mere message."""
        asked, typed = self._asking(step)[-1], self._typed_answers.get(step)
        return "✓" in asked.text or (typed is not None and typed.ts < asked.ts)

    def _settled(self):
        if self.is_run:
            ended = self.thread.saying("All fetched.")
        else:
            ended = self.thread.saying("Accepted · approved by") and self._accepted_files()
        shown = all(map(self._shows_answer, range(STEPS)))
        return shown and ended and not any(message.streaming for message in self.thread.messages)

    # The verdict

    def faults(self):
        # Not just the last request: that may be an old one, from a replica that was frozen while another went on.
        for made_at, remark in self.remarks:
            yield from self._check_heard_once(remark, [text for step, text in self.requests if step > made_at])
        once = {self._words(step): self._asking(step) for step in range(STEPS)}
        once["the card"] = [card for card in self.channel.messages if f"by {self.person.name}\n" in card.text]
        if not self.is_run:
            once |= {f"thought {step}": self.thread.saying(f"Thought {step}.") for step in range(STEPS + 1)}
            once |= {"the draft": self.thread.files[:-1], "the acceptance": self._accepted_files()}
        yield from self._check_posted_once(once)
        for step in range(STEPS * self.is_run):
            reported = any(f"Effect {step} done" in text for _, text in self.requests)
            if self.effects[step] > 1 or (reported and not self.effects[step]):
                yield f"effect {step} ran {self.effects[step]} times"
        yield from (f"effect {step} ran before it was approved" for step in self.early)
