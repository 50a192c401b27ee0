"""Decisions that are entries of one file, from the draft to the merge."""

import pytest

from tests.scenarios.publishing_steps import DECISION, QUICKLY, edit, publish_a_record
from tests.scenarios.steps import adr

LOG = "DECISIONS.md"
START = "# Decisions\n\n## D-001: Use SQLite\n\n**Decision:** One file holds the data.\n\n**Why:** It is enough.\n"


@pytest.fixture
async def bot(serve, github):
    return await serve(**github.settings, **QUICKLY)


def list_headings(github, branch):
    return [line for line in github.git("show", f"{branch}:{LOG}").splitlines() if line.startswith("## ")]


async def test_two_threads_and_a_colleague_add_to_one_log(bot, github, model, ana):
    github.commit({LOG: START})
    first, first_draft = await publish_a_record(github, model, ana, title="Cache pages")
    assert github.changed_paths(github.pull()) == [LOG]
    assert "## D-002: Cache pages\n\n**Status:** Proposed\n" in github.git("show", f"{github.pull().branch}:{LOG}")

    github.commit({LOG: f"{START}\n## D-003: Use Rust\n\n**Decision:** So.\n"}, "ben/rust")
    github.open_pull("ben/rust", "main", "Use Rust", "")
    second, second_draft = await publish_a_record(github, model, ana, ask_for_token=False, title="Cache searches")
    assert list_headings(github, github.pull(3).branch)[-1] == "## D-004: Cache searches"

    await ana.click(first_draft, "Approve")
    await first.wait_for("Accepted · approved by Ana")
    await ana.click(first_draft, "Publish")
    await first.wait_for("🚀", count=2)
    github.merge(1)
    await first.card_says("merged")
    assert "Proposed" not in github.git("show", f"main:{LOG}")

    await second.wait_for("Press Publish to bring the branch up to date")
    await ana.click(second_draft, "Publish")
    await second.wait_for("🚀", count=2)
    github.merge(3)
    await second.card_says("merged")
    assert list_headings(github, "main") == [
        "## D-001: Use SQLite",
        "## D-002: Cache pages",
        "## D-004: Cache searches",
    ]
    # Its neighbour in the file is no edit of the first record, whose signature stands.
    assert not [message for message in first.messages if "edit" in message.text]


async def test_a_reviewers_title_outlasts_a_new_number_and_a_revision(bot, github, model, ana):
    github.commit({LOG: START})
    thread, _ = await publish_a_record(github, model, ana, title="Cache pages")
    branch = github.pull().branch
    edit(github, branch, "each rendered", "every", LOG)
    github.commit({LOG: f"{START}\n## D-002: Use Rust\n\n**Decision:** So.\n\n**Why:** Speed.\n"})
    await ana.click(await thread.wait_for("Another record has taken the number"), "Renumber")
    await thread.wait_for("🚀", count=2)
    assert list_headings(github, branch)[1:] == ["## D-002: Use Rust", "## D-003: Cache pages"]

    edit(github, branch, "Cache pages", "Cache product pages", LOG)
    model.script(adr(title="Cache pages", decision=f"{DECISION} A new price drops it."))
    await ana.say(thread, "Say what a new price does")
    await ana.click(await thread.wait_for("· version 2"), "Publish")
    await thread.wait_for("🚀", count=3)
    github.merge()
    assert list_headings(github, "main")[1:] == ["## D-002: Use Rust", "## D-003: Cache product pages"]
    assert "A new price drops it." in github.git("show", f"main:{LOG}")
