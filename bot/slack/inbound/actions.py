"""Clicks and forms in a session's thread.

A handler here changes no session: it opens a form, or stores an item in the session's inbox. The session's worker takes
it from there (`bot/sessions/runner.py`) and adds events to the log, which `outbound/` shows in the thread.
"""

from bot.agent.state.histories import TrackedRequest
from bot.errors import Problem
from bot.sessions.conversation.answers import describe_settlement
from bot.sessions.delivery import deliver_to_inbox
from bot.slack.front_end import SESSION_GONE_TEXT, Slack
from bot.slack.payloads import BadField, Click, Form
from bot.slack.views.forms import render_response_form, render_revision_form
from bot.slack.views.votes import LEAVE_OPEN
from storage import inbox
from storage.sessions import SessionRow


async def handle_response_click(slack: Slack, click: Click) -> None:
    """Put a click on a request's button, such as a question's option or Approve, into the session's inbox."""
    session_id, request_id, action, *option_number = click.arguments
    fields: dict[str, object] = {"user": click.user, "request_id": request_id, "action": action}
    if action == "tick":
        typed = click.values.get("text", "")
        text = slack.services.redactor.redact_typed(typed)
        fields.update(ticked=click.values.get("ticked", []), text=text, had_secret=text != typed)
    if option_number:
        fields["option"] = option_number[0]
    await send_to_inbox(slack, session_id, click.key, inbox.Response.model_validate(fields))


async def handle_control_click(slack: Slack, click: Click) -> None:
    """Put a click on Pause, Resume, Stop or Draft now into the session's inbox."""
    session_id, name = click.arguments
    await send_to_inbox(slack, session_id, click.key, inbox.Control(user=click.user, name=name))


async def handle_admission_click(slack: Slack, click: Click) -> None:
    """Put a click on the button that lets a guest take part into the session's inbox."""
    session_id, guest = click.arguments
    await send_to_inbox(slack, session_id, click.key, inbox.Admission(user=click.user, guest=guest))


async def handle_verdict_click(slack: Slack, click: Click) -> None:
    """Put a click on a draft, a concern or a review's feedback, such as Approve or Publish, into the inbox."""
    session_id, version, action, *comment_id = click.arguments
    fields = {"user": click.user, "version": version, "action": action, "comment_id": "".join(comment_id)}
    await send_to_inbox(slack, session_id, click.key, inbox.Verdict.model_validate(fields))


async def open_revision_form(slack: Slack, click: Click) -> None:
    """Open the form that asks what should change in a draft."""
    session_id = click.arguments[0]
    await slack.open_modal(click.trigger_id, render_revision_form(session_id))


async def open_response_form(slack: Slack, click: Click) -> None:
    """Open the form in which a person answers a request in their own words, refers it, disagrees or changes it."""
    session_id, request_id, action = click.arguments
    is_about_an_answer = action in ("disagree", "change", "why")
    _, tracked = await find_request(slack, click.user, session_id, request_id, must_be_open=not is_about_an_answer)
    await slack.open_modal(click.trigger_id, render_response_form(session_id, tracked, action))


async def submit_response_form(slack: Slack, form: Form) -> None:
    """Put what was entered in a response or revision form into the session's inbox, with any secret redacted."""
    action = form.carried["action"]
    typed = form.values.get("text", "")
    text = slack.services.redactor.redact_typed(typed)
    if not (text or any(form.values.get(name) for name in ("option", "ticked", "colleague"))):
        raise BadField("text", "Write something, or cancel.")
    item: inbox.Item
    if action == "custom":
        # It settles no request. The agent reads it like a reply in the thread.
        item = inbox.Message(user=form.user, text=text, had_secret=text != typed, unseen=True, seen=0)
    else:
        item = inbox.Response(
            user=form.user,
            request_id=form.carried["request"],
            action=action,
            option=parse_option_number(form),
            ticked=form.values.get("ticked", []),
            text=text,
            colleague=form.values.get("colleague", ""),
            had_secret=text != typed,
        )
    await send_to_inbox(slack, form.carried["session"], form.key, item)


def parse_option_number(form: Form) -> int | None:
    """Return the number of the option chosen in a form, from 1. None if none was, or the question is left open."""
    chosen = form.values.get("option")
    if not chosen or chosen == LEAVE_OPEN:
        return None
    return int(chosen)


async def find_request(
    slack: Slack, user: str, session_id: str, request_id: str, *, must_be_open: bool = True
) -> tuple[SessionRow, TrackedRequest]:
    """Return a session's row and one of its requests. Raises Problem if either is gone, or the request is settled."""
    row, state = await slack.load_session(session_id, user)
    if (tracked := state.asks.all.get(request_id)) is None:
        raise Problem("That request no longer exists.")
    if must_be_open and tracked.settlement:
        raise Problem(describe_settlement(tracked))
    return row, tracked


async def send_to_inbox(slack: Slack, session_id: str, key: str, item: inbox.Item) -> None:
    """Store an item in a session's inbox, once for each key, and wake the session. Raises Problem if it is gone."""
    if not await deliver_to_inbox(slack.services, session_id, key, item):
        raise Problem(SESSION_GONE_TEXT)
