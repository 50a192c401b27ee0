"""`/codeplot template`: listing a channel's named starts, starting from one, and making or deleting one."""

import re

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.sessions.controls.steering import parse_autonomy_level
from bot.sessions.message_parsing import strip_emphasis
from bot.sessions.sign_off.approvers import build_sign_off
from bot.sessions.start.create import NewSession, choose_repo, start_session
from bot.sessions.start.templates import apply_template, find_template
from bot.slack.front_end import Slack
from bot.slack.inbound.commands import announce_in_channel
from bot.slack.inbound.starts import add_repo_and_goal, require_may_start
from bot.slack.payloads import BadField, Click, Command, Form
from bot.slack.views.templates import describe_template, render_template_form, render_template_list
from storage import channels, templates
from storage.templates import Template
from storage.values import Json, Person, SignOff

MAX_TEMPLATES = 40
_NAME = re.compile(r"\w[\w.-]{0,39}")


async def handle_command(slack: Slack, command: Command) -> list[Json] | None:
    """List the channel's templates, or start a session from the one that is named."""
    owner = await require_may_start(slack, command.user, command.channel)
    if not command.text:
        return render_template_list(
            command.channel, (await slack.services.db.read(templates.read_for_channel, command.channel)).values()
        )
    name, *goal = strip_emphasis(command.text).split(maxsplit=1) or [""]
    await _start_from_template(slack, command.key, owner, command.channel, name, "".join(goal))
    return None


async def handle_click(slack: Slack, click: Click) -> None:
    """Handle Start, Edit and Delete in the list, and New template, which is Edit with no name."""
    action, channel, name = click.arguments
    person = await require_may_start(slack, click.user, channel)
    if not await slack.may_act_in_channel(click.user, channel):
        raise Problem("You are no longer in that channel.")
    if action == "start":
        await _start_from_template(slack, click.key, person, channel, name, "")
        return
    template = None
    if name:
        template = await find_template(slack.services, channel, name)
    _require_right_to_change(person, template)
    if action == "edit":
        await slack.open_modal(click.trigger_id, render_template_form(channel, template, for_admin=person.admin))
    else:
        await slack.services.db.write(templates.delete, channel, name)
        announce_in_channel(slack, channel, f"{person.name} deleted the template {name}.")


async def submit_template_form(slack: Slack, form: Form) -> None:
    """Check and store the template in a form, and announce it in the channel."""
    channel = form.carried["channel"]
    old_name = form.carried["name"]
    db = slack.services.db
    person = await require_may_start(slack, form.user, channel)
    existing = await db.read(templates.read_for_channel, channel)
    _require_right_to_change(person, existing.get(old_name))
    name = "-".join(form.values["name"].lower().split())
    if not _NAME.fullmatch(name):
        raise BadField("name", "Use up to 40 letters, digits and hyphens.")
    if name != old_name and name in existing:
        raise BadField("name", "This channel has a template of that name already.")
    if old_name not in existing and len(existing) >= MAX_TEMPLATES:
        raise BadField("name", f"A channel can have {MAX_TEMPLATES} templates. Delete one first.")
    text = form.values.get("text", "")
    if slack.services.redactor.redact_typed(text) != text:
        raise BadField("text", "That looks as if it holds a secret. Give tokens with /codeplot credentials.")
    template = Template(
        name=name,
        agent=form.values["agent"],
        repo=await _check_repo_field(slack, channel, form.values.get("repo", "")),
        text=text,
        autonomy=_parse_autonomy_field(form.values.get("autonomy", "")),
        sign_off=await parse_sign_off_fields(slack, channel, form) if person.admin else None,
    )
    await db.write(templates.save, channel, template, replacing=old_name)
    announce_in_channel(slack, channel, f"{person.name} saved the template {describe_template(template)}")


async def _start_from_template(slack: Slack, key: str, owner: Person, channel: str, name: str, text: str) -> None:
    template = await find_template(slack.services, channel, name)
    wanted = add_repo_and_goal(NewSession(key=key, agent=template.agent, owner=owner, channel=channel), text)
    await start_session(slack.services, apply_template(template, wanted))


def _require_right_to_change(person: Person, template: Template | None) -> None:
    if template and template.sign_off and not person.admin:
        raise Problem("That template names approvers, so only an admin can change or delete it.")


async def _check_repo_field(slack: Slack, channel: str, typed: str) -> str:
    """Return the typed repository, or raise BadField if it holds a secret or cannot be used."""
    try:
        if slack.services.redactor.redact_typed(typed) != typed:
            raise Problem("That address holds a secret. Leave it out, and give tokens with /codeplot credentials.")
        if typed:
            await choose_repo(slack.services, channels.Channel(channel), parse_repo(typed))
    except Problem as problem:
        raise BadField("repo", str(problem)) from None
    return typed


def _parse_autonomy_field(typed: str) -> int | None:
    if not typed:
        return None
    try:
        return parse_autonomy_level(typed)
    except Problem as problem:
        raise BadField("autonomy", str(problem)) from None


async def parse_sign_off_fields(slack: Slack, channel: str, form: Form) -> SignOff | None:
    """Read a form's approvers, and how many must sign. None if both fields are empty."""
    users = form.values.get("approvers") or []
    how_many = form.values.get("quorum", "").lower()
    if not users and not how_many:
        return None
    try:
        return await build_sign_off(slack, channel, users, how_many)
    except Problem as problem:
        raise BadField("approvers", str(problem)) from None
