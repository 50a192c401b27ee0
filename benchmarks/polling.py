"""Following many pull requests: the requests that it takes, and how soon a change is noticed."""

import asyncio
import itertools
import random
from collections import Counter
from types import SimpleNamespace

from benchmarks import seeding
from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.sessions.polling import Poller
from bot.sessions.pull_requests.poll import PULL_REQUEST
from storage import inbox, polls
from tests.fakes.hosts.github import FakeGitHub
from tests.harness import SHOP, eventually
from tests.scenarios.publishing_steps import QUICKLY, publish_a_record

PULL_REQUESTS = 500
MINUTES = 40
SETTLED_AFTER = 18
"""Minutes. Until then each pull request has its first two looks."""
COMMENT_EVERY = 20


async def following(rig: Rig) -> list[Figure]:
    """A quiet poll, and 500 open pull requests that two replicas follow on a simulated clock."""
    github = rig.stack.enter_context(FakeGitHub(SHOP))
    side = await rig.codeplot(strict=True, **github.settings, **QUICKLY)
    side.model.recording = True
    thread, _ = await publish_a_record(github, side.model, side.slack.ana)
    await eventually(lambda: [status for _, status in github.api_requests[-8:]] == [304] * 8)
    calls, start = len(side.model.requests), len(github.requests)
    await eventually(lambda: len(github.requests) >= start + 20)
    await side.server.stop()
    quiet = len(github.requests) - start
    unconditional = quiet - sum(status == 304 for _, status in github.api_requests[-quiet:])

    del side.server.env["CODEPLOT_POLL_INTERVAL"]
    async with seeding.services_of(side) as services:
        per_minute, delays = await _simulate(services, github, thread.card.metadata["event_payload"]["session"])
    steady = max(count for minute, count in per_minute.items() if minute >= SETTLED_AFTER)
    return [
        Figure("Model calls for quiet polls", len(side.model.requests) - calls, "", at_most=0),
        Figure("Their requests that are not answered with 304", unconditional, "", at_most=0),
        Figure("Requests in the busiest minute, 500 pull requests", steady, "", at_most=299),
        Figure("The same while all 500 are new", max(per_minute.values()), "", at_most=299),
        Figure(f"The longest that one of {len(delays)} comments goes unnoticed", max(delays), "s", at_most=600),
    ]


async def _simulate(services, github, session_id: str) -> tuple[Counter, list[float]]:
    services.front_end = SimpleNamespace(name="slack")
    services.workers = SimpleNamespace(wake=lambda key: asyncio.sleep(0))
    original, first = await services.db.read(polls.get, f"pull-request:{session_id}:acme/shop"), github.pull()
    for _ in range(PULL_REQUESTS - 1):
        number = github.open_pull(first.branch, first.base, first.title, first.body).number
        subject = original.subject | {"published": original.subject["published"] | {"number": number}}
        await services.db.write(polls.start, f"copy:{number}", PULL_REQUEST.name, "slack", subject, session_id)

    now = began = original.due_at
    replicas = [Poller(services, lambda: now) for _ in range(2)]
    per_minute, written, delays, choose = Counter(), {}, [], random.Random(0).choice
    for second, half in itertools.product(range(MINUTES * 60), range(2)):
        now, before = began + second + half / 2, len(github.requests)
        if not half and second % COMMENT_EVERY == 0 and second < (MINUTES - 11) * 60:
            github.add_note(choose(github.pulls), f"At {second}")
            written[f"At {second}"] = now
        await replicas[half].start_due_polls()
        await asyncio.gather(*replicas[half].looks.values())
        per_minute[second // 60] += len(github.requests) - before
        for number, news in await services.db.read(inbox.list_unread, session_id):
            delays += [now - written.pop(comment.text) for comment in news.feedback.comments]
            await services.db.write(inbox.mark_read, [number])
    return per_minute, [*delays, *(now - at for at in written.values())]
