"""What the agent is reminded of before a model call. Reminders are appended, and stay."""

from bot.agent.context.pinned import format_debt_reminder
from bot.agent.session import Session
from storage import events as ev

DELEGATE_EVERY_CALLS = 4

PLAN = (
    "[Codeplot] Planning reminder: before you change anything, have a task for it and make that task current. "
    "If people have just named new work, finished or blocked a task, or changed a priority, record that first."
)
DELEGATE = (
    "[Codeplot] Delegation reminder: if a sizeable part of what is left is self-contained, "
    "consider handing it to a subagent with spawn_agent. Do small steps yourself."
)
LAST_STEP = "[Codeplot] This is your last step. Call finish now, with what you have found or done and what is left."


def build_due_reminders(session: Session) -> list[ev.Told]:
    """Build the reminders that are due before the next model call."""
    state = session.state
    call_number = state.conversation.turn_calls + 1
    reminders = []
    if session.role.leads_run:
        if call_number == 1:
            reminders.append(ev.Told(text=PLAN, section="minor"))
            if debt := format_debt_reminder(state):
                reminders.append(ev.Told(text=f"[Codeplot] {debt}", section="debt"))
        if call_number % DELEGATE_EVERY_CALLS == 0 and not session.context.has_waiting_search:
            reminders.append(ev.Told(text=DELEGATE, section="minor"))
    assignment = state.started.assignment
    if assignment and call_number == assignment.max_iterations:
        reminders.append(ev.Told(text=LAST_STEP, section="minor"))
    return reminders
