"""Guide reviews a pull request against the records of the repository that it belongs to."""

import pytest

from tests.fakes.model import text
from tests.scenarios.steps import supply

RECORD = "# 1. Bill in cents\n\n## Status\n\nAccepted\n\n## Context\n\nRounding.\n\n## Decision\n\nWhole cents.\n"


@pytest.mark.parametrize("words", ["review {}", "does {} break a decision?", "ask please review this: {}/files"])
async def test_a_pull_request_of_another_repository_gets_that_ones_records(serve, github, slack, model, ana, words):
    github.commit({"docs/adr/0001-bill-in-cents.md": RECORD}, "main")
    await serve(**github.settings)
    await ana.command("adr-folder elsewhere")
    model.script(text("Reviewed."))
    link = f"{github.clone_url.removesuffix('.git')}/pull/9"
    thread = (await ana.say(slack.general, f"{slack.mention} {words.format(link)}")).thread
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await thread.wait_for("Reviewed.")
    assert "Bill in cents" in model.requests[0].text


async def test_a_pull_request_that_is_only_cited_changes_no_repository(serve, github, slack, model, ana):
    await serve(**github.settings)
    model.script(text("For speed."))
    link = f"{github.clone_url.removesuffix('.git')}/pull/9"
    thread = (await ana.say(slack.general, f"{slack.mention} why do we cache, unlike them in {link}?")).thread
    await thread.wait_for("For speed.")
