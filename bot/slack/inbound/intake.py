"""Where everything from Slack comes in. A handler stores what it must before it returns, and its return is the ack."""

import asyncio
import difflib
import logging
from collections.abc import Awaitable, Callable

from bot.agent.services import Later
from bot.errors import Problem
from bot.sessions.start.create import AGENTS
from bot.sessions.typed import without_emphasis
from bot.slack.archive import decisions, home, memory, search, session_modal, stats
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.inbound import (
    actions,
    changes,
    commands,
    credentials,
    deciding,
    guard_actions,
    replies,
    starts,
    templates,
)
from bot.slack.payloads import BadField, Click, Command, Form, read_click, read_form
from bot.slack.text import decode, escaped_within
from bot.slack.views.blocks import modal, paragraphs
from bot.wording import clip
from storage.values import Json

log = logging.getLogger(__name__)

ACK_WITHIN = 2.7
SLOW = "Slack or my database was too slow just now. If nothing appears in a moment, please try again."

COMMANDS: dict[str, Callable[[Slack, Command], Awaitable[list[Json] | str | None]]] = {
    **dict.fromkeys(AGENTS, starts.start_by_command),
    "": starts.pick_by_command,
    "repo": commands.repo,
    "adr-folder": commands.adr_folder,
    "adr-style": commands.adr_style,
    "autonomy": commands.set_autonomy,
    "approvers": commands.approvers,
    "template": templates.command,
    "credentials": credentials.command,
    "decisions": decisions.command,
    "watch": guard_actions.watch,
    "sessions": search.command,
    "search": search.command,
    "memory": memory.command,
    "stats": stats.show,
    "help": commands.show_help,
}
"""What a command returns, text or blocks, is shown to its author alone."""

CLICKS: dict[str, Callable[[Slack, Click], Awaitable[None]]] = {
    "control": actions.control,
    "respond": actions.respond,
    "open": actions.open_response,
    "verdict": actions.verdict,
    "revise": actions.revise,
    "vote_form": deciding.open_vote_form,
    "reason_form": deciding.open_reason_form,
    "pdf": deciding.export_pdf,
    "template": templates.act,
    "pick": starts.pick_by_click,
    "follow_up": starts.follow_up,
    "sequel": guard_actions.after_answer,
    "guard": guard_actions.guard_from_session,
    "guard_record": guard_actions.guard_from_register,
    "rule": guard_actions.rule,
    "waive": guard_actions.open_waiver,
    "decisions": decisions.browse,
    "register": decisions.turn,
    "provide_token": credentials.provide_token,
    "use_ssh": credentials.use_ssh,
    "add_credential": credentials.add,
    "revoke": credentials.revoke,
    "home": home.back,
    "find": search.find,
    "read": session_modal.read,
    "turn": session_modal.turn,
    "replay": session_modal.replay,
    "export": session_modal.export,
    "delete_session": session_modal.delete,
    "memory": memory.turn,
    "forget": memory.forget,
    "stats": stats.show,
}

FORMS: dict[str, Callable[[Slack, Form], Awaitable[None]]] = {
    "start": starts.start_by_form,
    "response": actions.submit_response,
    "vote": deciding.submit_vote,
    "reason": deciding.submit_reason,
    "template": templates.save,
    "credential": credentials.submit_credential,
    "ssh": credentials.submit_ssh,
    "waive": guard_actions.submit_waiver,
}

EVENTS: dict[str, Callable[[Slack, Json], Awaitable[None]]] = {
    "message": changes.on_message,
    **dict.fromkeys(changes.RETURNS, changes.on_return),
    "app_mention": replies.on_message,
    "app_home_opened": home.opened,
}


