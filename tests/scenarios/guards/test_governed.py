"""A central repository's watch over many, its public proofs, and sources that are folders or submodules."""

import pytest

from bot.guards.governed import Governance, measure_compliance, read_central_guards
from bot.sessions.watch import compliance, governed_polls
from bot.sessions.watch.governed_poll import build_governed_prefix
from storage import polls
from tests.command_line import Shell
from tests.fakes.git_repos import commit, git, make_repository
from tests.fakes.model import text
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, RECORD, RECORD_TEXT, UNGUARDED
from tests.harness import SHOP, eventually
from tests.scenarios.guards.test_watch import FIELDS, QUICKLY, judged, propose, watching
from tests.scenarios.steps import VIEWS, adr
from tests.scenarios.trust.test_inherited_access import CONFIG, add_token

CENTRAL = {RECORD: RECORD_TEXT, GUARD: GUARD_TEXT}


async def test_many_governed_are_shown_from_the_watch(serve_for_host, host, slack, model, ana, monkeypatch):
    for module in (compliance, governed_polls):
        monkeypatch.setattr(module, "MAX_ASKED_AT_ONCE", 1)
    carts = host.add("acme/carts", UNGUARDED)
    central = host.add("acme/architecture", CENTRAL | {CONFIG: f"governs: [{host.shop}, {carts}]"})
    bot = await serve_for_host(CODEPLOT_REPO=central, **QUICKLY)
    general = slack.general
    await add_token(ana, host, general)
    await ana.command("decisions")
    assert "No breach" not in (await ana.modal("Could not be checked: acme/shop and acme/carts")).text

    # A private repository's proof stays out of the public central one's pull request, and so out of the proposal.
    model.script(propose(FIELDS | {"name": "second"}, summary="One guard."), role="Warden")
    thread = await ana.start("guard 1")
    proposal = await thread.wait_for("One guard.")
    assert "acme/carts" in proposal.text and "acme/shop" not in proposal.text
    assert "acme/shop" in (await thread.wait_for("For this thread only")).text

    async def governed_cursors():
        return [poll.cursor for poll in await bot.services.db.read(polls.list_with_prefix, prefix)]

    async def have_been_checked(count):
        return [bool(cursor.get("compliance")) for cursor in await governed_cursors()] == [True] * count

    prefix = build_governed_prefix(general.id)
    await watching(ana, general)
    await eventually(lambda: have_been_checked(2))
    await ana.command("decisions")
    assert "No breach in 1 of 2" in (await ana.modal("Broken today in acme/carts (1 place)")).text

    # A repository with no config is held to the guards, and the run that mends it is given the record.
    model.always(judged("breach"), role="Lookout")
    model.script(text("Mending."), role="Forge")
    commit(host.path("acme/shop"), {"shop/carts.py": BREACH})
    alert = await general.wait_for("shop/carts.py:3")
    since = slack.next_ts()
    await ana.click(alert, "Fix it")
    await (await ana.new_thread(since=since)).wait_for("Mending.")
    brief = model.requests_of("Forge")[0].text
    assert "The repository is acme/shop" in brief and "one place to set timeouts" in brief

    host.tokens.clear()
    await general.wait_for("acme/shop: It does not exist, or is not open to this channel")
    await ana.command("decisions")
    assert "acme/shop (" not in (await ana.modal("Could not be checked: acme/shop.")).text
    commit(host.path("acme/architecture"), {CONFIG: f"governs: [{carts}]"})
    await eventually(lambda: have_been_checked(1))
    await ana.command("watch off")
    await general.wait_for("turned off")
    assert not await governed_cursors()


async def test_a_folder_and_a_submodule_are_inherited(serve_for_host, host, tmp_path, model, ana):
    host.add("acme/architecture", CENTRAL)
    pinned = git(host.path("acme/architecture"), "rev-parse", "main")
    commit(host.path("acme/architecture"), {RECORD: RECORD_TEXT.replace("Reach Redis through", "A later title of")})
    files = {
        CONFIG: "inherits: {arch: vendor/arch, platform: platform}",
        ".gitmodules": '[submodule "arch"]\npath = vendor/arch\nurl = ../architecture.git\n',
        f"platform/{RECORD}": RECORD_TEXT.replace("Reach Redis through", "Log through"),
    }
    clone = make_repository(tmp_path / "site", SHOP | files)
    git(clone, "update-index", "--add", "--cacheinfo", f"160000,{pinned},vendor/arch")
    git(clone, "commit", "--quiet", "--message", "Add the submodule")
    site = host.add("acme/site", SHOP)
    git(clone, "push", "--quiet", "--force", host.path("acme/site"), "main")
    await serve_for_host(CODEPLOT_REPO=site)
    await ana.command("decisions")
    register = await ana.modal("arch:1: Reach Redis through the cache module")
    assert "platform:1: Log through the cache module" in register.text and "missing" not in register.text

    model.script(text("Which rule?"), role="Warden")
    await ana.click(register, "Guard this")
    await (await ana.new_thread()).wait_for("Which rule?")
    assert "The repository is acme/architecture" in model.requests[0].text
    assert f"Guard {RECORD}" in model.requests[0].text


async def test_the_terminal_builds_a_plan_in_one_repository_and_leaves_a_run_for_the_other(host, tmp_path, model):
    central = host.add("acme/architecture", CENTRAL)
    clone = make_repository(tmp_path / "site", SHOP | {CONFIG: f"inherits: {{arch: '{central}'}}"})
    settings = {"ANTHROPIC_API_KEY": model.api_key, "ANTHROPIC_BASE_URL": model.url}
    shell = Shell(tmp_path / "home", clone, **settings, CODEPLOT_ALLOWED_REPOS=host.origin)
    plan = [{"title": "Change both", "files": [VIEWS, f"@arch/{GUARD}"], "done_when": "The check passes."}]
    model.script(adr(plan=plan), role="Architect")
    model.always(text("Building."), role="Forge")
    ran = await shell.run("dev", "add a cache", stdin="approve\nbuild\n")
    command = ran.out.partition("For acme/architecture: codeplot ")[2].split()[:3]
    assert "Building." in (await shell.run(*command)).words
    first, second = (request.text for request in model.requests_of("Forge"))
    assert "The repository is site" in first and "The repository is acme/architecture" in second


@pytest.mark.parametrize("path", ["shop/vendor/payouts.py", "shop/ab_test.py"])
def test_a_match_in_a_file_that_is_left_out_is_no_all_clear(tmp_path, path):
    central = make_repository(tmp_path / "central", CENTRAL)
    carts = make_repository(tmp_path / "carts", {path: BREACH})
    at_central = (central / ".git", git(central, "rev-parse", "HEAD"))
    found = measure_compliance(Governance(*at_central, "arch", carts / ".git", git(carts, "rev-parse", "HEAD"), "a/c"))
    said = compliance.GovernedCompliance(read_central_guards(*at_central), {"a/c": found}).describe_record(RECORD)
    assert said == "Matches only in files taken for tests, prose or generated code: a/c."
