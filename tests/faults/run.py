"""The fault run's servers, and what is done to them. The seed fixes the faults; the machine decides their timing."""

import asyncio
import itertools
import math
import random
import re
import signal
import time
import traceback
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, suppress

from aiohttp import web

from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.hosts.rest import Refused
from tests.fakes.loopback import listen
from tests.fakes.model import FakeModel, call, reply
from tests.fakes.slack import FakeSlack
from tests.faults.conversations import Conversation
from tests.faults.forking import ForkedServer
from tests.faults.hand_offs import HandOff
from tests.faults.polled import Breach, Publication
from tests.faults.pull_reviews import PullReview
from tests.faults.read_backs import ReadBack
from tests.faults.surveys import Survey
from tests.faults.votes import Vote
from tests.guard_samples import GUARDED
from tests.harness import SHOP, environment, eventually, make_repo
from tests.scenarios.steps import GREETING, supply

METHODS = ["chat.postMessage"] * 3 + ["chat.update", "conversations.replies", "files.completeUploadExternal"]
KINDS = [Conversation] * 4 + [Publication, Breach, Vote, ReadBack, PullReview, Survey, HandOff]
"""One case of each entry is under way at all times, so that every fault meets work of every kind."""
CASES_TO_A_CHANNEL = 14
KILLS_TO_A_RESTART = 10
KILLS_TO_A_FREEZE = 5
"""And to a SIGTERM."""
KILLS_TO_A_REPORT = 25
TAKEOVER_AFTER = 2
LONGEST_LULL = 1.2
"""Seconds that a fault waits for its moment."""
SLOW = 60
"""Seconds after which a case is left in peace: there are no more faults until it ends."""
STALL = 150
"""Seconds after which a case is given up."""
LOG_LINES_SHOWN = 40
"""Of each server, when a case is given up. CI keeps nothing but what is printed."""
TIME_TO_DELETE = 30
UNAVOIDABLE = ("Retry-After", "expired_trigger_id")
"""A new process, or the other replica, has not been told to wait. A click's trigger runs out during a freeze."""
NEW_TEXT = re.compile(r"/(comments|issues)$")
OWN_ERROR = re.compile(r" (?:ERROR|CRITICAL) +((?:bot|storage)\b.*)")
"""Every fault here is one that Codeplot expects, so an error that it logs is a bug, even if a retry hides it."""


