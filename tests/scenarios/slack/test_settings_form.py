"""`/codeplot settings` sets what five commands set, under the same rules. A mistyped command gets a suggestion."""

import re

from storage import channels
from tests.harness import eventually


async def open_form(person, channel=None):
    person.modals.clear()
    await person.command("settings", channel)
    return await person.modal("ADR folder")


async def read_settings(bot, channel):
    return await bot.services.db.read(channels.get, channel.id)


async def test_the_form_stores_what_the_commands_store(bot, slack, repo, admin, ana):
    for command in (f"repo {repo}@main", "adr-folder docs/adr", "adr-style full", "autonomy 7"):
        await admin.command(command, slack.private)
    await admin.command(f"approvers <@{ana.id}> <@{admin.id}> all", slack.private, raw=True)
    fields = {"Repository": f"{repo}@main", "ADR folder": "docs/adr", "ADR style": "Full", "Autonomy": "7"}
    await admin.submit(await open_form(admin), fields | {"Approvers": [ana, admin], "How many": "all"})
    by_command = await read_settings(bot, slack.private)
    assert None not in vars(by_command).values()
    assert vars(await read_settings(bot, slack.general)) == vars(by_command) | {"id": slack.general.id}
    [news] = await eventually(lambda: slack.general.messages)
    assert len(re.findall(rf"(?m)^{admin.name} (set|changed)", news.blocks[0]["text"]["text"])) == 5

    await admin.submit(await open_form(admin))
    assert vars(await read_settings(bot, slack.general)) == vars(by_command) | {"id": slack.general.id}
    emptied = dict.fromkeys(["Repository", "ADR folder", "Autonomy", "How many"], "")
    await admin.submit(await open_form(admin), emptied | {"ADR style": "Default", "Approvers": []})
    assert await read_settings(bot, slack.general) == channels.Channel(slack.general.id)
    await eventually(lambda: len(slack.general.messages) == 2)


async def test_one_wrong_field_stores_nothing_and_an_untouched_one_undoes_nothing(bot, slack, ana, ben):
    form = await open_form(ana)
    for label, value, cause in [
        ("Repository", "file:///etc", "CODEPLOT_ALLOWED_REPOS"),
        ("ADR folder", "../up", ".."),
        ("Autonomy", "11", "from 1"),
    ]:
        refused = await ana.submit(form, {"ADR style": "Full", label: value})
        assert cause in refused.errors[label]
    assert await read_settings(bot, slack.general) == channels.Channel(slack.general.id)
    await ben.command("autonomy 9")
    await ana.submit(form, {"ADR style": "Full"})
    assert await read_settings(bot, slack.general) == channels.Channel(slack.general.id, autonomy=9, adr_style="full")


async def test_who_may_change_what(bot, slack, admin, ana, ben, guest):
    await guest.command("settings")
    await guest.private_note("channel's settings")
    await ana.command("settings", slack.unjoined)
    await ana.private_note("/invite @Codeplot")
    assert not (guest.modals or ana.modals)

    await admin.command(f"approvers <@{ben.id}> all", raw=True)
    rule = (await read_settings(bot, slack.general)).sign_off
    form = await open_form(ana)
    assert "Ben" in form.text and "Only an admin" in form.text and "How many must sign" not in form.text
    await ana.submit(form, {"Autonomy": "2"})
    assert await read_settings(bot, slack.general) == channels.Channel(slack.general.id, autonomy=2, sign_off=rule)
    refused = await admin.submit(await open_form(admin), {"Approvers": [guest]})
    assert "not a full member" in refused.errors["Approvers"]


async def test_a_mistyped_command_or_option_gets_a_suggestion(bot, slack, ana):
    for typed, note in {
        "setings": "Did you mean “settings”?",
        "watch pulsl": "Did you mean “pulls”?",
        "watch of": "Did you mean “off”?",
        "credentials revok 1": "Did you mean “revoke”?",
        "adr-style hosue": "Did you mean “house”?",
        "status": "alone in the session's thread",
        "xyzzy": "Start here",
    }.items():
        await ana.command(typed)
        await ana.private_note(note)
    assert not slack.general.messages
