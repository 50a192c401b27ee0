"""The lines of a message that add a task or complete one."""

import difflib
import re

from bot.agent.session import Session
from bot.wording import clip_to_line, join_with_or
from bot.workspace.tasks import CreateTask, add_task, change_task
from storage import events as ev
from storage.values import Person, Priority, Task

_TASK_ID = re.compile(r"task[_ ](\d+)\b|#?(\d+)$")


def apply_task_lines(session: Session, person: Person, tasks: list[tuple[bool, str]]) -> None:
    """Add or complete the task that each line names, and report the changes to the thread and the agent."""
    lines = []
    for is_ticked, words in tasks:
        if is_ticked:
            lines.append(_complete_task(session, words))
        else:
            task = _add_typed_task(session, words)
            lines.append(f"Added {task.id}: {task.description}")
    summary = "\n".join(lines)
    session.emit(ev.Noted(text=summary), ev.Told(text=f"[Codeplot] {person.name} changed the tasks.\n{summary}"))


def _add_typed_task(session: Session, words: str) -> Task:
    return add_task(session, CreateTask(description=words[:500], priority=_guess_priority(words.casefold())))


def _complete_task(session: Session, words: str) -> str:
    """Complete the task that a ticked line names, and return a sentence on what was done.

    Work that was not on the list is added to it first.
    """
    if match := _TASK_ID.match(words.casefold().rstrip(".")):
        task = session.state.plan.tasks.get(f"task_{match[1] or match[2]}")
        if task is None:
            return _describe_refusal(words, "is no task")
    elif candidates := _find_similar_tasks(session, words):
        if len(candidates) > 1:
            return _describe_refusal(words, f"could be {join_with_or(each.id for each in candidates)}")
        task = candidates[0]
    else:
        task = _add_typed_task(session, words)
    change_task(session, task, status="completed")
    return f"Completed {task.id}: {task.description}"


def _describe_refusal(words: str, why: str) -> str:
    return f"“{clip_to_line(words, 100)}” {why}, so nothing was completed. Say “[x]” and a task's id."


def _find_similar_tasks(session: Session, words: str) -> list[Task]:
    """Find the tasks whose description equals, holds or resembles these words. Those still open are preferred."""
    wanted = words.casefold().rstrip(".")
    known = {task.description.casefold(): task for task in session.state.plan.tasks.values()}
    if wanted in known:
        return [known[wanted]]
    names = [name for name in known if wanted in name]
    if not names:
        names = difflib.get_close_matches(wanted, known, n=1, cutoff=0.8)
    found = [known[name] for name in names]
    return [task for task in found if task.status != "completed"] or found


def _guess_priority(words: str) -> Priority:
    if any(word in words for word in ("nice to have", "not urgent", "low priority")):
        return "low"
    if any(word in words for word in ("urgent", "asap", "high priority")):
        return "high"
    return "medium"
