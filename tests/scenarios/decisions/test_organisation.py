"""On a real Gitea: a central repository, and three that inherit from it."""

import asyncio

from tests.command_line import Shell
from tests.fakes.git_repos import git
from tests.fakes.hosts.gitea import GiteaRepository
from tests.fakes.model import call, text
from tests.guard_samples import BREACH, RECORD_TEXT
from tests.harness import SHOP, eventually
from tests.scenarios.guards.test_watch import FIELDS, judged, propose, told
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.steps import VIEWS, adr, question, supply

CONFIG = ".codeplot/config.yml"
NO_CACHES = "adr/0017-keep-no-caches.md"
NO_CACHES_TEXT = RECORD_TEXT.replace("1. Reach Redis through the cache module", "17. Keep no caches").replace(
    "Only `shop/cache.py` talks to Redis.", "No service keeps a cache."
)
TITLE = "Reach Redis through one module"
STEPS = ("Add the module", "Move the carts")
NEW_RECORD = "adr/0018-reach-redis-through-one-module.md"


def step(title, *files):
    return {"title": title, "files": list(files), "done_when": "Its tests pass."}


async def test_a_decision_of_the_organisation_is_made_guarded_watched_and_built(
    serve, gitea_server, tmp_path, slack, model, ana
):
    arch = GiteaRepository(gitea_server, {NO_CACHES: NO_CACHES_TEXT}, tmp_path / "arch")
    inheriting = SHOP | {CONFIG: f"inherits:\n  arch: {arch.clone_url}\n"}
    shop, carts, search = (GiteaRepository(gitea_server, inheriting, tmp_path / name) for name in ("a", "b", "c"))
    gone = f"{gitea_server.origin}/acme/gone.git"
    arch.commit({CONFIG: f"governs: [{shop.clone_url}, {carts.clone_url}, {search.clone_url}, {gone}]\n"})
    carts.commit({"shop/old.py": BREACH})
    await serve(**arch.settings, **QUICKLY, CODEPLOT_REPO=arch.clone_url)
    general = slack.general
    in_carts = f"@{carts.name.partition('/')[2]}"

    # An interview in one of the three meets the inherited record, and its decision goes to the central repository.
    conflict = question(
        "The goal conflicts with arch:17. Change that for everyone?", "Yes", "No", citations=["arch:17"]
    )
    plan = [step(STEPS[0], VIEWS), step(STEPS[1], f"{in_carts}/shop/old.py")]
    decision = adr(title=TITLE, repository="arch", supersedes="arch:17", plan=plan, citations=[VIEWS, "arch:17"])
    model.script(conflict, call("git_clone", url=carts.clone_url), decision, role="Architect")
    thread = await ana.start(f"dev {shop.clone_url} add a cache, here and in {carts.clone_url}")
    await supply(ana, await thread.wait_for("I need access to read"), shop.token)
    asked = await thread.wait_for("The goal conflicts with [`arch:17`]")
    assert "arch:17: Keep no caches (accepted" in model.requests[0].text
    assert f"{arch.web_url}/src/commit/{arch.git('rev-parse', 'main')}/{NO_CACHES}" in asked.text
    await ana.click(asked, "1 ")
    draft = await thread.wait_for("version 1")
    assert f"ADR 18: {TITLE}" in draft.text and f"sends it to {arch.name}" in draft.text
    assert "nverified" not in draft.text
    await ana.click(draft, "Approve")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")
    assert not shop.pulls
    assert arch.git("diff", "--name-only", f"main...{arch.pull().branch}").split() == [NO_CACHES, NEW_RECORD]
    await eventually(lambda: asyncio.to_thread(arch.merge))
    merged = await thread.wait_for("was merged")

    # Warden proves its guard on all three.
    model.script(propose(FIELDS | {"record": NEW_RECORD}, summary="One guard."), role="Warden")
    await ana.click(merged, "Guard this")
    guarding = await ana.new_thread()
    proposal = await guarding.wait_for("One guard.")
    await ana.click(proposal, "Publish")
    await guarding.wait_for("🚀")
    proof = {
        line.split("`")[1]: line for line in arch.pull(2).body.split("\n") if line.startswith("- I") and "`" in line
    }
    assert "it finds 1 place: [`shop/old.py:3`]" in proof[carts.name]
    assert "it finds nothing" in proof[shop.name] and "it finds nothing" in proof[search.name]
    assert "could not be tried on" in proof["acme/gone"]
    await eventually(lambda: asyncio.to_thread(arch.merge, 2))

    # On a laptop, the check reports the breach.
    laptop = Shell(tmp_path / "home", tmp_path / "b")
    helper = f"!f() {{ echo username=ana; echo password={arch.token}; }}; f"
    git(tmp_path, "config", "--file", laptop.home / ".gitconfig", "credential.helper", helper)
    assert (await laptop.run("decisions", "sync")).code == 0
    checked = await laptop.run("check")
    assert "shop/old.py:3: warning" in checked.out and f"arch:18: {TITLE}" in checked.out

    # One watch covers them all.
    model.always(judged("breach"), role="Lookout")
    await ana.command("watch")
    await general.wait_for("The watch covers the 4 that it governs")
    search.commit({"shop/index.py": BREACH})
    alert = await general.wait_for("shop/index.py:3")
    assert f"New code may go against *arch:18: {TITLE}*, in {search.name}" in alert.text
    assert "Keep each rendered product page" in model.requests_of("Lookout")[0].last
    await general.wait_for("acme/gone: It does not exist, or is not open to this channel")
    await ana.command("decisions")
    register = (await ana.modal("Broken today")).text
    assert f"Broken today in {carts.name} (1 place) and {search.name} (1 place)." in register
    assert "Could not be checked: acme/gone. No breach in 1 of 4." in register

    # The code is mended where it is, and the guard where it is kept.
    model.script(text("Which guard?"), role="Warden")
    since = slack.next_ts()
    await ana.click(alert, "Not a breach")
    mending = await ana.new_thread(since=since)
    await mending.wait_for("Which guard?")
    assert (
        arch.name in mending.card.now.text
        and f"Mend redis-client, the guard of {NEW_RECORD}" in model.requests[-1].text
    )

    # The plan is handed off as one issue, beside its record.
    await ana.click(draft.now, "Hand off")
    await thread.wait_for("handed the plan off as issue")
    [issue] = arch.list_issues()
    _, for_shop, for_carts, *guards = issue.body.split("### In ")
    assert shop.name in for_shop and STEPS[0] in for_shop and STEPS[1] not in for_shop
    assert carts.name in for_carts and STEPS[1] in for_carts and "Changes: `shop/old.py`" in for_carts
    assert len(guards) == 2 and all("redis-client" in each for each in guards)
    assert not shop.list_issues() and not carts.list_issues()

    # Each repository that the plan changes gets a run, with its own steps.
    model.always(text("Building."), role="Forge")
    since = slack.next_ts()
    await ana.click(draft.now, "Build this plan")
    for run in [await ana.new_thread(since=since), await ana.new_thread(since=since)]:
        await run.wait_for("Building.")
    briefs = [request.text for request in model.requests_of("Forge")]
    assert len(briefs) == 2
    for repo, own_step, other_step in ((shop, *STEPS), (carts, *reversed(STEPS))):
        (brief,) = [each for each in briefs if f"The repository is {repo.name} " in each]
        tasks = brief.partition("Its steps are your tasks already")[2].partition("<document>")[0]
        assert own_step in tasks and other_step not in tasks
        assert f"arch:18: {TITLE} (accepted" in brief
        assert ("Decision (accepted)" in brief) == (repo is shop)
    assert len(told(general, "New code may go against")) == 1
