"""Running the model's tool calls. Every tool goes the same way, so a new tool needs no change here.

A call passes these stages in order. The tool's `effects` and the agent's role decide which of them apply.

1. Valid: the role has the tool, and the input fits it.
2. Planned: a run changes things only under an active task.
3. Reviewed: Scout, Loom and Anvil judge what a run proposes (review.py).
4. Approved: a person agrees, where the autonomy level asks for that (approvals.py).
5. Announced: the call's start is stored, so that a crash cannot make it run twice.
6. Run.

Nothing waits in memory. A call that stops for a review or a person starts again at stage 1 in a later step, and its
`Call`, which is read from the log, shows what it has passed.
"""

import json
import logging
from dataclasses import replace
from typing import Any

from bot.agent.approvals import AssessedCall, list_step_reasons, require_approval
from bot.agent.autonomy import Assessment
from bot.agent.budget import Halt
from bot.agent.models.errors import ModelProblem
from bot.agent.requests import open_request, skip_queued_calls
from bot.agent.review import review_proposal
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, NeedsPerson, Refused, Tool
from bot.errors import Problem
from storage import events as ev
from storage.database import Unavailable
from storage.log import Stale

log = logging.getLogger(__name__)

UNKNOWN_OUTCOME = (
    "The outcome is unknown: Codeplot was interrupted while this call ran, and has not repeated it. "
    "Check what it did before you propose it again."
)


async def advance_call(session: Session, call: Call) -> None:
    """Take a tool call as far as it can go now, and log its result, its failure, or the request that it waits for."""
    if call.started:  # Its start was stored and its end was not.
        session.emit(ev.CallEnded(call_id=call.id, text=UNKNOWN_OUTCOME, status="failed"))
        return
    try:
        result = await _check_and_run_call(session, call)
        if result is not None:
            session.emit(ev.CallEnded(call_id=call.id, text=result))
    except NeedsPerson as need:
        open_request(session, need.request.model_copy(update={"call_id": call.id}))
    except (ModelProblem, Halt, Stale, *Unavailable):
        raise  # These stop the whole session, and the call stays as it is.
    except Refused as refusal:
        session.emit(ev.CallEnded(call_id=call.id, text=str(refusal), status="refused"))
    except Problem as problem:
        session.emit(ev.CallEnded(call_id=call.id, text=str(problem), status="failed"))
    except Exception:
        log.exception("The tool %s failed", call.name)
        text = "The tool failed with an internal error. The details are in the operator's log."
        session.emit(ev.CallEnded(call_id=call.id, text=text, status="failed"))


async def _check_and_run_call(session: Session, call: Call) -> str | None:
    """Put a call through its stages, and run its tool. Returns the result, or None if there is none to log now."""
    tool = _find_allowed_tool(session, call)
    arguments = tool.parse_input(call.input)
    _require_active_task(session, tool)
    if _is_supervised(session, tool):
        assessment = await _assess_call(session, tool, call)
        if _needs_review(session, tool, call):
            await _review_calls(session, call, assessment)
            return None
        await _require_approval_of_calls(session, call, assessment)
        if _is_outdated(tool, call):
            skip_queued_calls(session, "a teammate wrote after it was reviewed. Propose it again if it still holds.")
            return None
    await _announce_call(session, tool, call)
    return await tool.run(session, call, arguments)


def _find_allowed_tool(session: Session, call: Call) -> Tool[Any]:
    """Return the call's tool. Raises Refused if the role lacks it, or if its reply has two calls that end the turn."""
    tools = session.services.tools
    tool = tools.get(call.name)
    if tool is None or not tool.is_available_to(session.role):
        raise Refused(f"You have no tool named {call.name}.")
    if tool.ends_turn and any(tools[name].ends_turn for name in call.siblings if name in tools):
        raise Refused(
            "Nothing was shown to the team: one reply may hold only one question or result. Send exactly one."
        )
    return tool


def _require_active_task(session: Session, tool: Tool[Any]) -> None:
    """Raise Refused if a run would change things without a goal and an active task."""
    if session.role.leads_run and tool.changes_things:
        plan = session.state.plan
        if plan.current and plan.current.id in plan.delivered:  # More work has come since it finished.
            session.emit(ev.TaskSaved(task=plan.current.model_copy(update={"status": "active"})))
        refusal = plan.explain_missing_plan(session.state.goal)
        if refusal:
            raise Refused(refusal)


