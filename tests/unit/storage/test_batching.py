"""Writes that queue up share a commit, and none of them suffers for another."""

import asyncio
import threading
from functools import partial

import pytest
import sqlalchemy as sa
from sqlalchemy.exc import OperationalError

from storage import inbox, posts, schema, sessions, usage
from storage.database import CONNECTIONS, Database, Gone
from storage.sessions import SessionRow


@pytest.fixture
async def db(database_url, tmp_path):
    db = Database(database_url, tmp_path)
    await db.write(schema.upgrade)
    yield db
    await db.close()


async def behind_busy_writers(db, *changes):
    """Starts the changes while every writer is busy. Gives their tasks."""
    go_on = threading.Event()
    busy = [asyncio.create_task(db.write(lambda _: go_on.wait(10))) for _ in range(CONNECTIONS)]
    queued = [asyncio.create_task(db.write(change)) for change in changes]
    await asyncio.sleep(0)
    go_on.set()
    await asyncio.gather(*busy, return_exceptions=True)
    return queued


def dismissing(key):
    def change(connection):
        inbox.dismiss(connection, key)
        return key

    return change


async def test_queued_writes_share_a_commit_and_each_gets_its_own_answer(db):
    commits, keys = [], [f"key {number}" for number in range(30)]
    sa.event.listen(db.engine, "commit", commits.append)
    assert await asyncio.gather(*await behind_busy_writers(db, *map(dismissing, keys))) == keys
    assert len(commits) <= CONNECTIONS + 1
    assert await db.read(inbox.find_known_keys, keys) == set(keys)


def spend(connection, tokens, then=None):
    usage.add(connection, "session", 0, tokens)
    if then:
        raise then
    return tokens


async def test_a_change_that_fails_is_undone_alone(db):
    failure = ValueError("refused")
    changes = [partial(spend, tokens=1), partial(spend, tokens=10), partial(spend, tokens=100, then=failure)]
    writes = await behind_busy_writers(db, *changes, partial(spend, tokens=1000))
    assert await asyncio.gather(*writes, return_exceptions=True) == [1, 10, failure, 1000]
    assert await db.read(usage.sum_tokens_on_day, 0) == 1011


@pytest.mark.parametrize("database_url", [None])
async def test_no_write_is_confirmed_when_its_commit_is_lost(db):
    full = OperationalError("INSERT", None, OSError("database or disk is full"))
    writes = [db.write(spend, 1), db.write(spend, 10), db.write(spend, 100, full)]
    assert await asyncio.gather(*writes, return_exceptions=True) == [1, full, full]
    assert await db.read(usage.sum_tokens_on_day, 0) == 1
    assert await db.write(spend, 1000) == 1000


async def test_a_write_that_waits_for_a_row_holds_up_no_other(postgres_url, tmp_path):
    db = Database(postgres_url, tmp_path)
    await db.write(schema.upgrade)
    await db.write(sessions.create, SessionRow(id="held", front_end="slack", agent="dev", channel="C1", owner="U1"))
    with db.engine.begin() as frozen_replica:
        sessions.update(frozen_replica, "held", title="Theirs")
        waiting, other = await behind_busy_writers(
            db, lambda connection: sessions.update(connection, "held", title="Ours"), dismissing("other")
        )
        assert await asyncio.wait_for(other, 5) == "other"
        assert not waiting.done()
    await waiting
    assert (await db.read(sessions.get, "held")).title == "Ours"
    await db.close()


async def test_closing_waits_for_the_writes_that_are_queued(db):
    go_on = threading.Event()
    busy = [asyncio.create_task(db.write(lambda _: go_on.wait(10))) for _ in range(CONNECTIONS)]
    last = asyncio.create_task(db.write(dismissing("last")))
    closing = asyncio.create_task(db.close())
    await asyncio.sleep(0)
    go_on.set()
    await asyncio.gather(closing, *busy)
    assert await last == "last"


def row(key, channel="C1", **more):
    return SessionRow(id=key, front_end="slack", agent="dev", channel=channel, owner="U1", **more)


async def all_at_once(run, calls):
    """The results of calls that queue up while every thread of `run`, a database's read or write, is busy."""
    go_on = threading.Event()
    busy = asyncio.gather(*(run(lambda _: go_on.wait(10)) for _ in range(CONNECTIONS)))
    queued = asyncio.gather(*calls, return_exceptions=True)
    await asyncio.sleep(0)
    go_on.set()
    await busy
    return await queued


async def test_each_thread_has_its_own_newest_session(db):
    for each in (
        row("old", thread="1.0", created_at=1),
        row("new", thread="1.0", created_at=2),
        row("subagent", thread="1.0", created_at=3, parent_id="new"),
        row("elsewhere", "C2", thread="2.0"),
    ):
        await db.write(sessions.create, each)
    places = [("C1", "1.0"), ("C1", "2.0"), ("C2", "2.0"), ("C2", "1.0"), ("C1", "1.0")]
    found = await all_at_once(db.read, [db.read(sessions.find_in_thread, *place) for place in places])
    assert [each and each.id for each in found] == ["new", None, "elsewhere", None, "new"]


async def test_a_read_that_fails_fails_alone(db):
    await db.write(sessions.create, row("a"))
    await db.write(posts.announce, "a", "card")
    await db.write(posts.record_posted, "a", "card", "1.0", "")
    reads = [db.read(posts.read_timestamps, key) for key in "ab"]
    broken = db.read(lambda connection: connection.exec_driver_sql("SELECT * FROM absent"))
    failure, *others = await all_at_once(db.read, [broken, *reads])
    assert "absent" in str(failure) and others == [{"1.0"}, set()]


@pytest.mark.parametrize("one_session_is_gone", [False, True])
async def test_messages_stored_together_keep_their_order_and_count_once(db, one_session_is_gone):
    def delivery(text, session="a"):
        return session, text, inbox.Message(user="U1", text=text)

    await db.write(sessions.create, row("a"))
    await db.write(inbox.add_unless_dismissed, *delivery("known"))
    await db.write(inbox.dismiss, "deleted")
    deliveries = [delivery(text) for text in ("second", "known", "deleted", "third", "third", "fourth")]
    if one_session_is_gone:
        deliveries.append(delivery("orphan", "gone"))
    results = await all_at_once(db.write, [db.write(inbox.add_unless_dismissed, *each) for each in deliveries])
    assert results[:3] == [True, False, False] and any(results[3:5]) and results[5] is True
    stored = [item.text for _, item in await db.read(inbox.list_unread, "a")]
    assert sorted(stored) == ["fourth", "known", "second", "third"]
    if one_session_is_gone:
        assert isinstance(results[6], Gone)
    else:
        assert stored == ["known", "second", "third", "fourth"]