class FaultRun:
    def __init__(
        self, folder, *, seed, kills, kinds=KINDS, postgres=None, database_url=None, broken=(), minutes=math.inf
    ):
        self.folder, self.seed, self.kills, self.kinds = folder, seed, kills, kinds
        self.postgres, self.database_url, self.broken = postgres, database_url, broken
        self.happened, self.faults = Counter(), []
        self._began_at = time.monotonic()
        self._last_fault_at = self._began_at + minutes * 60
        self._random = random.Random(seed)
        self._cases, self._channels = {}, {}
        self._servers = []
        self._losses = defaultdict(lambda: itertools.cycle([True, False]))
        self._under_way = {}  # When each case began.

    async def play(self):
        """Returns each broken invariant, in words. Each is also printed as soon as it is known."""
        async with AsyncExitStack() as stack:
            self.slack = await stack.enter_async_context(FakeSlack())
            self.model = await stack.enter_async_context(FakeModel())
            site = web.Application()
            site.router.add_get("/{case}/{step}", self._effect)
            runner, self.site = await listen(site)
            stack.push_async_callback(runner.cleanup)
            self.hosted, self.watched = self.slack.add_channel("hosted"), self.slack.add_channel("watched")
            self.github = stack.enter_context(FakeGitHub(SHOP | GUARDED))
            self.github.refuse = self._upset_host
            self._script_model()

            self.repo = make_repo(self.folder / "shop", SHOP | GUARDED)
            replicas = 2 if self.postgres else 1
            self._servers = [await stack.enter_async_context(self._server(number)) for number in range(replicas)]
            await asyncio.gather(*(server.start() for server in self._servers))
            await self._supply_token()
            for kind in dict.fromkeys(self.kinds):
                await kind.prepare(self)
            async with asyncio.TaskGroup() as tasks:
                upsetting = tasks.create_task(self._upset())
                for place in range(len(self.kinds)):
                    tasks.create_task(self._play_cases(place, upsetting))

            for case in self._cases.values():
                if case.finished:
                    self._judge(case)  # Again, since a double may come late.
            self._judge_logs()
            self._count_slack_faults()
            return self.faults

    async def _supply_token(self):
        """Gives the channel `hosted` a token before the faults begin, since a form does not outlive its server."""
        thread = await self.slack.ana.start(f"dev {self.github.clone_url}", self.hosted)
        await supply(self.slack.ana, await thread.wait_for("I need access", timeout=60), self.github.token)
        await thread.wait_for(GREETING, timeout=60)

    async def _play_cases(self, place, upsetting):
        """Plays one case after another of the kind at this place, until the faults have ended."""
        for number in itertools.count(place, len(self.kinds)):
            case = self.kinds[place](self, number, self._channel_for(number))
            self._cases[case.name], self._under_way[case] = case, time.monotonic()
            try:
                async with asyncio.timeout(STALL):
                    await case.play()
            except TimeoutError as timeout:
                self._report_stall(case, timeout)
            else:
                await self._let_doubles_go(case)
                self.happened[f"{case.kind} finished"] += 1
                self._judge(case)
            del self._under_way[case]
            if upsetting.done():
                return

    def _report_stall(self, case, timeout):
        """Reports what the case was waiting for and what its thread shows, and prints the end of each server's log."""
        waits = "".join(traceback.format_tb((timeout.__cause__ or timeout).__traceback__))
        self._report(f"{case.name} of the {case.kind} did not finish:\n{waits}{case.transcript()}")
        for server in self._servers:
            last_lines = server.log.splitlines()[-LOG_LINES_SHOWN:]
            self._say("\n".join([f"The log of {server.folder.name} ends:", *last_lines]))

    async def _let_doubles_go(self, case):
        """An overtaken replica may double a post, which is then deleted. So replicas get time for that, in peace."""
        if self.postgres and not self.broken and (faults := list(case.faults())):
            self._say(f"{case.name} has {TIME_TO_DELETE} s to mend this: {'; '.join(faults)}")
            self._under_way[case] = -math.inf
            with suppress(AssertionError):
                await eventually(lambda: not list(case.faults()), TIME_TO_DELETE)
                self.happened["doubles deleted late"] += 1

    def _channel_for(self, number):
        name = f"team-{number // CASES_TO_A_CHANNEL}"
        if name not in self._channels:
            self._channels[name] = self.slack.add_channel(name)
        return self._channels[name]

    def _judge(self, case):
        for fault in case.faults():
            self._report(f"{case.name}: {fault}")
        for violation in self.slack.violations + self.model.violations + self.github.violations:
            if not any(excuse in violation for excuse in UNAVOIDABLE):
                self._report(violation)

    def _judge_logs(self):
        for server in self._servers:
            for error in OWN_ERROR.findall(server.log):
                self._report(f"{server.folder.name} logged an error: {error}")

    def _report(self, fault):
        if fault not in self.faults:
            self.faults.append(fault)
            self._say(f"BROKEN: {fault}")

    def _say(self, text):
        print(f"{time.monotonic() - self._began_at:5.0f} s  {text}", flush=True)

    async def _upset(self):
        self._upset_slack()
        for number in range(self.kills):
            if time.monotonic() > self._last_fault_at:
                return
            await self._kill(self._random.choice(self._servers), number)
            if number % KILLS_TO_A_FREEZE == 0:
                await self._freeze(self._random.choice(self._servers))
            elif number % KILLS_TO_A_FREEZE == 1:
                await self._terminate(self._random.choice(self._servers))
            if self.happened["kills"] % KILLS_TO_A_REPORT == 0:
                self._judge_logs()
                finished = sum(case.finished for case in self._cases.values())
                self._say(f"{self.happened['kills']} kills, {finished} cases finished, {len(self.faults)} broken")
            await self._spare_slow_cases()
            self._upset_slack()

    async def _spare_slow_cases(self):
        """Waits for each slow case, so that one that is given up was stuck, and not just unlucky."""
        for case, began_at in list(self._under_way.items()):
            if time.monotonic() - began_at > SLOW and case in self._under_way:
                self._say(f"The faults wait for {case.name} of the {case.kind}")
                await eventually(lambda case=case: case not in self._under_way, STALL)

    async def _doubtful_moment(self):
        """Waits until just after Slack, the model, the site or the host has taken a call: the most is in doubt then."""
        first_call = len(self.slack.calls)
        counter, most = self._random.choice(
            [
                (lambda: len(self.slack.calls), 20),
                (lambda: sum(each.method == "chat.postMessage" for each in self.slack.calls[first_call:]), 6),
                (lambda: self.model.count, 4),
                (lambda: self.happened["effects"], 1),
                (lambda: self.happened["writes to the host"], 2),
            ]
        )
        due, deadline = counter() + self._random.randint(1, most), time.monotonic() + LONGEST_LULL
        while counter() < due and time.monotonic() < deadline:
            await asyncio.sleep(0.002)
        self.happened["faults just after a call"] += counter() >= due

    async def _freeze(self, server):
        """Stops a server for so long that another replica takes over its work, and then lets it go on."""
        await self._doubtful_moment()
        server.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(TAKEOVER_AFTER * 1.5)
        server.process.send_signal(signal.SIGCONT)
        self.happened["freezes"] += 1

    async def _terminate(self, server):
        await self._doubtful_moment()
        await server.restart()
        self.happened["SIGTERMs"] += 1

    async def _kill(self, server, number):
        await self._doubtful_moment()
        await server.kill()
        self.happened["kills"] += 1
        if self.postgres and number % KILLS_TO_A_RESTART == 1:
            await asyncio.to_thread(self.postgres.stop, self._random.choice(["fast", "immediate"]))
            await asyncio.to_thread(self.postgres.start)
            self.happened["database restarts"] += 1
        await server.start()

    def _upset_slack(self):
        faults, pick = self.slack.faults, lambda: self._random.choice(METHODS)
        faults.drop(pick())
        faults.fail(pick(), 500)
        if self._random.random() < 0.5:
            faults.rate_limit(pick(), 1)

    def _upset_host(self, request):
        """Carries out every other new comment or issue, from the first on, and answers that it failed."""
        if request.method == "GET":
            return
        self.happened["writes to the host"] += 1
        if request.method == "POST" and (found := NEW_TEXT.search(request.path)) and next(self._losses[found[1]]):
            self.github.respond(request)
            self.happened["answers that the host lost"] += 1
            raise Refused(502, {"message": "Bad gateway"})

    def _count_slack_faults(self):
        errors = Counter(each.error for each in self.slack.calls)
        self.happened.update({"429s": errors["ratelimited"], "500s": errors["http_500"]})
        self.happened["dropped connections"] = self.slack.faults.met["drop"]

    def _script_model(self):
        self.model.recording = False
        self.model.hides_text = False  # Streamed prose has to survive the kills too.
        self.model.always(lambda request: self._find_case(request).reply(request))
        self.model.always(self._read_draft, role="Reader")
        self.model.always(call("decide", action="execute", reason="Go on."), role="Anvil")
        for role in ("Scout", "Loom"):
            self.model.always(call("review", verdict="approve", reason="Sound."), role=role)

    def _find_case(self, request):
        return self._cases[re.search(r"case-\d+", request.text)[0]]

    def _read_draft(self, request):
        """Takes a moment, so that kills meet readings that are under way."""
        return reply(call("report_problems", problems=self._find_case(request).list_problems(request)), delay=0.2)

    async def _effect(self, request):
        self.happened["effects"] += 1
        step = int(request.match_info["step"])
        if not await self._cases[request.match_info["case"]].effect(step):
            with suppress(AttributeError):
                request.transport.abort()
        return web.Response(text=f"Effect {step} done")

    def _server(self, number):
        folder = self.folder / f"server-{number}"
        settings = {
            "DATABASE_URL": self.database_url,
            "CODEPLOT_TAKEOVER_AFTER": TAKEOVER_AFTER,
            "CODEPLOT_SHUTDOWN_GRACE": "1s",
            "CODEPLOT_POLL_INTERVAL": "0.2s",
            **self.github.settings,
            "CODEPLOT_AUTONOMY": 4,
            "CODEPLOT_SANDBOX": "off",
            "CODEPLOT_INPUT_TIMEOUT": "1d",
            "CODEPLOT_FETCH_HOSTS": self.site.removeprefix("http://"),
        }
        env = environment(self.slack, self.model, folder / "data", self.repo, ("socket", "http")[number], **settings)
        return ForkedServer(self.slack, env, folder, self.broken)
