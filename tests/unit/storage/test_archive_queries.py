"""Finding sessions, on both databases."""

from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from bot.errors import Problem
from bot.sessions.archive.query import build_excerpt, parse_query
from storage import archive, memory, schema, search, sessions, tables
from storage import events as ev
from storage.archive import Query
from storage.database import Database
from tests.past_sessions import ANA, BEN, asked, heard, record, record_interview, record_run, record_subagent


@pytest.fixture
async def db(database_url, tmp_path):
    database = Database(database_url and database_url.replace("postgresql:", "postgresql+psycopg:"), tmp_path)
    await database.write(schema.upgrade)
    yield database
    await database.close()


async def find(db, text, channels=None, limit=10):
    return [found.row.id for found in await db.read(archive.find_sessions, channels, parse_query(text), limit)]


async def test_the_migration_and_the_tables_agree(db):
    def ours(name, *_):
        """Search needs more than the tables can describe."""
        return not (name or "").startswith(("codeplot_passages_fts", "codeplot_passages_vector", "vector"))

    def differences(connection):
        options = {"version_table": schema.VERSION_TABLE, "include_name": ours, "compare_server_default": True}
        return compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata)

    assert await db.read(differences) == []
    assert await db.read(schema.read_version) == schema.HEAD


async def test_sessions_are_found_by_words_outcome_agent_person_and_date(db):
    await db.write(record_interview, at=datetime(2026, 1, 31, 12, tzinfo=UTC).timestamp())
    await db.write(record_run, channel="C2")
    expected = {
        "": ["run", "interview"],
        "CACHED layers": ["interview"],
        "memcached": ["interview"],
        "clock blame": ["run"],
        "only for Ben": [],
        "outcome:failed": ["run"],
        "Agent:DEV": ["interview"],
        "agent:run caching": [],
        "person:an": ["interview"],
        "person:%": [],
        "<@UBEN|ben>": ["run", "interview"],
        "flaky person:<@UANA>": [],
        "before:2026-01-31": [],
        "after:2026-01-31 before:2026-02-01": ["interview"],
        "after:2026-02-01": ["run"],
    }
    assert {text: await find(db, text) for text in expected} == expected
    assert await find(db, "", ["C1"]) == ["interview"]
    assert await find(db, "clock", ["C1"]) == await find(db, "", []) == await find(db, "caching", []) == []


async def test_punctuation_is_searched_for_and_never_parsed(db):
    texts = {"path": "See src/auth.py", "limit": "a rate-limit", "apart": "limit the rate of src", "arrow": "x => 9%"}
    texts |= {"logic": "this OR that, NOT NEAR", "french": "le café", "japanese": "商品ページを速く", "nul": "a\0zebra"}
    for key, text in texts.items():
        await db.write(record, key, "Talk", heard(text))
    expected = {"src/auth.py": ["path"], '"rate-limit': ["limit"], "=>": ["arrow"], "%": ["arrow"], "_": []}
    expected |= {"OR": ["logic"], "NOT NEAR(": ["logic"], "auth OR rate": [], "aut*": [], "!auth & 'py':*": ["path"]}
    expected |= {"CAFE": ["french"], "ページ": ["japanese"], "words:auth": [], '"': [], "\\": [], "\0see": ["path"]}
    assert {text: await find(db, text) for text in expected} == expected


async def test_each_word_may_be_anywhere_in_a_session(db):
    await db.write(record, "both", "Move carts to Redis", heard("Lunch?"), heard("Invalidation on write", BEN))
    await db.write(record, "goal", "Redis upgrade", heard("The rate is at its limit"))
    await db.write(record, "answer", "Talk", heard("Invalidation is hard"), heard("So is a rate limit: agent:smith"))
    await db.write(record, "parent", "Find the stale read")
    await db.write(record_subagent, "parent", "Look at Redis", heard("No invalidation"))
    await db.write(record, "hidden", "Redis", heard("Invalidation"), channel="C2")
    expected = {"redis invalidation": {"both", "parent"}, "stale invalidating": {"parent"}, "redis zebra": set()}
    expected |= {"rate limit": {"goal", "answer"}, '"rate limit': {"goal", "answer"}, 'redis "rate limit"': set()}
    expected |= {'"rate limit" hard': {"answer"}, "“rate limits”": {"answer"}, '"limit agent:smith "': {"answer"}}
    expected |= {'"redis lunch"': set(), "redis invalidation person:Ben": {"both"}, '"" lunch': {"both"}}
    assert {text: set(await find(db, text, ["C1"])) for text in expected} == expected
    for text, shown in [("carts write lunch", "Ana: Lunch? … Ben: Invalidation on write"), ("carts", "Move carts")]:
        (found,) = await db.read(archive.find_sessions, None, parse_query(text), 9)
        assert found.passage.startswith(shown)


async def test_sessions_that_lack_a_word_do_not_end_the_search(db, monkeypatch):
    monkeypatch.setattr(archive, "BATCH", 2)
    for number in range(12):
        await db.write(record, f"s{number}", "Redis" * (number % 3 < 2), *[heard("Kafka" * (number % 3 > 0))] * 3)
    assert await find(db, "redis kafka") == await find(db, "kafka redis") == ["s10", "s7", "s4", "s1"]
    assert await find(db, "redis kafka", limit=3) == ["s10", "s7", "s4"]


async def test_recall_keeps_to_its_session_and_forgives_a_misquotation(db):
    await db.write(record, "mine", "Use Redis", heard("Expire keys after an hour"), heard("Redis keys are short"))
    await db.write(record, "other", "Expire Redis keys")
    assert await db.read(search.search_session, "mine", "redis keys", 5) == ["Ana: Redis keys are short"]
    assert await db.read(search.search_session, "mine", '"expire in one hour"', 5) == ["Ana: Expire keys after an hour"]
    assert await db.read(search.search_session, "mine", "???", 5) == []


