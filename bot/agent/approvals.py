"""Asking a person to approve a step: one request for a call and those that follow it in its reply."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.agent import autonomy
from bot.agent.autonomy import Assessment
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import NeedsPerson, describe_call
from bot.wording import clip_to_line
from storage.values import Request


class AssessedCall(NamedTuple):
    """A tool call, with what it would do."""

    call: Call
    assessment: Assessment


Step = Sequence[AssessedCall]
"""Calls of one reply that are reviewed or approved together."""


def list_step_reasons(session: Session, step: Step, *, writes_allowed: bool = False) -> list[str]:
    """List why a person must approve a step: the weightiest reason of each call. Empty if the step may run."""
    state = session.state
    reasons = []
    for call, assessment in step:
        rated = replace(assessment, high_risk=assessment.high_risk or call.high_risk)
        found = autonomy.list_reasons_to_ask(
            state.controls.autonomy, rated, writes_allowed=writes_allowed or state.controls.writes_allowed
        )
        if found and found[0] not in reasons:
            reasons.append(found[0])
    return reasons


def require_approval(session: Session, step: Step) -> None:
    """Raise NeedsPerson unless the step was approved with its files as they are now."""
    digest = _compute_digest(step)
    if step[0].call.approved_for != digest:
        raise NeedsPerson(_build_approval_request(session, step, digest))


def _compute_digest(step: Step) -> str:
    """Compute a digest that changes when any of the step's files do."""
    if len(step) == 1:
        return step[0].assessment.digest
    return hashlib.sha256(" ".join(assessment.digest for _, assessment in step).encode()).hexdigest()


def _build_approval_request(session: Session, step: Step, digest: str) -> Request:
    first, *later = step
    is_urgent = any(call.high_risk or assessment.high_risk or assessment.data_loss for call, assessment in step)
    is_only_about_writes = not first.call.escalation and not list_step_reasons(session, step, writes_allowed=True)
    return Request(
        id="",
        kind="approval",
        agent="Anvil" if session.role.leads_run else session.role.name,
        question=clip_to_line(", ".join(describe_call(call.name, call.input) for call, _ in step), 400),
        context=_explain_why_approval_is_needed(session, step),
        urgency="high" if is_urgent else "medium",
        shown=_format_step(step),
        language="diff" if later else first.assessment.language,
        digest=digest,
        offers_writes=is_only_about_writes,
        later_call_ids=[call.id for call, _ in later],
    )


def _explain_why_approval_is_needed(session: Session, step: Step) -> str:
    first = step[0].call
    if first.escalation:
        why = f"Anvil asks for a person: {first.escalation}"
    elif any(assessment.follows_guest for _, assessment in step):
        why = "A guest has taken part in this session, and this reaches beyond it, so a member approves it."
    else:
        reasons = list_step_reasons(session, step)
        why = f"At autonomy {session.state.controls.autonomy}, a person approves {' and '.join(reasons)}."
        if first.name == "run_command" and reasons[0] == autonomy.REASON_WORDING["write"]:
            why += " A command can write files."
    if first.approved_for is not None:
        return f"Its files changed after it was approved. {why}"
    return why


def _format_step(step: Step) -> str:
    """Format the step's exact calls, as the approver sees them."""
    if len(step) == 1:
        return step[0].assessment.shown
    return "\n\n".join(
        f"# {number}. {call.name}\n{assessment.shown.rstrip()}" for number, (call, assessment) in enumerate(step, 1)
    )
