"""Subagents. Each is a child session with its own log and checkout, and reports through its parent's inbox."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment
from bot.agent.budget import MAX_TURN_CALLS
from bot.agent.roles import SUBAGENTS
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Refused, Tool
from bot.repository.tree import clean_path, is_within
from storage import events as ev
from storage import inbox, patches, sessions
from storage.sessions import SessionRow
from storage.values import Assignment

MAX_RUNNING_SUBAGENTS = 4
DEFAULT_BUDGET_TOKENS = 150_000


class SpawnAgent(BaseModel):
    task: str = Field(
        min_length=1, max_length=4_000, description="The whole task. It sees nothing else of this session."
    )
    role: Literal["investigator", "test-writer", "refactorer", "documenter", "fixer"]
    context: str = Field("", max_length=20_000)
    files: list[str] = Field([], max_length=100, description="The files or folders that it may write. None: read-only.")
    max_iterations: int = Field(15, ge=1, le=MAX_TURN_CALLS)
    token_budget: int | None = Field(None, ge=1)
    background: bool = Field(False, description="Return at once, and get the result from wait_agent.")


class WaitAgent(BaseModel):
    agent_id: str


async def assess_spawn(session: Session, arguments: SpawnAgent) -> Assessment:
    """Refuse a subagent that cannot start, and mark one with a large budget as costly."""
    _check_assignment(session, arguments)
    costly = (arguments.token_budget or 0) > session.services.settings.session_token_cap // 10
    # Starting it changes nothing. Each of its own calls is held to the autonomy level.
    return Assessment(frozenset({"read"}), arguments.model_dump_json(indent=2), "json", high_cost=costly)


async def spawn_agent(session: Session, call: Call, arguments: SpawnAgent) -> str | None:
    """Start a subagent on a copy of the session's edits, and wait for it unless it runs in the background."""
    state = session.state
    row = session.row
    files = _check_assignment(session, arguments)
    agent_id = f"agent_{len(state.plan.agents) + 1}"
    child = SessionRow(
        id=f"{row.id}.{agent_id}",
        parent_id=row.id,
        front_end=row.front_end,
        agent=arguments.role,
        channel=row.channel,
        owner=row.owner,
    )
    context = arguments.context
    if arguments.files and not files:
        context += f"\nFiles to look at: {', '.join(arguments.files)}"
    assignment = Assignment(
        agent_id=agent_id,
        context=context,
        files=files,
        max_iterations=arguments.max_iterations,
        token_budget=arguments.token_budget
        or min(DEFAULT_BUDGET_TOKENS, session.services.settings.session_token_cap // 10),
    )
    started = ev.Started(
        agent=arguments.role,
        owner=state.started.owner,
        goal=arguments.task,
        autonomy=state.controls.autonomy,
        assignment=assignment,
    )
    edits = {name: await session.services.db.read(patches.load, row.id, name) for name in state.checkouts}
    inherited = ev.Configured(
        model=state.controls.model,
        approvers=state.sign_off.approvers,
        writes_allowed=state.controls.writes_allowed,
        guests_have_spoken=state.guests.have_spoken,
        paused=state.controls.paused or state.controls.is_capped,
    )
    session.emit(
        ev.AgentSpawned(agent_id=agent_id, session_id=child.id, role=child.agent, task=arguments.task, files=files)
    )
    session.on_commit(sessions.create, child)
    for name, patch in edits.items():
        session.on_commit(patches.save, child.id, name, patch)
    checkouts = list(state.checkouts.values())
    installs = list(state.work.installs.values())
    session.send_to_session(
        child.id, inbox.Begin(started=started, checkouts=checkouts, installs=installs, settings=inherited)
    )
    if arguments.background:
        return f"{agent_id} has started in the background. wait_agent gives its result."
    return await wait_agent(session, call, WaitAgent(agent_id=agent_id))


async def wait_agent(session: Session, call: Call, arguments: WaitAgent) -> str | None:
    """Return a subagent's result. If it has none yet, return None and leave the call open until it ends."""
    plan = session.state.plan
    if arguments.agent_id not in plan.agents:
        raise Refused(f"There is no subagent {arguments.agent_id}.")
    if arguments.agent_id not in plan.agent_results:
        session.emit(ev.AgentAwaited(call_id=call.id, agent_id=arguments.agent_id))
    return plan.agent_results.get(arguments.agent_id)


def _check_assignment(session: Session, arguments: SpawnAgent) -> list[str]:
    """Return the files that a new subagent may write. Refuses if too many run, or if another writes those files."""
    running = session.state.plan.running_agents
    if len(running) >= MAX_RUNNING_SUBAGENTS:
        raise Refused(f"At most {MAX_RUNNING_SUBAGENTS} subagents run at once. Call wait_agent first.")
    if "write_file" not in SUBAGENTS[arguments.role].tools:
        return []
    files = [clean_path(path) for path in arguments.files]
    for agent in running:
        for path in files:
            if any(is_within(path, theirs) or is_within(theirs, path) for theirs in agent.files):
                raise Refused(f"{path} overlaps the files of {agent.agent_id}. Subagents write disjoint files.")
    return files


TOOLS = [
    Tool(
        "spawn_agent",
        "Hand a self-contained task to a subagent. Its changes to its files are merged when it ends.",
        SpawnAgent,
        frozenset({"write"}),
        spawn_agent,
        assess_spawn,
    ),
    Tool("wait_agent", "Wait for a background subagent, and get its result.", WaitAgent, SESSION_ONLY, wait_agent),
]
