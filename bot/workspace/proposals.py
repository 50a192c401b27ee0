"""Deliver files that code has checked, such as Warden's, as a change that the team can publish."""

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.repository.reading.snapshot import Snapshot
from bot.workspace.checkouts import get_main_checkout_name, save_checkout
from bot.workspace.results import end_work
from storage import events as ev


async def write_proposed_files(session: Session, snapshot: Snapshot, files: dict[str, str]) -> str:
    """Make these files the session's only change, and return its diff."""
    name = get_main_checkout_name(session) or ""
    checkout = await session.services.checkouts.open(session.id, name, snapshot, b"")
    for path, text in files.items():
        await checkout.write(path, text)
    await save_checkout(session, name, checkout)
    return await checkout.render_diff()


def deliver_proposal(session: Session, call: Call, summary: str, diff: str, title: str = "") -> None:
    session.emit(ev.CallEnded(call_id=call.id, text=f"The team has this, with the proof:\n{summary}", wake=False))
    end_work(session, "success", summary, diff, title=title)
