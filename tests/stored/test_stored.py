"""What a release stored must open, whole, in every later one.

Each `NNNN.jsonl` holds the rows that scenarios left in a database of that schema. Never edit one: add another.
An inbox row is emptied once it is read. Since 0003, some of each type are kept as they were before that.
"""

import contextlib
import json
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from bot.documents.kinds import DOCUMENT_KINDS, get_document_kind, parse_document
from bot.documents.record import DocumentFacts
from bot.documents.rendering import render_document
from bot.register.cache import load_register
from bot.sessions.archive.exports import render_html, render_jsonl, render_markdown
from bot.sessions.archive.selection import Selection
from bot.sessions.archive.statistics import compute_statistics
from bot.sessions.archive.transcript import read_transcript
from bot.sessions.runner import advance_session
from bot.settings.schema import Settings
from bot.slack.outbound.thread import Thread
from bot.wiring import open_services, open_store
from bot.workers.local_dispatcher import TaskDispatcher
from bot.workspace.decision_status import read_document_outcomes
from bot.workspace.episodes.episode import Episode
from storage import inbox, log, memory, patches, schema, search, sessions, tables, templates
from storage.database import Database
from storage.events import TYPES as EVENT_TYPES
from storage.events import Drafted
from storage.secrets import credentials
from storage.values import Person
from tests.fakes.model import text
from tests.scenarios.steps import question
from tests.unit.documents.samples import Files

SAMPLES = sorted(Path(__file__).parent.glob("*.jsonl"))
TOKENS = {"0001": "plain/Secret+4821=value", "0002": "the/Bots+token=4821", "0003": "the/Bots+token=4821"}


class Unseen:
    """A front end that shows nothing, since the threads of these sessions are long gone."""

    name = "slack"

    async def look_up_person(self, user):
        return Person(id=user, name="Ana")

    async def handle_new_entries(self, row, entries):
        pass

    def open_preview(self, row, state):
        return contextlib.nullcontext()


def restore(db, revision, rows):
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "migrations:")
    command.upgrade(config, revision)
    reflected = sa.MetaData()
    for line in rows:
        row = {name: value.encode() if name == "patch" else value for name, value in line["row"].items()}
        db.execute(sa.Table(line["table"], reflected, autoload_with=db).insert(), row)


