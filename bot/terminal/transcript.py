"""How each event of a session reads in a terminal."""

from collections.abc import Iterator

from rich.cells import set_cell_size
from rich.console import RenderableType
from rich.rule import Rule
from rich.text import Text

from bot.agent.kinds import ROLES, ROLES_BY_NAME
from bot.agent.reads import is_read
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.agent.tool import SHOWN_BY_THEIR_RESULT, describe_call
from bot.register.markups import find_markup
from bot.register.markups.markdown import MARKDOWN
from bot.register.names import get_record_file
from bot.repository.repo import Repo
from bot.sessions.controls import task_tree
from bot.sessions.conversation.messages import HAD_SECRET
from bot.sessions.start.sequels import ADVICE
from bot.sessions.ticks import format_ticks
from bot.terminal.screen import Prose, render_diff, render_line, render_marked
from bot.wording import clip_to_line, format_code_block, format_count
from storage import events as ev

Shapes = Iterator[RenderableType]

SECRET_TYPED = "That looked as if it held a secret, so I took it out. It was not stored, and the model has not seen it."
SETTLEMENT_LABELS = {
    "unknown": "Don't know: kept as an open question",
    "approved": "Approved",
    "denied": "Denied",
    "supplied": "Trying the credential",
    "skipped": "Skipped",
}


def render_typed_text(text: str) -> Shapes:
    yield ""
    yield render_marked("›", render_line(text, "bold"), "cyan")


def render_request(tracked: TrackedRequest) -> Shapes:
    """Render a request, without its options, which the menu shows."""
    request = tracked.request
    title = {
        "question": "Read-back" if request.read_back else tracked.progress,
        "clarification": f"{request.agent} asks",
        "approval": f"{request.agent} needs your approval",
        "credential": "Access needed",
    }[request.kind]
    if request.several:
        title += " · choose any"
    yield ""
    yield render_line(title[:1].upper() + title[1:], "cyan" if request.kind == "question" else "yellow")
    yield render_line(request.question, "bold")
    if request.context:
        yield render_line(request.context)
    yield from map(render_line, request.numbered_statements)
    for cited in request.citations:
        if not cited.verified:
            yield render_line(f"{cited.text} (unverified)", "dim")
    if request.shown and request.language == "diff":
        yield render_diff(request.shown)
    elif request.shown:
        yield render_line(request.shown)
    if request.best_guess:
        yield render_line(f"With no answer, I will go on with: {request.best_guess}", "dim")


def render_tasks(state: State, height: int = task_tree.MAX_HEIGHT) -> Text:
    return render_line("\n".join([task_tree.format_header(state.plan), *task_tree.render_lines(state.plan, height)]))


def describe_activity(state: State) -> str:
    """Describe what a working session is doing, for the progress line."""
    if state.controls.paused:
        return "Pausing after this step…"
    if state.next_job == "publish":
        return "Publishing…"
    if state.next_job == "hand_off":
        return "Handing off…"
    if not state.seq or state.next_job:
        return "Analyzing codebase…"
    if state.outage.text:
        doing = f"{state.outage.text} Trying again…"
    elif state.conversation.is_being_read:
        doing = "A second reader is checking it…"
    elif call := state.asks.next_call:
        doing = describe_call(call.name, call.input, 60)
        if ROLES[state.started.agent].interviews:
            doing = "Reading…" if is_read(call.name) else "Thinking…"
    else:
        doing = "Thinking…"
    if state.plan.running_agents:
        doing += f" · {format_count(len(state.plan.running_agents), 'subagent')} at work"
    return " · ".join(filter(None, [doing, str(state.spending.cost)]))


def render_session_event(event: ev.Event, state: State) -> Shapes:
    """Render an event of the session's own log. `state` is as it was before the event. Many events show nothing."""
    yield from _render_talk(event, state)
    yield from _render_pull_request_news(event, state)
    yield from _render_deliverable(event, state)
    yield from _render_work(event, state, prefix="")


def render_subagent_event(event: ev.Event, state: State) -> Shapes:
    """Render an event of a subagent's log, under the subagent's id. `state` is the subagent's, before the event."""
    if not state.seq or not state.started.assignment:
        return
    prefix = f"{state.started.assignment.agent_id}: "
    if isinstance(event, ev.Halted | ev.Whispered):
        yield render_line(prefix + event.text, "yellow")
    yield from _render_work(event, state, prefix)


