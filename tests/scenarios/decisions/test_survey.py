"""A survey takes a repository from no records to one pull request of them, and invents no reason."""

import asyncio
import time
from pathlib import Path

import pytest

from bot.schedule import Clock
from storage import sessions
from tests.command_line import Shell
from tests.fakes.git_repos import commit
from tests.fakes.model import call, text
from tests.harness import SHOP, eventually, git
from tests.scenarios.publishing_steps import QUICKLY, edit
from tests.scenarios.steps import logged, session_of, supply
from tests.unit.coding_agents.test_hook import Agent

CARTS = "Keep carts in Redis"
MAIL = "Send mail from a queue"
DOCKER = "Ship as a Docker image"
WHY_MAIL = "Checkout hung whenever the mail server was down."
WHY_CARTS = "the session table locked up on Black Friday"
HISTORY = [
    ("2021-03-04", {"requirements.txt": "redis\n", "shop/carts/store.py": "import redis\n"}, "Add Redis"),
    ("2022-05-06", {"shop/mail/queue.py": "JOBS = []\n"}, f"Queue mail\n\n{WHY_MAIL}"),
    ("2023-07-08", {"Dockerfile": "FROM python\n"}, "Add a Dockerfile, thanks @ben"),
]
FIRST = "docs/decisions/0001-keep-carts-in-redis.md"
SECOND = "docs/decisions/0002-send-mail-from-a-queue.md"
THIRD = "docs/decisions/0003-ship-as-a-docker-image.md"


def add_history(clone):
    """Commit three decisions by Ben, and return their ids."""
    ids = []
    for day, files, message in HISTORY:
        commit(clone, files, message=message)
        git(clone, "commit", "--quiet", "--amend", "--no-edit", f"--date={day}T12:00Z", "--author=Ben <b@example.com>")
        ids.append(git(clone, "rev-parse", "HEAD"))
    return ids


def offer(*picks):
    return call("offer_picks", picks=[{"title": title, "commit": commit_id} for title, commit_id in picks])


def record(title, commit_id, path, *reasons, **more):
    return {
        "title": title,
        "commits": [commit_id[:8]],
        "context": "The shop serves a catalog and carts.",
        "decision": f"{title}, in `{path}`.",
        "reasons": list(reasons),
        "applies_to": [path],
        "citations": [f"{path}:1"],
    } | more


def submit(*records):
    return call("submit_survey", records=records, summary="This records decisions that are in the code already.")