def holds(now, then):
    """Everything that was stored is still there. Fields may have been added."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_each_schema_and_each_table_has_a_sample():
    assert {f"{number:04}" for number in range(1, int(schema.HEAD) + 1)} == {sample.stem for sample in SAMPLES}
    sampled = {json.loads(line)["table"] for sample in SAMPLES for line in sample.read_text().splitlines()[1:]}
    assert set(tables.metadata.tables) - sampled == set()


def test_each_type_of_event_inbox_item_and_draft_has_a_sample():
    lines = [json.loads(line) for sample in SAMPLES for line in sample.read_text().splitlines()[1:]]
    logged = [line["row"] for line in lines if line["table"] == "codeplot_events"]
    unread = [line["row"] for line in lines if line["table"] == "codeplot_inbox" and line["row"]["data"]]
    drafts = [Drafted.model_validate_json(row["data"]) for row in logged if row["type"] == Drafted.type]
    assert set(EVENT_TYPES) - {row["type"] for row in logged} == set()
    assert set(inbox.TYPES) - {row["type"] for row in unread} == set()
    assert set(DOCUMENT_KINDS) - {draft.kind for draft in drafts} == set()


def test_each_field_of_an_event_a_draft_and_an_episode_has_a_sample():
    lines = [json.loads(line) for sample in SAMPLES for line in sample.read_text().splitlines()[1:]]
    models = [*EVENT_TYPES.values(), *(kind.content for kind in DOCUMENT_KINDS.values()), Episode]
    lacking = {model: set(model.model_fields) for model in models}
    for line in lines:
        row = line["row"]
        if line["table"] == "codeplot_events":
            event = json.loads(row["data"])
            lacking[EVENT_TYPES[row["type"]]] -= set(event)
            if row["type"] == Drafted.type:
                lacking[DOCUMENT_KINDS[event["kind"]].content] -= set(event["document"])
        elif line["table"] == "codeplot_memories" and row["kind"] == "episode":
            episode = json.loads(row["text"])
            assert holds(Episode.model_validate(episode).model_dump(mode="json"), episode)
            lacking[Episode] -= set(episode)
    assert {model: fields for model, fields in lacking.items() if fields} == {}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
async def test_stored_drafts_can_still_be_written_as_approved(sample):
    rows = [line["row"] for line in map(json.loads, sample.read_text().splitlines()[1:])]
    drafts = [Drafted.model_validate_json(row["data"]) for row in rows if "drafted" in row.values()]
    assert drafts
    for draft in drafts:
        record = DocumentFacts(owner="Ana", date=date(2025, 1, 31), approved_by=["Ana"], report=draft.report)
        document = parse_document(draft.kind, draft.document)
        rendered = await render_document(document, record, None, None, draft.style, path=draft.path)
        assert rendered.heading == draft.heading and "Accepted" in rendered.markdown
        assert get_document_kind(document).gist(document)[:20] in rendered.markdown


async def test_a_decision_that_the_first_release_remembered_gets_its_standing(tmp_path):
    rows = list(map(json.loads, SAMPLES[0].read_text().splitlines()[1:]))
    db = Database(None, tmp_path)
    await db.write(restore, "0001", rows)
    await db.write(schema.upgrade)
    [trail] = (
        await db.read(read_document_outcomes, await db.read(memory.find, ["C00005001"], repo="/srv/acme/shop"))
    ).values()
    await db.close()

    async def standing(*statuses):
        titles = ["13. Cache product pages in Redis", "14. No cache"]
        files = {
            f"docs/adr/00{title[:2]}-cache.md": f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\nSo.\n"
            for title, status in zip(titles, statuses, strict=False)
        }
        return trail.describe_status(await load_register(Files(files)))

    assert await standing() == "not merged: it was published, and is not among the records at this commit"
    assert (await standing("Accepted")).startswith("accepted")
    assert (await standing("Accepted", "Accepted\n\nSupersedes ADR 13")).startswith("superseded by ADR 14")
    assert "could not be read" in trail.describe_status(None)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
async def test_stored_sessions_open_and_go_on(sample, database_url, model, tmp_path):
    header, *rows = map(json.loads, sample.read_text().splitlines())
    values = {
        "DATABASE_URL": database_url or "",
        "CODEPLOT_DATA_DIR": str(tmp_path),
        "CODEPLOT_ENCRYPTION_KEYS": header["sample_key"],
        "ANTHROPIC_API_KEY": model.api_key,
        "ANTHROPIC_BASE_URL": model.url,
    }
    settings = Settings.from_values(values)
    old = Database(settings.database_url, tmp_path)
    await old.write(restore, sample.stem, rows)
    await old.close()

    def stored(table):
        return [line["row"] for line in rows if line["table"] == f"codeplot_{table}"]

    async with open_store(settings, migrate=True) as store, open_services(settings, store) as services:
        db, waiting = store.db, []
        for then in stored("sessions"):
            row, entries = await db.read(sessions.get, then["id"]), await db.read(log.read, then["id"])
            events = [json.loads(event["data"]) for event in stored("events") if event["session_id"] == row.id]
            assert holds([entry.event.model_dump(mode="json") for entry in entries], events)
            thread = Thread(row.id, 300)
            thread.apply_entries(entries)
            assert thread.state.status.state == row.state
            is_dismissed_alert = row.thread == ""
            assert any(item.render_pieces() for item in thread.list_items_changed_after(0)) != is_dismissed_alert
            if not row.parent_id:
                transcript = await db.read(read_transcript, row, store.redactor)
                assert all(row.id in export(transcript) for export in (render_markdown, render_jsonl, render_html))
            if row.state == "waiting" and row.title and not (thread.state.controls.halt or thread.state.alert):
                waiting.append(row)
            unread = await db.read(inbox.list_unread, row.id)
            items = [item["data"] for item in stored("inbox") if item["session_id"] == row.id and item["data"]]
            assert holds([item.model_dump(mode="json") for _, item in unread], list(map(json.loads, items)))
            await db.write(inbox.mark_read, [number for number, _ in unread])  # The log has them already.
        for then in stored("patches"):
            assert await db.read(patches.load, then["session_id"], then["checkout"]) == then["patch"].encode()
        for then in stored("templates"):
            template = (await db.read(templates.read_for_channel, then["channel"]))[then["name"]]
            assert holds(template.model_dump(mode="json"), json.loads(then["data"]))
        [credential] = await db.read(credentials.list_all)
        assert store.vault.decrypt(credential) == TOKENS[sample.stem]

        services.front_end, services.workers = Unseen(), TaskDispatcher(None, 1)
        figures = (await db.read(compute_statistics, Selection())).figures
        if sample.stem == "0001":  # It kept no kinds of token apart.
            assert figures["unpriced_tokens"] == figures["tokens"] > 0 and not figures["dollars"]
        asks_again = question("Where were we?", again=True, reply="Welcome back.")
        model.always(lambda request: asks_again if "ask_question" in request.tools else text("Welcome back."))
        for row in waiting:
            assert await db.read(search.search_session, row.id, row.title, 1)
            await db.write(inbox.add, row.id, f"again:{row.id}", inbox.Message(user=row.owner, text="I am back"))
            await advance_session(services, row.id)
            thread = Thread(row.id, 300)
            thread.apply_entries(await db.read(log.read, row.id))
            shown = [
                piece for item in thread.list_items_changed_after(row.seq) for piece in item.render_pieces().values()
            ]
            assert "Welcome back." in str(shown) and ("Where were we?" in str(shown)) == (row.agent in ("dev", "pm"))
        assert len(model.requests) == len(waiting) > 3
        assert all("I am back" in request.last and len(request.messages) > 1 for request in model.requests)