def _render_talk(event: ev.Event, state: State) -> Shapes:
    """Render the session's start, and what the agent or Codeplot says."""
    match event:
        case ev.Started():
            role = ROLES[event.agent]
            yield from ("", render_line(f"{role.icon} {role.name} · started by {event.owner.name}", "bold"))
            if event.goal:
                yield from render_typed_text(event.goal)
        case ev.CheckedOut():
            name = Repo.model_validate(event.repo).name
            commit = event.commit[:7] or "no commit"
            yield render_line(f"{name} @ {commit} · {format_count(event.files, 'file')}", "dim")
        case ev.Greeted():
            yield from ("", render_line(event.text))
        case ev.Replied() if event.text:
            yield from ("", Prose(event.text))
        case ev.Noted() | ev.Whispered():
            yield _render_note(event.text)
        case ev.Halted():
            yield from ("", render_marked("!", render_line(event.text), "bold red"))
        case ev.StatusChanged(context_low=True) if not state.status.context_low:
            yield render_line("The context is running low, and will be compressed. /status shows it.", "yellow")


def _render_note(text: str) -> Text:
    if text == HAD_SECRET:
        return render_line(SECRET_TYPED)
    return render_line(text)


def _render_review(event: ev.Event, state: State) -> Shapes:
    match event:
        case ev.FeedbackArrived():
            yield from ("", render_line(f"New feedback on {event.url}", "bold"))
            yield from (render_line(f"{comment.byline}: {comment.text}") for comment in event.comments)
            yield from (render_line(f"{check.name} failed. {check.summary}", "red") for check in event.checks)
        case ev.CommentsEdited():
            for comment in state.following.feedback[event.feedback - 1].arrived.comments:
                if comment.id in event.texts:
                    yield render_line(f"{comment.byline} (edited): {event.texts[comment.id] or 'deleted'}")
        case ev.RepliesDrafted():
            for key, words in event.replies.items():
                _, comment = state.following.addressed_comments[key]
                yield render_line(f"To {comment.author}, once you publish: {words}")
        case ev.RepliesPosted():
            yield render_line("The replies are posted.", "green")


def _render_pull_request_news(event: ev.Event, state: State) -> Shapes:
    match event:
        case ev.Published():
            yield render_line(
                f"Published to {event.repo}, on the branch {event.branch}. {event.url or ''}".strip(), "green"
            )
        case ev.IssuePosted():
            yield render_line(f"{event.news} {event.url}", "green")
        case ev.ReviewMoved():
            yield render_line(f"{event.branch}: {event.state}", "dim")
        case ev.FeedbackArrived() | ev.CommentsEdited() | ev.RepliesDrafted() | ev.RepliesPosted():
            yield from _render_review(event, state)
        case ev.NumberTaken():
            yield render_line(f"{event.by} has taken this record's number. Publish gives it a free one.", "yellow")
        case ev.RecordEdited():
            yield from (render_line(event.news, "yellow"), render_diff(event.diff))
        case ev.RevisionCompared() if event.diff:
            yield from (
                render_line("People have edited the published files. Publishing changes this:"),
                render_line(event.diff),
            )


def _render_deliverable(event: ev.Event, state: State) -> Shapes:
    """Render a draft, an answer or a run's result, or what a person has decided about one."""
    match event:
        case ev.Drafted():
            yield from _render_draft(event)
        case ev.Approved():
            yield render_marked("✓", render_line(f"Version {event.version} approved by {event.person.name}"), "green")
        case ev.Rejected():
            yield render_marked("✕", render_line(f"Version {event.version} rejected: {event.reason}"), "yellow")
        case ev.AnswerChanged():
            question = state.asks.all[event.request_id].request.question
            yield render_marked("✓", render_line(f"{question} {event.answer}"), "green")
        case ev.ReasonGiven():
            yield render_marked("✓", render_line(f"Why: {event.text}"), "green")
        case ev.Answered():
            yield from _render_answer(event)
        case ev.Finished():
            yield from _render_result(event, state)


def _render_work(event: ev.Event, state: State, prefix: str) -> Shapes:
    """Render a settlement, a review, a tool call's end, or a subagent's start or end."""
    match event:
        case ev.Settled():
            yield from _render_settlement(event, state.asks.all[event.request_id], prefix)
        case ev.IterationStarted():
            yield from _render_iteration(event, state)
        case ev.Reviewed(high_risk=True):
            yield _render_agent_line(event.agent, f"{event.verdict}, high risk. {event.reason}")
        case ev.Reviewed():
            yield _render_agent_line(event.agent, f"{event.verdict}. {event.reason}")
        case ev.Decided():
            yield _render_agent_line("Anvil", f"{event.action}. {event.reason}")
        case ev.CallEnded():
            yield from _render_ended_call(event, state, prefix)
        case ev.AgentSpawned():
            yield _render_agent_line(
                ROLES[event.role].name, f"{event.agent_id} started. {clip_to_line(event.task, 160)}"
            )
        case ev.AgentEnded():
            role = ROLES[state.plan.agents[event.agent_id].role]
            yield _render_agent_line(role.name, clip_to_line(event.result, 400))


