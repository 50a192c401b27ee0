"""The words around a record hold only for the version that they were written for."""

import pytest

from tests.fakes.model import call
from tests.scenarios.publishing_steps import DECISION, edit, publish_a_record
from tests.scenarios.steps import adr, supply

SUBJECT = "Record that pages are kept in Redis"
BODY = "Redis spares three queries."


@pytest.mark.parametrize(
    "revision, subject, has_body",
    [
        ({"consequences": ["Prices can be old."]}, SUBJECT, True),
        ({"decision": "Keep each page for an hour."}, SUBJECT, False),
        ({"title": "Use a CDN"}, "Use a CDN", False),
        ({"title": "Use a CDN", "subject": "Record the move to a CDN"}, "Record the move to a CDN", False),
        ({"rejection": "It costs too much."}, "Cache product pages in Redis (rejected)", False),
    ],
)
async def test_an_outdated_subject_or_commit_body_is_not_published(
    serve, github, slack, model, ana, revision, subject, has_body
):
    await serve(**github.settings)
    model.script(adr(subject=SUBJECT, commit_body=BODY), call("submit_adr", revises=list(revision), **revision))
    thread = await ana.start(f"dev {github.clone_url} add a cache", slack.private)
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await thread.wait_for("version 1")
    await ana.say(thread, "change it")
    second = await thread.wait_for("· version 2")
    if "rejection" in revision:
        await ana.click(second, "Approve")
        await thread.wait_for("rejected version 2")
    await ana.click(second, "Publish")
    await thread.wait_for("🚀")

    pull = github.pull(1)
    message = github.git("log", "-1", "--format=%B", pull.branch)
    assert pull.title.endswith(subject)
    assert (SUBJECT in message) is (subject == SUBJECT)
    assert (BODY in message) is has_body


async def test_the_models_own_rejection_is_published_in_its_own_words(serve, github, slack, model, ana):
    await serve(**github.settings)
    subject = "Record why pages are not cached"
    words = {"rejection": "It costs too much.", "rejection_text": "We will not cache pages: Redis costs too much."}
    model.script(adr(subject=subject, commit_body="The idea keeps coming back.", **words))
    thread = await ana.start(f"dev {github.clone_url} add a cache", slack.private)
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    draft = await thread.wait_for("version 1")
    await ana.click(draft, "Approve")
    await thread.wait_for("rejected version 1")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")

    pull = github.pull(1)
    message = github.git("log", "-1", "--format=%B", pull.branch)
    assert pull.title == subject and "It records a proposal that Ana turned down" in pull.body
    assert message.startswith(f"{subject}\n\nThe idea keeps coming back.\n\nIt records a proposal that Ana turned down")
    assert "+## Decision\n+\n+We will not cache pages" in github.git("show", pull.branch)


async def test_a_record_that_was_edited_on_its_branch_is_not_called_checked(serve, github, model, ana):
    await serve(**github.settings)
    thread, draft = await publish_a_record(github, model, ana)
    assert "checked" in draft.text
    edit(github, github.pull().branch, DECISION, "Never cache a product page.")
    await ana.click(draft, "Approve")
    shown = await thread.wait_for("Edited on its branch")
    assert "checked" not in shown.text and "not read by a second reader" in shown.text

    await ana.click(await thread.wait_for("has changed"), "Approve")
    await thread.wait_for("does not have this approval yet")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀", count=2)
    assert "No second reader has read the edit" in github.pull().body


async def test_an_accepted_draft_that_was_never_published_has_no_approve_and_nothing_undone(bot, model, ana):
    model.script(adr())
    thread = await ana.start("dev add a cache")
    await ana.click(await thread.wait_for("version 1"), "Approve")
    accepted = await thread.wait_for("Accepted · approved by Ana")
    assert accepted.buttons == ["Revise", "Publish", "Build this plan", "Hand off"]
    assert "Not done" not in accepted.text
