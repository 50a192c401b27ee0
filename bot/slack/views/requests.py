"""Requests, open and as they were settled. Approvals and credential requests are here, questions in their own file."""

from bot.agent.kinds import ROLES_BY_NAME
from bot.agent.state.histories import TrackedRequest
from bot.slack.text import MAX_MARKDOWN_CHARS, escape_markdown
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    build_action_row,
    build_button,
    build_markdown,
    build_paragraph,
    build_small_print,
    choose_speaker,
)
from bot.slack.views.questions import render_open_question, render_settled_question
from bot.wording import clip_to_line, format_code_block
from storage import events as ev
from storage.values import Json

MAX_INLINE_CALL_CHARS = MAX_MARKDOWN_CHARS // 2


def render_request(session_id: str, tracked: TrackedRequest, timeout: float) -> list[Piece]:
    """Render a request as it is now: with its buttons while it is open, and with its outcome once it is settled."""
    request = tracked.request
    speaker = choose_speaker(ROLES_BY_NAME[request.agent])
    if request.kind == "approval":
        message = SlackMessage(
            f"Approval needed: {request.question}", _render_approval_request(session_id, tracked), speaker
        )
        if len(request.shown) <= MAX_INLINE_CALL_CHARS:
            return [message]
        return [File(f"call-{request.id}.{request.language or 'txt'}", "The exact call", request.shown), message]
    if request.kind == "credential":
        blocks = _render_credential_request(session_id, tracked)
    elif tracked.settlement:
        blocks = render_settled_question(session_id, tracked)
    else:
        blocks = render_open_question(session_id, tracked, timeout)
    return [SlackMessage(request.question, blocks, speaker)]


def render_change_offer(session_id: str, tracked: TrackedRequest, edit: ev.Reworded) -> SlackMessage:
    """Render the private offer to change an answer, for someone who has edited the message that gave it."""
    text = f"You edited your answer to “{tracked.request.question}”. Change it to “{clip_to_line(edit.offer, 500)}”?"
    take = build_button("Change answer", "respond", session_id, edit.request_id, "take_edit", style="primary")
    return SlackMessage(text, [build_paragraph(text), build_action_row(take)], private_to=edit.person.id)


def _get_settler_name(settled: ev.Settled) -> str:
    """Return the name of the person who settled a request, or nothing if no person did."""
    if settled.person is None:
        return ""
    return settled.person.name


def _render_approval_request(session_id: str, tracked: TrackedRequest) -> list[Json]:
    request = tracked.request
    settled = tracked.settlement
    ids = (session_id, request.id)
    if len(request.shown) <= MAX_INLINE_CALL_CHARS:
        shown = format_code_block(request.shown, request.language)
    else:
        shown = format_code_block(request.shown[:1_000], request.language)
        shown += "\nThis is its start. The file above holds all of it."
    title = f"**{'Approval' if settled else 'Approval needed'}:** {escape_markdown(request.question)}"
    blocks = [build_markdown(f"{title}\n{shown}")]
    if settled:
        name = _get_settler_name(settled)
        outcomes = {"approved": f"✓ Approved by {name}", "denied": f"✕ Denied by {name}. It was not run."}
        return [*blocks, build_small_print(outcomes.get(settled.how, "Withdrawn. It was not run."))]
    buttons = [
        build_button("Approve", "respond", *ids, "approve", style="primary"),
        build_button("Deny", "respond", *ids, "deny", style="danger"),
    ]
    if request.offers_writes:
        buttons.append(build_button("Allow file writes for this session", "respond", *ids, "allow_writes"))
    buttons.append(build_button("Custom response", "open", *ids, "custom"))
    return [*blocks, build_small_print(request.context), build_action_row(*buttons)]


def _render_credential_request(session_id: str, tracked: TrackedRequest) -> list[Json]:
    request = tracked.request
    settled = tracked.settlement
    ids = (session_id, request.id)
    blocks = [build_paragraph(f"🔑 {request.question}"), build_small_print(request.context)]
    if settled:
        name = _get_settler_name(settled)
        outcomes = {"supplied": f"✓ Supplied by {name}", "skipped": f"Skipped by {name}"}
        return [*blocks, build_small_print(outcomes.get(settled.how, "No longer needed."))]
    buttons = [build_button("Provide token", "provide_token", *ids, style="primary")]
    if request.saved_credential:
        buttons.append(build_button("Use saved credential", "respond", *ids, "supply"))
    if request.takes_ssh:
        buttons.append(build_button("Use SSH", "use_ssh", *ids))
    buttons += [build_button("Skip", "respond", *ids, "skip"), build_button("Custom response", "open", *ids, "custom")]
    return [
        *blocks,
        build_action_row(*buttons),
        build_small_print("Any member can help. Use the button; never paste a token in the thread."),
    ]
