"""A made-up team's archive of any size, for the dashboard's tests, picture and benchmark."""

import random
import time
from dataclasses import asdict

from storage import events as ev
from storage import tables
from storage.sessions import SessionRow
from tests.past_sessions import ANA, BEN, asked, called, chose

AGENTS = {"dev": 30, "run": 34, "ask": 18, "pm": 8, "watch": 10}
SUCCESS = {"dev": 0.8, "run": 0.5, "ask": 0.9, "pm": 0.66}
DOLLARS = {"dev": 0.9, "run": 2.1, "ask": 0.12, "pm": 0.7, "watch": 0.05}
REPOS = {"acme/shop": 5, "acme/payments": 3, "acme/mobile": 2, "acme/infra": 1}
CAUSES = {"model overloaded": 4, "step limit": 3, "repository": 2, "session cost cap": 1, "context full": 1}
DRAFT = ev.Drafted(version=1, kind="adr", document={}, report={}, heading="", path="a.md", markdown="", summary="")
BATCH = 2_000


def record_team(db, count, days=180, channel="C1"):
    """Store archived sessions over the last days. The rows are inserted in bulk, so there is nothing to search."""
    chance, now = random.Random(count), time.time()
    for first in range(0, count, BATCH):
        sessions, events = [], []
        for number in range(first, min(first + BATCH, count)):
            progress = ((number + 0.5) / count) ** 0.7
            began = now - 86_400 * days * (1 - progress)
            agent = pick(chance, AGENTS)
            outcome = choose_outcome(chance, agent, progress)
            at, key = began, f"team{number:08d}"
            for seq, (seconds, event) in enumerate(play(chance, agent, outcome), 1):
                at += seconds
                events.append({"session_id": key, "seq": seq, "at": at, "type": event.type, "data": dump(event)})
            place = {"front_end": "slack", "channel": channel, "thread": f"{began:.6f}", "owner": ANA.id}
            log = {"seq": seq, "shown": seq, "published": seq, "created_at": began, "updated_at": min(at, now)}
            sessions.append(asdict(SessionRow(id=key, agent=agent, state="archived", outcome=outcome, **place, **log)))
        db.execute(tables.sessions.insert(), sessions)
        db.execute(tables.events.insert(), events)


def dump(event):
    return event.model_dump_json()


def pick(chance, weights):
    return chance.choices(list(weights), list(weights.values()))[0]


def choose_outcome(chance, agent, progress):
    if agent == "watch" or chance.random() < 0.3 * progress**30:
        return None
    if chance.random() < SUCCESS[agent] + (1 - SUCCESS[agent]) * 0.6 * progress:
        return "success"
    return pick(chance, {"failed": 2, "escalated": 3})


def play(chance, agent, outcome):
    """Yield a session's events, each with the seconds since the one before."""
    repo = pick(chance, REPOS)
    yield 0, ev.Started(agent=agent, owner=ANA, goal="Add a cache", autonomy=5, repo={"url": url_of(repo)})
    yield 5, ev.Spent(agent=agent, model="m", tokens=40_000, dollars=round(DOLLARS[agent] * chance.uniform(0.3, 2), 2))
    if agent in ("dev", "pm"):
        for key in ("r1", "r2", "r3")[: chance.randint(1, 3)]:
            yield 20, asked(key, "Which store?")
            yield chance.expovariate(1 / 900), chose(key, pick(chance, {1: 3, 2: 1}))
    if agent == "run":
        yield 20, asked("r1", "May I run this?", "approval")
        yield chance.expovariate(1 / 700), ev.Settled(request_id="r1", how="approved", person=ANA)
        if chance.random() < 0.25:
            yield from ((1, event) for event in called("c1", "run_command", status="failed"))
    if outcome == "failed":
        yield 1, ev.Halted(reason="failure", text="It stopped.", cause=pick(chance, CAUSES))
    if outcome == "success" and agent in ("dev", "pm"):
        yield 60, DRAFT
        yield chance.expovariate(1 / 3_000), ev.Approved(version=1, person=BEN, path="a.md", markdown="")
    if outcome == "success" and agent in ("dev", "run"):
        yield 60, published(repo)
        if chance.random() < 0.3:
            yield 600, published(repo, version=2)
        yield 3_600, moved(pick(chance, {"merged": 16, "closed": 2, "checks failing": 1}), repo)


def url_of(repo):
    return f"https://github.com/{repo}.git"


def published(repo="acme/shop", **more):
    fields = {"branch": "cache", "commit": "0" * 40, "kind": "pull request", "number": 1, "version": 1} | more
    return ev.Published(person=ANA, repo=repo, **fields)


def moved(state, repo="acme/shop", **more):
    return ev.ReviewMoved(repo=repo, repo_key=f"github.com/{repo}", branch="cache", state=state, **more)
