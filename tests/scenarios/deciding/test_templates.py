"""A channel's named starts."""

from tests.scenarios.steps import adr


async def test_a_template_starts_a_session_by_name_and_from_the_picker(bot, slack, model, ana, ben, cy, admin, guest):
    model.always(adr())
    await admin.command("template")
    await admin.click(await admin.private_note("has no templates"), "New template")
    values = {
        "Name": "API change",
        "Opening text": "Keep old clients working.",
        "Approvers": [ben, cy],
        "How many": "3",
    }
    form = await admin.modal("Opening text")
    assert "from 1 to 2" in (await admin.submit(form, values)).errors["Approvers"]
    values["How many"] = "All"
    assert "Autonomy" in (await admin.submit(form, values | {"Autonomy": "11"})).errors
    assert "Repository" in (await admin.submit(form, values | {"Repository": "/no/such/place"})).errors
    await admin.submit(form, values)
    await slack.general.wait_for("Dara saved the template api-change")

    by_name = await ana.start("template `API-change` drop the v1 prices")
    await by_name.wait_for("Awaiting @Ben @Cy")
    assert "Ana: Keep old clients working.\n\ndrop the v1 prices" in model.requests_of("Architect")[-1].text
    await ben.say(by_name, "new-session")
    afresh = await ben.new_thread()
    await ben.say(afresh, "drop the v2 prices too")
    await afresh.wait_for("Awaiting @Ben @Cy")
    await ana.command("")
    await ana.submit(await ana.modal("Template"), {"What do you need": "Carry out", "Template": "api-change"})
    picked = await ana.new_thread()
    await picked.wait_for("Awaiting @Ben @Cy")
    assert "Architect" in picked.card.text

    await ana.command("template api")
    await ana.private_note("It has api-change.")
    await ana.command("template api-change", slack.private)
    await ana.private_note("Make one under")
    await guest.command("template api-change")
    await guest.private_note("cannot start sessions")
    await ana.command("template")
    await ana.click(await ana.private_note("api-change: dev"), "Delete")
    await ana.private_note("only an admin")
    await admin.command("template")
    listed = await admin.private_note("api-change: dev")
    await admin.click(listed, "Edit")
    await admin.submit(await admin.modal("Opening text"), {"Name": "api"})
    await slack.general.wait_for("saved the template api: dev\nKeep old clients working.\nA draft is Accepted once")
    await admin.command("template")
    await admin.click(await admin.private_note("api: dev"), "Delete")
    await slack.general.wait_for("deleted the template api.")
