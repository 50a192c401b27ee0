import re
import time
from dataclasses import replace

import pytest
from cryptography.fernet import Fernet

from storage.secrets import credentials
from tests.fakes.model import text
from tests.fakes.slack.workspace import BOT_USER
from tests.fakes.sshd import SshServer
from tests.harness import SHOP, eventually
from tests.scenarios.steps import adr, question, supply

ASKED = "I need access to read acme/shop"
READ = "I have read acme/shop"


async def stored(bot):
    return await bot.services.db.read(credentials.list_all)


async def saved(host, ana, ben, **fields):
    thread = await ana.start(f"dev {host.shop}")
    await supply(ben, await thread.wait_for(ASKED), host.token, **fields)
    await thread.wait_for(READ)
    return thread


async def test_a_teammate_supplies_a_token_once_for_the_channel(
    serve_for_host, database_url, host, slack, model, ana, ben
):
    bot = await serve_for_host(DATABASE_URL=database_url)
    model.always(question())
    thread = await ana.start(f"dev {host.shop} add a cache")
    request = await thread.wait_for(ASKED)
    assert request.buttons == ["Provide token", "Use SSH", "Skip", "Custom response"]
    await thread.card_says("Waiting for a teammate")
    assert not model.requests
    await bot.restart()
    await supply(ben, request, f" `Bearer {host.token}` ")
    await thread.wait_for("Which reads")
    await thread.wait_for("✓ Supplied by Ben")
    await ana.click(request, "Skip")
    await ana.private_note("Ben supplied a credential")

    await (await ana.start(f"dev {host.shop}")).wait_for(READ)
    await (await ana.start(f"dev {host.shop}", slack.private)).wait_for(ASKED)
    await ana.command("credentials")
    listed = await ana.private_note(f"Git token for {host.host}/acme/*")
    assert "supplied by Ben" in listed.text and "last used for Ana" in listed.text


async def test_a_wrong_token_is_rejected_and_not_saved(serve_for_host, host, ana, ben):
    bot = await serve_for_host()
    host.hide_private = True
    thread = await ana.start(f"dev {host.shop}")
    first = await thread.wait_for(ASKED)
    await ben.click(first, "Provide token")
    form = await ben.modal()
    assert (
        "does not cover"
        in (await ben.submit(form, {"Token": host.token, "Scope": f"{host.host}/acme-labs/*"})).errors["Scope"]
    )
    assert (await ben.submit(form, {"Token": "two words"})).errors["Token"]
    await ben.submit(form, {"Token": "not-the-token"})
    again = await thread.wait_for("The token from Ben was rejected")
    assert await stored(bot) == []
    await supply(ben, again, host.token)
    await thread.wait_for(READ)


@pytest.mark.parametrize("fate", ["revoked at the host", "revoked here", "expired", "key lost"])
async def test_a_token_that_no_longer_works_leads_to_a_new_request(serve_for_host, host, ana, ben, fate):
    bot = await serve_for_host()
    await saved(host, ana, ben)
    [credential] = await stored(bot)
    if fate == "revoked at the host":
        host.tokens.clear()
    elif fate == "revoked here":
        await ana.command(f"credentials revoke {credential.id}")
        await ana.private_note("Only Ben")
        await ben.command("credentials")
        await ben.click(await ben.private_note("Git token"), "Revoke")
        await ben.private_note("Revoked")
        assert (await stored(bot))[0].ciphertext is None
    elif fate == "expired":
        await bot.services.db.write(credentials.revoke, credential.id)
        await bot.services.db.write(credentials.add, replace(credential, id="old", expires_at=time.time() - 1))
    else:
        await bot.restart(CODEPLOT_ENCRYPTION_KEYS=Fernet.generate_key().decode())
        assert "cannot be decrypted" in bot.log and await stored(bot) == [credential]
    await (await ana.start(f"dev {host.shop}")).wait_for(ASKED)


async def test_reach_and_asking_first(serve_for_host, host, slack, ana, ben, admin):
    await serve_for_host()
    await saved(host, ana, ben, Reach="This session")
    await saved(host, ana, ben, Options=False)
    thread = await ana.start(f"dev {host.shop}")
    await ana.click(await thread.wait_for(ASKED), "Use saved credential")
    await thread.wait_for(READ)

    await ben.command("credentials add")
    assert "The workspace" not in (await ben.modal()).options
    await admin.command("credentials add")
    await admin.submit(await admin.modal(), {"Token": host.token, "Scope": host.host, "Reach": "The workspace"})
    await admin.private_note("Saved")
    await (await ana.start(f"dev {host.shop}", slack.private)).wait_for(READ)


