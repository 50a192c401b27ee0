"""One iteration of a run: Forge has proposed, Scout and Loom review side by side, and Anvil decides."""

import asyncio
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from bot.agent.approvals import Step
from bot.agent.budget import check_caps
from bot.agent.clarification import Clarification
from bot.agent.consulting import compute_max_brief_bytes, consult_role
from bot.agent.requests import open_request, skip_queued_calls
from bot.agent.review_brief import build_brief
from bot.agent.roles import ANVIL, LOOM, SCOUT, Role
from bot.agent.session import Session
from bot.agent.state.histories import Iteration
from storage import events as ev

MAX_REVISIONS = 2
"""After so many proposals in a row were sent back, a person decides."""


class Review(BaseModel):
    """Give your verdict on the proposal."""

    verdict: Literal["approve", "object"]
    reason: str = Field(description="One or two plain sentences. The team reads them.")
    high_risk: bool = Field(False, description="True makes a person approve the step.")


class Decision(BaseModel):
    """Decide what happens to the proposal."""

    action: Literal["execute", "revise", "escalate", "complete"]
    reason: str = Field(description="One or two plain sentences. For revise, say exactly what to change.")


FORMS: dict[str, type[BaseModel]] = {"review": Review, "decide": Decision, "request_human_input": Clarification}


async def review_proposal(session: Session, proposal: Step) -> None:
    """Have Scout and Loom review the proposed calls, and carry out what Anvil then decides. No tool runs here."""
    await check_caps(session)
    iteration = await _start_or_resume_iteration(session, [call.id for call, _ in proposal])
    if not iteration.reviews:
        question = await _gather_reviews(session, proposal)
        if question:
            open_request(session, question.build_request(SCOUT.name, proposal[0].call.id))
            skip_queued_calls(session, "Scout has asked the team a question first.")
            return
    decision: Decision = await _consult_reviewer(session, ANVIL, proposal, iteration.reviews)
    _carry_out_decision(session, decision, iteration, proposes_finish=proposal[0].call.name == "finish")


async def _start_or_resume_iteration(session: Session, call_ids: list[str]) -> Iteration:
    """Return the iteration that is about these calls, and store its start first if it is a new one."""
    asks = session.state.asks
    if asks.iteration and asks.iteration.call_ids == call_ids:
        return asks.iteration
    number = 1
    if asks.iteration:
        number = asks.iteration.number + 1
    session.emit(ev.IterationStarted(number=number, call_ids=call_ids))
    await session.commit()
    assert asks.iteration
    return asks.iteration


async def _gather_reviews(session: Session, proposal: Step) -> Clarification | None:
    """Consult Scout and Loom at once, and log their verdicts. Returns Scout's question if it asks one instead."""
    consultations = [_consult_reviewer(session, role, proposal) for role in (SCOUT, LOOM)]
    answers = await asyncio.gather(*consultations, return_exceptions=True)
    for answer in answers:
        if isinstance(answer, BaseException):
            raise answer
    question = None
    for role, answer in zip((SCOUT, LOOM), answers, strict=True):
        if isinstance(answer, Review):
            session.emit(ev.Reviewed(agent=role.name, **answer.model_dump()))
        elif isinstance(answer, Clarification):
            question = answer
    return question


def _carry_out_decision(session: Session, decision: Decision, iteration: Iteration, *, proposes_finish: bool) -> None:
    """Log Anvil's decision, and send the proposal back, end the run, or let the calls go on."""
    action = decision.action
    reason = decision.reason
    if action == "revise" and session.state.asks.revisions >= MAX_REVISIONS:
        action = "escalate"
        reason = f"We have not agreed in {MAX_REVISIONS + 1} rounds. {reason}"
    if action == "execute" and proposes_finish:
        action = "complete"
    session.emit(ev.Decided(action=action, reason=reason or "No reason given."))

    objections = "".join(
        f" {review.agent} objected: {review.reason}" for review in iteration.reviews if review.verdict == "object"
    )
    if action == "revise":
        skip_queued_calls(session, f"Anvil asks for a revision: {reason}{objections}")
    elif action in ("execute", "escalate"):
        session.emit(ev.Told(text=f"[Codeplot] Anvil decided to {action}: {reason}{objections}", section="minor"))
    elif not proposes_finish:
        _finish_instead(session, reason)


def _finish_instead(session: Session, reason: str) -> None:
    """Replace the proposal with a call to `finish` by Anvil, so that the run ends as it does when Forge proposes it."""
    skip_queued_calls(session, f"Anvil found the goal already met: {reason}", wake=False)
    arguments = {"outcome": "success", "summary": reason}
    block = {"type": "tool_use", "id": f"anvil_{session.state.seq}", "name": "finish", "input": arguments}
    session.emit(ev.Replied(agent=ANVIL.name, content=[block], stop_reason="tool_use"))


async def _consult_reviewer(session: Session, role: Role, proposal: Step, reviews: Sequence[ev.Reviewed] = ()) -> Any:
    brief = build_brief(session, proposal, reviews, await compute_max_brief_bytes(session, role))
    return await consult_role(session, role, brief.latest, FORMS, brief.background)
