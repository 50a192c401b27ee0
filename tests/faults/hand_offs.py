"""A hand-off of the fault run: a plan becomes an issue, is revised, and is handed off again to the same issue."""

from tests.faults.case import Case
from tests.scenarios.steps import adr

OPENED = "handed the plan off as issue"
UPDATED = "up to date"
FAILED = "could not finish the hand-off"


class HandOff(Case):
    kind = "hand-offs"

    def __init__(self, run, number, channel):
        super().__init__(run, number, run.hosted, run.slack.ana)
        self.title = f"Cache list {number} in Redis"
        self.card_words = self.title  # The goal and the draft both have them.
        self.wish = f"Keep list {number} for longer."
        self.revised = f"Keep list {number} in Redis for an hour."

    def reply(self, request):
        if self.wish in request.text:
            return adr(title=self.title, decision=self.revised)
        return adr(title=self.title)

    async def play(self):
        await self._start(f"dev {self.run.github.clone_url} {self.title}")
        await self._hand_off(1, OPENED)
        await self._insist(await self.person.say(self.thread, self.wish))
        await self._hand_off(2, UPDATED)
        self.finished = True

    async def _hand_off(self, version, news):
        """Clicks again each time that the thread says that the host has failed."""

        def is_replaced():
            """Code that is broken on purpose may hear the wish twice, and draft one version more."""
            return self.run.broken and self.thread.saying(f"Replaced by version {version + 1}")

        def has_ended(failures):
            return self.thread.saying(news) or self.thread.saying(FAILED)[failures:] or is_replaced()

        drafts = await self._wait(lambda: self.thread.saying(f"· version {version}"))
        while not self.thread.saying(news):
            if is_replaced():
                await self._hand_off(version + 1, news)
                return
            failures = len(self.thread.saying(FAILED))
            await self._insist(await self.person.click(drafts[0], "Hand off"))
            await self._wait(lambda seen=failures: has_ended(seen))

    def faults(self):
        issues = [issue for issue in self.run.github.list_issues() if self.title in issue.title]
        if self.run.postgres:  # A replica cannot delete the issue that it doubled, and closes it.
            issues = [issue for issue in issues if issue.state == "open"]
        once = {"the issue": issues}
        yield from self._check_posted_once(once | {f"“{news}”": self.thread.saying(news) for news in (OPENED, UPDATED)})
        for issue in issues[:1]:
            if self.revised not in issue.body:
                yield "the issue lacks the revision"
            if (count := issue.body.count("## Plan")) != 1:
                yield f"the issue holds the plan {count} times"
