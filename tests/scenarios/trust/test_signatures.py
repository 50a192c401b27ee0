"""A signature covers the text that was signed, and an admin's rule cannot be weakened."""

import pytest

from tests.fakes.model import text
from tests.harness import eventually
from tests.scenarios.publishing_steps import DECISION, QUICKLY, RECORD, edit, publish_a_record
from tests.scenarios.steps import GREETING, adr, logged, prd, supply

OPPOSITE = "Never cache a product page."


def on_branch(github, path=RECORD):
    return github.git("show", f"{github.pull().branch}:{path}")


async def remembered(model, ana, github):
    """What a later session in the channel is given from memory."""
    model.script(text("Later."))
    await (await ana.start(f"dev {github.clone_url} speed up search")).wait_for("Later.")
    return model.requests[-1].text.partition("From earlier sessions")[2].partition("(source:")[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (DECISION, OPPOSITE),
        ("five minutes", "fifty minutes"),
        ("Keep each", "Do not keep each"),
        ("five minutes", "五十分"),
    ],
)
async def test_approvers_see_a_pushed_change_before_they_sign(serve, github, model, ana, old, new):
    await serve(**github.settings)
    thread, draft = await publish_a_record(github, model, ana)
    edit(github, github.pull().branch, old, new)
    await ana.click(draft, "Approve")
    await ana.private_note("Read the change")
    change = await thread.wait_for("has changed")
    assert new in change.text and not thread.saying("approved")

    await ana.click(change, "Approve")
    await thread.wait_for("does not have this approval yet")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀", count=2)
    assert new in on_branch(github) and "Accepted" in on_branch(github)
    assert new in github.pull().body and DECISION not in github.pull().body
    assert new in await remembered(model, ana, github)


async def test_publish_writes_no_name_over_a_change_that_came_after_the_signature(serve, github, model, ana):
    await serve(**github.settings)
    thread, draft = await publish_a_record(github, model, ana)
    await ana.click(draft, "Approve")
    await thread.wait_for("does not have this approval yet")
    edit(github, github.pull().branch, "Keep each", "Ne pas garder")
    await ana.click(draft, "Publish")
    await thread.wait_for("Nothing was pushed")
    assert "Ne pas garder" in (await thread.wait_for("has changed")).text
    assert "Accepted" not in on_branch(github) and "Approved by" not in github.pull().body


async def test_whitespace_and_a_new_number_keep_the_signatures(serve, github, model, ana):
    bot = await serve(**github.settings)
    thread, draft = await publish_a_record(github, model, ana)
    await ana.click(draft, "Approve")
    await thread.wait_for("does not have this approval yet")
    renamed = RECORD.replace("0001", "0007")
    title, rest = on_branch(github).split("\n", 1)
    tidied = f"{title.replace('1', '7')}\n{rest.replace('Redis. It', 'Redis.  It')}\n"
    github.commit({RECORD: None, renamed: tidied}, github.pull().branch)
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀", count=2)
    assert "Accepted" in on_branch(github, renamed) and not logged(bot, "record_edited")


@pytest.mark.parametrize("is_seen_before_the_merge", [False, True])
async def test_a_change_that_is_merged_is_told_and_remembered(serve, github, model, ana, is_seen_before_the_merge):
    bot = await serve(**github.settings, **QUICKLY)
    thread, draft = await publish_a_record(github, model, ana)
    await ana.click(draft, "Approve")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀", count=2)
    if not is_seen_before_the_merge:
        await bot.stop()
    edit(github, github.pull().branch, DECISION, OPPOSITE)
    if is_seen_before_the_merge:
        await thread.wait_for("has changed")
    github.merge()
    if not is_seen_before_the_merge:
        await bot.start()
    await thread.wait_for("was merged")
    change = await thread.wait_for("has changed")
    assert OPPOSITE in change.text and "Ana" in change.text
    memory = await remembered(model, ana, github)
    assert OPPOSITE in memory and "Keep each" not in memory and "Approved by" not in memory


