"""A session's side of its running subagents: directing them, counting their cost, and merging their changes."""

from bot.agent.budget import Halt, check_caps
from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.workspace.checkouts import get_main_checkout_name, open_checkout, save_checkout
from storage import events as ev
from storage import inbox


def direct_subagents(session: Session, directive: inbox.Directive) -> None:
    """Send a directive, such as to pause or stop, to each of the session's running subagents."""
    for agent in session.state.plan.running_agents:
        session.send_to_session(agent.session_id, directive)


def halt_session(session: Session, event: ev.Halted) -> None:
    """Halt the session, unless a cap already has. A cap pauses its subagents too."""
    if not session.state.controls.is_capped:
        session.emit(event)
        if session.state.controls.is_capped:
            direct_subagents(session, inbox.Directive(change=ev.Configured(paused=True)))


async def handle_subagent_progress(session: Session, progress: inbox.AgentProgress) -> None:
    """Record what a subagent has spent and what it waits for, and halt the session if that passes a cap."""
    state = session.state
    _record_spending(session, progress)
    if progress.waiting_for != state.plan.agent_waits.get(progress.agent_id, ""):
        session.emit(ev.AgentHeldUp(agent_id=progress.agent_id, waiting_for=progress.waiting_for))
    if not (state.controls.stopped or state.controls.archived):
        try:
            await check_caps(session)
        except Halt as reached:
            halt_session(session, reached.event)


def _record_spending(session: Session, news: inbox.AgentProgress | inbox.AgentReport) -> None:
    """Log what a subagent has spent since its last message."""
    plan = session.state.plan
    if (tokens := news.tokens - plan.agent_tokens[news.agent_id]) > 0:
        dollars = round(news.dollars - plan.agent_dollars[news.agent_id], 9)
        session.emit(ev.Spent(agent=news.agent_id, tokens=tokens, dollars=dollars or None))


async def handle_subagent_report(session: Session, report: inbox.AgentReport) -> None:
    """Merge the changes of a subagent that has ended, and give its result to the agent."""
    asks = session.state.asks
    agent = session.state.plan.agents[report.agent_id]
    if agent.agent_id in session.state.plan.agent_results:
        return
    merge_note = await _merge_changes(session, agent)
    result = f"{agent.agent_id} ({agent.role}) ended: {report.outcome}.\n{report.summary}{merge_note}"
    await session.services.checkouts.remove_for_session(
        agent.session_id
    )  # Not by the subagent, which would race the merge.
    _record_spending(session, report)
    session.emit(ev.AgentEnded(agent_id=agent.agent_id, result=result))
    if waiting := [call for call in asks.calls.values() if call.agent_id == agent.agent_id]:
        session.emit(*(ev.CallEnded(call_id=call.id, text=result) for call in waiting))
    elif not any(call.input.get("agent_id") == agent.agent_id for call in asks.calls.values()):
        text = f"[Codeplot] {agent.agent_id} has ended. wait_agent gives its result."
        session.emit(ev.Told(text=text, wake=not asks.calls))


async def _merge_changes(session: Session, agent: ev.AgentSpawned) -> str:
    """Copy a subagent's files into the session's checkout. Returns a line that says how that went."""
    if not agent.files or (name := get_main_checkout_name(session)) is None:
        return ""
    try:
        theirs = await open_checkout(session, name, agent.session_id)
        ours = await open_checkout(session, name)
        before = await ours.compute_digest(agent.files)
        await ours.copy_files_from(theirs, agent.files)
        await save_checkout(session, name, ours)
    except (Problem, NeedsPerson) as problem:
        return f"\nIts changes could not be merged: {problem}"
    if before == await ours.compute_digest(agent.files):
        return "\nIt changed no files."
    return f"\nIts changes to {', '.join(agent.files)} are in your checkout."
