"""Routing everything that Slack sends to its handler: commands, clicks, submitted forms and events.

`connection.py` calls `route_payload`, and acknowledges the payload when that returns. So a handler stores what must not
be lost before it returns, and leaves slow work to the session's worker or to `Slack.run_in_background`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from bot.agent.services import FrontEndUnavailable
from bot.errors import Problem
from bot.sessions.start.create import START_COMMANDS
from bot.slack.archive import decisions, home, memory, search, session_modal, stats
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.inbound import (
    actions,
    commands,
    credentials,
    deciding,
    guard_actions,
    message_events,
    replies,
    settings_form,
    starts,
    templates,
)
from bot.slack.inbound.help import explain_unknown_command, show_help
from bot.slack.payloads import BadField, Click, Command, Form, parse_click, parse_command, parse_form
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import build_paragraphs, render_notice
from bot.wording import clip
from storage.values import Json

log = logging.getLogger(__name__)

T = TypeVar("T")

ACK_WITHIN_SECONDS = 2.7
"""Slack waits three seconds for an ack."""
TOO_SLOW_TEXT = "Slack or my database was too slow just now. If nothing appears in a moment, please try again."

COMMANDS: dict[str, Callable[[Slack, Command], Awaitable[list[Json] | str | None]]] = {
    **dict.fromkeys(START_COMMANDS, starts.start_by_command),
    "": starts.open_picker_from_command,
    "settings": settings_form.open_settings_form,
    "repo": commands.handle_repo_command,
    "adr-folder": commands.handle_adr_folder_command,
    "adr-style": commands.handle_adr_style_command,
    "autonomy": commands.handle_autonomy_command,
    "approvers": commands.handle_approvers_command,
    "template": templates.handle_command,
    "credentials": credentials.handle_command,
    "decisions": decisions.handle_command,
    "watch": guard_actions.handle_watch_command,
    "sessions": search.handle_command,
    "search": search.handle_command,
    "memory": memory.handle_command,
    "stats": stats.show_statistics,
    "help": show_help,
}
"""The handler of each word that may follow /codeplot. What it returns, text or blocks, is shown to the author alone."""

CLICKS: dict[str, Callable[[Slack, Click], Awaitable[None]]] = {
    "control": actions.handle_control_click,
    "let_in": actions.handle_admission_click,
    "respond": actions.handle_response_click,
    "open": actions.open_response_form,
    "verdict": actions.handle_verdict_click,
    "revise": actions.open_revision_form,
    "vote_form": deciding.open_vote_form,
    "reason_form": deciding.open_reason_form,
    "pdf": deciding.export_pdf,
    "template": templates.handle_click,
    "pick": starts.open_picker_from_click,
    "follow_up": starts.start_follow_up,
    "sequel": guard_actions.start_sequel_to_answer,
    "guard": guard_actions.start_guard_from_thread,
    "guard_record": guard_actions.start_guard_from_register,
    "guard_source": guard_actions.start_guard_in_source,
    "rule": guard_actions.handle_alert_click,
    "waive": guard_actions.open_waiver_form,
    "decisions": decisions.open_register,
    "register": decisions.refresh_register,
    "record": decisions.open_record,
    "record_page": decisions.turn_record_page,
    "provide_token": credentials.open_token_form,
    "use_ssh": credentials.open_ssh_form,
    "add_credential": credentials.open_add_form,
    "revoke": credentials.handle_revoke_click,
    "home": home.return_to_home,
    "find": search.refresh_results,
    "read": session_modal.open_transcript,
    "turn": session_modal.turn_page,
    "replay": session_modal.show_replay_step,
    "export": session_modal.export_transcript,
    "delete_session": session_modal.handle_delete_click,
    "memory": memory.turn_page,
    "forget": memory.forget_memory,
    "stats": stats.show_statistics,
}
"""The handler of each button or menu item, by the name that `views/` gave it: `button(label, NAME, *arguments)`."""

FORMS: dict[str, Callable[[Slack, Form], Awaitable[None]]] = {
    "start": starts.submit_start_form,
    "response": actions.submit_response_form,
    "vote": deciding.submit_vote_form,
    "reason": deciding.submit_reason_form,
    "settings": settings_form.submit_settings_form,
    "template": templates.submit_template_form,
    "credential": credentials.submit_credential_form,
    "ssh": credentials.submit_ssh_form,
    "waive": guard_actions.submit_waiver_form,
}
"""The handler of each submitted form, by the name that `views/` gave it: `modal(..., form=NAME)`."""

EVENTS: dict[str, Callable[[Slack, Json], Awaitable[None]]] = {
    "message": message_events.handle_message_event,
    **dict.fromkeys(message_events.RETURN_EVENTS, message_events.handle_return_to_channel),
    "channel_id_changed": message_events.handle_new_channel_id,
    "app_mention": replies.handle_new_message,
    "app_home_opened": home.handle_home_opened,
}
"""The handler of each type of event in Slack's Events API."""


@dataclass(frozen=True)
class _Failure:
    """Why a handler did not do what a person asked, in words for that person."""

    reason: str


