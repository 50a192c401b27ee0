"""The state that people see: on the card, in lists and in exports."""

from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.agent.state.signing import format_awaited_approvers
from bot.wording import join_with_or
from storage import events as ev
from storage.values import SessionOutcome, SessionState


def compute_status(state: State, *, context_low: bool) -> ev.StatusChanged:
    """Work out the status that people see: the session's state, what it waits for, and its outcome."""
    name = _name_state(state)
    waiting_for = ""
    if name == "waiting" or (name == "paused" and state.controls.halt):
        waiting_for = _describe_wait(state)
    outcome = None
    if name in ("done", "archived"):
        outcome = compute_outcome(state)
    return ev.StatusChanged(state=name, waiting_for=waiting_for, outcome=outcome, context_low=context_low)


def format_approvers(state: State) -> str:
    """Format the names of the owner and the approvers, such as "Ana or Ben"."""
    return join_with_or(person.name for person in [state.started.owner, *state.sign_off.approvers])


def _name_state(state: State) -> SessionState:
    if state.controls.archived:
        return "archived"
    if state.controls.stopped:
        return "done"
    if state.controls.paused or (state.controls.halt and state.controls.halt.reason not in ("failure", "step_limit")):
        return "paused"
    if state.has_work and state.next_job == "analyze":
        return "analyzing"
    if state.has_work or state.outage.is_delaying:
        return "working"
    if state.controls.halt or state.asks.open or state.plan.agents_wait_for:
        return "waiting"
    if state.plan.running_agents:
        return "working"
    if state.finished:
        return "done"
    return "waiting"


def _describe_wait(state: State) -> str:
    """Describe what the session waits for, in words that complete "waiting for …"."""
    if state.controls.halt:
        return _describe_halted_wait(state, state.controls.halt)
    if state.asks.open:
        return _describe_request_wait(state, next(reversed(state.asks.open.values())))
    if state.sign_off.open_concerns:
        return f"{state.sign_off.open_concerns[0].raised.person.name}'s concern to be settled"
    if names := format_awaited_approvers(state):
        return f"{names} to sign"
    if state.drafts:
        return f"{format_approvers(state)} to review the draft"
    if state.alert:
        return "a member to settle it"
    return state.plan.agents_wait_for or "a reply"


def _describe_halted_wait(state: State, halt: ev.Halted) -> str:
    if state.controls.is_capped:
        return f"{state.started.owner.name} to continue"
    if halt.reason == "failure":
        return "someone to retry"
    return "someone to continue"


def _describe_request_wait(state: State, tracked: TrackedRequest) -> str:
    if tracked.request.kind == "approval":
        return f"{format_approvers(state)} to approve"
    if tracked.vote:
        return f"the team's votes, and {state.started.owner.name} to close the vote"
    if tracked.request.kind == "credential":
        return "a teammate to give access"
    return "an answer"


def compute_outcome(state: State) -> SessionOutcome:
    """Work out how a session has ended, or would have if it ended now."""
    if state.finished and state.results:
        return state.results[-1].outcome
    if state.drafts or state.finished:
        return "success"
    if state.controls.halt and state.controls.halt.reason == "failure":
        return "failed"
    if state.controls.stopped:
        return "stopped"
    return "escalated"
