"""A real server process is killed, or loses its disk, and the threads go on."""

import asyncio
import contextlib
import json
import math
import resource
import sqlite3

import pytest

from tests.fakes.model import Gate, reply
from tests.faults.broken import BREAKS
from tests.faults.conversations import Conversation
from tests.faults.hand_offs import HandOff
from tests.faults.pull_reviews import PullReview
from tests.faults.read_backs import ReadBack
from tests.faults.run import FaultRun
from tests.faults.surveys import Survey
from tests.harness import eventually
from tests.scenarios.steps import adr, question

outlasts_the_fault_run = pytest.mark.timeout(1200)
"""Longer than all of a short run's own limits together, so that a stall ends in the run's report."""


async def test_every_thread_goes_on_after_a_kill(serve, database_url, slack, model, ana, ben):
    bot = await serve(process=True, DATABASE_URL=database_url, CODEPLOT_TAKEOVER_AFTER="2s")
    rooms = [slack.add_channel(name) for name in ("waiting", "streaming", "question", "file", "card")]
    # The words that the model is writing when the server dies must not stay in the thread.
    writing = Gate()
    model.script(
        question("Which reads?"),
        reply("A first thought, which is cut off. " * 6, gate=writing),
        question("Which store?"),
        adr(),
    )

    waiting = await ana.start("dev Cache the pages", rooms[0])
    old_question = await waiting.wait_for("Which reads?")

    streaming = await ana.start("dev Cache the prices", rooms[1])
    await streaming.wait_for("A first thought")

    held = slack.faults.hold("chat.postMessage", containing="Which store?")
    asking = await ana.start("dev Cache the carts", rooms[2])
    await held.reached()

    held = slack.faults.hold("files.completeUploadExternal")
    drafting = await ana.start("dev Cache the search", rooms[3])
    await held.reached()

    held = slack.faults.hold("chat.postMessage", containing=rooms[4].id)
    starting = await ana.start("dev", rooms[4])
    await held.reached()
    await starting.until(lambda: starting.card)

    await bot.kill()
    missed = await ben.say(starting, "Cache the images")
    assert not missed.acked
    await ben.say(asking, "1")
    model.always(lambda request: f"Going on with the {request.text.rpartition('Cache the ')[2].split()[0]}.")
    await bot.restart()

    await ben.click(old_question, "2 ")
    await waiting.wait_for("✓ Search results, chosen by Ben")
    await asking.wait_for("✓ Product pages, chosen by Ben")
    for thread, subject in [(waiting, "pages"), (streaming, "prices"), (asking, "carts"), (starting, "images")]:
        await thread.wait_for(f"Going on with the {subject}.")
        await thread.card_says("Waiting for a reply")
        assert len(thread.saying("Going on")) == 1
    await drafting.wait_for("[Approve]")

    assert [len(room.messages) for room in rooms] == [1] * 5
    assert len(waiting.saying("Which reads?")) == len(asking.saying("Which store?")) == len(drafting.files) == 1
    assert not streaming.saying("A first thought") and not any(message.streaming for message in streaming.messages)
    assert len(model.requests_of("Architect")) == 8


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="another process's limits cannot be set here")
async def test_a_full_disk_fails_health_and_acks_until_there_is_room(serve, slack, model, ana):
    bot = await serve(mode="http", process=True)
    thread = await ana.start("dev")
    await thread.card_says("Waiting for a reply")

    room = resource.prlimit(bot.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, (0, room[1]))
    status, body = await bot.get("/healthz")
    assert (status, json.loads(body)["database"]) == (503, False)
    assert not (await ana.say(thread, "Add a cache")).acked
    assert 'codeplot_failures_total{of="ack"} 0' not in (metrics := (await bot.get("/metrics"))[1])
    assert 'codeplot_healthy{check="database"} 0.0' in metrics

    model.script(question())
    resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, room)
    await thread.wait_for("Which reads should get faster first?")
    await eventually(bot.healthy)
    assert model.requests[0].text.count("Ana: Add a cache") == 1


@pytest.mark.parametrize("culprit", ["Which reads", "Which way"])
async def test_what_the_database_refuses_halts_the_session_instead_of_looping(bot, model, ana, culprit):
    model.script("Tell me more.", question(), "Going on.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Tell me more.")
    refusal = f"WHEN NEW.data LIKE '%{culprit}%' BEGIN SELECT RAISE(ABORT, 'no'); END"
    with contextlib.closing(sqlite3.connect(bot.data_dir / "codeplot.db")) as db:
        db.execute(f"CREATE TRIGGER refuse BEFORE INSERT ON codeplot_events {refusal}")
    await ana.say(thread, "Which way is best?")
    if culprit == "Which way":
        await thread.wait_for("Please send it again")
        model.always("Going on.")
        await ana.say(thread, "What is best?")
        await eventually(lambda: "What is best?" in model.requests[-1].last)
    else:
        await ana.click(await thread.wait_for("Something went wrong inside Codeplot"), "Retry")
        await thread.wait_for("Going on.")


@outlasts_the_fault_run
async def test_a_short_fault_run_keeps_every_invariant(request, database_url, tmp_path):
    postgres = database_url and request.getfixturevalue("postgres")
    run = FaultRun(tmp_path, seed=1, kills=2, postgres=postgres, database_url=database_url)
    assert await run.play() == []
    assert run.happened["kills"] == 2 and run.happened["dropped connections"] and run.happened["effects"]
    assert run.happened["freezes"] == run.happened["SIGTERMs"] == 1
    assert run.happened["answers that the host lost"] >= 2
    kinds = ("votes", "pull requests", "watched commits", "read-backs", "reviews", "surveys", "hand-offs")
    assert all(run.happened[f"{kind} finished"] for kind in kinds)


@outlasts_the_fault_run
async def test_the_fault_run_fails_when_invariants_are_broken(tmp_path):
    kinds = [Conversation] * 4 + [ReadBack, PullReview, Survey, HandOff]
    run = FaultRun(tmp_path, seed=1, kills=0, kinds=kinds, broken=BREAKS)
    complaints = (
        *("was heard 2 times", "? was posted 2 times", "ran 2 times"),
        *("the draft was shown before it was mended", "the records hold the reason 0 times"),
        *("the review's comment was posted 2 times", "the issue was posted 2 times"),
    )

    def list_missing():
        return [complaint for complaint in complaints if complaint not in "\n".join(run.faults)]

    async with asyncio.TaskGroup() as tasks:
        playing = tasks.create_task(run.play())
        await eventually(lambda: playing.done() or not list_missing(), math.inf)
        playing.cancel()  # Broken code may also stall a case, which is not worth waiting for.
    assert list_missing() == []
