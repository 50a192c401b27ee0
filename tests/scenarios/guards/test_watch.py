"""Proposing guards, and the drift watch."""

import pytest
import yaml

from bot.sessions.watch import alerts, poll
from storage import polls
from tests.command_line import Shell
from tests.fakes.git_repos import commit, git, make_repository
from tests.fakes.model import call, http_error, text
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, GUARDED, OLD, RECORD, RECORD_TEXT, UNGUARDED
from tests.harness import eventually
from tests.scenarios.steps import supply

FIELDS = yaml.safe_load(GUARD_TEXT) | {"name": "redis-client"}
ALERT = "New code may go against *ADR 1: Reach Redis through the cache module*"
QUICKLY = {"CODEPLOT_POLL_INTERVAL": "0.1s"}


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "acme" / "shop", GUARDED)


def propose(*guards, **more):
    return call("propose_guards", guards=list(guards), **more)


def judged(*verdicts):
    each = [
        {"match": number, "verdict": verdict, "reason": "It is a probe."} for number, verdict in enumerate(verdicts, 1)
    ]
    return call("judge_findings", verdicts=each)


def told(channel, words):
    return [message for message in channel.messages if message.from_bot and words in message.text]


async def watching(person, channel):
    await person.command("watch", channel)
    return await channel.wait_for("turned on the drift watch")


async def checked_up_to(bot, channel, commit_id):
    async def reached():
        return (await bot.services.db.read(polls.get, poll.build_watch_key(channel.id))).cursor.get(
            "commit"
        ) == commit_id

    await eventually(reached)


async def test_guards_are_proved_before_anyone_sees_them(serve, tmp_path, model, ana):
    repo = make_repository(tmp_path / "unguarded", UNGUARDED)
    earlier = commit(repo, {"shop/carts.py": BREACH}, message="Keep carts in Redis")
    await serve(CODEPLOT_REPO=repo)
    wrong = FIELDS | {"name": "redis-import", "rule": {"pattern": "import redis_py"}}
    model.script(propose(FIELDS, dry_run=True), propose(FIELDS, wrong), propose(FIELDS, summary="One guard."))
    await ana.command("decisions")
    await ana.click(await ana.modal("Reach Redis"), "Guard this")
    thread = await ana.new_thread()
    proposal = await thread.wait_for("One guard.")
    assert "There is one place to set timeouts" in model.requests[0].text
    assert "shop/carts.py:3" in model.requests[1].last and "should break it, and does not" in model.requests[2].last
    assert "In scope: 3 files" in proposal.text and "Today it finds 2 places" in proposal.text
    assert f"it would have reported 1: {earlier[:7]}" in proposal.text and "no tests" not in proposal.text
    assert "redis-import" not in (await thread.file(".diff")).text

    model.script(propose(FIELDS | {"name": "one-client", "level": "error"}, summary="Renamed."))
    await ana.say(thread, "make it an error, and call it one-client")
    await ana.click(await thread.wait_for("Renamed."), "Publish")
    await thread.wait_for("🚀")
    branch = git(repo, "branch", "--list", "codeplot/*", "--format=%(refname)")
    assert git(repo, "diff", "--name-only", "main", branch) == ".codeplot/guards/one-client.yml"
    written = yaml.safe_load(git(repo, "show", f"{branch}:.codeplot/guards/one-client.yml"))
    assert written == yaml.safe_load(GUARD_TEXT) | {"level": "error"}


