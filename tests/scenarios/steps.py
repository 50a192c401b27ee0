"""Scripted replies and steps that several scenarios share."""

import contextlib
import sqlite3

from tests.fakes.model import call
from tests.harness import eventually

VIEWS = "shop/catalog/views.py"
GREETING = "What do you want to build?"


def session_of(thread):
    return thread.card.metadata["event_payload"]["session"]


def question(words="Which reads should get faster first?", *labels, **more):
    options = [{"label": label, "detail": f"Why {label}."} for label in labels or ("Product pages", "Search results")]
    return call("ask_question", **{"question": words, "options": options, "recommended": 1, **more})


def adr(**changes):
    document = {
        "title": "Cache product pages in Redis",
        "context": f"`{VIEWS}:41-58` runs three queries for each product page.",
        "decision": "Keep each rendered product page in Redis for five minutes.",
        "rejected_alternatives": [{"option": "A cache in each process", "reason": "It cannot be invalidated."}],
        "consequences": ["Prices can be five minutes old."],
        "plan": [
            {
                "title": "Add the cache",
                "files": [VIEWS],
                "new_files": ["shop/page_cache.py"],
                "done_when": "A second request makes no query.",
            }
        ],
        "citations": [f"{VIEWS}:41-58"],
    }
    return call("submit_adr", **{**document, **changes})


def prd(**changes):
    document = {
        "title": "Wish lists",
        "problem": "Shoppers cannot keep a product for later.",
        "goals": [{"goal": "Shoppers return", "metric": "Return rate", "target": "15%", "source": "Analytics"}],
        "non_goals": ["Sharing a list"],
        "user_stories": ["As a shopper, I want to save a product, so that I find it again."],
        "requirements": [
            {"id": "FR-1", "text": "Save a product.", "acceptance_criteria": ["It shows in the list."]},
            {"id": "FR-2", "text": "Remove a product.", "acceptance_criteria": ["It leaves the list."]},
        ],
        "citations": [f"{VIEWS}:41"],
    }
    return call("submit_prd", **{**document, **changes})


def planned(description="Do the work"):
    """The calls that let a run change things."""
    return call("create_task", description=description) + call("set_current_task", task_id="task_1")


def write(path="notes.txt", content="Hello\n"):
    return call("write_file", path=path, content=content)


def finish(summary="All done.", outcome="success"):
    return call("finish", outcome=outcome, summary=summary)


def agreeable(model):
    """Reviewers who pass whatever their own scripts do not cover."""
    model.always(call("review", verdict="approve", reason="It is what was asked."), role="Scout")
    model.always(call("review", verdict="approve", reason="It is correct."), role="Loom")
    model.always(call("decide", action="execute", reason="Go ahead."), role="Anvil")


async def supply(person, request, token, **fields):
    await person.click(request, "Provide token")
    return await person.submit(await person.modal("Token"), {"Token": token, **fields})


def logged(bot, kind):
    """How many events of a kind a bot on SQLite has stored, for the moments that no message marks."""
    with contextlib.closing(sqlite3.connect(bot.data_dir / "codeplot.db")) as db:
        return db.execute("SELECT count(*) FROM codeplot_events WHERE type = ?", [kind]).fetchone()[0]


async def run_out_of_time(bot):
    """Make the one deadline of a bot on SQLite due now, and wait until it has fired."""
    with contextlib.closing(sqlite3.connect(bot.data_dir / "codeplot.db", isolation_level=None)) as db:
        assert db.execute("UPDATE codeplot_deadlines SET due_at = 0").rowcount == 1
        await eventually(lambda: not db.execute("SELECT 1 FROM codeplot_deadlines WHERE due_at = 0").fetchall())
