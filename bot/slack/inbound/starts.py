"""The ways of starting a session: the command, a mention, the shortcut, the picker, and a draft's follow-up."""

import asyncio
import time
from dataclasses import replace

from bot.errors import Problem
from bot.repository.address import parse_repo, split_leading_repo
from bot.repository.pull_requests.issues import prefix_goal_with_link
from bot.sessions.start.create import NewSession, derive_session_id, start_session
from bot.sessions.start.handover import prepare_handover
from bot.sessions.start.templates import apply_template, find_template
from bot.slack.front_end import Slack
from bot.slack.payloads import BadField, Click, Command, Form
from bot.slack.text import read_message_text
from bot.slack.views.blocks import render_notice
from bot.slack.views.forms import render_start_form
from bot.wording import join_with_and
from storage import sessions, templates
from storage.values import Json, Person

RESTRICTED_ACTION = "start sessions"


async def require_may_start(slack: Slack, user: str, channel: str) -> Person:
    """Return the person, or raise Problem unless they may start a session in this channel."""
    person, channel_error = await asyncio.gather(
        slack.directory.require_member(user, RESTRICTED_ACTION),
        slack.directory.require_channel(channel),
        return_exceptions=True,
    )
    if isinstance(person, BaseException):
        raise person
    if channel_error:
        raise channel_error
    return person


def add_repo_and_goal(wanted: NewSession, text: str) -> NewSession:
    """Split what was typed after a start command into a repository and a goal, and add both to the start."""
    repo, goal = split_leading_repo(text)
    return replace(wanted, repo=repo, goal=goal)


async def start_by_command(slack: Slack, command: Command) -> None:
    """Start a session from a command such as `/codeplot dev`."""
    owner = await require_may_start(slack, command.user, command.channel)
    wanted = NewSession(key=command.key, agent=command.name, owner=owner, channel=command.channel)
    await start_session(slack.services, add_repo_and_goal(wanted, command.text))


async def open_picker_from_command(slack: Slack, command: Command) -> None:
    """Open the start form, for `/codeplot` with nothing after it."""
    await require_may_start(slack, command.user, command.channel)
    await _open_picker(slack, command.trigger_id, command.channel, None)


async def open_picker_from_click(slack: Slack, click: Click) -> None:
    """Open the start form, for the button “Start a session”."""
    channel, thread = click.arguments
    await require_may_start(slack, click.user, channel)
    await _open_picker(slack, click.trigger_id, channel, thread)


async def open_picker_from_shortcut(slack: Slack, body: Json) -> None:
    """Open the start form from a message's menu, with that message as the goal."""
    channel = body["channel"]["id"]
    message = body["message"]
    await require_may_start(slack, body["user"]["id"], channel)
    goal = slack.services.redactor.redact_typed(read_message_text(message))
    written = await slack.attribute_to_person(message)
    if written and (await slack.look_up_person(written["user"])).guest:
        goal = ""  # A goal is the owner's words. The session finds a guest's in the thread, and offers to let them in.
    await _open_picker(slack, body["trigger_id"], channel, message.get("thread_ts") or message["ts"], goal)


async def _open_picker(slack: Slack, trigger_id: str, channel: str, thread: str | None, goal: str = "") -> None:
    names = list(await slack.services.db.read(templates.read_for_channel, channel))
    await slack.open_modal(trigger_id, render_start_form(channel, thread, goal, names))


async def submit_start_form(slack: Slack, form: Form) -> None:
    """Start the session that the start form describes."""
    channel = form.carried["channel"]
    thread = form.carried.get("thread")
    owner = await require_may_start(slack, form.user, channel)
    first_ts = None
    if thread:
        current = await slack.services.db.read(sessions.find_in_thread, channel, thread)
        if current and current.state not in ("done", "archived") and current.id != derive_session_id(form.key):
            raise BadField("agent", "That thread has a session already. Reply there, or say “archive” in it first.")
        first_ts = f"{time.time():.6f}"
    typed_repo = form.values.get("repo", "")
    try:
        wanted = NewSession(
            key=form.key,
            agent=form.values["agent"],
            owner=owner,
            channel=channel,
            goal=prefix_goal_with_link(typed_repo, form.values.get("goal", "")),
            repo=parse_repo(typed_repo) if typed_repo else None,
            thread=thread,
            first_ts=first_ts,
        )
        if name := form.values.get("template"):
            wanted = apply_template(await find_template(slack.services, channel, name), wanted)
        await start_session(slack.services, wanted)
    except Problem as problem:
        raise BadField("repo", str(problem)) from None


async def start_follow_up(slack: Slack, click: Click) -> None:
    """Start the session that a draft is handed to, as with “Design this” and “Build this plan”."""
    session_id, version = click.arguments
    row, state = await slack.load_session(session_id, click.user)
    owner = await require_may_start(slack, click.user, row.channel)
    if int(version) != len(state.drafts):
        raise Problem(f"That button belongs to version {version}. Use the one on the newest draft.")
    draft = state.drafts[-1]
    handover, recipients = prepare_handover(row.id, draft, state)
    goal = f"{handover.goal} {recipients[0].source.heading}"
    wanted = [
        NewSession(agent=handover.agent, owner=owner, channel=row.channel, goal=goal, **recipient._asdict())
        for recipient in recipients
    ]
    await start_by_click(slack, click, *wanted)


async def start_by_click(slack: Slack, click: Click, *wanted: NewSession) -> None:
    """Start sessions, each in a thread of its own, and say so where the person clicked."""
    new = [each for each in wanted if (await start_session(slack.services, each))[1]]
    text = "That has its own thread already."
    if new and len(wanted) > 1:
        names = join_with_and([each.repo.name for each in new if each.repo])
        text = f"I have started that in {names}, each in a new thread in the channel."
    elif new:
        text = "I have started that in a new thread in the channel."
    if click.channel:
        slack.run_in_background(slack.post_private_note(wanted[0].channel, click.thread, click.user, text))
    else:
        slack.run_in_background(slack.show_modal(click, render_notice(text)))
