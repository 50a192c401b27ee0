"""A vote, within its question's message, and its forms. However many vote, the message keeps its few blocks."""

from bot.agent.state.histories import TrackedRequest
from bot.sessions.conversation.votes import MAX_REASON_CHARS
from bot.slack.views.blocks import (
    build_choice,
    build_field,
    build_menu,
    build_modal,
    build_option,
    build_paragraph,
    build_small_print,
    build_text_box,
    encode_action,
)
from bot.wording import clip, clip_to_line, format_count, join_with_and
from storage.events import VoteCast
from storage.values import Json

MAX_NAMES_CHARS = 600
MAX_REASONS_SHOWN = 6
LEAVE_OPEN = "0"


def render_tally(tracked: TrackedRequest) -> list[Json]:
    """Render an open vote: who has voted for what, and the latest reasons."""
    assert tracked.vote
    lines = [
        f"🗳️ {clip(each.label, 60)}: {format_count(len(ballots), 'vote')} ({_format_voters(ballots)})"
        for number, each in enumerate(tracked.request.options, 1)
        if (ballots := tracked.list_ballots_for(number))
    ]
    if not lines:
        lines.append("Nobody has voted yet.")
    blocks = [build_paragraph(line) for line in lines]
    return blocks + _render_reasons(tracked, list(tracked.ballots.values()))


def build_vote_menu(session_id: str, request_id: str) -> Json:
    return build_menu(
        build_option("Vote with a reason", encode_action("vote_form", session_id, request_id, "vote")),
        build_option("Close the vote", encode_action("vote_form", session_id, request_id, "close_vote")),
    )


def render_outcome(tracked: TrackedRequest) -> list[Json]:
    """Render a closed vote: the count, the reason for its outcome, and who was outvoted."""
    settled = tracked.settlement
    assert settled and settled.person
    labels = {number: clip(each.label, 60) for number, each in enumerate(tracked.request.options, 1)}
    votes = {number: ballots for number in labels if (ballots := tracked.list_ballots_for(number))}
    counted = ", ".join(f"{len(ballots)} for “{labels[number]}”" for number, ballots in votes.items())
    lines = [f"Votes: {counted or 'none'}"]
    if settled.reason:
        lines.append(f"{settled.person.name}'s reason: {clip_to_line(settled.reason, MAX_REASON_CHARS)}")
    outvoted = [ballot for ballot in tracked.ballots.values() if ballot.option != settled.option]
    if outvoted and settled.option:
        lines.append(f"Dissent: {_format_voters(outvoted)}")
    return [build_small_print("\n".join(lines)), *_render_reasons(tracked, outvoted)]


def render_vote_form(session_id: str, tracked: TrackedRequest, user: str) -> Json:
    """Render the form for a vote with a reason, filled in with the user's earlier vote."""
    options = [
        build_option(f"{number} {each.label}", str(number)) for number, each in enumerate(tracked.request.options, 1)
    ]
    chosen = None
    reason = ""
    if own := tracked.ballots.get(user):
        chosen = own.option - 1
        reason = own.reason
    fields = [
        build_field("option", "Your vote", build_choice(options, chosen, "radio_buttons")),
        _build_reason_field(reason, "It shows in the thread and the record, under your name."),
    ]
    return _render_form("Vote", "vote", session_id, tracked, fields)


def render_closing_form(session_id: str, tracked: TrackedRequest) -> Json:
    """Render the form that closes a vote by choosing an option, or leaving the question open."""
    options = [
        build_option(
            f"{number} {clip(each.label, 55)} ({format_count(len(tracked.list_ballots_for(number)), 'vote')})",
            str(number),
        )
        for number, each in enumerate(tracked.request.options, 1)
    ]
    if not tracked.settlement:
        options.append(build_option("Leave it as an open question", LEAVE_OPEN))
    fields = [
        build_field("option", "Decision", build_choice(options, None, "radio_buttons")),
        _build_reason_field("", "Needed if another option has more votes. It goes into the record."),
    ]
    return _render_form("Decide", "close_vote", session_id, tracked, fields)


def _render_form(title: str, action: str, session_id: str, tracked: TrackedRequest, fields: list[Json]) -> Json:
    blocks = [build_paragraph(tracked.request.question), *fields]
    return build_modal(
        title, blocks, form="vote", submit=title, session=session_id, request=tracked.request.id, action=action
    )


def _build_reason_field(initial: str, hint: str) -> Json:
    box = build_text_box(initial, multiline=True) | {"max_length": MAX_REASON_CHARS}
    return build_field("text", "Reason", box, optional=True, hint=hint)


def _format_voters(ballots: list[VoteCast]) -> str:
    names = [ballot.person.name for ballot in ballots]
    shown = len(names)
    while len(", ".join(names[:shown])) > MAX_NAMES_CHARS:
        shown -= 1
    if shown == len(names):
        return join_with_and(names)
    return join_with_and([*names[:shown], f"{len(names) - shown} more"])


def _render_reasons(tracked: TrackedRequest, ballots: list[VoteCast]) -> list[Json]:
    reasoned = [ballot for ballot in ballots if ballot.reason]
    if not reasoned:
        return []
    lines = []
    for ballot in reasoned[-MAX_REASONS_SHOWN:]:
        label = clip(tracked.request.options[ballot.option - 1].label, 30)
        lines.append(f"{ballot.person.name}, for “{label}”: {clip(ballot.reason, 200)}")
    if len(reasoned) > MAX_REASONS_SHOWN:
        lines.append(f"The record will have {format_count(len(reasoned) - MAX_REASONS_SHOWN, 'more reason')}.")
    return [build_small_print("\n".join(lines))]