async def test_a_survey_goes_from_nothing_to_merged_records(serve, gitea, slack, model, ana, ben, cy, tmp_path):
    clone = tmp_path / "bens-clone"
    carts, mail, docker = add_history(clone)
    git(clone, "push", "--quiet", "origin", "main")
    root = git(clone, "rev-list", "--max-parents=0", "HEAD")
    bot = await serve(**gitea.settings, **QUICKLY, CODEPLOT_REPO=gitea.clone_url)
    minor = [(f"Follow convention {letter}", root) for letter in "ABCDEFG"]
    picks = [(CARTS, carts), (MAIL, mail), *minor, (DOCKER, docker)]
    why_carts = call("ask_reason", pick=1, commit=carts, question=f"Why Redis, <@{ben.id}> <!channel>?")
    why_docker = call("ask_reason", pick=10, commit=docker, question="Why Docker?")
    model.script(offer((CARTS, "abcdef12")), offer(*picks), why_carts, why_carts, why_docker, role="Surveyor")

    thread = await ana.start("survey")
    await supply(ana, await thread.wait_for("I need access to read"), gitea.token)
    offered = await thread.wait_for("should be recorded?")
    briefed, refused = model.requests_of("Surveyor")
    assert "redis" in briefed.text.partition("<suggestions>")[2] and "is no commit" in refused.last
    assert f"10. {DOCKER}" in offered.text
    await ana.say(thread, "1, 2 and 10")

    asked = await thread.wait_for("Why Redis")
    assert "Ben made the change on 2021-03-04" in asked.text and not asked.mentions
    await bot.restart()
    await ben.click(asked, "Send", {"Your words": f"I think {WHY_CARTS}."})
    asked = await thread.wait_for("Why Docker?")
    assert "is not asked twice" in model.requests[-1].last

    async def is_archived_after_eight_days():
        await bot.services.db.write(sessions.update, session_of(thread), updated_at=time.time() - 8 * 86_400)
        await Clock(bot.services).tick()
        return thread.saying("Archived after")

    await eventually(is_archived_after_eight_days)

    from_ben = {"text": "The session table probably locked up on Black Friday.", "said": WHY_CARTS}
    from_commit = {"text": WHY_MAIL, "said": WHY_MAIL, "source": mail[:8]}
    invented = {"text": "Deployments had to be repeatable.", "said": "deployments had to be repeatable"}
    sound = [
        record(MAIL, mail, "shop/mail/queue.py", from_commit),
        record(CARTS, carts, "shop/carts/store.py", from_ben),
    ]
    disguised = record(DOCKER, docker, "Dockerfile", decision="We use Docker because it is repeatable.")
    stubborn = submit(*sound, record(DOCKER, docker, "Dockerfile", invented))
    model.script(stubborn, submit(*sound, disguised), stubborn, role="Surveyor")
    await cy.click(asked, "Send", {"Tick any": ["1. The reason was not recorded"]})
    draft = await thread.wait_for("3 past decisions")
    first_fault, second_fault = (request.last for request in model.requests_of("Surveyor")[-2:])
    assert "do not come from one teammate" in first_fault and "A reason stands only in `reasons`" in second_fault
    assert "6 of 6 citations checked" in draft.text and f"A reason for “{DOCKER}” is left out" in draft.text
    [reading] = model.requests_of("Reader")
    assert f"They stand in {mail[:8]}" in reading.text and "Never ask for a reason" in str(reading.body["system"])

    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")
    [pull] = gitea.pulls
    assert gitea.git("diff", "--name-only", f"main...{pull.branch}").split() == [FIRST, SECOND, THIRD]
    first, second, third = (gitea.git("show", f"{pull.branch}:{path}") for path in (FIRST, SECOND, THIRD))
    assert "Date: 2021-03-04" in first and "Proposed" in first and "(As Ben recalled it" in first
    assert f"{WHY_MAIL} (From commit [`{mail[:8]}`]({gitea.web_url}/commit/{mail}).)" in second
    assert "The reason was not recorded." in third and "repeatable" not in third
    assert not any(word in first + second + third for word in ("alternative", "plan"))

    edit(gitea, pull.branch, "a catalog and carts", "a catalog, carts and mail", SECOND)
    await thread.wait_for("a catalog, carts and mail")  # A signature covers each record, and not only the first.
    await ana.click(draft, "Approve")
    await thread.wait_for("Accepted · approved by Ana")
    await ana.click(draft, "Publish")
    await eventually(lambda: logged(bot, "published") == 2)
    assert "Accepted" in gitea.git("show", f"{pull.branch}:{THIRD}")
    await eventually(lambda: asyncio.to_thread(gitea.merge))
    merged = await thread.wait_for("was merged")
    assert "a catalog, carts and mail" in gitea.git("show", f"main:{SECOND}") and len(gitea.pulls) == 1
    assert not any(message.mentions for message in thread.messages if message.from_bot and "Ben" in message.text)

    model.script(text("None of them rules anything out."), role="Warden")
    await ana.click(merged, "Guard this")
    await (await ana.new_thread()).wait_for("None of them rules anything out.")
    assert f"{MAIL}; {CARTS}; {DOCKER}" in model.requests_of("Warden")[0].text

    model.script(call("answer", text="The session table locked up.", citations=["1"]), role="Guide")
    answer = await (await ben.start("ask why are carts in Redis?")).wait_for("The session table locked up.")
    assert "Black Friday" in model.requests_of("Guide")[0].text and "unverified" not in answer.text

    git(clone, "switch", "--quiet", "main")
    delivered = await asyncio.to_thread(Agent(clone).read, "shop/carts/store.py")
    assert CARTS in delivered and MAIL not in delivered

    again = offer(("Store baskets in Redis", carts), minor[0], ("Store products in SQLite", root))
    model.script(again, text("Nothing else deserves a record."), role="Surveyor")
    await (await ana.start("survey")).wait_for("Nothing else deserves a record.")
    briefed, refused = model.requests_of("Surveyor")[-2:]
    assert "redis" not in briefed.text.partition("<suggestions>")[2].partition("</suggestions>")[0]
    assert refused.last.count("It has a record, or the team has turned it down") == 2 and "SQLite" not in refused.last


async def test_the_answer_none_turns_every_pick_down_and_other_words_do_not(bot, serve, repo, model, ana, tmp_path):
    picks = offer((CARTS, git(repo, "rev-parse", "HEAD")))
    for answer in ("Let me ask Ben first.", "None of these."):
        model.script(picks, text("Very well."), role="Surveyor")
        thread = await ana.start("survey")
        await thread.wait_for("should be recorded?")
        await ana.say(thread, answer)
        await thread.wait_for("Very well.")
    model.script(picks, text("Nothing is left."), role="Surveyor")
    await (await ana.start("survey")).wait_for("Nothing is left.")
    assert "turned it down" in model.requests[-1].last

    git(tmp_path, "init", "--quiet", "empty")
    await bot.stop()
    await serve(CODEPLOT_REPO=tmp_path / "empty")
    model.script(text("It has no history."), role="Surveyor")
    thread = await ana.start("survey")
    await thread.wait_for("It has no history.")
    assert "has no commits yet" in model.requests[-1].text and not thread.saying("could not")


