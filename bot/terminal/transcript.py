"""How each event of a session reads in a terminal."""

from collections.abc import Iterator

from rich.cells import set_cell_size
from rich.console import RenderableType
from rich.rule import Rule
from rich.text import Text

from bot.agent.kinds import BY_NAME, ROLES
from bot.agent.state.records import Asking
from bot.agent.state.session_state import State
from bot.agent.tool import SHOWN_BY_THEIR_RESULT, describe_call
from bot.register.markups import markup_of
from bot.register.markups.markdown import MARKDOWN
from bot.repository.repo import Repo
from bot.sessions.controls import task_tree
from bot.sessions.conversation.messages import HAD_SECRET
from bot.sessions.start.sequels import ADVICE
from bot.terminal.screen import Prose, diff, hanging, line
from bot.wording import code_block, count, one_line
from storage import events as ev

Shapes = Iterator[RenderableType]

SECRET_TYPED = "That looked as if it held a secret, so I took it out. It was not stored, and the model has not seen it."
SETTLED = {
    "unknown": "Don't know: kept as an open question",
    "approved": "Approved",
    "denied": "Denied",
    "supplied": "Trying the credential",
    "skipped": "Skipped",
}


def said(text: str) -> Shapes:
    yield ""
    yield hanging("›", line(text, "bold"), "cyan")


def request(asking: Asking) -> Shapes:
    """Its options are the menu's to show."""
    wanted = asking.request
    title = {
        "question": " · ".join(filter(None, [wanted.phase, f"question {asking.number}"])),
        "clarification": f"{wanted.agent} asks",
        "approval": f"{wanted.agent} needs your approval",
        "credential": "Access needed",
    }[wanted.kind]
    yield ""
    yield line(title[:1].upper() + title[1:], "cyan" if wanted.kind == "question" else "yellow")
    yield line(wanted.question, "bold")
    if wanted.context:
        yield line(wanted.context)
    for cited in wanted.citations:
        yield line(cited.text + ("" if cited.verified else " (unverified)"), "dim")
    if wanted.shown:
        yield diff(wanted.shown) if wanted.language == "diff" else line(wanted.shown)
    if wanted.best_guess:
        yield line(f"With no answer, I will go on with: {wanted.best_guess}", "dim")


def tasks(state: State, height: int = task_tree.MAX_HEIGHT) -> Text:
    return line("\n".join([task_tree.header(state.plan), *task_tree.lines(state.plan, height)]))


def activity(state: State) -> str:
    """What a working session is doing, for the progress line."""
    if state.paused:
        return "Pausing after this step…"
    if not state.seq or state.next_job:
        return "Publishing…" if state.next_job == "publish" else "Analyzing codebase…"
    call = state.asks.next_call
    doing = describe_call(call.name, call.input, 60) if call else "Thinking…"
    if state.outage:
        doing = f"{state.outage} Trying again…"
    if state.plan.running_agents:
        doing += f" · {count(len(state.plan.running_agents), 'subagent')} at work"
    return " · ".join(filter(None, [doing, str(state.cost)]))


def event_of_session(event: ev.Event, state: State) -> Shapes:
    """`state` is as it was before the event."""
    match event:
        case ev.Started():
            role = ROLES[event.agent]
            yield from ("", line(f"{role.icon} {role.name} · started by {event.owner.name}", "bold"))
            yield from said(event.goal) if event.goal else ()
        case ev.CheckedOut():
            name, commit = Repo.model_validate(event.repo).name, event.commit[:7] or "no commit"
            yield line(f"{name} @ {commit} · {count(event.files, 'file')}", "dim")
        case ev.Greeted():
            yield from ("", line(event.text))
        case ev.Replied() if event.text:
            yield from ("", Prose(event.text))
        case ev.Noted() | ev.Whispered():
            yield line(SECRET_TYPED if event.text == HAD_SECRET else event.text)
        case ev.Halted():
            yield from ("", hanging("!", line(event.text), "bold red"))
        case ev.StatusChanged(context_low=True) if not state.status.context_low:
            yield line("The context is running low, and will be compressed. /status shows it.", "yellow")
        case ev.Published():
            yield line(f"Published to {event.repo}, on the branch {event.branch}. {event.url or ''}".strip(), "green")
        case ev.ReviewMoved():
            yield line(f"{event.branch}: {event.state}", "dim")
        case ev.FeedbackArrived():
            yield from ("", line(f"New feedback on {event.url}", "bold"))
            yield from (line(f"{comment.byline}: {comment.text}") for comment in event.comments)
            yield from (line(f"{check.name} failed. {check.summary}", "red") for check in event.checks)
        case ev.RepliesDrafted():
            for key, words in event.replies.items():
                yield line(f"To {state.following.addressed[key][1].author}, once you publish: {words}")
        case ev.RepliesPosted():
            yield line("The replies are posted.", "green")
        case ev.NumberTaken():
            yield line(f"{event.by} has taken this record's number. Publish gives it a free one.", "yellow")
        case ev.RevisionCompared() if event.diff:
            yield from (line("People have edited the published files. Publishing changes this:"), line(event.diff))
        case ev.Drafted():
            yield from _draft(event)
        case ev.Approved():
            yield hanging("✓", line(f"Version {event.version} approved by {event.person.name}"), "green")
        case ev.Rejected():
            yield hanging("✕", line(f"Version {event.version} rejected: {event.reason}"), "yellow")
        case ev.AnswerChanged():
            question = state.asks.all[event.request_id].request.question
            yield hanging("✓", line(f"{question} {event.answer}"), "green")
        case ev.Answered():
            yield from ("", Prose(event.text))
            for cited in event.citations:
                yield (
                    hanging("✓", line(cited.text, "dim"), "green")
                    if cited.verified
                    else line(f"{cited.text} (unverified)", "yellow")
                )
            if event.advice:
                yield line(ADVICE, "dim")
        case ev.Finished():
            yield from _result(event, state)
        case _:
            yield from _work(event, state, "")