async def test_guards_are_proposed_in_the_terminal_or_said_to_be_impossible(tmp_path, model):
    repo = make_repository(tmp_path / "unguarded", UNGUARDED)
    shell = Shell(tmp_path / "home", repo, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    model.script(propose(summary="It is about habits."), propose(FIELDS))
    ran = await shell.run("guard", "1", stdin="try the client call\npatch\n")
    assert ran.code == 0 and "cannot be checked by rule. It is about habits." in ran.words
    git(repo, "apply", *repo.glob("*.patch"))
    assert "shop/old.py:5: warning" in (await shell.run("check")).out


async def test_the_second_look_dismisses_and_its_failure_hides_nothing(serve, slack, model, repo, ana, guest):
    bot = await serve(**QUICKLY)
    general = slack.general
    assert "It has 1 guard," in (await watching(ana, general)).text
    await checked_up_to(bot, general, commit(repo, {"shop/old.py": f"# Moved down.\n{OLD}", "tests/test_a.py": BREACH}))
    assert not model.requests

    model.script(judged("dismiss"), judged("dismiss", "breach"), http_error(400), role="Lookout")
    await checked_up_to(bot, general, commit(repo, {"shop/probe.py": BREACH}))
    assert "one place to set timeouts" in (await model.wait_for_requests(1) and model.requests[0]).last
    pushed = commit(
        repo, {"shop/a.py": BREACH, "shop/<!channel>.py": BREACH.replace("carts", "<!here>")}, message="Add <@U0BEN>"
    )
    alert = await general.wait_for(ALERT)
    assert f"shop/a.py:3 · {pushed[:7]}" in alert.text and "by Ana: Add <@U0BEN>" in alert.text and not alert.mentions
    assert "1 dismissed on a second look" in alert.text and alert.buttons == [
        "Fix it",
        "Waive",
        "Not a breach",
        "Revisit",
    ]
    commit(repo, {"shop/b.py": BREACH})
    await general.wait_for("second look failed")
    assert len(told(general, ALERT)) == 2

    await guest.click(alert, "Fix it")
    await guest.private_note("cannot settle this")
    model.script(call("answer", text="It skips the timeout.", citations=["1"]), role="Guide")
    await ana.say(alert.thread, "why does this matter?")
    await alert.thread.wait_for("It skips the timeout.")
    assert "shop/a.py:3" in model.requests_of("Guide")[-1].text

    await ana.command("watch")
    assert "shop/probe.py:3" in (await ana.private_note("Dismissed by the model's second look, newest first (2)")).text
    await ana.command("stats")
    view = (await ana.modal("Drift findings")).text
    assert "dismissed on a second look: 2" in view and "open: 2" in view
    await ana.command("watch off")
    await general.wait_for("Ana turned off")
    assert await bot.services.db.read(polls.get, poll.build_watch_key(general.id)) is None


async def test_a_rewritten_renamed_or_restructured_branch_floods_nothing(serve, slack, model, repo, ana):
    bot = await serve(**QUICKLY)
    general = slack.general
    model.always(judged("breach"), role="Lookout")
    await watching(ana, general)
    commit(repo, {"shop/carts.py": BREACH})
    await general.wait_for(ALERT)

    git(repo, "switch", "--quiet", "--orphan", "trunk")
    rewritten = commit(repo, GUARDED | {"shop/carts.py": BREACH}, message="Start the history again")
    git(repo, "branch", "--delete", "--force", "main")
    await general.wait_for("is now trunk")
    await checked_up_to(bot, general, rewritten)

    commit(repo, {f"shop/part{number}.py": BREACH for number in range(30)} | {".codeplot/guards/bad.yml": "regex: ["})
    await general.wait_for("30 matches in 30 files: the guard or its record may be outdated")
    await general.wait_for("1 guard cannot be run")
    revisited = f"{RECORD_TEXT}\nRevisit: 2020-01-31\n"
    commit(repo, {RECORD: revisited})
    due = await general.wait_for("Its date to be revisited has come")
    await ana.click(due, "It still holds")
    await due.thread.card_says("Ana says that the decision still holds")
    commit(repo, {"shop/cache.py": None})
    await general.wait_for("All the code that it cites is gone: shop/cache.py")
    await checked_up_to(bot, general, commit(repo, {"notes.txt": "Nothing.\n"}))
    assert len([message for message in general.messages if message.from_bot]) == 7
    assert len(model.requests) == 1


async def test_lost_access_is_said_once_and_nothing_is_missed(serve_for_host, host, slack, model, ana):
    path, general = host.path("acme/shop"), slack.general
    commit(path, GUARDED)
    await serve_for_host(CODEPLOT_REPO=host.shop, **QUICKLY)
    await ana.command("watch")
    await general.wait_for("This channel has no credential for acme/shop")
    model.script(text("Hello."), role="Guide")
    thread = await ana.start("ask what is this?")
    await supply(ana, await thread.wait_for("I need access"), host.token)
    await thread.wait_for("Hello.")
    await watching(ana, general)

    host.tokens.clear()
    await general.changes.until(lambda: len(told(general, "The watch is paused")) == 2, lambda: "no pause", 20)
    commit(path, {"shop/carts.py": BREACH})
    host.tokens.add(host.token)
    model.script(judged("breach"), role="Lookout")
    await ana.command("watch")
    await general.wait_for("shop/carts.py:3")
    assert len(told(general, "The watch is paused")) == 2


async def test_a_watch_that_keeps_failing_says_so_once(serve, slack, repo, ana, monkeypatch):
    monkeypatch.setattr(poll, "FAILURES_BEFORE_SAYING", 2)
    bot = await serve(**QUICKLY)
    await watching(ana, slack.general)
    repo.rename(repo.with_name("away"))
    await slack.general.wait_for("The watch has failed 2 times in a row")
    repo.with_name("away").rename(repo)
    await checked_up_to(bot, slack.general, commit(repo, {GUARD: f"{GUARD_TEXT}level: error\n"}))
    assert len(told(slack.general, "has failed")) == 1


async def test_a_file_that_is_too_large_to_check_is_named_once(serve, slack, repo, ana):
    bot = await serve(**QUICKLY)
    await watching(ana, slack.general)
    commit(repo, {"shop/table.py": "x = 1\n" * 400_000})
    await slack.general.wait_for("files over 2 MB, are not read: shop/table.py")
    await checked_up_to(bot, slack.general, commit(repo, {"shop/table.py": "x = 2\n" * 400_000}))
    commit(repo, {"shop/table.py": "x = 3\n" * 400_000, "shop/zones.py": "z = 1\n" * 400_000})
    await slack.general.wait_for("are not read: shop/zones.py")
    assert len(told(slack.general, "shop/table.py")) == 1


async def test_no_fault_or_missing_branch_hides_a_breach(serve, slack, model, repo, ana, monkeypatch):
    monkeypatch.setattr(poll, "FAILURES_BEFORE_SAYING", 2)
    await serve(**QUICKLY)
    general = slack.general
    model.always(judged("breach"), role="Lookout")
    await watching(ana, general)
    git(repo, "update-ref", "-d", "refs/heads/main")
    await general.wait_for("shop has no branch any more")
    commit(repo, {"shop/carts.py": BREACH})
    await general.wait_for("shop/carts.py:3")

    with monkeypatch.context() as faulty:
        faulty.setattr(alerts, "build_breach_alerts", None)
        commit(repo, {"shop/odd\tname.py": BREACH})
        await general.wait_for("The cause is in the server's log")
    assert "by an unknown author" in (await general.wait_for("name.py:3")).text


async def test_no_part_of_a_secret_is_shown_where_a_text_is_cut(serve, slack, model, repo, ana):
    await serve(**QUICKLY)
    model.script(judged("breach"), role="Lookout")
    await watching(ana, slack.general)
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkq" * 4] * 25, "-----END PRIVATE KEY-----"])
    token = "ghp_" + "Zq7x" * 9
    subject = f"{'Pay ' * 26}{token}"
    commit(repo, {"shop/pay.py": f'KEY = """{key}"""\n{BREACH}'}, message=subject)
    alert = await slack.general.wait_for(ALERT)
    assert "Zq7x" not in alert.text and "redis.Redis(host='carts'" in model.requests[0].text
    assert "MIIEvQ" not in model.requests[0].text and "Zq7x" not in model.requests[0].text

    commit(repo, {"notes.txt": "A note.\n"}, message=f"{'Pay ' * 46}{token}\n\n{f'{token} ' * 200}")
    model.script(call("git_log"), text("I have read the log."), role="Guide")
    await (await ana.start("ask why?")).wait_for("I have read the log.")
    assert "Pay Pay" in model.requests[-1].last and "Zq7x" not in model.requests[-1].last


async def test_no_error_is_dismissed_and_no_guard_is_weakened_in_silence(serve, slack, model, repo, ana):
    commit(repo, {GUARD: f"{GUARD_TEXT}level: error\n"})
    await serve(**QUICKLY)
    general = slack.general
    model.always(judged("dismiss"), role="Lookout")
    await watching(ana, general)
    commit(repo, {"shop/carts.py": BREACH})
    await general.wait_for("shop/carts.py:3")

    commit(repo, {"shop/probe.py": "redis.Redis()  # codeplot: allow redis-client because it is a probe\n"})
    await general.wait_for("shop/probe.py:1: a new waiver of redis-client, because it is a probe")
    commit(repo, {GUARD: "record: [\n"})
    await general.wait_for("cannot be run until mended")
    await ana.command("watch")
    assert f"but not by {GUARD}" in (await ana.private_note("will check what comes after")).text
    commit(repo, {GUARD: GUARD_TEXT})
    await general.wait_for("gives way to the change's version")
    removal = commit(repo, {GUARD: None, "shop/views.py": "pass\n"})
    assert removal[:7] in (await general.wait_for("the change removes it")).text


async def test_a_match_in_a_file_that_is_left_out_for_its_name_is_told_once(serve, slack, repo, ana):
    bot = await serve(**QUICKLY)
    await watching(ana, slack.general)
    commit(repo, {"shop/vendor/payouts.py": BREACH, "shop/vendor/clean.py": "x = 1\n"})
    await slack.general.wait_for(
        "1 file with a match, taken for tests, prose or generated code: shop/vendor/payouts.py"
    )
    await checked_up_to(bot, slack.general, commit(repo, {"shop/vendor/payouts.py": BREACH * 2}))
    commit(repo, {"shop/vendor/payouts.py": BREACH * 3, "shop/ab_test.py": BREACH})
    await slack.general.wait_for("generated code: shop/ab_test.py")
    assert len(told(slack.general, "payouts.py")) == 1