async def test_a_survey_in_the_terminal_follows_the_repositorys_records(tmp_path, repo, model):
    old = "# 1. No caches\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n\n## Context\n\nA.\n\n## Decision\n\nNone.\n"
    index = "# Decisions\n\n- [1. No caches](0001-no-caches.md)\n"
    commit(repo, {"doc/adr/0001-no-caches.md": old, "doc/adr/README.md": index})
    carts, mail, docker = add_history(repo)
    from_readme = {"text": "The shop is small.", "said": SHOP["README.md"].split("\n")[2], "source": "README.md"}
    model.script(
        offer((CARTS, carts), (MAIL, mail), (DOCKER, docker)),
        call("ask_reason", pick=1, commit=carts, question="Why Redis?"),
        submit(
            record(CARTS, carts, "shop/carts/store.py", {"text": "A table locked up.", "said": WHY_CARTS}),
            record(DOCKER, docker, "Dockerfile", from_readme),
        ),
        offer(("Queue the mail", mail)),
        text("Nothing is left."),
    )
    shell = Shell(tmp_path / "home", repo, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    (shell.home / ".gitconfig").write_text("[user]\nname = Ana Lima\n")
    try:
        done = await shell.run("survey", stdin=f"1 and 3\n{WHY_CARTS}\napprove\npublish\n")
        await shell.run("survey", stdin="")
    finally:
        shell.close()
    assert "Wrote doc/adr/0003-ship-as-a-docker-image.md" in done.out, done.out
    assert "`codeplot guard`" in done.out
    written = (repo / "doc/adr/0002-keep-carts-in-redis.md").read_text()
    assert written.startswith(f"# 2. {CARTS}\n\nDate: 2021-03-04\n\n## Status\n\nAccepted")
    assert "As Ana Lima recalled it" in written and "This applies to `shop/carts/store.py`." in written
    assert "(From `README.md`.)" in (repo / "doc/adr/0003-ship-as-a-docker-image.md").read_text()
    assert (repo / "doc/adr/README.md").read_text().splitlines()[3:] == [
        f"- [2. {CARTS}](0002-keep-carts-in-redis.md)",
        f"- [3. {DOCKER}](0003-ship-as-a-docker-image.md)",
    ]
    branch = git(repo, "branch", "--list", "codeplot/*", "--format=%(refname:short)")
    published = git(repo, "diff", "--name-only", f"main...{branch}").split()
    assert branch in done.out and [Path(path).name[:4] for path in published] == ["0002", "0003", "READ"]
    assert all(git(repo, "show", f"{branch}:{path}") == (repo / path).read_text().strip() for path in published)
    assert f"in any words:\n- {CARTS}\n- {MAIL}\n- {DOCKER}" in model.requests[-2].text
    assert "turned it down" in model.requests[-1].last


@pytest.mark.parametrize("is_squashed", [False, True], ids=["shallow", "squashed"])
async def test_a_first_commit_names_no_decider_and_a_rejected_survey_leaves_nothing(tmp_path, repo, model, is_squashed):
    *_, tip = add_history(repo)
    clone = tmp_path / "shallow"
    git(tmp_path, "clone", "--quiet", "--depth=1", repo.as_uri(), clone)
    if is_squashed:
        git(clone, "checkout", "--quiet", "--orphan", "imported")
        git(clone, "commit", "--quiet", f"--reuse-message={tip}")
        git(clone, "fetch", "--quiet", "--unshallow")
        tip = git(clone, "rev-parse", "HEAD")
    why = call("ask_reason", pick=1, commit=tip, question="Why Redis?")
    model.script(offer((CARTS, tip)), why, submit(record(CARTS, tip, "shop/carts/store.py")))
    shell = Shell(tmp_path / "home", clone, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    done = await shell.run("survey", stdin="1\n1\nreject\nNot now\npublish\n")
    assert "Ben" not in done.words and "Date: 2023" not in done.words, done.out
    for said in ("2023-07-08 or earlier", "Deciders: not recorded", "stood already on 2023", "nothing to publish"):
        assert said in done.words, done.out
    assert "The records" in done.out.partition("For the pull request's description:")[2]
    assert "details>" not in done.out and "summary>" not in done.out
    assert not git(clone, "status", "--short") and not git(clone, "branch", "--list", "codeplot/*")


async def test_a_remote_repositorys_records_are_saved_each_in_its_own_file(tmp_path, model, host):
    url = host.add("acme/open", SHOP)
    root = git(tmp_path, "ls-remote", url, "HEAD").split()[0]
    model.script(submit(record(CARTS, root, "README.md"), record(MAIL, root, "README.md")))
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    shell = Shell(tmp_path / "home", folder, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    done = await shell.run("survey", "--repo", url, stdin="approve\n")
    assert f"Wrote {Path(SECOND).name}" in done.out, done.out
    first, second = ((folder / Path(path).name).read_text() for path in (FIRST, SECOND))
    assert CARTS in first and MAIL not in first and MAIL in second and "Accepted" in second