async def test_a_long_session_does_not_crowd_out_the_others(db):
    await db.write(record, "old", "Redis again")
    await db.write(record, "long", "Talk", *[heard("Redis")] * (archive.BATCH * 3))
    await db.write(record, "hidden", "Talk", *[heard("Redis")] * archive.BATCH, channel="C2")
    assert await find(db, "redis", ["C1"]) == ["long", "old"]
    assert await find(db, "redis", limit=1) == ["hidden"]


async def test_what_waits_for_a_person(db):
    approval = asked("r1", "write_file a.py", "approval")
    await db.write(record, "question", "Talk", heard("Hi", BEN), asked("r1", "Which store?"), state="waiting")
    await db.write(record, "approval", "Run", heard("Hi", BEN), approval, state="waiting")
    await db.write(record, "named", "Run", ev.Configured(approvers=[BEN]), approval, state="waiting")
    await db.write(record, "paused", "Talk", heard("Hi", BEN), state="paused")
    await db.write(record, "parent", "Run", state="working")
    await db.write(record_subagent, "parent", "Look", approval, state="waiting")
    await db.write(record, "busy", "Run", state="working")
    await db.write(record, "archived", "Talk", asked("r1", "Still there?"), state="archived")
    await db.write(record, "elsewhere", "Talk", asked("r1", "Secret?"), state="waiting", channel="C2")

    async def waiting(person):
        return {
            each.row.id: each.passage for each in await db.read(archive.list_waiting_for, ["C1"], "slack", person.id, 9)
        }

    assert await waiting(BEN) == {"question": "Which store?", "named": "write_file a.py"}
    assert set(await waiting(ANA)) == {"question", "approval", "named", "paused", "parent"}
    active = await db.read(archive.list_active, ["C1"], "slack", 9)
    assert {row.id for row in active} == {"question", "approval", "named", "paused", "parent", "busy"}


async def test_memory_keeps_to_its_channel_and_repository(db):
    await db.write(record, "one", "Talk", thread="1.0")
    for kind, text in [("fact", "We use uv"), ("fact", "We use uv"), ("decision", "Redis")]:
        await db.write(memory.add, "one", "C1", "shop", kind, text)
    decision, fact = await db.read(memory.find, ["C1"], repo="shop")
    assert (decision.text, fact.text, fact.thread) == ("Redis", "We use uv", "1.0")
    assert await db.read(memory.find, ["C2"]) == await db.read(memory.find, ["C1"], repo="blog") == []
    assert not await db.write(memory.forget, "C2", fact.id)
    await db.write(memory.forget_decision, "one")
    assert await db.read(memory.find, ["C1"]) == [fact]
    assert await db.write(memory.forget, "C1", fact.id)
    assert await db.read(memory.find, ["C1"]) == []


async def test_deleting_a_session_empties_every_table(db):
    await db.write(record_run)
    await db.write(memory.add, "run", "C1", "shop", "fact", "We use uv")
    assert await db.read(search.search_session, "run", "nothing flaky", 5) == ["Mend the flaky test"]
    await db.write(sessions.delete, "run")

    def filled(connection):
        return [
            name for name, table in tables.metadata.tables.items() if connection.scalar(sa.select(sa.exists(table)))
        ]

    assert await db.read(filled) == ["codeplot_usage"]
    assert await find(db, "flaky") == await find(db, "clock") == []


def test_only_a_whole_filter_is_one():
    assert parse_query('"agent:smith" user-agent:curl after: x').words == '"agent:smith" user-agent:curl after: x'
    assert parse_query("a outcome:Success b") == Query(words="a b", outcome="success")
    for text, hint in [("outcome:good", "success, failed, escalated or stopped"), ("after:monday", "2026-01-31")]:
        with pytest.raises(Problem, match=hint):
            parse_query(text)


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("caching", ["We cache pages"]),
        ("redis", ["in Redis"]),
        ("CAFE", ["Café"]),
        ("=>", ["x => y"]),
        ("c#", ["in C#"]),
        ('"rate limit"', ["a rate limit"]),
        ("redis caching cafe", ["cache", "Redis", "Café"]),
    ],
)
def test_an_excerpt_shows_each_match(words, shown):
    sentences = [
        "Redirect at any rate.",
        "We cache pages.",
        "Keep it in Redis.",
        "Café.",
        "x => y",
        "Write it in C#.",
        "Set a rate limit.",
    ]
    seen = build_excerpt((" Long ago." * 30 + "\n").join(sentences), words, 100)
    assert all(part in seen for part in shown)
    assert len(seen) <= 103


async def test_c_sharp_and_c_plus_plus_are_not_c_in_old_threads_or_new_ones(database_url, tmp_path):
    def store_as_before(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "migrations:")
        command.upgrade(config, "0002")
        record_interview(connection)
        old = {"session_id": "interview", "seq": 1, "text": "Old code in C#", "words": "old code in c"}
        connection.execute(tables.passages.insert().values(old))

    database = Database(database_url and database_url.replace("postgresql:", "postgresql+psycopg:"), tmp_path)
    try:
        await database.write(store_as_before)
        await database.write(schema.upgrade)
        new = ["New code in C#.", "A driver in C", "An engine in C++17", "Then retries++ runs"]
        await database.write(search.index_texts, "interview", [(1, text) for text in new])
        expected = {"c#": [new[0], "Old code in C#"], "C": [new[1]], "c++": [new[2]], "retries runs": [new[3]]}
        for query, texts in expected.items():
            assert await database.read(search.search_session, "interview", query, 10) == texts
    finally:
        await database.close()
