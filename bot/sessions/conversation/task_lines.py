"""The lines of a message that add a task or complete one."""

import difflib
import re

from bot.agent.session import Session
from bot.wording import either, one_line
from bot.workspace.tasks import CreateTask, add_task, change_task
from storage import events as ev
from storage.values import Person, Priority, Task

_TASK_ID = re.compile(r"task[_ ](\d+)\b|#?(\d+)$")


def track_tasks(session: Session, person: Person, tasks: list[tuple[bool, str]]) -> None:
    lines = []
    for ticked, words in tasks:
        meant = _tasks_meant(session, words) if ticked else None
        if meant is not None and len(meant) != 1:
            which = f"could be {either(task.id for task in meant)}" if meant else "is no task"
            lines.append(f"“{one_line(words, 100)}” {which}, so nothing was completed. Say “[x]” and a task's id.")
            continue
        wanted = CreateTask(description=words[:500], priority=_priority(words.casefold()))
        task = meant[0] if meant else add_task(session, wanted)
        if ticked:
            change_task(session, task, status="completed")
        lines.append(f"{'Completed' if ticked else 'Added'} {task.id}: {task.description}")
    summary = "\n".join(lines)
    session.emit(ev.Noted(text=summary), ev.Told(text=f"[Codeplot] {person.name} changed the tasks.\n{summary}"))


def _tasks_meant(session: Session, words: str) -> list[Task] | None:
    """The tasks that a ticked line may name. None if it is work that was not on the list."""
    tasks, wanted = session.state.plan.tasks, words.casefold().rstrip(".")
    if match := _TASK_ID.match(wanted):
        task = tasks.get(f"task_{match[1] or match[2]}")
        return [task] if task else []
    known = {task.description.casefold(): task for task in tasks.values()}
    near = [wanted] if wanted in known else [name for name in known if wanted in name]
    found = [known[name] for name in near or difflib.get_close_matches(wanted, known, n=1, cutoff=0.8)]
    return [task for task in found if task.status != "completed"] or found or None


def _priority(words: str) -> Priority:
    if any(word in words for word in ("nice to have", "not urgent", "low priority")):
        return "low"
    return "high" if any(word in words for word in ("urgent", "asap", "high priority")) else "medium"