async def test_a_deploy_key_works_once_the_host_key_is_approved(serve, model, ana, ben):
    with SshServer() as sshd:
        url = sshd.add("acme/shop", SHOP)
        await serve(CODEPLOT_ALLOWED_REPOS=sshd.host)
        model.script(adr())
        thread = await ana.start(f"dev {url}")
        request = await thread.wait_for("I need access")
        await ben.click(request, "Use SSH")
        public = re.search(r"ssh-ed25519 \S+", (await ben.modal()).text)[0]
        await ben.click(request, "Use SSH")
        sshd.authorize(public)
        await ben.submit(await ben.modal(public))

        trust = await thread.wait_for(sshd.fingerprint)
        await ben.click(trust, "Approve")
        await ben.private_note("Only Ana")
        await ana.click(trust, "Approve")
        await thread.wait_for("I have read")
        again = await ana.start(f"dev {url} add a cache")
        await ana.click(await again.wait_for("ADR 1"), "Publish")
        await again.wait_for("published the branch codeplot/cache-product-pages")
        reason = await again.wait_for("opens no pull request")
        assert "CODEPLOT_GITHUB_HOSTS, CODEPLOT_GITLAB_HOSTS, CODEPLOT_GITEA_HOSTS" in reason.text


async def test_words_are_heard_and_skip_goes_on_without_the_code(serve_for_host, host, model, ana, ben):
    await serve_for_host()
    model.script(text("I will wait for Cy."), question())
    thread = await ana.start(f"dev {host.shop} add a cache")
    request = await thread.wait_for(ASKED)
    await ben.click(request, "Custom response")
    await ben.submit(await ben.modal(), {"Your response": "Cy has the token"})
    await thread.wait_for("I will wait for Cy.")
    assert thread.saying("Ben says: Cy has the token") and "Skip" in request.now.buttons
    await ana.click(request, "Skip")
    await thread.wait_for("Which reads")
    assert "cannot see the code" in model.requests[-1].last


async def test_a_deadline_that_passed_while_down_fires_once_and_a_token_is_still_accepted(
    serve_for_host, host, ana, ben
):
    bot = await serve_for_host(CODEPLOT_INPUT_TIMEOUT="2s")
    thread = await ana.start(f"dev {host.shop}")
    request = await thread.wait_for(ASKED)
    due = time.time() + 2
    await bot.stop()
    await eventually(lambda: time.time() > due)
    await bot.start()
    await thread.wait_for("still waiting for access")
    await bot.restart()
    await supply(ben, request, host.token)
    await thread.wait_for(READ)
    assert len(thread.saying("still waiting")) == 1


async def test_a_rate_limit_is_no_access_failure(serve_for_host, host, ana):
    await serve_for_host()
    host.rate_limited = True
    thread = await ana.start(f"dev {host.shop}")
    await thread.wait_for("Retry")
    assert not thread.saying("I need access")


@pytest.mark.parametrize("who", ["guest", "outsider"])
async def test_guests_talk_and_answer_and_nothing_more(serve_for_host, host, slack, model, ana, ben, who):
    person = getattr(slack, who)
    channel = slack.shared if who == "outsider" else slack.general
    await serve_for_host(CODEPLOT_SHARED_CHANNELS=slack.shared.id)
    model.script(question(), adr())
    thread = await ana.start(f"dev {host.shop} add a cache", channel)
    request = await thread.wait_for(ASKED)

    async def refused(action):
        person.ephemerals.clear()
        await action
        await eventually(lambda: any(re.search("Guests and people|Only Ana", note.text) for note in person.notes))
        assert not person.modals

    for command in (
        "dev",
        "run it",
        "",
        "credentials",
        "credentials add",
        "repo acme/shop",
        "autonomy 9",
        "adr-folder x",
    ):
        await refused(person.command(command, channel))
    await refused(person.say(channel, f"<@{BOT_USER}> dev add a cache"))
    await refused(person.shortcut(thread.card))
    for label in ("Provide token", "Use SSH", "Skip"):
        await refused(person.click(request, label))
    for word in ("stop", "pause", "mute", "archive", "new-session", "autonomy 10", "draft"):
        await refused(person.say(thread, word))
    await ben.click(request, "Provide token")
    await person.submit(await ben.modal(), {"Token": host.token})  # As if they were made a guest with the form open.
    await ben.modal("Guests and people")

    await supply(ben, request, host.token)
    await person.click(await thread.wait_for("Which reads"), "2 ")
    await ben.click(await thread.wait_for(f"[Let {person.name}"), "Let")
    draft = await thread.wait_for("ADR 1")
    for label in ("Approve", "Publish", "Build this plan"):
        await refused(person.click(draft, label))
    await ana.say(thread, f"approvers {person.mention}")
    await ana.private_note("cannot approve")
    await thread.wait_for(f"chosen by {person.name}")


@pytest.mark.parametrize("value", ["question", "clarification", "tool_use", "ask_question", "Architect"])
async def test_a_credential_that_is_an_ordinary_word_breaks_nothing(bot, model, ana, value):
    await ana.command("credentials add")
    await ana.submit(await ana.modal(), {"Token": value, "Scope": "git.example.org"})
    model.script(question("Is this a question?"), adr())
    thread = await ana.start("dev add a cache")
    await ana.click(await thread.wait_for("Is this a question?"), "1 ")
    await thread.wait_for("ADR 1")
