"""The tool with which a run asks for its base branch to be merged in."""

from pydantic import BaseModel

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import EXTERNAL, Refused, Tool
from bot.workspace.checkouts import resolve_checkout_name
from storage import events as ev


class MergeBase(BaseModel):
    pass


async def merge_base(session: Session, _: Call, arguments: MergeBase) -> str:
    """Queue the job that merges the base branch into the session's checkout."""
    resolve_checkout_name(session, None)
    if session.state.plan.running_agents:
        raise Refused("A subagent is still at work on the present commit. Call wait_agent first.")
    session.emit(ev.JobQueued(job="refresh"))
    return "Codeplot merges the base now, and tells you what came of it."


DESCRIPTION = "Merge the newest commit of the base branch into your checkout. Use it when the team asks for that."
TOOLS = [Tool("merge_base", DESCRIPTION, MergeBase, EXTERNAL, merge_base)]
