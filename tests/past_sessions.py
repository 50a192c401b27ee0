"""Sessions written straight into a database, for tests that need an archive and not the talk that made it."""

import time

from storage import derived, log, sessions
from storage import events as ev
from storage.sessions import SessionRow
from storage.values import Assignment, Option, Person, Request

ANA, BEN = Person(id="UANA", name="Ana"), Person(id="UBEN", name="Ben")
MARKUP = '<script>alert(1)</script> <img src="https://example.org/x.png"> ![x](https://example.org/y.png) **bold**'


def record(db, key, goal, *events, owner=ANA, agent="dev", channel="C1", at=None, assignment=None, **row):
    """Its events are a second apart. The front end has shown them all."""
    at = at or time.time() - len(events) - 1
    started = ev.Started(agent=agent, owner=owner, goal=goal, autonomy=5, assignment=assignment)
    entries = [ev.Entry(seq, at + seq - 1, event) for seq, event in enumerate([started, *events], 1)]
    row = {"front_end": "slack", "state": "done", "title": goal, "published": len(entries), **row}
    times = {"created_at": at, "updated_at": entries[-1].at}
    sessions.create(db, SessionRow(id=key, agent=agent, channel=channel, owner=owner.id, **times, **row))
    log.append(db, key, 0, entries)
    derived.update_tables(db, key, entries)
    for person in {owner, *(getattr(event, "person", None) for event in events)} - {None}:
        sessions.add_participant(db, key, person)


def record_subagent(db, parent, task, *events, **more):
    given = Assignment(agent_id="agent_1", max_iterations=5, token_budget=1_000)
    record(db, f"{parent}.agent_1", task, *events, agent="investigator", parent_id=parent, assignment=given, **more)


def heard(text, person=ANA):
    return ev.Heard(person=person, text=text)


def said(text, agent="Architect"):
    return ev.Replied(agent=agent, content=[{"type": "text", "text": text}], stop_reason="end_turn")


def called(key, tool, agent="Forge", status="ok", result="Done.", **arguments):
    block = {"type": "tool_use", "id": key, "name": tool, "input": arguments}
    return ev.Replied(agent=agent, content=[block], stop_reason="tool_use"), ev.CallEnded(
        call_id=key, text=result, status=status
    )


def asked(key, question, kind="question", **more):
    options = [Option(label="Redis", detail="shared by all servers"), Option(label="Memcached")] * (kind == "question")
    request = Request(id=key, kind=kind, agent="Architect", question=question, options=options, recommended=1, **more)
    return ev.Asked(request=request)


def chose(key, option, person=BEN):
    return ev.Settled(
        request_id=key, how="option", person=person, answer=["Redis", "Memcached"][option - 1], option=option
    )


def record_interview(db, key="interview", **more):
    markdown = "# 1. Cache product pages\n\n## Decision\n\n```python\nif a < b:\n    cache()\n```\n"
    draft = {"kind": "adr", "document": {}, "report": {}, "path": "docs/0001.md", "markdown": markdown}
    record(
        db,
        key,
        "Add a caching layer",
        ev.Told(text="only for the model"),
        ev.Whispered(person=BEN, text="only for Ben"),
        *called("c1", "read_file", "Architect", path="shop/views.py", result="the file's content"),
        asked("r1", "Which store?", context="`shop/views.py:41` runs three queries."),
        chose("r1", 1),
        asked("r2", "And for sessions?"),
        heard(MARKUP, BEN),
        said("Like this:\n```python\ndef page(**kwargs):\n    return a < b\n```"),
        chose("r2", 2, ANA),
        ev.Halted(reason="failure", text="The model is overloaded.", cause="model overloaded"),
        ev.Spent(agent="Architect", model="m", tokens=1_000, cache_reads=9_000),
        ev.Drafted(version=1, heading="ADR 1: Cache product pages", summary="2 decisions", **draft),
        ev.Approved(version=1, person=ANA, path="docs/0001.md", markdown=markdown),
        outcome="success",
        **more,
    )


def record_run(db, key="run", **more):
    at = time.time() - 60
    record(
        db,
        key,
        "Mend the flaky test",
        ev.IterationStarted(number=1, call_ids=["c1"]),
        ev.Reviewed(agent="Scout", verdict="object", reason="Look first."),
        ev.Decided(action="execute", reason="It is harmless."),
        *called("c1", "run_command", command="pytest", status="failed", result="1 failed"),
        ev.IterationStarted(number=2, call_ids=["c2"]),
        ev.AgentSpawned(agent_id="agent_1", session_id=f"{key}.agent_1", role="investigator", task="Find the race"),
        ev.Spent(agent="Forge", model="m", tokens=500),
        ev.Spent(agent="agent_1", tokens=70),
        ev.Finished(outcome="failed", summary="It still fails \x1b[2J\x1b]0;title\x07.", diff="-old\n+new"),
        agent="run",
        owner=BEN,
        outcome="failed",
        at=at,
        **more,
    )
    found = said("The clock is to blame.", "Investigator"), ev.Spent(agent="Investigator", model="m", tokens=70)
    record_subagent(db, key, "Find the race", *found, at=at + 7.5, **more)
