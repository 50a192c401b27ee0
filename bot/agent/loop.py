"""The one loop that serves every role. A step is a model call or a tool call, and the log says which comes next."""

from contextlib import nullcontext
from functools import partial

from bot.agent import budget, reminders
from bot.agent.models.errors import BadImage, ModelProblem, SearchRefused, TooLong
from bot.agent.reply import Reply
from bot.agent.requests import skip_queued
from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import NOTE
from bot.agent.tool_calls import perform
from storage import events as ev

CUT_OFF = ("max_tokens", "schema_enforcement_failed", "pause_turn")
MAX_CUTOFFS = 2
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


async def step(session: Session) -> None:
    asks = session.state.asks
    if asks.next_call is None:
        await think(session)
    else:
        await perform(session, asks.next_call)
    # Questions, drafts and bookkeeping are quick, so they share a commit with the reply that made them.
    while (call := asks.next_call) and (tool := session.services.tools.get(call.name)) and tool.effects == NOTE:
        await perform(session, call)


async def think(session: Session) -> None:
    """Call the model once, and log what it says."""
    state = session.state
    budget.check_steps(session)
    await budget.check_caps(session)
    skip_queued(session, "an earlier call in the same reply is still pending.")
    for call in state.asks.unanswered:
        session.emit(ev.CallDeferred(call_id=call.id, text=_why_pending(session, call)))
    if not state.outage:  # The first try has added them.
        session.emit(*reminders.due(session))
    try:
        reply = await _reply_within_window(session)
    except SearchRefused:
        reply = await _reply_within_window(session)  # Web search is no longer offered.

    content = reply.content
    if reply.stop_reason == "refusal":
        raise ModelProblem("The model declined to go on with this. Reword the request, or retry.", "model refusal")
    if reply.stop_reason in CUT_OFF:
        if state.cutoffs >= MAX_CUTOFFS:
            raise ModelProblem("The model's replies keep being cut off. Ask for less at once, or retry.", "cut off")
        content = [block for block in content if block["type"] == "text"]
    elif not any(block["type"] in ("text", "tool_use") for block in content):
        owes_reply = any(asking.suggestion and not asking.suggestion_heard for asking in state.asks.open.values())
        if owes_reply or not (state.asks.open or state.plan.running_agents):
            raise ModelProblem("The model gave an empty reply. Retry, or say more.", "empty reply")
        content = []

    stop_reason = reply.stop_reason if reply.stop_reason in CUT_OFF else _plain_reason(content)
    session.emit(
        ev.Replied(
            agent=session.role.name, content=content, stop_reason=stop_reason, context_tokens=reply.context_tokens
        )
    )
    if stop_reason in CUT_OFF:
        text = f"[Codeplot] Your reply was cut off ({stop_reason}), so none of its tool calls ran. Go on, more briefly."
        session.emit(ev.Told(text=text, wake=True))


def _why_pending(session: Session, call: Call) -> str:
    if call.agent_id:
        return STILL_RUNNING
    asking = session.state.asks.open.get(call.request_id or "")
    if asking and asking.request.kind in ("question", "clarification"):
        return STILL_UNANSWERED
    return STILL_PENDING


async def _reply_within_window(session: Session) -> Reply:
    setup = await budget.setup_of(session)
    await budget.fit_context(session, setup)
    try:
        return await _call_model(session, setup)
    except TooLong as refusal:
        if not (isinstance(refusal, BadImage) and budget.drop_images(session)):
            await budget.fit_context(session, setup, refused=True)
        return await _call_model(session, setup)


def _plain_reason(content: list[dict[str, object]]) -> str:
    # Compatible servers differ in what they report, so the content decides.
    return "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"


async def _call_model(session: Session, setup: budget.Setup) -> Reply:
    services, context = session.services, session.context
    max_tokens = min(setup.facts.max_output, max(setup.facts.window - context.used, 1_024))
    streams = session.role.interviews
    async with services.front_end.preview(session.row, session.state) if streams else nullcontext() as show:
        reply = await services.model.reply(
            setup.model,
            setup.system,
            setup.tools,
            context.messages(),
            max_tokens,
            on_billed=partial(session.bill, session.role.name, setup.model),
            lifetime=session.cache_lifetime,
            effort=services.settings.effort if setup.facts.takes_effort else None,
            think=setup.facts.thinks,
            on_text=(lambda text: show(partial(services.redactor.safe_prefix, text))) if show else None,
        )
    if reply.stop_reason == "model_context_window_exceeded":
        raise TooLong("The conversation is too long for the model. Retry, or say “new-session”.", "context too long")
    return reply
