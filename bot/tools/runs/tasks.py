"""Tasks, and the debt that a session records."""

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Refused, Tool
from bot.workspace.tasks import CreateTask, add_task, change_task, find_task
from storage import events as ev
from storage.values import Priority, TaskStatus


class UpdateTask(BaseModel):
    task_id: str
    status: TaskStatus
    notes: str | None = Field(None, max_length=1_000)
    priority: Priority | None = None


class SetCurrent(BaseModel):
    task_id: str


class ListTasks(BaseModel):
    status: TaskStatus | None = None


class RecordDebt(BaseModel):
    description: str = Field(min_length=1, max_length=500)
    path: str | None = None


class ClearDebt(BaseModel):
    debt_id: str


async def create_task(session: Session, _: Call, arguments: CreateTask) -> str:
    task = add_task(session, arguments)
    return f"Created {task.id}: {task.description}"


async def update_task_status(session: Session, _: Call, arguments: UpdateTask) -> str:
    task = find_task(session, arguments.task_id)
    notes = list(task.notes)
    if arguments.notes:
        notes.append(arguments.notes)
    change_task(session, task, status=arguments.status, notes=notes, priority=arguments.priority or task.priority)
    return f"{task.id} is {arguments.status}: {task.description}"


async def set_current_task(session: Session, _: Call, arguments: SetCurrent) -> str:
    task = find_task(session, arguments.task_id)
    if task.status == "waiting":
        change_task(session, task, status="active")
    session.emit(ev.TaskChosen(task_id=task.id))
    return f"The current task is {task.id} ({find_task(session, task.id).status}): {task.description}"


async def list_tasks(session: Session, _: Call, arguments: ListTasks) -> str:
    return session.state.plan.format_tasks(arguments.status) or "No tasks."


async def record_debt(session: Session, _: Call, arguments: RecordDebt) -> str:
    debt_id = f"debt_{session.state.plan.debts_recorded + 1}"
    session.emit(ev.DebtRecorded(debt_id=debt_id, **arguments.model_dump()))
    return f"Recorded {debt_id}: {arguments.description}"


async def clear_debt(session: Session, _: Call, arguments: ClearDebt) -> str:
    if arguments.debt_id not in session.state.plan.debts:
        raise Refused(f"There is no open debt {arguments.debt_id}.")
    session.emit(ev.DebtCleared(debt_id=arguments.debt_id))
    return f"Cleared {arguments.debt_id}."


TOOLS = [
    Tool("create_task", "Add a task. Ids count up from task_1.", CreateTask, SESSION_ONLY, create_task),
    Tool(
        "update_task_status", "Change a task's status, notes or priority.", UpdateTask, SESSION_ONLY, update_task_status
    ),
    Tool(
        "set_current_task",
        "Work on this task. A waiting one becomes active.",
        SetCurrent,
        SESSION_ONLY,
        set_current_task,
    ),
    Tool("list_tasks", "List the tasks.", ListTasks, SESSION_ONLY, list_tasks),
    Tool(
        "record_debt", "Record scaffolding or a shortcut that should not stay.", RecordDebt, SESSION_ONLY, record_debt
    ),
    Tool("clear_debt", "Say that recorded debt is gone.", ClearDebt, SESSION_ONLY, clear_debt),
]
