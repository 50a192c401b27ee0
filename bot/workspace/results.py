"""Delivering the result of a run to the team, or that of a subagent to its parent."""

from bot.agent.requests import close_open_requests, skip_queued_calls
from bot.agent.session import Session
from bot.wording import format_count
from bot.workspace.episodes.keeping import keep_episode
from storage import events as ev
from storage import inbox
from storage.values import Outcome


def end_work(session: Session, outcome: Outcome, summary: str, diff: str = "", *, title: str = "") -> None:
    """End work that has no tests to report, such as a subagent's or a proposal of guards, and deliver its result."""
    deliver_result(
        session, ev.Finished(outcome=outcome, summary=summary, diff=diff, remarks=build_remarks(session), title=title)
    )


def deliver_result(session: Session, result: ev.Finished) -> None:
    """Close what still waits, log the result, and send a subagent's report to its parent."""
    state = session.state
    close_open_requests(session)
    skip_queued_calls(session, "the work had ended.", wake=False)
    session.emit(result)
    keep_episode(session)
    if (assignment := state.started.assignment) and session.row.parent_id:
        report = inbox.AgentReport(
            agent_id=assignment.agent_id,
            outcome=result.outcome,
            summary=state.results[-1].summary,
            tokens=state.spending.tokens,
            dollars=state.spending.cost.dollars,
        )
        session.send_to_session(session.row.parent_id, report)


def build_remarks(session: Session) -> list[str]:
    """List what the team must know about the result, whatever the model's summary says."""
    state = session.state
    remarks = [
        f"Nobody answered “{tracked.request.question}”, so I guessed: {tracked.answer}"
        for tracked in state.asks.list_settled_as("timeout")
    ]
    latest = {
        tracked.request.url: tracked for tracked in state.asks.all.values() if tracked.request.kind == "credential"
    }
    for url, tracked in latest.items():
        if not tracked.settlement or tracked.settlement.how != "supplied":
            remarks.append(f"Skipped for lack of access: {url}")
    if state.plan.debts:
        remarks.append(f"{format_count(len(state.plan.debts), 'shortcut')} not yet cleared. Say “debt” for the list.")
    return remarks
