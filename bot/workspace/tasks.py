"""Adding and changing a session's tasks, for the agent and for people."""

import time

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.tool import Refused
from storage import events as ev
from storage.values import Priority, Task


class CreateTask(BaseModel):
    description: str = Field(min_length=1, max_length=500)
    priority: Priority = "medium"
    related_to_goal: bool = True
    parent_id: str | None = None


def add_task(session: Session, wanted: CreateTask, step_note: str = "") -> Task:
    """Add a task to the session's plan, under the next free id. With `step_note` it is a step of a document's plan."""
    if wanted.parent_id:
        find_task(session, wanted.parent_id)
    now = time.time()
    number = len(session.state.plan.tasks) + 1
    task = Task(id=f"task_{number}", created_at=now, updated_at=now, **wanted.model_dump())
    if step_note:
        task = task.model_copy(update={"notes": [step_note], "is_planned": True})
    session.emit(ev.TaskSaved(task=task))
    return task


def find_task(session: Session, task_id: str) -> Task:
    """Return the task with this id, or raise Refused."""
    if task_id not in session.state.plan.tasks:
        raise Refused(f"There is no task {task_id}. Call list_tasks to see them.")
    return session.state.plan.tasks[task_id]


def change_task(session: Session, task: Task, **changes: object) -> None:
    """Log a new version of a task, with these fields changed."""
    session.emit(ev.TaskSaved(task=task.model_copy(update={**changes, "updated_at": time.time()})))
