"""Signatures, concerns and a rejection."""

import io
import re

import pytest
from pypdf import PdfReader

from tests.fakes.model import text
from tests.harness import eventually, git
from tests.scenarios.steps import adr, logged, run_out_of_time


async def drafted(model, owner, rule=""):
    model.script(adr())
    thread = await owner.start("dev add a cache")
    draft = await thread.wait_for("version 1")
    if rule:
        await owner.say(thread, f"approvers {rule}")
        await thread.wait_for("is Accepted once")
    return thread, draft


async def give_reason(person, message, label, reason):
    await person.click(message.now, label)
    await person.submit(await person.modal("Reason"), {"Reason": reason})


async def test_all_must_sign_and_a_concern_blocks(bot, model, ana, ben, cy, admin, guest):
    thread, draft = await drafted(model, ana, f"{ben.mention} {cy.mention} all")
    assert len(draft.buttons) <= 5
    await ben.click(draft, "Approve")
    assert "Proposed" in (await thread.wait_for("Signed by Ben · Awaiting @Cy")).text
    await thread.card_says("Waiting for Cy to sign")
    await run_out_of_time(bot)
    assert list((await thread.wait_for("waits for your approval")).mentions) == [cy.id]
    await guest.click(draft, "Raise a concern")
    await guest.private_note("cannot raise a concern")

    await give_reason(admin, draft, "Raise a concern", "Prices would be stale")
    stale = await thread.wait_for("Dara raised a concern: Prices would be stale")
    await run_out_of_time(bot)
    await cy.click(draft, "Approve")
    await cy.private_note("Dara's concern is still open")
    assert not thread.saying("It is Accepted") and len(thread.saying("waits for your approval")) == 1

    model.script(adr(decision="Keep each page for one minute.", revises=["decision"]))
    await ana.say(thread, "Make it one minute")
    second = await thread.wait_for("Awaiting @Ben @Cy · ✋ 1 open concern, from Dara")
    assert "Signed by" not in second.text and "Prices would be stale" in model.requests_of("Architect")[-1].text
    await give_reason(cy, second, "Raise a concern", "Nobody is on call")
    on_call = await thread.wait_for("Cy raised a concern")
    await ben.click(second, "Approve")
    await cy.click(second, "Approve")
    await ben.click(on_call, "Withdraw")
    await ben.private_note("Only Cy can withdraw")
    await ben.click(stale, "Overrule")
    await ben.private_note("can overrule")
    await cy.click(on_call, "Withdraw")
    await thread.wait_for("Withdrawn by Cy")
    assert not thread.saying("It is Accepted")
    await bot.restart()
    await give_reason(ana, stale, "Overrule", "Finance accepts a minute")
    await thread.wait_for("Ben and Cy approved version 2. It is Accepted.")
    record = (await thread.file(".md", count=3)).text
    assert "Dara raised a concern: Prices would be stale. Ana overruled it: Finance accepts a minute." in record
    assert "Cy raised a concern: Nobody is on call. Cy withdrew it." in record and "approved by Ben, Cy" in record
    assert len(model.requests_of("Architect")) == 2


async def test_an_approver_who_has_left_does_not_block(bot, model, ana, ben, cy):
    thread, draft = await drafted(model, ana, f"{ben.mention}, {cy.mention} 2")
    await ana.click(draft, "Approve")
    await ben.click(draft, "Approve")
    await thread.wait_for("Signed by Ana and Ben · Awaiting @Cy")
    cy.deleted = True
    await bot.restart()  # It forgets who people are, as it does every minute.
    await run_out_of_time(bot)
    await thread.wait_for("It is Accepted")
    assert "Cy left the workspace before signing." in (await thread.file(".md", count=2)).text


async def test_a_channels_approvers_and_the_plain_rule(bot, slack, model, ana, ben, cy, admin):
    await ana.command(f"approvers {ben.mention} all")
    await ana.private_note("Only an admin")
    await admin.command(f"approvers {ben.mention} {cy.mention} 3")
    await admin.private_note("from 1 to 2")
    await admin.command(f"approvers {ben.mention} and {cy.mention} ALL")
    await slack.general.wait_for("approved by Ben and Cy")
    thread, draft = await drafted(model, ana)
    assert "Awaiting @Ben @Cy" in draft.text
    await ben.click(draft, "Approve")
    await admin.say(thread, "approvers none")
    await thread.card_says("Waiting for Ana to review")  # Ben's signature no longer counts.

    await ana.say(thread, f"approvers {ben.mention} {cy.mention}")
    await thread.wait_for("Besides Ana and admins, Ben, Cy may approve.")
    await thread.wait_for("Ben approved version 1. It is Accepted.")
    await cy.click(draft, "Approve")
    await thread.wait_for("Cy approved version 1. It is Accepted.")
    await give_reason(ben, draft, "Raise a concern", "Too soon")
    await thread.card_says("Waiting for Ben's concern")
    await ben.click(await thread.wait_for("Ben raised a concern"), "Withdraw")
    await thread.wait_for("It is Accepted.", count=3)


