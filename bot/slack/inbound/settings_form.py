"""`/codeplot settings`: one form for what the commands in `commands.py` set one at a time, under the same rules."""

from bot.errors import Problem
from bot.slack.front_end import Slack
from bot.slack.inbound import commands
from bot.slack.inbound.templates import parse_sign_off_fields
from bot.slack.payloads import BadField, Command, Form
from bot.slack.views.channel_settings import digest_fields, render_settings_form
from bot.workspace.allowed_repos import parse_default_repo
from storage import channels
from storage.values import SignOff

RESTRICTED_ACTION = "see or change a channel's settings"
_PARSERS = {
    "repo": commands.parse_repo_change,
    "adr_folder": commands.parse_adr_folder_change,
    "adr_style": commands.parse_adr_style_change,
    "autonomy": commands.parse_autonomy_change,
}


async def open_settings_form(slack: Slack, command: Command) -> None:
    """Open the form with the channel's present settings."""
    person = await slack.directory.require_member(command.user, RESTRICTED_ACTION)
    await slack.directory.require_channel(command.channel)
    channel = await slack.services.db.read(channels.get, command.channel)
    settings = slack.services.settings
    form = render_settings_form(channel, parse_default_repo(settings), settings.autonomy, for_admin=person.admin)
    await slack.open_modal(command.trigger_id, form)


async def submit_settings_form(slack: Slack, form: Form) -> None:
    """Store the fields that the person changed, or none if one is wrong. What others set meanwhile stays."""
    channel = form.carried["channel"]
    await slack.directory.require_member(form.user, RESTRICTED_ACTION)
    if not await slack.may_act_in_channel(form.user, channel):
        raise Problem("You are no longer in that channel.")
    edited = {name for name, digest in digest_fields(form.values).items() if digest != form.carried["shown"].get(name)}
    changes = []
    for name, parse_change in _PARSERS.items():
        if name not in edited:
            continue
        try:
            changes.append(await parse_change(slack, form.values[name] or "default"))
        except Problem as problem:
            raise BadField(name, str(problem)) from None
    if edited & {"approvers", "quorum"}:
        await commands.require_may_set_approvers(slack, form.user)
        rule = await parse_sign_off_fields(slack, channel, form)
        changes.append(commands.build_approvers_change(rule or SignOff()))
    stored = await slack.services.db.read(channels.get, channel)
    if news := [change for change in changes if getattr(stored, change.name) != change.value]:
        await commands.change_settings(slack, form.user, channel, *news)
