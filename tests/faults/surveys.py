"""A survey of the fault run: two of three picks are ticked, one gets a reason, and one pull request holds both."""

from tests.fakes.model import call
from tests.faults.case import Case

CITED = "shop/cache.py"


class Survey(Case):
    kind = "surveys"

    def __init__(self, run, number, channel):
        super().__init__(run, number, run.hosted, run.slack.ana)
        self.github = run.github
        self.card_words = f"shelf {number:04d}"  # The goal and the draft both have them.
        self.titles = [f"Keep {self.card_words} {place}" for place in ("in Redis", "in a file", "behind a queue")]
        self.question = f"Why is {self.card_words} in Redis?"
        self.reason = f"the table of {self.card_words} locked up"
        self.commit = self.github.tip_of("main")
        self.requests = []
        """Each with the step at which it was made."""

    def reply(self, request):
        step = sum(f"{tool}({{" in request.text for tool in ("offer_picks", "ask_reason"))
        self.requests.append((step, request.text))
        if step == 0:
            return call("offer_picks", picks=[{"title": title, "commit": self.commit} for title in self.titles])
        if step == 1:
            return call("ask_reason", pick=1, commit=self.commit, question=self.question)
        reason = {"text": "A table locked up.", "said": self.reason}
        records = [self._build_record(self.titles[0], [reason]), self._build_record(self.titles[2], [])]
        return call("submit_survey", records=records, summary=f"This records how {self.card_words} is kept.")

    def _build_record(self, title, reasons):
        record = {"title": title, "commits": [self.commit], "context": "The shop has shelves.", "decision": f"{title}."}
        return record | {"reasons": reasons, "applies_to": [CITED], "citations": [f"{CITED}:1"]}

    async def play(self):
        for words in (self.titles[1], self.question):
            if self._chance(0.4, "drop", words):
                self.slack.faults.drop("chat.postMessage", containing=words)
        await self._start(f"survey {self.github.clone_url} {self.card_words}")
        offered = await self._wait(self._offers)
        await self._insist(await self.person.click(offered[0], "Send", {"Tick any": ["1.", "3."]}))
        asked = await self._wait(lambda: self.thread.saying(self.question))
        await self._insist(await self.person.click(asked[0], "Send", {"Your words": self.reason}))
        drafts = await self._wait(self._drafts)
        await self._insist(await self.person.click(drafts[0], "Publish"))
        await self._wait(lambda: self.thread.saying("🚀"))
        for pull in self._pulls():
            pull.state = "closed"
        self.finished = True

    def _offers(self):
        return self.thread.saying("should be recorded?")

    def _drafts(self):
        return self.thread.saying("The file above holds them all")

    def _pulls(self):
        return [pull for pull in self.github.pulls if self.card_words in pull.body]

    def faults(self):
        ticks = f"ticked: {self.titles[0]}; {self.titles[2]}"
        for first_step, words in enumerate([ticks, self.reason], 1):
            yield from self._check_heard_once(words, [text for step, text in self.requests if step >= first_step])
        once = {"the list of picks": self._offers(), "the question": self.thread.saying(self.question)}
        once |= {"the draft": self._drafts(), "the survey's pull request": self._pulls()}
        yield from self._check_posted_once(once | {"its link": self.thread.saying("🚀")})
        for pull in self._pulls()[:1]:
            paths = self.github.changed_paths(pull)
            if len(paths) != 2:
                yield f"the pull request holds {paths}"
            records = self.github.git("show", *(f"{pull.branch}:{path}" for path in paths))
            if (count := records.count("A table locked up. (As Ana recalled it")) != 1:
                yield f"the records hold the reason {count} times"