async def test_a_rejected_proposal_is_published_and_found_again(bot, repo, model, ana, ben):
    thread, draft = await drafted(model, ana)
    await ben.click(draft, "Reject")
    await ben.private_note("can reject this")
    await give_reason(ana, draft, "Reject", "Nobody can run Redis")
    ended = await thread.wait_for("Rejected by Ana")
    assert not {"Approve", "Build this plan"} & set(ended.buttons)
    await ana.click(draft, "Build this plan")
    await ana.private_note("turned down")

    model.script(text("That was turned down."))
    await (await ben.start("dev cache product pages in Redis")).wait_for("That was turned down.")
    assert "Decision (rejected in its thread" in model.requests[-1].text

    await ana.click(ended, "Publish")
    await thread.wait_for("🚀")
    branch = git(repo, "branch", "--list", "--format=%(refname:short)", "codeplot/*").strip()
    git(repo, "merge", "--ff-only", branch)
    [path] = git(repo, "diff", "--name-only", "--diff-filter=A", "HEAD~").split()
    record = (repo / path).read_text()
    assert "Rejected by Ana: Nobody can run Redis" in record and "Add the cache" not in record

    for command in ("ask why do we not cache product pages in Redis?", "dev cache product pages in Redis"):
        model.script(text("It is on record."))
        await (await ana.start(command, ana.dm)).wait_for("It is on record.")
        assert path in model.requests[-1].text and "Nobody can run Redis" in model.requests[-1].text


async def test_an_interview_that_ends_in_no(bot, model, ana):
    model.script(adr(rejection="Pages are fast enough.", plan=[]))
    thread = await ana.start("dev add a cache")
    draft = await thread.wait_for("Approving records this as Rejected: Pages are fast enough.")
    assert "Unverified" not in draft.text and "Build this plan" not in draft.buttons
    await ana.click(draft, "Approve")
    await thread.wait_for("Ana rejected version 1: Pages are fast enough.")
    assert "Rejected by Ana" in (await thread.file(".md", count=2)).text and not logged(bot, "approved")


@pytest.mark.parametrize("markup", ["md", "rst"])
async def test_a_draft_as_a_pdf(bot, slack, model, ana, ben, markup):
    model.script(adr(title="Кэшировать страницы", markup=markup, context="`Redis` is there.\n\n### Load\n\nHigh."))
    thread = await ana.start("dev add a cache")
    await ben.click(await thread.wait_for("version 1"), "Export as PDF")
    await ben.private_note(".pdf in a direct message")
    await eventually(lambda: ben.dm.messages)
    [file] = ben.dm.messages[0].thread.files
    words = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(file.content)).pages)
    assert "Кэшировать страницы" in words and "A second request makes no query." in words
    assert "Load" in words and not re.search(r"[~^=`]{2}", words)


async def test_an_approval_is_announced_unless_the_owner_has_just_given_it_alone(bot, model, ana, ben, admin):
    thread, draft = await drafted(model, ana)
    await ana.click(draft, "Approve")
    accepted = await thread.wait_for("Accepted · approved by Ana")
    assert set(accepted.text.splitlines()) - set(draft.text.splitlines()) == {"Accepted · approved by Ana"}
    await thread.file(".md", count=2)
    await give_reason(ben, draft, "Raise a concern", "Too soon")
    concern = await thread.wait_for("Ben raised a concern")
    assert not thread.saying("It is Accepted")
    await ben.click(concern, "Withdraw")
    await thread.wait_for("Ana approved version 1. It is Accepted.")

    thread, draft = await drafted(model, ana)
    await admin.click(draft, "Approve")
    await thread.wait_for(f"{admin.name} approved version 1. It is Accepted.")


async def test_a_draft_names_its_record_once_and_gives_only_the_decision(bot, model, ana):
    model.script(adr(summary="Adds ADR 1: product pages are cached, e.g. In Stock. This changes documents only."))
    draft = await (await ana.start("dev add a cache")).wait_for("version 1")
    assert "\nProduct pages are cached, e.g. In Stock.\n" in draft.text and draft.text.count("ADR 1") == 1
