"""The card at the head of a session's thread, and the one-line card of a subagent."""

from bot.agent.kinds import ROLES
from bot.agent.state.cost import Cost
from bot.agent.state.session_state import State
from bot.repository.repo import Repo
from bot.sessions.controls.reports import LAST_STEPS
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import (
    SlackMessage,
    build_action_row,
    build_button,
    build_paragraph,
    build_section,
    build_small_print,
    format_link,
)
from bot.slack.views.pull_requests import render_branch_lines
from bot.wording import clip_to_line, format_count
from storage.values import Json

ICONS = {"analyzing": "⏳", "working": "⚙️", "waiting": "💬", "paused": "⏸️", "done": "🏁", "archived": "🗄️"}


def render_card(session_id: str, state: State) -> SlackMessage:
    """Render a session's card: its agent, repository, title, status, cost and buttons."""
    role = ROLES[state.started.agent]
    status = state.status
    head = [
        f"{role.icon} *{role.name}*",
        _format_repository(state),
        f"started by {escape_and_clip(state.started.owner.name, 200)}",
    ]
    facts = [f"{ICONS[status.state]} {_describe_status(state)}", _describe_current_work(state)]
    if role.leads_run:
        facts.append(f"autonomy {state.controls.autonomy}")
    if state.controls.muted:
        facts.append("muted")
    facts.append(_format_rounded_cost(state.spending.cost))
    if status.context_low:
        facts.append("⚠️ context is running low")
    blocks = [build_section(" · ".join(head))]
    if state.title:
        blocks.append(build_paragraph(state.title))
    blocks.append(build_small_print(" · ".join(filter(None, facts))))
    blocks += render_branch_lines(state)
    if buttons := _build_buttons(session_id, state):
        blocks.append(build_action_row(*buttons))
    return SlackMessage(" · ".join(filter(None, [role.name, state.title, _describe_status(state)])), blocks)


def render_subagent_card(state: State, last_call: str) -> SlackMessage:
    """Render a subagent's card: its task, its status, and its last call or its result."""
    role = ROLES[state.started.agent]
    assignment = state.started.assignment
    assert assignment
    doing = last_call
    if state.results:
        summary, _, _ = state.results[-1].summary.partition(LAST_STEPS)
        doing = clip_to_line(summary, 300)
    steps = f"{state.conversation.turn_calls} of {format_count(assignment.max_iterations, 'step')}"
    facts = [assignment.agent_id, f"{ICONS[state.status.state]} {_describe_status(state)}", steps, doing]
    text = f"{role.icon} {role.name}: {clip_to_line(state.goal, 200)}"
    return SlackMessage(text, [build_paragraph(text), build_small_print(" · ".join(filter(None, facts)))], role)


def _describe_status(state: State) -> str:
    status = state.status
    match status.state:
        case "analyzing":
            return "Analyzing codebase…"
        case "working" if state.outage.text:
            return f"{state.outage.text} Trying again…"
        case "working" if state.conversation.is_being_read:
            return "A second reader is checking it…"
        case "working":
            return "Working…"
        case "waiting":
            return f"Waiting for {status.waiting_for}"
        case "paused" if status.waiting_for:
            return f"Paused, waiting for {status.waiting_for}"
        case "paused":
            return "Paused"
        case "archived":
            return f"Archived · {status.outcome}"
    if status.outcome == "stopped":
        return "Stopped"
    ending = "Stopped" if state.controls.stopped else "Done"
    return f"{ending} · {status.outcome}"


def _describe_current_work(state: State) -> str:
    current = state.plan.current
    if current is None or current.status in ("completed", "abandoned"):
        return state.phase
    return state.phase or f"{current.id}: {clip_to_line(current.description, 60)}"


def _format_repository(state: State) -> str:
    checked_out = next(iter(state.checkouts.values()), None)
    data = checked_out.repo if checked_out else state.started.repo
    if data is None:
        return "no repository"
    repo = Repo.model_validate(data)
    name = escape_and_clip(repo.name, 200)
    if repo.web_url:
        name = format_link(repo.web_url, repo.name)
    ref_and_folder = ""
    if repo.ref:
        ref_and_folder += f" {repo.ref}"
    if repo.folder:
        ref_and_folder += f" {repo.folder}/"
    name += escape_and_clip(ref_and_folder, 200)
    if checked_out:
        return f"{name} @ {checked_out.commit[:7] or 'no commit'}"
    if "analyze" in state.jobs:
        return name
    return f"{name} (not read)"


def _build_buttons(session_id: str, state: State) -> list[Json]:
    resume = build_button("Resume", "control", session_id, "resume", style="primary")
    stop = build_button("Stop", "control", session_id, "stop")
    match state.status.state:
        case "paused":
            return [resume, stop]
        case "done" if state.controls.stopped:
            return [resume]
        case "archived" | "done":
            return []
    return [build_button("Pause", "control", session_id, "pause"), stop]


def _format_rounded_cost(cost: Cost) -> str:
    """Format the cost with its tokens to two figures, so that the card is not edited for every call."""
    return str(Cost(cost.dollars, int(float(f"{cost.unpriced_tokens:.2g}"))))
