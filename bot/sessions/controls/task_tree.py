"""The task tree, as lines that any front end can show."""

from collections import Counter, defaultdict

from bot.agent.state.plan import Plan
from bot.wording import clip_to_line
from storage.values import Task

MAX_HEIGHT = 24
STATUS_ICONS = {"active": "▶️", "waiting": "⬜", "blocked": "⛔", "completed": "✅", "abandoned": "✖️"}
UNFINISHED_ICON = "⏸️"
PRIORITY_COLOURS = {"high": "🔴", "medium": "🟡", "low": "🟢"}
INDENT = "\u2003\u2002"
MAX_DEPTH = 5
"""Deeper tasks are indented no further."""
BAR_WIDTH = 5


def format_header(plan: Plan) -> str:
    """Format the line that counts the tasks by their status."""
    counts: Counter[str] = Counter(task.status for task in plan.tasks.values())
    names = {"active": "unfinished" if plan.is_at_rest else "active", "blocked": "blocked", "abandoned": "abandoned"}
    others = [f"{counts[status]} {name}" for status, name in names.items() if counts[status]]
    return " · ".join([f"Tasks: {counts['completed']} of {len(plan.tasks)} completed", *others])


def render_lines(plan: Plan, height: int = MAX_HEIGHT) -> list[str]:
    """Render the task tree in at most `height` lines.

    Only the current task's branch is expanded. A tall tree shows the part around that task.
    """
    children: dict[str | None, list[Task]] = defaultdict(list)
    for task in plan.tasks.values():
        children[task.parent_id or None].append(task)
    expanded = _find_current_branch(plan)

    rows: list[str] = []
    current_row = 0
    stack = [(task, 0) for task in reversed(children[None])]
    while stack:
        task, depth = stack.pop()
        if task.id == plan.current_id:
            current_row = len(rows)
        rows.append(_format_task(plan, task, min(depth, MAX_DEPTH), children[task.id], task.id in expanded))
        if task.id in expanded:
            stack += [(child, depth + 1) for child in reversed(children[task.id])]
    return _crop_rows(rows, current_row, height)


def _find_current_branch(plan: Plan) -> set[str]:
    """Return the ids of the current task and of its ancestors."""
    branch = set()
    task = plan.current
    while task:
        branch.add(task.id)
        task = plan.tasks.get(task.parent_id or "")
    return branch


def _crop_rows(rows: list[str], focus: int, height: int) -> list[str]:
    """Keep the rows around the one at `focus`, and say how many are left out above and below."""
    if len(rows) <= height:
        return rows
    first = max(0, min(focus - height // 3, len(rows) - height + 2))
    below = len(rows) - first - height + 2
    shown = rows[first : first + height - 2]
    if first:
        shown.insert(0, f"… {first} above")
    if below:
        shown.append(f"… {below} more")
    return shown


def _format_task(plan: Plan, task: Task, depth: int, children: list[Task], expanded: bool) -> str:
    icon = STATUS_ICONS[task.status]
    if task.status == "active" and plan.is_at_rest:
        icon = UNFINISHED_ICON
    text = f"{INDENT * depth}{icon} {PRIORITY_COLOURS[task.priority]} {task.id} "
    text += clip_to_line(task.description, 60)
    if children:
        done = sum(child.status == "completed" for child in children)
        filled = BAR_WIDTH * done // len(children)
        text += f" {'▰' * filled}{'▱' * (BAR_WIDTH - filled)} {done}/{len(children)}"
        if not expanded:
            text += " ▸"
    if task.id == plan.current_id and not plan.is_at_rest and task.status not in ("completed", "abandoned"):
        text += " ← current"
    return text
