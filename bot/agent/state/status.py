"""The state that people see: on the card, in lists and in exports."""

from bot.agent.state.session_state import State
from bot.agent.state.signing import awaited_names
from bot.wording import either
from storage import events as ev
from storage.values import Outcome, SessionState


def status_of(state: State, *, context_low: bool) -> ev.StatusChanged:
    name = _name(state)
    return ev.StatusChanged(
        state=name,
        waiting_for=_waiting_for(state) if name == "waiting" or (name == "paused" and state.halt) else "",
        outcome=_outcome(state) if name in ("done", "archived") else None,
        context_low=context_low,
    )


def approvers(state: State) -> str:
    return either(person.name for person in [state.started.owner, *state.approvers])


def _name(state: State) -> SessionState:
    if state.archived:
        return "archived"
    if state.stopped:
        return "done"
    if state.paused or (state.halt and state.halt.reason not in ("failure", "step_limit")):
        return "paused"
    if state.has_work:
        return "analyzing" if state.next_job == "analyze" else "working"
    if state.delayed:
        return "working"
    if state.halt or state.asks.open or state.plan.agents_wait_for:
        return "waiting"
    if state.plan.running_agents:
        return "working"
    return "done" if state.finished else "waiting"


def _waiting_for(state: State) -> str:
    if state.halt:
        who = state.started.owner.name if state.capped else "someone"
        return f"{who} to {'retry' if state.halt.reason == 'failure' else 'continue'}"
    for asking in reversed(state.asks.open.values()):
        if asking.request.kind == "approval":
            return f"{approvers(state)} to approve"
        if asking.vote:
            return f"the team's votes, and {state.started.owner.name} to close the vote"
        return "a teammate to give access" if asking.request.kind == "credential" else "an answer from anyone"
    if state.open_concerns:
        return f"{state.open_concerns[0].raised.person.name}'s concern to be settled"
    if names := awaited_names(state):
        return f"{names} to sign"
    if state.drafts:
        return f"{approvers(state)} to review the draft"
    if state.alert:
        return "a member to settle it"
    return state.plan.agents_wait_for or "a reply"


def _outcome(state: State) -> Outcome:
    if state.finished and state.results:
        return state.results[-1].outcome
    if state.drafts or state.finished:
        return "success"
    if state.halt:
        return "failed" if state.halt.reason == "failure" else "escalated"
    return "failed" if state.stopped and not state.asks.open else "escalated"
