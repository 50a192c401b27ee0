"""What survives every compression word for word. It is written afresh from the log, so it never wears down."""

from bot.agent.context.turns import BYTES_PER_TOKEN, text_part
from bot.agent.state.records import Asking
from bot.agent.state.session_state import State
from storage.values import Part

LONG_ANSWER = 400
LONG_GOAL = 6_000


def pinned(state: State, budget: int = 0) -> list[Part]:
    """The goal, the working state and the debt. A goal is cut only if it would take over a quarter of the budget."""
    room = max(LONG_GOAL, int(budget * BYTES_PER_TOKEN) // 4)
    goal = _opening(state.goal, len(state.goal.encode(errors="replace")[:room].decode(errors="ignore")))
    parts = [text_part(f"The goal:\n{goal or '(none yet)'}", "goal")]
    if assignment := state.started.assignment:
        files = f"You may write only: {', '.join(assignment.files)}" if assignment.files else "You may write no files."
        parts.append(text_part(f"{_opening(assignment.context, room // 2)}\n{files}".strip(), "goal"))
    if working := working_state(state):
        parts.append(text_part(working, "state"))
    if debt := debt_reminder(state):
        parts.append(text_part(debt, "debt"))
    return parts


def debt_reminder(state: State) -> str:
    debts = state.plan.debt_list()
    return f"Debt that you recorded and have not cleared:\n{debts}" if debts else ""


def working_state(state: State) -> str:
    asks, plan = state.asks, state.plan
    checkouts = [f"{out.name} at {out.commit[:7]}, {out.files} files" for out in state.checkouts.values()]
    draft = state.drafts[-1].drafted if state.drafts else None
    requirements = state.started.source.document.get("requirements", []) if state.started.source else []
    sections = {
        "Repositories": checkouts,
        "Requirements to cover (recall finds their criteria)": [f"{r['id']}: {r['text']}" for r in requirements],
        "Decisions so far": [_decision(asking) for asking in asks.decisions],
        "Left open": [asking.request.question for asking in asks.ended("unknown")],
        "Guesses, since nobody answered": [f"{a.request.question} {a.answer}" for a in asks.ended("timeout")],
        "Waiting for a person": [_pending(asking) for asking in asks.open.values()],
        "Latest draft (recall finds its text)": [f"version {draft.version}, {draft.heading}"] if draft else [],
        "Open concerns": [f"{each.raised.person.name}: {each.raised.text}" for each in state.open_concerns],
        "Tasks": plan.task_list().splitlines(),
        "Subagents at work": [f"{agent.agent_id} ({agent.role}): {agent.task}" for agent in plan.running_agents],
        "Active files": list(state.active_files),
        "Recent errors": state.recent_errors,
    }
    return "\n\n".join(f"{title}:\n" + "\n".join(lines) for title, lines in sections.items() if lines)


def _decision(asking: Asking) -> str:
    who = asking.decider.name if asking.decider else ""
    dissent = "".join(f"; {d.person.name} disagrees: {_opening(d.text, LONG_ANSWER)}" for d in asking.dissent)
    return f"{asking.request.question} {_opening(asking.answer, LONG_ANSWER)} ({who}{dissent})"


def _pending(asking: Asking) -> str:
    options = (f"{number}. {option.label}" for number, option in enumerate(asking.request.options, 1))
    return " ".join([asking.request.question, *options])


def _opening(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [recall finds the rest]"
