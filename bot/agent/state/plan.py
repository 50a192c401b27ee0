"""A session's tasks, debt and subagents, read from its log."""

from collections import Counter, defaultdict

from storage import events as ev
from storage.values import Task


class Plan:
    """A session's tasks, the debt that its agent has recorded, and its subagents."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self.current_id: str | None = None
        self.delivered: set[str] = set()
        """The tasks that the agent completed by finishing with a success."""
        self.is_at_rest = False
        """The run has finished or was stopped, so nobody works on a task that is still active."""
        self.debts: dict[str, ev.DebtRecorded] = {}
        self.debts_recorded = 0
        self.agents: dict[str, ev.AgentSpawned] = {}
        self.agent_results: dict[str, str] = {}
        self.agent_tokens: Counter[str] = Counter()
        self.agent_dollars: defaultdict[str, float] = defaultdict(float)
        self.agent_waits: dict[str, str] = {}

    @property
    def current(self) -> Task | None:
        return self.tasks.get(self.current_id or "")

    @property
    def running_agents(self) -> list[ev.AgentSpawned]:
        return [agent for agent in self.agents.values() if agent.agent_id not in self.agent_results]

    @property
    def agents_wait_for(self) -> str:
        """What the first running subagent that waits for a person is waiting for. Empty if none is."""
        for agent in self.running_agents:
            if waiting_for := self.agent_waits.get(agent.agent_id):
                return waiting_for
        return ""

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.Finished | ev.Stopped | ev.IterationStarted | ev.Continued | ev.TaskChosen):
            self.is_at_rest = isinstance(event, ev.Finished | ev.Stopped)
        self._apply_change(event)

    def _apply_change(self, event: ev.Event) -> None:
        match event:
            case ev.TaskSaved():
                self._save_task(event.task, by_finish=event.by_finish)
            case ev.TaskChosen():
                self.current_id = event.task_id
            case ev.Finished(outcome="success") if (current := self.current) and current.status == "active":
                # Older logs have no event for it.
                self._save_task(current.model_copy(update={"status": "completed"}), by_finish=True)
            case ev.DebtRecorded():
                self.debts[event.debt_id] = event
                self.debts_recorded += 1
            case ev.DebtCleared():
                del self.debts[event.debt_id]
            case ev.AgentSpawned():
                self.agents[event.agent_id] = event
            case ev.Spent() if event.agent in self.agents:
                self.agent_tokens[event.agent] += event.tokens
                self.agent_dollars[event.agent] += event.dollars or 0
            case ev.AgentHeldUp():
                self.agent_waits[event.agent_id] = event.waiting_for
            case ev.AgentEnded():
                self.agent_results[event.agent_id] = event.result

    def _save_task(self, task: Task, *, by_finish: bool) -> None:
        self.tasks[task.id] = task
        self.delivered.discard(task.id)
        if by_finish:
            self.delivered.add(task.id)

    def explain_missing_plan(self, goal: str) -> str | None:
        """Explain why no tool that changes things may run now, or return None if there is a goal and an active task."""
        if not goal:
            missing = "There is no goal. Ask the team what they want done."
        elif not self.tasks:
            missing = "There is no task. Call create_task, then set_current_task."
        elif self.current is None:
            missing = "There is no current task. Call set_current_task."
        elif self.current.status != "active":
            missing = (
                f"The current task, {self.current.id}, is {self.current.status}, not active. "
                "Make it active with update_task_status, or choose another with set_current_task."
            )
        else:
            return None
        blocked = [f"{task.id} ({task.description})" for task in self.tasks.values() if task.status == "blocked"]
        if blocked:
            return f"Not run. {missing} Warning, blocked tasks: {', '.join(blocked)}."
        return f"Not run. {missing}"

    def format_tasks(self, status: str | None = None) -> str:
        """Format the tasks, one a line: all of them, or those with this status."""
        return "\n".join(self._format_task(task) for task in self.tasks.values() if status in (None, task.status))

    def format_debts(self) -> str:
        """Format the debts that are not cleared, one a line."""
        lines = []
        for debt in self.debts.values():
            line = f"{debt.debt_id}: {debt.description}"
            if debt.path:
                line += f" ({debt.path})"
            lines.append(line)
        return "\n".join(lines)

    def _format_task(self, task: Task) -> str:
        traits: list[str] = [task.status, task.priority]
        if task.id == self.current_id:
            traits.append("current")
        if task.parent_id:
            traits.append(f"under {task.parent_id}")
        if not task.related_to_goal:
            traits.append("off goal")
        line = f"{task.id} [{', '.join(traits)}] {task.description}"
        if task.notes:
            line += f" ({task.notes[-1]})"
        return line
