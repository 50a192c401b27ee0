"""The repository is the master copy: numbers, the base, the commit's gates, and what people have written."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from tests.harness import eventually
from tests.scenarios.publishing_steps import DECISION, QUICKLY, RECORD, edit, publish_a_record
from tests.scenarios.steps import adr, supply

TEMPLATE = """\
## Description
<!-- What and why? -->
Please describe your change.

Fixes # (issue)

## Type of change
- [x] Bug fix
- [ ] Documentation update

## How has this been tested?

## Checklist
- [ ] I have added tests
"""


@pytest.fixture
async def bot(serve, github):
    return await serve(**github.settings, **QUICKLY)


def proposed(github, number=1):
    return github.changed_paths(github.pull(number))


async def revise_and_publish(thread, model, ana, version, **fields):
    model.script(adr(**{"decision": DECISION, **fields}))
    await ana.say(thread, "Please revise it")
    await ana.click(await thread.wait_for(f"· version {version}"), "Publish")


async def test_numbers_are_free_and_one_that_is_taken_is_renumbered(bot, github, model, ana):
    thread, _ = await publish_a_record(github, model, ana)
    github.commit({"docs/decisions/0002-bens.md": "# 2. Ben's\n"}, "ben/record")
    github.open_pull("ben/record", "main", "Ben's record", "")
    await publish_a_record(github, model, ana, ask_for_token=False, title="Cache searches")
    assert proposed(github, 3) == ["docs/decisions/0003-cache-searches.md"]

    edit(github, github.pull().branch, "each rendered", "every")
    github.commit({"docs/decisions/0001-use-sqlite.md": "# 1. Use SQLite\n\n## Status\n\nAccepted\n"})
    taken = await thread.wait_for("Another record has taken the number")
    await ana.click(taken, "Renumber")
    await thread.wait_for("🚀", count=2)
    assert proposed(github) == [RECORD.replace("0001", "0004")]
    assert "Keep every product page" in github.git("show", f"{github.pull().branch}:{proposed(github)[0]}")
    await eventually(lambda: not taken.now.buttons)
    assert len(model.requests_of("Architect")) == 2 and "4" in github.pull().title


async def test_a_ticket_from_early_in_a_long_thread_leads_the_subject(serve, github, model, ana):
    await serve(**github.settings)
    github.commit({"shop/new.py": ""}, "main", "SHOP-1: add a module")
    model.script(adr())
    thread = await ana.start(f"dev {github.clone_url} add a cache")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    draft = await thread.wait_for("version 1")
    for words in ["this is SHOP-41", *(f"remark {number}" for number in range(12))]:
        await ana.say(thread, f"aside: {words}")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")
    assert github.git("log", "-1", "--format=%s", github.pull().branch).startswith("SHOP-41: ")


async def test_a_session_on_develop_passes_the_repositorys_gates(serve, github, model, ana, tmp_path):
    if not (commitlint := shutil.which("commitlint")):
        pytest.skip("commitlint is not installed")
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    author = "Codeplot Bot <bot@example.org>"
    await serve(**github.settings, CODEPLOT_GIT_AUTHOR=author, CODEPLOT_GIT_SIGNING_KEY=key.read_text())
    signed_off = "\n\nSigned-off-by: Ana <ana@example.org>"
    github.commit({".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE}, "develop", f"docs: add a template{signed_off}")
    github.commit({"shop/new.py": ""}, "develop", f"feat: add a module{signed_off}")
    title = "Cache Product Pages In Redis, And Invalidate Them Whenever A Price Or A Picture Changes."
    await publish_a_record(github, model, ana, ref="@develop", title=title)

    pull = github.pull()
    assert pull.base == "develop" and github.git("rev-list", "--count", f"develop..{pull.branch}") == "1"
    message = github.git("log", "-1", "--format=%B", pull.branch)
    assert message.startswith("docs: ") and message.endswith(f"Signed-off-by: {author}")
    rules = Path(commitlint).resolve().parents[1] / "config-conventional" / "lib" / "index.js"
    for words, code in ((message, 0), (pull.title, 0), ("Record: Cache product pages", 1)):
        linted = subprocess.run(
            [commitlint, "--config", rules], input=words, text=True, capture_output=True, cwd=tmp_path
        )
        assert linted.returncode == code, linted.stdout + linted.stderr
    (tmp_path / "signers").write_text(f"bot@example.org {key.with_suffix('.pub').read_text()}")
    verified = ["-c", f"gpg.ssh.allowedSignersFile={tmp_path / 'signers'}", "log", "-1", "--format=%G? %an <%ae>"]
    assert github.git(*verified, pull.branch) == f"G {author}"

    assert f"## Description\n\n{DECISION}" in pull.body and "Please describe" not in pull.body
    assert "- [ ] Bug fix\n- [x] Documentation update" in pull.body and "- [ ] I have added tests" in pull.body
    assert "tested?\n\nIt changes documentation only." in pull.body and "Fixes #" not in pull.body


async def test_peoples_edits_outlive_a_rename_a_conflict_and_the_merge(bot, github, model, ana):
    thread, _ = await publish_a_record(github, model, ana)
    pull, renamed = github.pull(), "docs/decisions/0007-page-cache.md"
    pull.title, pull.body = "Ben's title", pull.body.replace("Published with", "Ben was here. Published with")
    text = github.git("show", f"{pull.branch}:{RECORD}") + "\n"
    github.commit({RECORD: None, renamed: text.replace("each rendered", "every")}, pull.branch)
    await revise_and_publish(thread, model, ana, 2, consequences=["Prices can be old."])
    await thread.wait_for("🚀", count=2)
    record = github.git("show", f"{pull.branch}:{renamed}")
    assert proposed(github) == [renamed] and "Keep every product page" in record and "Prices can be old." in record
    assert pull.title == "Ben's title" and "Ben was here." in pull.body

    model.script(adr(decision=DECISION.replace("five", "two"), consequences=["Prices can be old."]))
    await ana.say(thread, "Make it two minutes")
    await thread.wait_for("Publishing version 3")
    edit(github, pull.branch, "after five minutes", "after five minutes at most", renamed)
    theirs = github.tip_of(pull.branch)
    model.script(
        adr(decision=DECISION.replace("five minutes", "two minutes at most"), consequences=["Prices can be old."])
    )
    await ana.click(thread.saying("· version 3")[0], "Publish")
    await thread.wait_for("Nothing was pushed")
    fourth = await thread.wait_for("· version 4")
    assert (
        "after five minutes at most" in model.requests_of("Architect")[-1].last and github.tip_of(pull.branch) == theirs
    )
    await ana.click(fourth, "Publish")
    await thread.wait_for("🚀", count=3)
    wanted = "Keep every product page in Redis. It expires after two minutes at most."
    assert wanted in github.git("show", f"{pull.branch}:{renamed}")

    github.merge()
    await thread.card_says("merged")
    edit(github, "main", wanted, f"{wanted}\n\nNote: search is not cached.", renamed)
    await ana.click(fourth, "Publish")
    await ana.private_note("published already")
    await ana.click(fourth, "Approve")
    await thread.wait_for("does not have this approval yet")
    await ana.click(fourth, "Publish")
    await thread.card_says("Pull request 2 · open")
    record = github.git("show", f"{pull.branch}:{renamed}")
    assert proposed(github, 2) == [renamed] and "Note: search is not cached." in record and "Accepted" in record


def store_as_first_released(bot):
    """Leaves only what the first release kept of a publication."""
    with contextlib.closing(sqlite3.connect(bot.data_dir / "codeplot.db", isolation_level=None)) as db:
        [data] = db.execute("SELECT data FROM codeplot_events WHERE type = 'published'").fetchone()
        kept = {name: json.loads(data)[name] for name in ("person", "repo", "branch", "commit", "kind", "url")}
        db.execute("UPDATE codeplot_events SET data = ? WHERE type = 'published'", [json.dumps(kept)])
        for table in ("polls", "publications", "patches"):
            db.execute(f"DELETE FROM codeplot_{table}")


@pytest.mark.parametrize("is_merged", [False, True])
async def test_a_branch_of_the_first_release_is_updated(bot, github, model, ana, is_merged):
    thread, _ = await publish_a_record(github, model, ana)
    await bot.stop()
    store_as_first_released(bot)
    branch = github.pull().branch
    if is_merged:
        github.merge()
    edit(github, "main" if is_merged else branch, "each rendered", "every")
    await bot.start()
    await revise_and_publish(thread, model, ana, 2, consequences=["Prices can be old."])
    await thread.card_says(f"Pull request {1 + is_merged} · open")
    record = github.git("show", f"{branch}:{RECORD}")
    assert "Keep every product page" in model.requests_of("Architect")[-1].last and proposed(github, 1 + is_merged) == [
        RECORD
    ]
    assert "Keep every product page" in record and "Prices can be old." in record


async def test_renumbering_takes_in_the_base_so_that_the_index_merges(bot, github, model, ana):
    index, folder = "# Decisions\n\n- [Use Django](0001-use-django.md)\n", "docs/decisions"
    record = (
        "# {}\n\n## Status\n\nAccepted\n\n## Context\n\nA need.\n\n## Decision\n\nSo.\n\n## Consequences\n\nNone.\n"
    )
    github.commit({f"{folder}/README.md": index, f"{folder}/0001-use-django.md": record.format("1. Use Django")})
    thread, _ = await publish_a_record(github, model, ana)
    index += "- [Use SQLite](0002-use-sqlite.md)\n"
    github.commit({f"{folder}/README.md": index, f"{folder}/0002-use-sqlite.md": record.format("2. Use SQLite")})
    await ana.click(await thread.wait_for("has taken the number"), "Renumber")
    await thread.wait_for("🚀", count=2)
    github.merge()
    ours = "- [Cache product pages in Redis](0003-cache-product-pages-in-redis.md)"
    assert github.git("show", f"main:{folder}/README.md") == index + ours
    assert len(github.git("ls-tree", "--name-only", f"main:{folder}").split()) == 4


async def test_a_deleted_branch_is_published_afresh(bot, github, model, ana):
    thread, draft = await publish_a_record(github, model, ana)
    github.pull().state = "closed"
    github.git("branch", "--delete", "--force", github.pull().branch)
    await thread.card_says("closed")
    await ana.click(draft, "Publish")
    await thread.card_says("Pull request 2 · open")
    assert proposed(github, 2) == [RECORD]


async def test_a_real_hosts_rules_are_named(serve, gitea, model, ana):
    await serve(**gitea.settings)
    gitea.protect("codeplot/*", enable_push=False)
    model.script(adr())
    thread = await ana.start(f"dev {gitea.clone_url} add a cache")
    await supply(ana, await thread.wait_for("I need access to read"), gitea.token)
    draft = await thread.wait_for("version 1")
    await ana.click(draft, "Publish")
    await thread.wait_for("The branch is protected")
    gitea.protect("codeplot/*", enable_push=True, require_signed_commits=True)
    await ana.click(draft, "Publish")
    await thread.wait_for("takes only signed commits")
