"""Tool activity: one progress message that is edited, and becomes the iteration's when a step is reviewed."""

from dataclasses import dataclass, field

from bot.agent.kinds import ROLES_BY_NAME
from bot.agent.reads import is_read, summarize_reads
from bot.agent.roles import ANVIL, Role
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import (
    DIVIDER,
    SlackMessage,
    build_markdown,
    build_mrkdwn,
    build_section,
    build_small_print,
    choose_speaker,
)
from bot.wording import clip, clip_to_line, format_code_block, format_count
from storage import events as ev
from storage.values import Json

ICONS = {
    "pending": "◻️",
    "running": "⏳",
    "ok": "✅",
    "failed": "❌",
    "refused": "🚫",
    "skipped": "⏭️",
    "waiting": "💬",
    "stopped": "⏹️",
}
BOOKKEEPING_TOOLS = ("create_task", "update_task_status", "set_current_task", "record_debt", "clear_debt", "remember")
READ_TOOL_LABELS = {"read_file": "📖 Read", "search_code": "🔎 Searched for", "list_files": "📂 Listed files"}
MAX_LINES = 8
MAX_PROPOSED_CALLS = 10


@dataclass
class CallLine:
    """One tool call, as a progress message shows it."""

    name: str
    text: str
    input: Json
    status: str = "pending"
    result: str = ""


@dataclass
class Activity:
    """What one progress message shows. `Thread` fills it in as the events come."""

    role: Role
    started_at: float
    segment: int
    updated_at: float = 0
    said: str = ""
    calls: dict[str, CallLine] = field(default_factory=dict)
    iteration: ev.IterationStarted | None = None
    reviews: list[ev.Reviewed] = field(default_factory=list)
    decision: ev.Decided | None = None


def render_activity(activity: Activity) -> SlackMessage:
    """Render a progress message: a list of tool calls, or a whole iteration once its calls have gone to review."""
    if activity.iteration:
        return _render_iteration(activity, activity.iteration)
    calls = list(activity.calls.values())
    if activity.role.interviews:
        return _render_interview_calls(calls)
    blocks = [_render_minor_calls(calls)]
    if activity.said:
        blocks.insert(0, _render_lead(activity, "says"))
    return SlackMessage(f"Working: {calls[-1].text}", blocks, choose_speaker(activity.role))


def _render_interview_calls(calls: list[CallLine]) -> SlackMessage:
    """Render an interview's reads as one line. What it has done besides, such as keep a memory, follows."""
    reads = [call for call in calls if is_read(call.name)]
    others = [call for call in calls if not is_read(call.name) and call.status == "ok"]
    lines = [_format_call_line(call) for call in others[-MAX_LINES:]]
    if any(call.status in ("pending", "running") for call in reads):
        lines.insert(0, "⏳ Reading…")
    elif any(call.status == "waiting" for call in reads):
        lines.insert(0, "💬 Waiting for access")
    elif reads:
        lines.insert(0, "📖 " + summarize_reads((call.name, call.input) for call in reads if call.status == "ok"))
    text = "\n".join(lines) or "💭 Thinking it over"
    return SlackMessage(text, [build_small_print(text)])


def _render_lead(activity: Activity, verb: str) -> Json:
    """Render the line in which the agent says what it is doing."""
    return build_markdown(f"{activity.role.icon} **{activity.role.name}** {verb}: {activity.said}".rstrip(), 2_000)


def _render_iteration(activity: Activity, iteration: ev.IterationStarted) -> SlackMessage:
    """Render an iteration: the proposed calls with their results, the reviews, and the decision."""
    proposed = [activity.calls[call_id] for call_id in iteration.call_ids]
    minor = [call for call_id, call in activity.calls.items() if call_id not in iteration.call_ids]
    heading = f"Iteration {iteration.number} · {_describe_status(activity, proposed)}"
    blocks = [DIVIDER, build_small_print(f"{heading} · {max(activity.updated_at - activity.started_at, 0):.0f} s")]
    if minor:
        blocks.append(_render_minor_calls(minor))
    blocks.append(_render_lead(activity, "tries again, with access" if iteration.retry else "proposes"))
    for call in proposed[:MAX_PROPOSED_CALLS]:
        blocks += _render_proposed_call(call)
    if len(proposed) > MAX_PROPOSED_CALLS:
        blocks.append(build_small_print(f"and {format_count(len(proposed) - MAX_PROPOSED_CALLS, 'more call')}"))
    lines = [
        _format_review_line(ROLES_BY_NAME[review.agent], f"{review.verdict}s", review.reason)
        for review in activity.reviews
    ]
    if decision := activity.decision:
        lines.append(_format_review_line(ANVIL, f"decides to {decision.action}", decision.reason))
    if lines:
        blocks.append(build_section("\n".join(lines)))
    return SlackMessage(heading, blocks, choose_speaker(activity.role))


def _describe_status(activity: Activity, proposed: list[CallLine]) -> str:
    statuses = {call.status for call in proposed}
    if activity.decision and activity.decision.action == "revise":
        return "sent back"
    if "waiting" in statuses:
        return "waiting"
    if "stopped" in statuses:
        return "stopped midway"
    if "running" in statuses or ("pending" in statuses and activity.decision):
        return "running"
    if "pending" in statuses:
        return "in review"
    if "failed" in statuses:
        return "failed"
    if statuses == {"ok"}:
        return "done"
    return "not run"


def _render_minor_calls(calls: list[CallLine]) -> Json:
    """Render reads and bookkeeping, a line each. Of many reads only the last are listed."""
    reads = [call for call in calls if call.name not in BOOKKEEPING_TOOLS]
    hidden = {id(call) for call in reads[:-MAX_LINES]}
    lines = [_format_call_line(call) for call in calls if id(call) not in hidden]
    lines = lines[-2 * MAX_LINES :]
    if hidden:
        lines.insert(0, f"… {format_count(len(hidden), 'earlier call')}")
    return build_small_print("\n".join(lines))


def _format_call_line(call: CallLine) -> str:
    if call.status != "ok":
        return f"{ICONS[call.status]} {call.text}"
    if call.name in BOOKKEEPING_TOOLS:
        return f"📋 {clip_to_line(call.result, 100)}"
    if call.name in READ_TOOL_LABELS:
        return READ_TOOL_LABELS[call.name] + call.text.removeprefix(call.name)
    return f"✓ {call.text}"


def _render_proposed_call(call: CallLine) -> list[Json]:
    """Render a proposed call, with the end of a command's output or the reason that it failed."""
    shown = f"{ICONS[call.status]} `{escape_and_clip(call.text.replace('`', 'ˋ'), 600)}`"
    if call.status == "waiting":
        shown += " waits for a person"
    title = build_small_print(build_mrkdwn(shown))
    if call.name == "run_command" and call.status in ("ok", "failed"):
        first, *output = call.result.splitlines() or [""]
        return [
            title,
            build_markdown(
                format_code_block("\n".join([*(clip(line, 110) for line in output[-5:]), clip(first, 110)]))
            ),
        ]
    if call.status in ("failed", "refused"):
        return [title, build_small_print(clip_to_line(call.result, 300))]
    return [title]


def _format_review_line(role: Role, verb: str, reason: str) -> str:
    return f"{role.icon} *{role.name}* {verb}: {escape_and_clip(' '.join(reason.split()), 900)}"
