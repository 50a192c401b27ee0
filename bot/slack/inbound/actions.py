"""Clicks and forms in a session's thread. They go into its inbox, and its worker decides what each one may do."""

from bot.agent.state.records import Asking
from bot.errors import Problem
from bot.sessions.conversation.answers import how_settled
from bot.sessions.start.create import deliver
from bot.slack.front_end import GONE, Slack
from bot.slack.payloads import BadField, Click, Form
from bot.slack.views.forms import response_form, revision_form
from storage import inbox
from storage.sessions import SessionRow


async def control(slack: Slack, click: Click) -> None:
    session_id, name = click.arguments
    await send(slack, session_id, click.key, inbox.Control(user=click.user, name=name))


async def respond(slack: Slack, click: Click) -> None:
    session_id, request_id, action, *option = click.arguments
    fields = {"user": click.user, "request_id": request_id, "action": action, "option": option[0] if option else None}
    await send(slack, session_id, click.key, inbox.Response.model_validate(fields))


async def verdict(slack: Slack, click: Click) -> None:
    session_id, version, action, *comment = click.arguments
    fields = {"user": click.user, "version": version, "action": action, "comment_id": "".join(comment)}
    await send(slack, session_id, click.key, inbox.Verdict.model_validate(fields))


async def revise(slack: Slack, click: Click) -> None:
    await slack.open_form(click.trigger_id, revision_form(click.arguments[0]))


async def open_response(slack: Slack, click: Click) -> None:
    session_id, request_id, action = click.arguments
    _, asking = await find_request(
        slack, click.user, session_id, request_id, must_be_open=action not in ("disagree", "change")
    )
    await slack.open_form(click.trigger_id, response_form(session_id, asking, action))


async def submit_response(slack: Slack, form: Form) -> None:
    typed, action = form.values.get("text", ""), form.carried["action"]
    text = slack.services.redactor.redact_typed(typed)
    if not (text or form.values.get("option") or form.values.get("colleague")):
        raise BadField("text", "Write something, or cancel.")
    item: inbox.Item = inbox.Message(user=form.user, text=text, had_secret=text != typed, unseen=True, seen=0)
    if action != "custom":
        item = inbox.Response(
            user=form.user,
            request_id=form.carried["request"],
            action=action,
            option=int(form.values.get("option") or 0) or None,
            text=text,
            colleague=form.values.get("colleague", ""),
            had_secret=text != typed,
        )
    await send(slack, form.carried["session"], form.key, item)


async def find_request(
    slack: Slack, user: str, session_id: str, request_id: str, *, must_be_open: bool = True
) -> tuple[SessionRow, Asking]:
    row, state = await slack.session(session_id, user)
    if (asking := state.asks.all.get(request_id)) is None:
        raise Problem("That request no longer exists.")
    if must_be_open and asking.settlement:
        raise Problem(how_settled(asking))
    return row, asking


async def send(slack: Slack, session_id: str, key: str, item: inbox.Item) -> None:
    if not await deliver(slack.services, session_id, key, item):
        raise Problem(GONE)