def event_of_subagent(event: ev.Event, state: State) -> Shapes:
    if state.seq and (assignment := state.started.assignment):
        if isinstance(event, ev.Halted | ev.Whispered):
            yield line(f"{assignment.agent_id}: {event.text}", "yellow")
        yield from _work(event, state, f"{assignment.agent_id}: ")


def _work(event: ev.Event, state: State, who: str) -> Shapes:
    match event:
        case ev.Settled(how="option" | "text"):
            yield hanging("✓", line(event.answer), "green")
        case ev.Settled() if event.how in SETTLED:
            mark, style = ("✓", "green") if event.how in ("approved", "supplied") else ("–", "yellow")
            yield hanging(mark, line(who + SETTLED[event.how]), style)
        case ev.IterationStarted():
            yield from ("", Rule(line(f"Iteration {event.number}", "bold"), align="left", style="dim"))
            for call in filter(None, map(state.asks.calls.get, event.call_ids)):
                yield _agent("Forge", describe_call(call.name, call.input))
        case ev.Reviewed():
            verdict = f"{event.verdict}, high risk" if event.high_risk else event.verdict
            yield _agent(event.agent, f"{verdict}. {event.reason}")
        case ev.Decided():
            yield _agent("Anvil", f"{event.action}. {event.reason}")
        case ev.CallEnded() if (call := state.asks.calls[event.call_id]).name not in SHOWN_BY_THEIR_RESULT:
            why = "" if event.status == "ok" else f": {one_line(event.text, 160)}"
            mark = {"ok": "·", "skipped": "–"}.get(event.status, "✗")
            yield hanging(mark, line(f"{who}{describe_call(call.name, call.input)}{why}", "dim"), "dim")
        case ev.AgentSpawned():
            yield _agent(ROLES[event.role].name, f"{event.agent_id} started. {one_line(event.task, 160)}")
        case ev.AgentEnded():
            yield _agent(ROLES[state.plan.agents[event.agent_id].role].name, one_line(event.result, 400))


def _agent(name: str, text: str) -> RenderableType:
    icon = set_cell_size(line(BY_NAME[name].icon).plain, 2)
    return hanging(icon, Text.assemble((f"{name}: ", "bold"), line(text)))


def _draft(event: ev.Drafted) -> Shapes:
    yield from ("", Rule(style="dim"), Prose(_as_markdown(event)), Rule(style="dim"))
    if event.description:
        yield from (line("For the pull request's description:"), Prose(event.description), Rule(style="dim"))
    if event.diff:
        yield diff(event.diff)
    yield line(f"{event.heading} (version {event.version})" if event.version > 1 else event.heading, "bold")
    yield line(event.summary)
    if event.form:
        yield line(f"{event.path}, {event.form}")
    for change in [*event.changes, *event.remarks]:
        yield hanging("•", line(change))


def _as_markdown(event: ev.Drafted) -> str:
    """A draft in another markup is shown as its source."""
    return event.markdown if markup_of(event.path) is MARKDOWN else code_block(event.markdown)


def _result(event: ev.Finished, state: State) -> Shapes:
    yield ""
    if event.diff:
        yield from (diff(event.diff), "")
    if state.plan.tasks:
        yield from (tasks(state), "")
    yield line(f"Outcome: {event.outcome}", "bold green" if event.outcome == "success" else "bold red")
    yield Prose(event.summary)
    for check in event.checks:
        yield hanging("✓", line(check.text), "green") if check.passed else hanging("!", line(check.text), "yellow")
    for remark in event.remarks:
        yield hanging("!", line(remark), "yellow")
