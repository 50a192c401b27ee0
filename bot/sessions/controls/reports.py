"""What a session says about itself when asked."""

from bot.agent import autonomy
from bot.agent.context.turns import format_turns
from bot.agent.session import Session
from bot.sessions.controls import task_tree
from bot.wording import format_count, format_dollars
from storage import events as ev

HELP = """\
Answer with a button, a number or your own words. Start a message with “aside:” or with someone's name, \
and I keep it as context without replying.

These work as a whole message:
pause, resume, stop: hold the work, go on, or cancel what is running
draft: write the document now
refresh: move to the newest commit, and check the citations again
status, tasks, debt: where things stand
mute, unmute: talk among yourselves
archive, new-session: put this session away, or start afresh
autonomy N, model NAME, approvers @a @b, approvers @a @b all: for the owner or an admin
task: …, [x] …: add a task, or complete one"""

LAST_STEPS = " Its last steps:\n"
"""What follows this in a partial result is for the parent agent, not for people."""

SECTIONS = {
    "goal": "goal",
    "memory": "memory",
    "state": "working state",
    "summary": "conversation summary",
    "retrieved": "retrieved context",
    "recent": "recent messages",
    "debt": "debt reminder",
}


async def build_report(session: Session, name: str) -> ev.Noted:
    """Build the reply to “status”, “tasks”, “debt”, “autonomy” or “help”."""
    plan = session.state.plan
    match name:
        case "status":
            return ev.Noted(text=await _describe_status(session), preformatted=True)
        case "tasks" if plan.tasks:
            return ev.Noted(text="\n".join([task_tree.format_header(plan), *task_tree.render_lines(plan)]))
        case "tasks":
            return ev.Noted(text="There are no tasks. Add one with “task: …”.")
        case "debt" if plan.debts:
            return ev.Noted(text=f"Debt not yet cleared:\n{plan.format_debts()}")
        case "debt":
            return ev.Noted(text="No debt is recorded.")
        case "autonomy":
            return ev.Noted(text=autonomy.describe_level(session.state.controls.autonomy))
    return ev.Noted(text=HELP)


def describe_partial_result(session: Session) -> str:
    """Write a partial result from a subagent's last steps, for one that did not get to write its own."""
    return f"This is a partial result.{LAST_STEPS}{format_turns(session.context.turns[1:])[-3_000:] or 'none'}"


def read_last_reply(session: Session) -> str:
    """Return what the agent said in its last turn."""
    return format_turns(session.context.turns[-1:]).removeprefix("Agent: ")


def _format_cost_lines(session: Session) -> list[str]:
    """Format the status report's line on cost. Empty if nothing has a price."""
    state = session.state
    cap = session.services.settings.session_cost_cap
    if not state.spending.cost.dollars:
        return []
    line = f"Cost: {state.spending.cost}"
    if state.spending.cost.unpriced_tokens:
        line += " of unknown price"
    if cap:
        line += f", of a cap of {format_dollars(cap + state.spending.dollars_at_continue)}"
    return [line]


async def _describe_status(session: Session) -> str:
    """Describe the session's state, its spending, and what fills its context."""
    state = session.state
    context = session.context
    budget = (await session.services.model.load_facts(session.model)).budget
    sections = {**context.sections, "recent": context.sections["recent"] + context.sections["minor"]}
    shares = {"system prompt": context.overhead} | {label: sections.get(key, 0) for key, label in SECTIONS.items()}
    # The parts are estimates and the whole is the API's count, so they are scaled to add up to it.
    estimated = max(sum(shares.values()), 1)
    shares = {label: tokens * context.used_tokens // estimated for label, tokens in shares.items()}
    state_line = f"Session {session.id}: {state.status.state}"
    if state.status.waiting_for:
        state_line += f" for {state.status.waiting_for}"
    settings_line = f"Model {session.model}, autonomy {state.controls.autonomy}"
    if state.controls.muted:
        settings_line += ", muted"
    lines = [
        state_line,
        settings_line,
        *_format_cost_lines(session),
        f"{format_count(len(state.asks.decisions), 'decision')}, {format_count(state.spending.tokens, 'token')} used "
        f"of a cap of {session.services.settings.session_token_cap + state.spending.tokens_at_continue:,}",
        f"Context: {context.used_tokens:,} of a budget of {budget:,} tokens",
        *(f"  {label:<21}{tokens:>9,}" for label, tokens in shares.items()),
    ]
    if last := context.last_compression:
        ratio = f"{last.before:,} to {last.after:,} tokens ({last.after / max(last.before, 1):.0%})"
        lines.append(f"Last compression: {ratio}, {format_count(last.archived_turns, 'turn')} archived")
        lines += [f"  {strategy}" for strategy in last.strategies]
    else:
        lines.append("Last compression: none")
    return "\n".join(lines)
