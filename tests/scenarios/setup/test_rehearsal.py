"""`codeplot doctor --rehearse CHANNEL`."""

import re

import pytest

from bot.cli import doctor
from bot.settings.schema import Settings
from bot.slack.views import card
from storage.secrets.redaction import Redactor
from tests.command_line import Shell
from tests.fakes.hosts.rest import Refused
from tests.harness import ROOT, environment

NEED_A_PERSON = {"views.open", "views.push", "views.update", "views.publish", "conversations.open"}


@pytest.fixture
def rehearse(slack, model, tmp_path, capsys):
    """Runs the rehearsal without the other checks. Gives the lines that are not ok."""

    async def run(channel, **more):
        settings = Settings.from_values(environment(slack, model, tmp_path / "data", **more))
        passed = await doctor._rehearse(settings, channel, Redactor(settings.list_secrets()))
        lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
        assert passed == (not any(line.startswith("FAIL") for line in lines))
        return [line for line in lines if line.startswith(("FAIL", "warn"))]

    return run


async def test_it_makes_each_kind_of_call_in_one_thread_and_only_reads_the_host(slack, model, github, tmp_path):
    values = environment(slack, model, tmp_path / "data", github.clone_url, **github.settings, CODEPLOT_SANDBOX="off")
    shell = Shell(tmp_path / "home", tmp_path, **values)
    await shell.run("credentials", "add", "--scope", f"{github.origin}/acme/*", stdin=github.token)
    github.open_change({"a.txt": "a"})
    github.comment("cy", "Why?")
    github.check("tests", passes=False, log="1 failed")

    ran = await shell.run("doctor", "--rehearse", "#general")
    assert ran.code == 0 and "read pull request 1 of" in ran.words, ran.out + ran.err
    assert not re.search(r"(?m)^(warn|FAIL)", ran.out.partition("Rehearsal")[2])
    source = "".join(path.read_text() for path in (ROOT / "bot/slack").rglob("*.py"))
    relied_on = set(re.findall(r'"((?:assistant|auth|chat|conversations|files|users|views)\.[a-zA-Z.]+)"', source))
    assert relied_on - {each.method for each in slack.calls} == NEED_A_PERSON
    [root] = slack.general.roots
    assert [channel for channel in slack.channels.values() if channel.by_ts] == [slack.general]
    assert {each.args["thread_ts"] for each in slack.calls if "thread_ts" in each.args} == {root}
    assert not slack.views and not any(slack.statuses.values())
    assert {request.method for request, _ in github.api_requests} == {"GET"}

    def refuse(request):
        raise Refused(401, {"message": f"Bad credentials: {github.token}"})

    github.refuse = refuse
    ran = await shell.run("doctor", "--rehearse", slack.private.id)
    assert ran.code == 1 and "FAIL git host" in ran.words, ran.out
    assert not any(secret in ran.words for secret in (github.token, slack.bot_token, slack.app_token, model.api_key))


@pytest.mark.parametrize("form", [" General ", "<#{}|general>", "https://acme.slack.com/archives/{}"])
async def test_the_channel_is_named_in_any_usual_way(rehearse, slack, form):
    assert await rehearse(form.format(slack.general.id)) == []
    assert len(slack.general.roots) == 1


async def test_a_channel_that_the_bot_is_not_in(rehearse, slack):
    hidden = slack.add_channel("board", private=True, with_bot=False)
    for channel, call in (
        (slack.unjoined.id, "conversations.info"),
        (hidden.id, "conversations.info"),
        ("#random", "users.conversations"),
    ):
        [line] = await rehearse(channel)
        assert line.startswith(f"FAIL channel {call}") and "/invite @Codeplot" in line
    assert not slack.calls_to("chat.postMessage")


@pytest.mark.parametrize(
    ("scope", "call"),
    [
        ("chat:write", "chat.postMessage"),
        ("chat:write.customize", "chat.postMessage"),
        ("files:write", "files.getUploadURLExternal"),
        ("files:read", "files.info"),
        ("channels:history", "conversations.replies"),
        ("users:read", "users.info"),
    ],
)
async def test_a_missing_scope(rehearse, slack, scope, call):
    slack.scopes.remove(scope)
    [line] = await rehearse(slack.general.id)
    assert f"{call} answered missing_scope" in line and scope in line and "reinstall the app" in line
    assert "missing_scope" in slack.violations.pop()


async def test_a_refused_block_and_a_failed_call_hide_no_other_step(rehearse, slack, monkeypatch):
    monkeypatch.setattr(card, "build_section", lambda _: {"type": "section"})
    slack.faults.fail("chat.appendStream", 502)
    slack.faults.error("blocks.validate", "invalid_view", containing="Waive this")
    stream, message, view = await rehearse("general")
    assert "chat.appendStream: 502" in stream and slack.calls_to("chat.stopStream")
    assert "The card: blocks.validate answered invalid_message (section has neither" in message and "bug" in message
    assert view.startswith("FAIL views The waiver form: blocks.validate answered invalid_view")
    slack.violations.pop()


async def test_a_private_repository_without_a_credential_is_a_warning_and_nothing_is_stored(rehearse, github, tmp_path):
    [line] = await rehearse("general", CODEPLOT_REPO=github.clone_url, **github.settings)
    assert line.startswith("warn git host") and "codeplot credentials add" in line
    assert not (tmp_path / "data").exists()


async def test_a_server_of_an_unknown_kind_is_a_warning_that_names_the_setting(rehearse, github):
    [line] = await rehearse("general", CODEPLOT_REPO=github.clone_url)
    assert line.startswith("warn git host") and "no pull request" in line and "CODEPLOT_GITHUB_HOSTS" in line
    assert await rehearse("general", CODEPLOT_REPO=ROOT) == []
