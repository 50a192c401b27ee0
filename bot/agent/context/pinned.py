"""What survives every compression word for word. It is written afresh from the log, so it never wears down."""

from bot.agent.context.turns import BYTES_PER_TOKEN, build_text_part
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from storage.values import Part

MAX_ANSWER_CHARACTERS = 400
MIN_GOAL_ROOM_BYTES = 6_000


def build_pinned_parts(state: State, budget: int = 0) -> list[Part]:
    """Build the parts that open a compressed context: the goal, the working state and the debt.

    A goal is cut only if it would take over a quarter of the budget.
    """
    room = max(MIN_GOAL_ROOM_BYTES, int(budget * BYTES_PER_TOKEN) // 4)
    characters_that_fit = len(state.goal.encode(errors="replace")[:room].decode(errors="ignore"))
    goal = _cut_to_opening(state.goal, characters_that_fit)
    parts = [build_text_part(f"The goal:\n{goal or '(none yet)'}", "goal")]
    if assignment := state.started.assignment:
        files = "You may write no files."
        if assignment.files:
            files = f"You may write only: {', '.join(assignment.files)}"
        parts.append(build_text_part(f"{_cut_to_opening(assignment.context, room // 2)}\n{files}".strip(), "goal"))
    if state.started.source and (requirements := "\n".join(state.started.source.requirements)):
        parts.append(build_text_part(f"The requirements to meet:\n{_cut_to_opening(requirements, room // 2)}", "goal"))
    if working := _format_working_state(state):
        parts.append(build_text_part(working, "state"))
    if debt := format_debt_reminder(state):
        parts.append(build_text_part(debt, "debt"))
    return parts


def format_debt_reminder(state: State) -> str:
    """Format the reminder of the debt that is not cleared. It is empty if there is none."""
    if not state.plan.debts:
        return ""
    return f"Debt that you recorded and have not cleared:\n{state.plan.format_debts()}"


def _format_working_state(state: State) -> str:
    """Format what the agent must not forget, under headings: decisions, open requests, tasks and the like."""
    asks = state.asks
    plan = state.plan
    checkouts = [f"{each.name} at {each.commit[:7]}, {each.files} files" for each in state.checkouts.values()]
    latest_draft = []
    if state.drafts:
        drafted = state.drafts[-1].drafted
        latest_draft.append(f"version {drafted.version}, {drafted.heading}")
    requirements = []
    if state.started.source:
        for requirement in state.started.source.document.get("requirements", []):
            requirements.append(f"{requirement['id']}: {requirement['text']}")
    guesses = [f"{tracked.request.question} {tracked.answer}" for tracked in asks.list_settled_as("timeout")]
    sections = {
        "Repositories": checkouts,
        "Requirements to cover (recall finds their criteria)": requirements,
        "Decisions so far": [_format_decision(tracked) for tracked in asks.decisions],
        "Confirmed by the team": _list_confirmed_statements(state),
        "Corrections of what you read back": [_format_correction(each) for each in asks.list_settled_as("corrected")],
        "Left open": [tracked.request.question for tracked in asks.list_settled_as("unknown")],
        "Guesses, since nobody answered": guesses,
        "Waiting for a person": [_format_open_request(tracked) for tracked in asks.open.values()],
        "Latest draft (recall finds its text)": latest_draft,
        "Open concerns": [f"{each.raised.person.name}: {each.raised.text}" for each in state.sign_off.open_concerns],
        "Tasks": plan.format_tasks().splitlines(),
        "Subagents at work": [f"{agent.agent_id} ({agent.role}): {agent.task}" for agent in plan.running_agents],
        "Active files": list(state.recent.files),
        "Recent errors": state.recent.errors,
    }
    return "\n\n".join(f"{title}:\n" + "\n".join(lines) for title, lines in sections.items() if lines)


def _format_decision(tracked: TrackedRequest) -> str:
    assert tracked.decider
    people = tracked.decider.name
    for given in tracked.reasons:
        people += f"; {given.person.name}'s reason: {given.text}"
    for dissent in tracked.dissent:
        people += f"; {dissent.person.name} disagrees: {_cut_to_opening(dissent.text, MAX_ANSWER_CHARACTERS)}"
    return f"{tracked.request.question} {_cut_to_opening(tracked.answer, MAX_ANSWER_CHARACTERS)} ({people})"


def _list_confirmed_statements(state: State) -> list[str]:
    return [f"{words.text} ({words.person.name})" for words in state.list_team_words() if words.kind == "confirmed"]


def _format_correction(tracked: TrackedRequest) -> str:
    assert tracked.settlement and tracked.settlement.person
    return f"{_cut_to_opening(tracked.answer, MAX_ANSWER_CHARACTERS)} ({tracked.settlement.person.name})"


def _format_open_request(tracked: TrackedRequest) -> str:
    options = (f"{number}. {option.label}" for number, option in enumerate(tracked.request.options, 1))
    return " ".join([tracked.request.question, *options, *tracked.request.numbered_statements])


def _cut_to_opening(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [recall finds the rest]"