def _render_settlement(event: ev.Settled, tracked: TrackedRequest, prefix: str) -> Shapes:
    if tracked.suggestion and tracked.suggestion.text == event.answer:
        return  # It was echoed as it was typed.
    if event.ticked:
        yield render_marked("✓", render_line(format_ticks(event.ticked, event.words, tracked.request)), "green")
    elif event.how in ("option", "text", "confirmed"):
        yield render_marked("✓", render_line(event.answer), "green")
    elif event.how in ("approved", "supplied"):
        yield render_marked("✓", render_line(prefix + SETTLEMENT_LABELS[event.how]), "green")
    elif event.how in SETTLEMENT_LABELS:
        yield render_marked("–", render_line(prefix + SETTLEMENT_LABELS[event.how]), "yellow")


def _render_iteration(event: ev.IterationStarted, state: State) -> Shapes:
    yield ""
    yield Rule(render_line(f"Iteration {event.number}", "bold"), align="left", style="dim")
    for call_id in event.call_ids:
        if call := state.asks.calls.get(call_id):
            yield _render_agent_line("Forge", describe_call(call.name, call.input))


def _render_ended_call(event: ev.CallEnded, state: State, prefix: str) -> Shapes:
    call = state.asks.calls[event.call_id]
    if call.name in SHOWN_BY_THEIR_RESULT:
        return
    if ROLES[state.started.agent].interviews:
        # Reads share one line, which the view prints before whatever comes next.
        if event.status == "ok" and not is_read(call.name):
            yield render_marked("·", render_line(clip_to_line(event.text, 160), "dim"), "dim")
        return
    text = prefix + describe_call(call.name, call.input)
    if event.status != "ok":
        text += f": {clip_to_line(event.text, 160)}"
    mark = {"ok": "·", "skipped": "–"}.get(event.status, "✗")
    yield render_marked(mark, render_line(text, "dim"), "dim")


def _render_answer(event: ev.Answered) -> Shapes:
    yield from ("", Prose(event.text))
    for cited in event.citations:
        if cited.checked:
            yield render_marked("✓", render_line(cited.text, "dim"), "green")
        elif cited.verified:
            yield render_marked("•", render_line(cited.text, "dim"))
        else:
            yield render_line(f"{cited.text} (unverified)", "yellow")
    for caution in event.cautions:
        yield render_marked("!", render_line(caution), "yellow")
    if event.advice:
        yield render_line(ADVICE, "dim")


def _render_agent_line(name: str, text: str) -> RenderableType:
    icon = set_cell_size(render_line(ROLES_BY_NAME[name].icon).plain, 2)
    return render_marked(icon, Text.assemble((f"{name}: ", "bold"), render_line(text)))


def _render_draft(event: ev.Drafted) -> Shapes:
    yield from ("", Rule(style="dim"), Prose(_convert_to_markdown(event)), Rule(style="dim"))
    if event.description:
        yield from (render_line("For the pull request's description:"), Prose(event.description), Rule(style="dim"))
    if event.diff:
        yield render_diff(event.diff)
    heading = event.heading
    if event.version > 1:
        heading += f" (version {event.version})"
    yield render_line(heading, "bold")
    yield render_line(event.summary)
    if event.form:
        yield render_line(f"{event.path}, {event.form}")
    for change in [*event.changes, *event.remarks, *event.left_to_tools]:
        yield render_marked("•", render_line(change))
    for problem in [*event.report.get("problems", []), *event.report.get("objections", [])]:
        yield render_marked("!", render_line(f"Unverified: {problem}"), "yellow")


def _convert_to_markdown(event: ev.Drafted) -> str:
    """Return a draft as Markdown. One in another markup is shown as its source, in a code block."""
    if find_markup(get_record_file(event.path)) is MARKDOWN:
        return event.markdown
    return format_code_block(event.markdown)


def _render_result(event: ev.Finished, state: State) -> Shapes:
    yield ""
    if event.diff:
        yield from (render_diff(event.diff), "")
    if state.plan.tasks:
        yield from (render_tasks(state), "")
    yield render_line(f"Outcome: {event.outcome}", "bold green" if event.outcome == "success" else "bold red")
    yield Prose(event.summary)
    for check in event.checks:
        if check.passed:
            yield render_marked("✓", render_line(check.text), "green")
        else:
            yield render_marked("!", render_line(check.text), "yellow")
    for remark in event.remarks:
        yield render_marked("!", render_line(remark), "yellow")