async def receive(slack: Slack, body: Json) -> Json | None:
    """The body of the ack. If this raises there is no ack, and Slack sends it again or tells the person."""
    match body.get("type"):
        case "event_callback" if handler := EVENTS.get(body.get("event", {}).get("type")):
            await handler(slack, body["event"])
        case "block_actions":
            _keep_response_url(slack, body)
            await _on_click(slack, read_click(body))
        case "view_submission":
            return await _on_form(slack, read_form(body))
        case "message_action" if body.get("callback_id") == "start_here":
            if note := await _refusal(starts.pick_by_shortcut(slack, body)):
                slack.later(slack.client.post_to(body["response_url"], json=_private(note)))
        case None if "command" in body:
            return await _on_command(slack, body)
    return None


async def _on_command(slack: Slack, body: Json) -> Json | None:
    name, text = [*without_emphasis(decode(body.get("text", ""))).split(maxsplit=1), "", ""][:2]
    command = Command(
        key=f"command:{body['channel_id']}:{body['user_id']}:{body['trigger_id']}",
        user=body["user_id"],
        channel=body["channel_id"],
        name=name.lower().rstrip(":,").replace("_", "-"),
        text=text,
        trigger_id=body["trigger_id"],
        response_url=body.get("response_url", ""),
    )
    answer: list[Json] | str | None = None

    async def run() -> None:
        nonlocal answer
        if command.name not in COMMANDS:
            near = "".join(f" Did you mean “{n}”?" for n in difflib.get_close_matches(command.name, COMMANDS, n=1))
            raise Problem(f"I do not know that command.{near}\n\n{commands.USAGE}")
        answer = await COMMANDS[command.name](slack, command)

    if note := await _refusal(run()):
        # Slack clears the box, so a long goal would otherwise have to be typed again.
        typed = slack.services.redactor.redact_typed(text) if command.name in AGENTS and " " in text else ""
        return _private(f"{note}\n\nYou wrote: {clip(typed, 4_000)}" if typed else note)
    return _private(answer) if answer else None


def _keep_response_url(slack: Slack, body: Json) -> None:
    where = body.get("container") or {}
    if body.get("response_url") and where.get("type") == "message" and not where.get("is_ephemeral"):
        slack.client.response_urls[where.get("channel_id", ""), where.get("message_ts", "")] = body["response_url"]


async def _on_click(slack: Slack, click: Click) -> None:
    """A click has no deadline. Its ack cannot say that it was dropped, and Slack itself shows that an ack is late."""
    if click.name not in CLICKS or not (note := await _refusal(CLICKS[click.name](slack, click), in_time=False)):
        return
    if click.channel:
        slack.later(slack.whisper(click.channel, click.thread, click.user, note))
    elif click.view and click.view.get("type") == "modal":
        slack.later(slack.client.call("views.update", view_id=click.view["id"], view=_notice(note)))
    else:
        slack.later(slack.open_form(click.trigger_id, _notice(note)))


async def _on_form(slack: Slack, form: Form) -> Json | None:
    if form.name not in FORMS:
        return None
    try:
        note = await _refusal(FORMS[form.name](slack, form))
    except BadField as fault:
        return {"response_action": "errors", "errors": {fault.name: slack.services.redactor.redact(str(fault))}}
    # Pushed, so that what was typed is still there underneath.
    return {"response_action": "push", "view": _notice(note)} if note else None


async def _refusal(work: Awaitable[None], *, in_time: bool = True) -> str | None:
    """Why something that a person is waiting for was not done, if it was not."""
    try:
        async with asyncio.timeout(ACK_WITHIN if in_time else None):
            await work
    except BadField:
        raise
    except Problem as problem:
        return str(problem)
    except (Later, TimeoutError):
        return SLOW
    except SlackRefused as refusal:
        log.error("Slack refused %s", refusal)
        return f"Slack refused me ({refusal.error}). Ask whoever runs Codeplot to run “codeplot doctor”."
    return None


def _private(answer: list[Json] | str) -> Json:
    text, blocks = (answer, paragraphs(answer)) if isinstance(answer, str) else ("Codeplot", answer)
    return {"response_type": "ephemeral", "text": escaped_within(text, 3_000), "blocks": blocks}


def _notice(text: str) -> Json:
    return modal("Codeplot", paragraphs(text))
