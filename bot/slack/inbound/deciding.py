"""Clicks and forms by which a team decides: votes, concerns and a rejection. And a document's PDF.

Whoever may not act is told before they type. The session's worker checks again, since it has the last word.
"""

from bot.agent.context.turns import Context
from bot.agent.session import Session
from bot.errors import Problem
from bot.sessions.archive.pdf_export import render_draft_pdf
from bot.sessions.controls.draft_actions import require_approver
from bot.sessions.conversation import votes
from bot.sessions.sign_off import concerns
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.inbound.actions import find_request, parse_option_number, send_to_inbox
from bot.slack.payloads import BadField, Click, Form
from bot.slack.views.concerns import render_reason_form
from bot.slack.views.votes import render_closing_form, render_vote_form
from storage import inbox


async def open_vote_form(slack: Slack, click: Click) -> None:
    """Open the form for voting with a reason, or the one for closing the vote."""
    session_id, request_id, action = click.arguments
    person = await slack.directory.require_member(click.user, "vote")
    _, tracked = await find_request(slack, click.user, session_id, request_id, must_be_open=action == "vote")
    if action == "vote":
        await slack.open_modal(click.trigger_id, render_vote_form(session_id, tracked, click.user))
        return
    _, state = await slack.load_session(session_id, click.user)
    votes.require_may_close_vote(state, person)
    await slack.open_modal(click.trigger_id, render_closing_form(session_id, tracked))


async def submit_vote_form(slack: Slack, form: Form) -> None:
    """Put a vote, or the decision that closes a vote, into the session's inbox."""
    session_id = form.carried["session"]
    request_id = form.carried["request"]
    action = form.carried["action"]
    option = parse_option_number(form)
    typed = form.values.get("text", "")
    if action == "close_vote":
        _, tracked = await find_request(slack, form.user, session_id, request_id, must_be_open=False)
        try:
            votes.require_reason(tracked, option, typed)
        except Problem as problem:
            raise BadField("text", str(problem)) from None
    text = slack.services.redactor.redact_typed(typed)
    response = inbox.Response(
        user=form.user, request_id=request_id, action=action, option=option, text=text, had_secret=text != typed
    )
    await send_to_inbox(slack, session_id, form.key, response)


async def open_reason_form(slack: Slack, click: Click) -> None:
    """Open the form that asks why a person raises a concern, overrules one, or rejects a draft."""
    session_id, number, action = click.arguments
    _, state = await slack.load_session(session_id, click.user)
    person = await slack.look_up_person(click.user)
    subject = state.title
    if action == "concern":
        concerns.require_may_raise_concern(state, person)
    elif action == "reject":
        require_approver(state, person, "reject")
        concerns.require_unmerged(state)
    else:
        raised = concerns.find_open_concern(state, int(number)).raised
        concerns.require_may_overrule(state, person)
        subject = f"{raised.person.name}: {raised.text}"
    await slack.open_modal(click.trigger_id, render_reason_form(session_id, int(number), action, subject))


async def submit_reason_form(slack: Slack, form: Form) -> None:
    """Put a concern, an overruling or a rejection, with its reason, into the session's inbox."""
    typed = form.values.get("text", "")
    if not typed:
        raise BadField("text", "Say why, or cancel.")
    reason = slack.services.redactor.redact_typed(typed)
    verdict = inbox.Verdict(
        user=form.user,
        action=form.carried["action"],
        version=form.carried["number"],
        reason=reason,
        had_secret=reason != typed,
    )
    await send_to_inbox(slack, form.carried["session"], form.key, verdict)


async def export_pdf(slack: Slack, click: Click) -> None:
    """Send the session's document as a PDF to the person's direct messages, so that the thread stays quiet."""
    row, state = await slack.load_session(click.arguments[0], click.user)

    async def make_and_send() -> None:
        try:
            name, pdf = await render_draft_pdf(Session(slack.services, row, state, Context()))
            await slack.send_file(click.user, name, state.title, pdf.content)
            note = f"I have sent you {name} in a direct message. {pdf.warning}".strip()
        except Problem as problem:
            note = str(problem)
        except SlackRefused as refusal:
            note = f"Slack would not let me send you the PDF ({refusal.error})."
        await slack.post_private_note(row.channel, row.thread, click.user, note)

    slack.run_in_background(make_and_send())
