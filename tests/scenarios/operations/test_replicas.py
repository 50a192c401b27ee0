"""Several real servers on one PostgreSQL."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

from bot.errors import Problem
from storage import schema
from storage.database import Database
from tests.fakes.model import Gate, reply
from tests.harness import eventually
from tests.scenarios.steps import adr, question, session_of


@pytest.fixture
def replica(serve, postgres_url):
    return partial(serve, process=True, DATABASE_URL=postgres_url, CODEPLOT_TAKEOVER_AFTER="2s")


@pytest.fixture
def sql(postgres_url):
    import psycopg

    def run(statement):
        with psycopg.connect(postgres_url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.description and cursor.fetchall()

    return run


async def test_two_replicas_start_together_and_read_as_one(replica, sql, model, ana, ben):
    sql("CREATE TABLE procrastinate_jobs (note text); INSERT INTO procrastinate_jobs VALUES ('not ours')")
    replicas = await asyncio.gather(replica(mode="socket"), replica(mode="http"))
    asked = [f"Choice number {number}?" for number in range(9)]
    model.script(*map(question, asked), adr())
    thread = await ana.start("dev Add a cache")
    for number, words in enumerate(asked):
        message = await thread.wait_for(words)
        if number % 3 == 0:
            await ben.click(message, "2 ")
        elif number % 3 == 1:
            await ana.say(thread, "1")
        else:
            await ben.click(message, "Other…")
            await ben.submit(await ben.modal(), {"Your answer": f"Neither, {number}"})
    assert "9 answers" in (await thread.wait_for("[Approve]")).text

    await eventually(lambda: sql("SELECT count(*) FROM codeplot_jobs.procrastinate_jobs") == [(0,)])
    await thread.until(lambda: len(thread.saying("✓")) == 9)
    shown = [message.text for message in thread.messages if message.from_bot][1:]  # After the card.
    assert all(words in text for words, text in zip(asked, shown, strict=False))
    assert len(shown) == 9 + 2 and len(model.requests_of("Architect")) == 10
    for each in replicas:
        assert "codeplot_ack_seconds_count 0.0" not in (await each.get("/metrics"))[1]
        assert "Traceback" not in each.log
    assert sql("SELECT * FROM procrastinate_jobs") == [("not ours",)]


@pytest.mark.parametrize("ending", ["kill", "stop"])
async def test_the_other_replica_finishes_the_turn(replica, ending, model, ana):
    # A replica that stops in good order hands its work over, so nothing may wait for it to be missed.
    patience = {"CODEPLOT_TAKEOVER_AFTER": "1h"} if ending == "stop" else {}
    first = await replica(CODEPLOT_SHUTDOWN_GRACE="0.5s", **patience)
    model.script(reply(question("From the first?"), gate=(gate := Gate())), question("From the second?"))
    thread = await ana.start("dev Add a cache")
    await gate.reached()
    await replica(process=False, **patience)

    await getattr(first, ending)()
    await thread.wait_for("From the second?")
    assert len(thread.messages) == 2 and first.process.returncode == {"kill": -signal.SIGKILL, "stop": 0}[ending]


async def test_a_job_whose_lock_is_taken_waits_in_the_queue(replica, sql, model, ana):
    await replica(process=False, CODEPLOT_TAKEOVER_AFTER="1h")
    model.script(question("First?"), question("Second?"))
    thread = await ana.start("dev Add a cache")
    asked = await thread.wait_for("First?")
    await eventually(lambda: sql("SELECT count(*) FROM codeplot_jobs.procrastinate_jobs") == [(0,)])
    [(other_replica,)] = sql("INSERT INTO codeplot_jobs.procrastinate_workers DEFAULT VALUES RETURNING id")
    job = f"'codeplot_sessions', 'codeplot_sessions', '{session_of(thread)}', 'doing', {other_replica}"
    columns = "queue_name, task_name, lock, status, worker_id"
    sql(f"SET search_path = codeplot_jobs; INSERT INTO procrastinate_jobs ({columns}) VALUES ({job})")

    await ana.click(asked, "1 ")
    await eventually(lambda: sql("SELECT lock FROM codeplot_jobs.procrastinate_jobs WHERE status = 'todo'"))
    assert len(model.requests) == 1
    sql(f"SET search_path = codeplot_jobs; DELETE FROM procrastinate_jobs WHERE worker_id = {other_replica}")
    await thread.wait_for("Second?")


async def test_a_full_replica_leaves_work_to_another(replica, sql, model, ana, ben):
    await replica(process=False, CODEPLOT_MAX_TURNS=1, CODEPLOT_TAKEOVER_AFTER="1h")
    model.script(reply(question("Slow?"), gate=(gate := Gate())), question("Elsewhere?"))
    await ana.start("dev Cache the pages")
    await gate.reached()
    await ben.command("dev Cache the carts")
    [(waiting,)] = sql("SELECT id FROM codeplot_sessions WHERE seq = 0")
    waiting_jobs = "SELECT lock FROM codeplot_jobs.procrastinate_jobs WHERE status = 'todo'"
    await eventually(lambda: (waiting,) in sql(waiting_jobs))

    await replica(process=False, CODEPLOT_TAKEOVER_AFTER="1h")
    await (await ben.new_thread()).wait_for("Elsewhere?")
    gate.release()


async def test_a_stopping_server_finishes_the_step_that_it_is_in(replica, model, ana):
    bot = await replica(CODEPLOT_LOG_FORMAT="json")
    model.script(reply(question(), breaks="error"), reply(question(), gate=(gate := Gate())))
    thread = await ana.start("dev Add a cache")
    await gate.reached()
    stopping = asyncio.create_task(bot.stop())
    await eventually(lambda: "Shutting down" in bot.log)
    gate.release()
    await stopping

    await replica(process=False)
    await thread.wait_for("Which reads should get faster first?")
    assert len(model.requests) == 2
    (failure,) = [line for line in map(json.loads, bot.log.splitlines()) if "model call failed" in line["message"]]
    assert failure["session"] == session_of(thread)


async def test_a_frozen_replica_appends_nothing_and_takes_back_its_double(replica, slack, model, ana):
    frozen = await replica(mode="http")
    model.script(reply(question("Stale?"), gate=(thinking := Gate())), question("Posted late?"), question("Fresh?"))
    first = await ana.start("dev Cache the pages")
    await thinking.reached()
    # It is frozen while it waits out a rate limit: the post is announced, and not yet made.
    slack.faults.rate_limit("chat.postMessage", 2, containing="Posted late?")
    second = await ana.start("dev Cache the carts", slack.add_channel("carts"))
    await eventually(lambda: any(call.error == "ratelimited" for call in slack.calls))
    os.kill(frozen.pid, signal.SIGSTOP)
    try:
        other = await replica(mode="http")
        await first.wait_for("Fresh?")
        kept = await second.wait_for("Posted late?")
        thinking.release()
    finally:
        os.kill(frozen.pid, signal.SIGCONT)
    slack.violations[:] = [line for line in slack.violations if "Retry-After" not in line]  # Only one was told.

    await eventually(lambda: slack.deleted and "this one's step is dropped" in frozen.log)
    assert [message.ts for message in second.saying("Posted late?")] == [kept.ts]
    assert not first.saying("Stale?")

    await other.stop()
    model.script(question("And back at work?"))
    await ana.click(kept, "1 ")
    await second.wait_for("And back at work?")


async def test_the_server_outlives_its_database(replica, postgres, model, ana):
    bot = await replica(mode="http", CODEPLOT_TAKEOVER_AFTER="1h")
    model.script(reply(question("Kept?"), gate=(gate := Gate())))
    working, waiting = await ana.start("dev Cache the pages"), await ana.start("dev")
    await gate.reached()
    await waiting.wait_for("What do you want to build?")

    await asyncio.to_thread(postgres.stop, "immediate")
    try:
        assert not await bot.healthy()
        assert not (await ana.say(waiting, "Cache the carts")).acked
        gate.release()
        await eventually(lambda: "A step is held until the database can store it" in bot.log)
        model.script(question("Back again?"))
    finally:
        await asyncio.to_thread(postgres.start)

    await working.wait_for("Kept?")
    await waiting.wait_for("Back again?")
    await eventually(bot.healthy)
    assert len(model.requests) == 2 and model.requests[-1].text.count("Ana: Cache the carts") == 1


@pytest.mark.parametrize("noticed", [True, False])
async def test_lost_queue_connections_end_no_step_and_leave_no_lock(replica, sql, model, ana, ben, noticed):
    await replica(process=False, CODEPLOT_TAKEOVER_AFTER="1h", CODEPLOT_SHUTDOWN_GRACE="1h")
    model.script(reply(question("Slow?"), gate=(gate := Gate())))
    slow, quiet = await ana.start("dev Add a cache"), await ben.start("dev")
    await gate.reached()
    await quiet.card_says("Waiting for a reply")
    # As after a finish that a crash undid, this worker holds a job that it does not know of.
    job = f"'codeplot_sessions', 'codeplot_sessions', '{session_of(quiet)}', 'doing', worker_id"
    mine = f"FROM procrastinate_jobs WHERE lock = '{session_of(slow)}' AND status = 'doing'"
    await eventually(lambda: sql("SELECT lock FROM codeplot_jobs.procrastinate_jobs") == [(session_of(slow),)])
    columns = "queue_name, task_name, lock, status, worker_id"
    sql(f"SET search_path = codeplot_jobs; INSERT INTO procrastinate_jobs ({columns}) SELECT {job} {mine}")
    queue = "datname = current_database() AND pid <> pg_backend_pid() AND query ILIKE '%procrastinate%'"
    if noticed:
        assert sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {queue}")

    await ben.say(quiet, "task: go on")
    await quiet.wait_for("Added task_1")
    assert not gate.abandoned
    gate.release()
    await slow.wait_for("Slow?")


async def test_a_query_that_hangs_does_not_keep_a_stopping_server(replica, postgres_url, ana):
    import psycopg

    program = "from bot.cli import main, server; server.LAST_SECONDS = 1; main()"
    bot = await replica(command=[sys.executable, "-c", program, "serve"], CODEPLOT_SHUTDOWN_GRACE="0.5s")
    with psycopg.connect(postgres_url) as other:
        other.execute("LOCK TABLE codeplot_sessions")
        await eventually(lambda: other.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
        await bot.stop()
    assert bot.process.returncode == 1


async def test_a_database_that_turns_read_only_fails_health(replica, postgres_url, sql):
    bot = await replica(process=False)

    def set_read_only(value):
        name = postgres_url.rpartition("/")[2]
        sql(f"BEGIN READ WRITE; ALTER DATABASE {name} SET default_transaction_read_only = {value}; COMMIT")

    async def failing():
        return (await bot.get("/healthz"))[0] == 503

    set_read_only("on")
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    await eventually(failing)
    set_read_only("off")
    await eventually(bot.healthy)


async def test_an_older_job_schema_is_upgraded_once(postgres_url, sql, tmp_path):
    from procrastinate.schema import SchemaManager

    older = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))[:-3]
    sql("CREATE SCHEMA codeplot_jobs; CREATE TABLE codeplot_jobs.applied_migrations (name text PRIMARY KEY)")
    for path in older:
        sql(f"SET search_path = codeplot_jobs; {path.read_text()}")
        sql(f"INSERT INTO codeplot_jobs.applied_migrations VALUES ('{path.name}')")
    db = Database(postgres_url.replace("postgresql:", "postgresql+psycopg:"), tmp_path)
    try:
        assert sorted(await asyncio.gather(*(db.write(schema.upgrade) for _ in range(3)))) == [False, False, True]
    finally:
        await db.close()
    assert sql("SELECT count(*) FROM codeplot_jobs.applied_migrations") == [(len(older) + 3,)]
    assert sql("SELECT to_regproc('codeplot_jobs.procrastinate_retry_job_v2') IS NOT NULL") == [(True,)]


async def test_a_second_server_on_one_sqlite_folder_is_refused(bot, serve):
    with pytest.raises(Problem, match=r"Another Codeplot server is using .*codeplot\.db\. Several servers need Postg"):
        await serve()
    assert await bot.healthy()


async def test_a_lock_that_outlives_its_server_for_a_moment_is_waited_for(bot):
    await bot.stop()
    lingering = FileLock(bot.data_dir / "codeplot.db.server-lock", thread_local=False)
    lingering.acquire(timeout=0)
    threading.Timer(0.5, lingering.release).start()
    await bot.start()
    assert await bot.healthy()


def test_sqlite_and_the_terminal_do_without_the_postgres_extra(tmp_path):
    program = (
        "import asyncio, pathlib, sys, bot.app, bot.terminal.opening, storage.database as d, storage.schema as s\n"
        "asyncio.run(d.Database(None, pathlib.Path(sys.argv[1])).write(s.upgrade))\n"
        "print(sorted({'procrastinate', 'psycopg', 'psycopg_pool'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "[]\n"