async def route_payload(slack: Slack, body: Json) -> Json | None:
    """Pass one payload from Slack to its handler, and return the body of the ack, if it has one.

    If this raises there is no ack, and Slack sends the payload again or shows the person an error.
    """
    match body.get("type"):
        case "event_callback":
            await _handle_event(slack, body.get("event", {}))
        case "block_actions":
            _remember_response_url(slack, body)
            await _handle_click(slack, parse_click(body))
        case "view_submission":
            return await _handle_form(slack, parse_form(body))
        case "message_action" if body.get("callback_id") == "start_here":
            await _handle_shortcut(slack, body)
        case None if "command" in body:
            return await _handle_command(slack, parse_command(body))
    return None


async def _handle_event(slack: Slack, event: Json) -> None:
    if handler := EVENTS.get(event.get("type", "")):
        await handler(slack, event)


async def _handle_click(slack: Slack, click: Click) -> None:
    """Run a click's handler, and show the person privately why, if it could not be done."""
    handler = CLICKS.get(click.name)
    if handler is None:
        return
    # A click has no deadline. Its ack cannot say that it was dropped, and Slack itself shows that an ack is late.
    outcome = await _run_handler(handler(slack, click), timeout=None)
    if not isinstance(outcome, _Failure):
        return
    if click.channel:
        slack.run_in_background(slack.post_private_note(click.channel, click.thread, click.user, outcome.reason))
    else:
        slack.run_in_background(slack.show_modal(click, render_notice(outcome.reason)))


async def _handle_form(slack: Slack, form: Form) -> Json | None:
    """Run a submitted form's handler. Returns None to close the form, or an ack that shows what was wrong."""
    handler = FORMS.get(form.name)
    if handler is None:
        return None
    try:
        outcome = await _run_handler(handler(slack, form), timeout=ACK_WITHIN_SECONDS)
    except BadField as fault:
        return {"response_action": "errors", "errors": {fault.name: slack.services.redactor.redact(str(fault))}}
    if isinstance(outcome, _Failure):
        # Pushed on top, so that what was typed is still there underneath.
        return {"response_action": "push", "view": render_notice(outcome.reason)}
    return None


async def _handle_shortcut(slack: Slack, body: Json) -> None:
    """Open the start form from a message's menu, or show the person privately why not."""
    outcome = await _run_handler(starts.open_picker_from_shortcut(slack, body), timeout=ACK_WITHIN_SECONDS)
    if isinstance(outcome, _Failure):
        slack.run_in_background(
            slack.client.post_to_url(body["response_url"], json=_render_private_reply(outcome.reason))
        )


async def _handle_command(slack: Slack, command: Command) -> Json | None:
    """Run a slash command, and return the reply that only its author sees, if there is one."""
    handler = COMMANDS.get(command.name)
    if handler is None:
        return _render_private_reply(explain_unknown_command(command.name, COMMANDS))
    outcome = await _run_handler(handler(slack, command), timeout=ACK_WITHIN_SECONDS)
    if isinstance(outcome, _Failure):
        return _render_private_reply(outcome.reason + _quote_goal(slack, command))
    if outcome:
        return _render_private_reply(outcome)
    return None


async def _run_handler(work: Awaitable[T], *, timeout: float | None) -> T | _Failure:
    """Await a handler and return its result, or a `_Failure` if it failed in a way that a person should read."""
    try:
        async with asyncio.timeout(timeout):
            return await work
    except BadField:
        raise
    except Problem as problem:
        return _Failure(str(problem))
    except (FrontEndUnavailable, TimeoutError):
        return _Failure(TOO_SLOW_TEXT)
    except SlackRefused as refusal:
        log.error("Slack refused %s", refusal)
        return _Failure(f"Slack refused me ({refusal.error}). Ask whoever runs Codeplot to run “codeplot doctor”.")


def _remember_response_url(slack: Slack, body: Json) -> None:
    """Keep the URL through which the clicked message can be replaced, for when Slack's rate limit delays edits."""
    container = body.get("container") or {}
    if body.get("response_url") and container.get("type") == "message" and not container.get("is_ephemeral"):
        message = (container.get("channel_id", ""), container.get("message_ts", ""))
        slack.client.response_urls[message] = body["response_url"]


def _quote_goal(slack: Slack, command: Command) -> str:
    """Quote the goal of a start that failed. Slack clears the box, so it would otherwise have to be typed again."""
    if command.name not in START_COMMANDS or " " not in command.text:
        return ""
    return f"\n\nYou wrote: {clip(slack.services.redactor.redact_typed(command.text), 4_000)}"


def _render_private_reply(answer: list[Json] | str) -> Json:
    """Render text or blocks as a reply that only the person who acted sees."""
    if isinstance(answer, str):
        return {
            "response_type": "ephemeral",
            "text": escape_and_clip(answer, 3_000),
            "blocks": build_paragraphs(answer),
        }
    return {"response_type": "ephemeral", "text": "Codeplot", "blocks": answer}