def _is_supervised(session: Session, tool: Tool[Any]) -> bool:
    """Whether reviews and approvals can apply: not to a role that only reads, nor to a tool that only takes notes."""
    return _follows_guest(session, tool) or (not session.role.interviews and tool.effects != SESSION_ONLY)


def _follows_guest(session: Session, tool: Tool[Any]) -> bool:
    """Whether a tool is for members only, and the model has had a guest's words. Then every role asks first."""
    return tool.is_for_members and session.state.guests.have_spoken


def _needs_review(session: Session, tool: Tool[Any], call: Call) -> bool:
    return session.role.leads_run and tool.needs_review and not call.decided


def _is_outdated(tool: Tool[Any], call: Call) -> bool:
    """Whether someone wrote to the agent after this change was reviewed, and no person has let it go on."""
    # A deferred call has waited for a person, who then let it go on. It is not among the queued ones either.
    was_let_go_on = call.approved_for is not None or call.deferred
    return call.has_newer_message and tool.changes_things and not was_let_go_on


async def _review_calls(session: Session, first: Call, assessment: Assessment) -> None:
    """Have this call reviewed, together with the later changes of its reply that have had no review."""
    undecided = [call for call in session.state.asks.calls_without_result if not call.decided]
    later = await _assess_later_changes(session, first, undecided)
    await review_proposal(session, [AssessedCall(first, assessment), *later])


async def _require_approval_of_calls(session: Session, call: Call, assessment: Assessment) -> None:
    """Raise NeedsPerson if the call lacks an approval that it needs. That request covers the rest of its step too."""
    if call.approved_with_step:
        return
    first = AssessedCall(call, assessment)
    if call.escalation or list_step_reasons(session, [first]):
        later = await _assess_later_changes(session, call, _list_calls_to_approve_with(session, call))
        require_approval(session, [first, *later])


def _list_calls_to_approve_with(session: Session, call: Call) -> list[Call]:
    """List the calls that may share this call's approval. Once it is approved, they are those that were shown."""
    asks = session.state.asks
    if call.approved_for is not None:
        return [asks.calls[call_id] for call_id in call.later_ids if call_id in asks.calls]
    if session.role.leads_run:
        return [other for other in asks.calls_without_result if other.decided]
    return asks.calls_without_result


async def _announce_call(session: Session, tool: Tool[Any], call: Call) -> None:
    """Log that a call is about to run. If it changes things, that is stored before it does."""
    iteration = session.state.asks.iteration
    if call.retry and session.role.leads_run and iteration:
        session.emit(ev.IterationStarted(number=iteration.number + 1, call_ids=[call.id], retry=True))
    if tool.changes_things:
        session.emit(ev.CallStarted(call_id=call.id))
        await session.commit()


async def _assess_later_changes(session: Session, first: Call, calls: list[Call]) -> list[AssessedCall]:
    """Assess those of the calls that change things, other than `first`, as far as one that ends the turn."""
    assessed = []
    for call in calls:
        tool = session.services.tools.get(call.name)
        if tool is None:
            continue
        if tool.ends_turn:
            break  # The result is judged apart, once the steps before it have run. Nothing runs behind a question.
        if call is first or not tool.changes_things:
            continue
        try:
            assessment = await _assess_call(session, tool, call)
        except Refused:
            continue  # In its turn it is refused, or else reviewed and approved by itself.
        except Problem:
            assessment = _build_default_assessment(tool, call)  # It may depend on earlier calls.
        assessed.append(AssessedCall(call, assessment))
    return assessed


async def _assess_call(session: Session, tool: Tool[Any], call: Call) -> Assessment:
    """Work out what a call would do, without running it."""
    if tool.assess:
        assessment = await tool.assess(session, tool.parse_input(call.input))
    else:
        assessment = _build_default_assessment(tool, call)
    return replace(assessment, follows_guest=_follows_guest(session, tool))


def _build_default_assessment(tool: Tool[Any], call: Call) -> Assessment:
    """Describe a call by its tool's declared effects and its input as JSON."""
    return Assessment(tool.effects, f"{call.name} {json.dumps(call.input, indent=2, ensure_ascii=False)}", "json")
