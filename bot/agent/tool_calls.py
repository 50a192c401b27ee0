"""The way of a tool call: valid, planned, reviewed, approved, announced, and only then run."""

import json
import logging
from typing import Any

from bot.agent.approvals import reasons_to_ask, require_approval
from bot.agent.autonomy import Assessment
from bot.agent.budget import Halt
from bot.agent.models.errors import ModelProblem
from bot.agent.requests import ask, skip_queued
from bot.agent.review import review
from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import NOTE, NeedsPerson, Refused, Tool
from bot.errors import Problem
from storage import events as ev
from storage.database import Unavailable
from storage.log import Stale

log = logging.getLogger(__name__)

UNKNOWN_OUTCOME = (
    "The outcome is unknown: Codeplot was interrupted while this call ran, and has not repeated it. "
    "Check what it did before you propose it again."
)


async def perform(session: Session, call: Call) -> None:
    """Take a call one stage further. It ends, or waits for someone, or is ready for its next stage."""
    try:
        if call.started:
            raise Problem(UNKNOWN_OUTCOME)
        if (result := await _advance(session, call)) is not None:
            session.emit(ev.CallEnded(call_id=call.id, text=result))
    except NeedsPerson as need:
        ask(session, need.request.model_copy(update={"call_id": call.id}))
    except (ModelProblem, Halt, Stale, *Unavailable):
        raise
    except Refused as refusal:
        session.emit(ev.CallEnded(call_id=call.id, text=str(refusal), status="refused"))
    except Problem as problem:
        session.emit(ev.CallEnded(call_id=call.id, text=str(problem), status="failed"))
    except Exception:
        log.exception("The tool %s failed", call.name)
        text = "The tool failed with an internal error. The details are in the operator's log."
        session.emit(ev.CallEnded(call_id=call.id, text=text, status="failed"))


async def _advance(session: Session, call: Call) -> str | None:
    state, role = session.state, session.role
    tool = _tool_for(session, call)
    arguments = tool.parse(call.input)
    if role.leads_run and tool.changes_things and (refusal := state.plan.refusal(state.goal)):
        raise Refused(refusal)
    if not role.interviews and tool.effects != NOTE:
        assessment = await _assess(session, tool, call)
        if role.leads_run and tool.needs_review and not call.decided:
            await review(session, await _proposal(session, call, assessment))
            return None
        await _require_approval(session, call, assessment)
        # A call that the model was told is pending is not among the queued ones, and a person has let it go on.
        if call.overtaken and tool.changes_things and call.approved_for is None and not call.deferred:
            skip_queued(session, "a teammate wrote after it was reviewed. Propose it again if it still holds.")
            return None
    if call.retry and role.leads_run and state.asks.iteration:
        session.emit(ev.IterationStarted(number=state.asks.iteration.number + 1, call_ids=[call.id], retry=True))
    if tool.changes_things:
        session.emit(ev.CallStarted(call_id=call.id))
        await session.commit()
    return await tool.run(session, call, arguments)


def _tool_for(session: Session, call: Call) -> Tool[Any]:
    tools, role = session.services.tools, session.role
    if call.name not in tools or not tools[call.name].is_for(role):
        raise Refused(f"You have no tool named {call.name}.")
    tool = tools[call.name]
    if tool.ends_turn and any(name in tools and tools[name].ends_turn for name in call.siblings):
        raise Refused(
            "Nothing was shown to the team: one reply may hold only one question or result. Send exactly one."
        )
    return tool


async def _assess(session: Session, tool: Tool[Any], call: Call) -> Assessment:
    if tool.assess:
        return await tool.assess(session, tool.parse(call.input))
    return Assessment(tool.effects, _as_json(call), "json")


def _as_json(call: Call) -> str:
    return f"{call.name} {json.dumps(call.input, indent=2, ensure_ascii=False)}"


async def _rest_of_step(session: Session, first: Call, calls: list[Call]) -> list[tuple[Call, Assessment]]:
    """Those of the calls after the first that change things, each with what it would do."""
    rest = []
    for call in calls:
        tool = session.services.tools.get(call.name)
        if tool and tool.ends_turn:
            break  # The result is judged apart, once the steps before it have run. Nothing runs behind a question.
        if call is not first and tool and tool.changes_things:
            try:
                rest.append((call, await _assess(session, tool, call)))
            except Problem:
                rest.append((call, Assessment(tool.effects, _as_json(call), "json")))  # It may depend on earlier calls.
    return rest


async def _proposal(session: Session, first: Call, assessment: Assessment) -> list[tuple[Call, str]]:
    """This call and the later ones of its reply that need review, each as the reviewers see it."""
    undecided = [call for call in session.state.asks.unanswered if not call.decided]
    step = [(first, assessment), *await _rest_of_step(session, first, undecided)]
    return [(call, each.shown) for call, each in step]


async def _require_approval(session: Session, call: Call, assessment: Assessment) -> None:
    """The first call of a step that needs a person asks for the rest of the step too."""
    asks = session.state.asks
    if call.approved_with_step or not (call.escalation or reasons_to_ask(session, [(call, assessment)])):
        return
    later = [each for each in asks.unanswered if each.decided or not session.role.leads_run]
    if call.approved_for is not None:
        later = [asks.calls[call_id] for call_id in call.later_ids if call_id in asks.calls]
    require_approval(session, [(call, assessment), *await _rest_of_step(session, call, later)])
