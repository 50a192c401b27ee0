"""What has become of a run's tasks when it finishes.

`is_claimed` says that the agent finishes with a success, which completes the task in hand.
"""

import time
from collections import defaultdict

from bot.agent.session import Session
from bot.agent.state.plan import Plan
from bot.wording import clip_to_line
from storage import events as ev
from storage.values import Task, TaskStatus

_CLOSED_STATUSES = {"completed", "abandoned"}
_STEP_STATES = {"completed": "Done", "abandoned": "Dropped", "blocked": "Blocked"}


def compute_statuses(plan: Plan, *, is_claimed: bool) -> dict[str, TaskStatus]:
    """Work out each task's status, by its id. One with subtasks follows them, unless it is blocked or dropped."""
    statuses: dict[str, TaskStatus] = {}
    of_subtasks: defaultdict[str | None, set[TaskStatus]] = defaultdict(set)
    for task in reversed(plan.tasks.values()):  # A subtask is always newer than its parent.
        status = task.status
        if is_claimed and status == "active" and task.id == plan.current_id:
            status = "completed"
        if status not in ("blocked", "abandoned"):
            status = _follow_subtasks(status, of_subtasks[task.id])
        statuses[task.id] = status
        if task.related_to_goal:
            of_subtasks[task.parent_id].add(status)
    return statuses


def _follow_subtasks(own: TaskStatus, of_subtasks: set[TaskStatus]) -> TaskStatus:
    if of_subtasks - _CLOSED_STATUSES:
        return "active" if own == "completed" else own
    if "completed" in of_subtasks:
        return "completed"
    return own


def close_finished_tasks(session: Session, *, is_claimed: bool) -> None:
    """Log the tasks whose status changes as the run finishes, so that their ticks agree with its result."""
    plan = session.state.plan
    for task_id, status in compute_statuses(plan, is_claimed=is_claimed).items():
        task = plan.tasks[task_id]
        if status != task.status:
            changed = task.model_copy(update={"status": status, "updated_at": time.time()})
            session.emit(ev.TaskSaved(task=changed, by_finish=status == "completed"))


def list_unfinished_tasks(plan: Plan, *, is_claimed: bool) -> list[Task]:
    """List the goal's open tasks, and the dropped steps of a plan. A task is left out if a subtask stands for it."""
    statuses = compute_statuses(plan, is_claimed=is_claimed)
    unfinished = [
        task
        for task in plan.tasks.values()
        if task.related_to_goal
        and statuses[task.id] != "completed"
        and (task.is_planned or statuses[task.id] != "abandoned")
    ]
    parents = {task.parent_id for task in unfinished}
    return [task for task in unfinished if task.id not in parents or task.status == "blocked"]


def describe_steps(plan: Plan, *, is_claimed: bool) -> list[str]:
    """Say what became of each top-level task, with the agent's last note on it."""
    statuses = compute_statuses(plan, is_claimed=is_claimed)
    lines = []
    for task in plan.tasks.values():
        if task.related_to_goal and task.parent_id is None:
            line = f"{_STEP_STATES.get(statuses[task.id], 'Not done')}: {task.description}"
            if len(task.notes) > 1:  # The first note is the plan's own.
                line += f" ({clip_to_line(task.notes[-1], 300)})"
            lines.append(line)
    return lines