@pytest.mark.parametrize(
    ("title", "is_merge_seen"),
    [("Cache search results", True), ("Cache product pages in Redis", True), ("Suchergebnisse cachen", False)],
)
async def test_a_second_decision_is_a_second_record(serve, github, model, ana, title, is_merge_seen):
    bot = await serve(**github.settings, **(QUICKLY if is_merge_seen else {}))
    thread, draft = await publish_a_record(github, model, ana)
    await ana.click(draft, "Approve")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀", count=2)
    github.merge()
    first = github.git("show", f"main:{RECORD}")
    if is_merge_seen:
        await thread.wait_for("was merged")
    model.script(adr(title=title, decision="Results of a search are held for ten seconds."))
    await ana.say(thread, "now write the second one")
    second = await thread.wait_for("· version 2")
    await ana.click(second, "Approve")
    await ana.click(second, "Publish")
    await eventually(lambda: logged(bot, "published") == 3)
    [path] = github.changed_paths(github.pull(2))
    assert "/0002-" in path and github.git("show", f"{github.pull(2).branch}:{RECORD}") == first
    assert "ADR 2" in second.text and "now write the second" not in github.pull(2).body
    model.script(text("Later."))
    await (await ana.start(f"dev {github.clone_url} speed up search")).wait_for("Later.")
    memories = model.requests[-1].text.partition("From earlier sessions")[2].splitlines()[1:3]
    assert "under review" in memories[0] and "Keep each" in memories[1] and "under review" not in memories[1]


async def test_a_second_decision_does_not_take_the_place_of_a_revision_of_the_merged_one(serve, github, model, ana):
    bot = await serve(**github.settings)
    thread, _ = await publish_a_record(github, model, ana)
    github.merge()
    model.script(adr(decision=DECISION.replace("five", "ten")), adr(title="Cache searches", decision="For a second."))
    for version in (2, 3):
        await ana.say(thread, "Next")
        await ana.click(await thread.wait_for(f"· version {version}"), "Publish")
        await eventually(lambda count=version: logged(bot, "published") == count)
    assert github.changed_paths(github.pull(2)) == [RECORD]
    assert github.changed_paths(github.pull(3)) == ["docs/decisions/0002-cache-searches.md"]


async def test_a_prd_that_was_merged_unsigned_is_not_remembered_as_approved(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    model.script(prd())
    thread = await ana.start(f"pm {github.clone_url} wish lists")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await ana.click(await thread.wait_for("version 1"), "Publish")
    await thread.wait_for("🚀")
    github.merge()
    await thread.wait_for("was merged")
    assert "nobody approved" in await remembered(model, ana, github)


async def test_an_owner_can_only_tighten_an_admins_rule(bot, slack, ana, ben, cy, admin):
    await admin.command(f"approvers {ben.mention} {cy.mention} all")
    await slack.general.wait_for("Ben and Cy")
    thread = await ana.start("dev")
    await thread.wait_for(GREETING)
    both = f"{ben.mention} {cy.mention}"
    for rule in ("none", both, f"{both} 1", f"{ana.mention} all", f"{both} {ana.mention} 2"):
        await ana.say(thread, f"approvers {rule}")
    await eventually(lambda: logged(bot, "whispered") == 5)
    await ana.private_note("only an admin can")
    await ana.say(thread, f"approvers {both} {ana.mention} all")
    await thread.wait_for("Ben, Cy and Ana")
    await admin.say(thread, "approvers none")
    await thread.wait_for("nobody may approve")


async def test_a_group_sets_no_rule_and_says_so(bot, model, ana, ben):
    thread = await ana.start("dev")
    await thread.wait_for(GREETING)
    group = "<!subteam^S1|@architects>"
    for rule in (f"{group} all", f"{ben.mention} and {group} 2", "@architects all", "<!here>"):
        await ana.say(thread, f"approvers {rule}", raw=True)
    await eventually(lambda: logged(bot, "whispered") == 4)
    await ana.private_note("No rule was set")
    assert not model.requests
