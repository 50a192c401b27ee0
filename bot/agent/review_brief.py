"""What reviewers are shown. What they saw at the last step comes first and unchanged, so that the cache serves it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.agent.approvals import Step
from bot.agent.consulting import cut_to_bytes
from bot.agent.context.pinned import build_pinned_parts
from bot.agent.context.turns import format_block, format_turns
from bot.agent.session import Session
from storage import events as ev
from storage.values import Turn

HISTORY_TAG = "what_forge_has_seen_and_done"


@dataclass(frozen=True)
class Brief:
    background: list[str]
    """It only grows from one step to the next."""
    latest: str
    """What is new at each step."""


def build_brief(session: Session, proposal: Step, reviews: Sequence[ev.Reviewed], room: int) -> Brief:
    """Build what a reviewer reads about a proposal, within `room` bytes."""
    turns = session.context.turns
    proposed_ids = {call.id for call, _ in proposal}
    history = [_format_turn(turn, proposed_ids, room) for turn in turns]
    # Forge's last reply, which holds the proposal, and what follows it may still change.
    last_reply = max((index for index, turn in enumerate(turns) if turn.role == "assistant"), default=0)
    fixed_history = _select_newest(history[:last_reply], room // 4)
    latest_history = cut_to_bytes("\n".join(history[last_reply:]), room // 20)

    repository = _wrap_in_tags({"repository": _select_briefing(session, room // 8)})
    messages = "\n".join(
        f"{message.person.name}: {message.text}" for message in session.state.conversation.latest_messages
    )
    sections = {
        "situation": _describe_situation(session, room // 6),
        "what_people_said": cut_to_bytes(messages, room // 12),
        "proposal": _format_proposal(proposal, room // 3),
        "reviews": "\n".join(map(_format_review, reviews)),
    }
    return Brief(
        background=[f"{repository}\n\n<{HISTORY_TAG}>".lstrip(), *fixed_history],
        latest=f"{latest_history}\n</{HISTORY_TAG}>\n\n{_wrap_in_tags(sections)}",
    )


def _describe_situation(session: Session, room: int) -> str:
    """Describe the goal and the working state, and say so if tests cannot be run."""
    situation = cut_to_bytes(format_turns([Turn(role="user", parts=build_pinned_parts(session.state))]), room)
    if session.services.no_shell_reason:
        situation += f"\nThere is no shell, so tests cannot be run: {session.services.no_shell_reason}"
    return situation


def _format_proposal(proposal: Step, room: int) -> str:
    room_for_each = room // len(proposal)
    return "\n\n".join(
        f"{number}. {call.name}\n{cut_to_bytes(assessment.shown, room_for_each)}"
        for number, (call, assessment) in enumerate(proposal, 1)
    )


def _format_turn(turn: Turn, proposed_ids: Collection[str], room: int) -> str:
    """Format a turn as text, with its long parts cut, and without the proposal's calls."""
    texts = [
        cut_to_bytes(format_turns([Turn(role=turn.role, parts=[part])]), room // 10)
        for part in turn.parts
        if part.section in ("recent", "summary", "memory") and part.block.get("id") not in proposed_ids
    ]
    return cut_to_bytes("\n".join(filter(None, texts)), room // 5)


def _select_newest(texts: list[str], room: int) -> list[str]:
    """Select the newest texts that fit. Old ones go half the room at a time, since each new start voids the cache."""
    kept: list[str] = []
    size = 0
    for text in filter(str.strip, texts):
        kept.append(text)
        size += len(text.encode())
        if size > room:
            # The last two are Forge's latest calls and their results, which Loom has to check.
            while size > room // 2 and len(kept) > 2:
                size -= len(kept.pop(0).encode())
    return kept


def _select_briefing(session: Session, room: int) -> str:
    """Select what fits of Forge's first briefing, from its end: the repository's rules come last, and matter most."""
    kept = []
    for part in reversed(session.context.turns[0].parts):
        text = format_block(part.block)
        if part.section == "retrieved" and len(text.encode()) <= room:
            kept.append(text)
            room -= len(text.encode())
    return "\n".join(reversed(kept))


def _format_review(review: ev.Reviewed) -> str:
    if review.high_risk:
        return f"{review.agent}: {review.verdict}, high risk. {review.reason}"
    return f"{review.agent}: {review.verdict}. {review.reason}"


def _wrap_in_tags(sections: dict[str, str]) -> str:
    return "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in sections.items() if text)
