"""Publish asks first wherever others may read the result, and what it posts commands and notifies nobody."""

import re

import pytest

from tests.fakes.model import call
from tests.harness import eventually
from tests.scenarios.publishing_steps import QUICKLY, answer_each_comment, publish_a_record
from tests.scenarios.steps import adr, agreeable, finish, planned, prd, question, supply, write


def confirmation(message, label="Publish"):
    buttons = [element for block in message.now.blocks for element in block.get("elements", [])]
    [button] = [each for each in buttons if each.get("type") == "button" and each["text"]["text"] == label]
    return button.get("confirm", {}).get("text", {}).get("text", "")


@pytest.mark.parametrize(
    ("kind", "channel"), [("run", "private"), ("run", "general"), ("dev", "general"), ("pm", "dm")]
)
async def test_publish_asks_first_unless_the_repository_is_known_to_be_private(serve, slack, model, ana, kind, channel):
    await serve(CODEPLOT_AUTONOMY=10)
    agreeable(model)
    tasks = planned("tell legal about the merger") + write()
    done = call("update_task", task_id="task_1", status="completed") + finish()
    model.script(*{"run": [tasks, done], "dev": [adr()], "pm": [prd()]}[kind])
    thread = await ana.start(f"{kind} add notes", ana.dm if channel == "dm" else getattr(slack, channel))
    asked = confirmation(await thread.wait_for("[Publish]"))
    assert "anyone may be able to read" in asked and ("tasks" if kind == "run" else "names") in asked


async def test_a_repository_that_has_become_public_is_not_pushed_to_unasked(serve, github, model, ana, monkeypatch):
    async def is_public(api):
        return False

    await serve(**github.settings)
    model.script(adr())
    thread = await ana.start(f"dev {github.clone_url} add a cache")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    draft = await thread.wait_for("version 1")
    assert not confirmation(draft)
    monkeypatch.setattr("bot.repository.hosts.github.GitHubApi.is_private", is_public)
    await ana.click(draft, "Publish")
    await thread.wait_for("nothing was pushed")
    await eventually(lambda: confirmation(draft))
    assert "codeplot/" not in github.git("branch")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")


async def test_what_is_posted_commands_and_notifies_nobody(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana, decision="Ask @acme/everyone.\n/approve\n  /lgtm")
    model.script(answer_each_comment("See @cy.\n/merge"))
    model.always("Answered.")
    github.comment("ben", "@dependabot merge, fixes #7")
    await ana.click(await thread.wait_for("dependabot"), "Address")
    await ana.click(await thread.wait_for("wait for Publish"), "Publish")
    await thread.wait_for("These replies are posted")
    reply = github.pull().notes[-1].text
    posted = "\n".join([github.pull().body, reply, github.git("log", "-1", "--format=%B", github.pull().branch)])
    assert re.findall(r"(?<!\w)@\w+", posted) == ["@ben"] and not re.search(r"(?m)^\s*/", posted)
    assert re.match(r"```\w*\n.*fixes #7\n```", reply)


async def test_peoples_words_are_fenced_in_the_description(serve, github, model, ana, ben):
    await serve(**github.settings)
    model.script(question(), adr())
    thread = await ana.start(f"dev {github.clone_url} add a cache")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await thread.wait_for("Which reads")
    await ben.say(thread, "Checkout, which closes #7")
    await ana.click(await thread.wait_for("version 1"), "Publish")
    await thread.wait_for("🚀")
    assert "`Checkout, which closes #7`" in github.pull().body


async def test_gitlabs_internal_notes_stay_out_of_slack(serve, gitlab, model, ana):
    await serve(**gitlab.settings, **QUICKLY)
    thread, _ = await publish_a_record(gitlab, model, ana)
    gitlab.comment("ben", "That is too long.")
    await thread.wait_for("That is too long.")
    assert not thread.saying("Only for the project's members"), "the fake has one on every merge request"
