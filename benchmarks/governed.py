"""One watch on a central repository that governs 500 others, when nothing changes."""

import asyncio
from collections import Counter
from types import SimpleNamespace

from benchmarks import seeding
from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.sessions.polling import Poller
from bot.sessions.watch.governed_poll import GovernedCursor, build_governed_prefix
from bot.sessions.watch.poll import start_watch
from bot.sessions.watch.results import build_watch_key
from storage import polls
from tests.fakes.git_http import GitHttpServer
from tests.guard_samples import GUARDED, UNGUARDED

REPOSITORIES = 500
CHANNEL = "C0CENTRAL"
START = 1_000
"""Of the simulated clock."""
MEASURED_MINUTES = 30
"""Two whole rounds, and a little more."""
GITHUB_REQUESTS_AN_HOUR = 5_000


async def governed(rig: Rig) -> list[Figure]:
    """A quiet poll of 500 governed repositories, on a simulated clock, against a real `git http-backend`."""
    host = rig.stack.enter_context(GitHttpServer())
    urls = [host.add("acme/part0", UNGUARDED)]
    for number in range(1, REPOSITORIES):
        host.path(f"acme/part{number}").symlink_to(host.path("acme/part0"))
        urls.append(host.url(f"acme/part{number}"))
    central = host.add("acme/architecture", GUARDED | {".codeplot/config.yml": f"governs: [{', '.join(urls)}]"})
    side = await rig.codeplot(CODEPLOT_REPO=central, CODEPLOT_ALLOWED_REPOS=host.origin)
    await side.server.stop()
    async with seeding.services_of(side) as services:
        services.front_end = SimpleNamespace(name="slack")
        services.workers = SimpleNamespace(wake=lambda key: asyncio.sleep(0))
        await _start_as_checked(services)
        mirrors = services.settings.data_dir / "mirrors"
        clones_before = len(list(mirrors.glob("*/HEAD")))
        per_minute, looks = await _simulate(services, host)
        clones = len(list(mirrors.glob("*/HEAD"))) - clones_before
    an_hour = sum(per_minute.values()) * 60 / MEASURED_MINUTES
    return [
        Figure("Requests an hour, 500 governed repositories", an_hour, "", at_most=GITHUB_REQUESTS_AN_HOUR),
        Figure("Requests in the busiest minute", max(per_minute.values()), "", at_most=299),
        Figure("Clones made", clones, "", at_most=0),
        Figure(
            f"The fewest looks at one in {MEASURED_MINUTES} minutes", min(looks[url] for url in urls), "", at_least=2
        ),
    ]


async def _start_as_checked(services) -> None:
    """Start the watch, check one governed repository, and give its cursor to the rest, which have the same commit."""
    db = services.db
    await db.write(start_watch, "slack", CHANNEL, "Ana")
    for now in (START - 2, START - 1):
        poller = Poller(services, lambda now=now: now)
        await poller.start_due_polls()
        await asyncio.gather(*poller.looks.values())
    assert (await db.read(polls.get, build_watch_key(CHANNEL))).cursor["governed"] == REPOSITORIES
    started = await db.read(polls.list_with_prefix, build_governed_prefix(CHANNEL))
    (checked,) = [poll for poll in started if GovernedCursor.model_validate(poll.cursor).compliance]
    for poll in started:
        await db.write(polls.finish, poll, checked.cursor, 0, 0)


async def _simulate(services, host) -> tuple[Counter, Counter]:
    now = START
    poller = Poller(services, lambda: now)
    per_minute = Counter()
    first_request = len(host.requests)
    for second in range(MEASURED_MINUTES * 60):
        now = START + second
        before = len(host.requests)
        await poller.start_due_polls()
        await asyncio.gather(*poller.looks.values())
        per_minute[second // 60] += len(host.requests) - before
    paths = [path for method, path in host.requests[first_request:] if method == "GET"]
    return per_minute, Counter(host.origin + path.partition("/info/refs")[0] for path in paths)
