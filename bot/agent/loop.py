"""The one loop that serves every role. A step is a model call or a tool call, and the log says which comes next.

A worker calls `run_step` for as long as the session has work, and commits after each step: see bot/sessions/runner.py.
A step only emits events. What it does to a tool call is in tool_calls.py.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from bot.agent import budget, reminders
from bot.agent.models.errors import ContextRefused, ImageRefused, ModelProblem, SearchRefused
from bot.agent.reply import Reply
from bot.agent.requests import skip_queued_calls
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY
from bot.agent.tool_calls import advance_call
from storage import events as ev
from storage.values import Json

CUT_OFF_REASONS = ("max_tokens", "schema_enforcement_failed", "pause_turn")
MAX_CUTOFFS_IN_A_ROW = 2
MIN_OUTPUT_TOKENS = 1_024
STILL_PENDING = (
    "Still pending: no person has settled this, and nothing has run. Words in the thread are never consent. "
    "Respond to what follows. If you then call no tool, it stays open and you hear the outcome later."
)
STILL_UNANSWERED = (
    "Nobody has answered this yet. Respond to what follows. If you then call no tool, the question stays open and "
    "you hear the answer later."
)
STILL_RUNNING = (
    "The subagent is still at work. Respond to what follows. Its result will come as a message: "
    "to wait for it, call no tool, and write nothing unless someone needs an answer."
)


async def run_step(session: Session) -> None:
    """Take the session one step further: advance the tool call whose turn it is, or else call the model."""
    if call := session.state.asks.next_call:
        await advance_call(session, call)
    else:
        await _run_model_step(session)
    # Questions, drafts and bookkeeping are quick, so they share a commit with the reply that made them.
    while call := _find_next_quick_call(session):
        await advance_call(session, call)


def _find_next_quick_call(session: Session) -> Call | None:
    """Return the call whose turn it is, if its tool touches nothing but the session's own state."""
    call = session.state.asks.next_call
    if call is None:
        return None
    tool = session.services.tools.get(call.name)
    if tool and tool.effects == SESSION_ONLY:
        return call
    return None


async def _run_model_step(session: Session) -> None:
    """Call the model once, and log its reply. The reply's tool calls are left for the steps that follow."""
    budget.check_step_limit(session)
    await budget.check_caps(session)
    _defer_pending_calls(session)
    is_retry = bool(session.state.outage.text)
    if not is_retry:
        session.emit(*reminders.build_due_reminders(session))
    try:
        reply = await _call_model_within_window(session)
    except SearchRefused:
        reply = await _call_model_within_window(session)  # Web search is no longer offered.

    if reply.stop_reason == "refusal":
        raise ModelProblem("The model declined to go on with this. Reword the request, or retry.", "model refusal")
    if reply.stop_reason in CUT_OFF_REASONS:
        _log_cut_off_reply(session, reply)
    else:
        _log_complete_reply(session, reply)


def _defer_pending_calls(session: Session) -> None:
    """Give a result to every call that has none, as the API demands: "not run", or "still pending" if it waits."""
    skip_queued_calls(session, "an earlier call in the same reply is still pending.")
    for call in session.state.asks.calls_without_result:
        session.emit(ev.CallDeferred(call_id=call.id, text=_explain_why_pending(session, call)))


def _explain_why_pending(session: Session, call: Call) -> str:
    if call.agent_id:
        return STILL_RUNNING
    tracked = session.state.asks.open.get(call.request_id or "")
    if tracked and tracked.request.kind in ("question", "clarification"):
        return STILL_UNANSWERED
    return STILL_PENDING


async def _call_model_within_window(session: Session) -> Reply:
    """Fit the context to the model's window and call the model. If the API refuses it, shrink it and try once more."""
    setup = await budget.build_model_setup(session)
    await budget.fit_context(session, setup)
    try:
        return await _call_model(session, setup)
    except ContextRefused as refusal:
        if isinstance(refusal, ImageRefused) and session.context.image_sizes:
            budget.drop_images(session)
        else:
            await budget.fit_context(session, setup, refused=True)
        return await _call_model(session, setup)


async def _call_model(session: Session, setup: budget.ModelSetup) -> Reply:
    free_tokens = max(setup.facts.window - session.context.used_tokens, MIN_OUTPUT_TOKENS)
    effort = None
    if setup.facts.takes_effort:
        effort = session.services.settings.effort
    async with _open_preview(session) as on_text:
        reply = await session.services.model.generate_reply(
            setup.model,
            setup.system,
            setup.tools,
            session.context.build_messages(),
            max_tokens=min(setup.facts.max_output, free_tokens),
            on_billed=partial(session.record_cost, session.role.name, setup.model),
            lifetime=session.cache_lifetime,
            effort=effort,
            think=setup.facts.thinks,
            on_text=on_text,
        )
    if reply.stop_reason == "model_context_window_exceeded":
        raise ContextRefused(
            "The conversation is too long for the model. Retry, or say “new-session”.", "context too long"
        )
    return reply


@asynccontextmanager
async def _open_preview(session: Session) -> AsyncIterator[Callable[[str], None] | None]:
    """Yield a function that shows people the reply so far, redacted, or None for a role whose text is not streamed."""
    if not session.role.interviews:
        yield None
        return
    redact = session.services.redactor.redact_safe_prefix
    async with session.services.front_end.open_preview(session.row, session.state) as show:
        yield lambda text: show(partial(redact, text))


def _log_cut_off_reply(session: Session, reply: Reply) -> None:
    """Log the text of a reply that was cut off, without its tool calls, and ask the model to go on."""
    if session.state.conversation.cutoffs >= MAX_CUTOFFS_IN_A_ROW:
        raise ModelProblem("The model's replies keep being cut off. Ask for less at once, or retry.", "cut off")
    reason = reply.stop_reason
    _log_reply(session, reply, [block for block in reply.content if block["type"] == "text"], reason)
    text = f"[Codeplot] Your reply was cut off ({reason}), so none of its tool calls ran. Go on, more briefly."
    session.emit(ev.Told(text=text, wake=True))


def _log_complete_reply(session: Session, reply: Reply) -> None:
    # Compatible servers differ in the stop reasons that they report, so the content decides.
    block_types = {block["type"] for block in reply.content}
    if "tool_use" in block_types:
        _log_reply(session, reply, reply.content, "tool_use")
    elif "text" in block_types:
        _log_reply(session, reply, reply.content, "end_turn")
    elif _may_stay_silent(session):
        _log_reply(session, reply, [], "end_turn")
    else:
        raise ModelProblem("The model gave an empty reply. Retry, or say more.", "empty reply")


def _may_stay_silent(session: Session) -> bool:
    """Whether an empty reply will do: the agent waits for a person or a subagent, and owes nobody a response."""
    open_requests = session.state.asks.open.values()
    if any(tracked.suggestion and not tracked.suggestion_replied_to for tracked in open_requests):
        return False
    return bool(open_requests or session.state.plan.running_agents)


def _log_reply(session: Session, reply: Reply, content: list[Json], stop_reason: str) -> None:
    agent = session.role.name
    session.emit(ev.Replied(agent=agent, content=content, stop_reason=stop_reason, context_tokens=reply.context_tokens))
