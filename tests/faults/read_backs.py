"""A read-back of the fault run: it is corrected, the next is confirmed, and the second reader sends the draft back."""

from tests.fakes.model import call
from tests.faults.case import Case
from tests.scenarios.steps import adr


class ReadBack(Case):
    kind = "read-backs"

    def __init__(self, run, number, channel):
        super().__init__(run, number, channel)
        self.statements = [f"Page {number} expires after {seconds} s." for seconds in (300, 60)]
        self.questions = [f"Is the {which} reading of page {number} right?" for which in ("first", "second")]
        self.correction = f"No, page {number} may be a minute old at most."
        self.objection = f"The draft for page {number} says five minutes."
        self.mended = f"Keep page {number} in Redis for one minute."
        self.last_objection = f"The cost of page {number} is not given."
        self.requests = []
        """Each with the step at which it was made."""

    def reply(self, request):
        step = request.text.count("ask_question({") + request.text.count("submit_adr({")
        self.requests.append((step, request.text))
        if step < len(self.statements):
            return call("ask_question", question=self.questions[step], read_back=[self.statements[step]])
        if self.objection in request.text:
            return call("submit_adr", revises=["decision"], decision=self.mended)
        return adr()

    def list_problems(self, request):
        if self.statements[1] not in request.text:
            return ["Nobody has confirmed how long a page is kept."]
        if self.mended in request.text:
            return [self.last_objection]
        return [self.objection]

    async def play(self):
        for statement in self.statements:
            if self._chance(0.4, "drop", statement):
                self.slack.faults.drop("chat.postMessage", containing=statement)
        await self._start("dev")
        await self._wait(lambda: self.thread.saying(self.statements[0]))
        await self._insist(await self.person.say(self.thread, self.correction))
        asked = await self._wait(lambda: self.thread.saying(self.statements[1]))
        await self._insist(await self.person.click(asked[0], "Confirm"))
        await self._wait(lambda: self._drafts() and self.thread.files and self.thread.saying("Confirmed by"))
        self.finished = True

    def _drafts(self):
        return self.thread.saying("[Build this plan]")

    def faults(self):
        heard_from = {self.correction: 1, "confirmed every statement": 2, self.objection: 3}
        for words, first_step in heard_from.items():
            yield from self._check_heard_once(words, [text for step, text in self.requests if step >= first_step])
        # Not by their statements: a correction under a copy that is then deleted leaves only the question's words.
        once = {f"“{question}”": self.thread.saying(question) for question in self.questions}
        yield from self._check_posted_once(once | {"the draft": self._drafts(), "its file": self.thread.files})
        if not all(self.mended in file.text for file in self.thread.files):
            yield "the draft was shown before it was mended"
        if not all(self.last_objection in draft.text for draft in self._drafts()):
            yield "the draft lacks what its second reading found"
