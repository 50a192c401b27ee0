"""Keeping a session within its model's window, its caps and its step limit."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from functools import lru_cache, partial

from bot.agent.autonomy import ASKS_UP_TO_LEVEL
from bot.agent.consulting import summarise_text
from bot.agent.context.compression import MIN_ROOM_TOKENS, compress_turns
from bot.agent.context.pinned import build_pinned_parts
from bot.agent.context.strategies import filter_parts
from bot.agent.context.turns import Context, estimate_block_tokens, estimate_text_tokens
from bot.agent.models.facts import ModelFacts
from bot.agent.session import Session
from bot.wording import format_dollars
from storage import events as ev
from storage import usage
from storage.values import Json

MAX_TURN_CALLS = 40
COMPRESS_AT_SHARE = 0.7
MIN_TALKING_ROOM_TOKENS = 1_000
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 5}
SEARCH_DROPPED = "[Codeplot] Your web search was not run. If you still need it, search again, with no other call."
IMAGE_REFUSED = (
    "The model could not read an image, so I am going on without this thread's images. "
    "Send again the one that matters most, or describe it."
)


class Halt(Exception):
    """The session stops here until someone says Retry or Continue."""

    def __init__(self, event: ev.Halted) -> None:
        super().__init__(event.text)
        self.event = event


@dataclass(frozen=True)
class ModelSetup:
    """The part of a model request that stays the same throughout one context."""

    model: str
    facts: ModelFacts = field(hash=False)
    system: str
    tools: list[Json] = field(hash=False)


async def build_model_setup(session: Session) -> ModelSetup:
    """Choose the model, the prompt and the tools for the session's next model call."""
    role = session.role
    available = session.services.tools
    facts = await session.services.model.load_facts(session.model)
    tools = [available[name].spec for name in role.tools if name in available]
    tools += [tool.spec for name, tool in available.items() if name not in role.tools and tool.is_available_to(role)]
    # A search happens inside the model call, where nobody could approve it.
    needs_no_approval = role.leads_run and session.state.controls.autonomy > ASKS_UP_TO_LEVEL["external"]
    if needs_no_approval and facts.searches and _may_search_the_web(session):
        tools.append(WEB_SEARCH)
    return ModelSetup(session.model, facts, role.prompt, tools)


def _may_search_the_web(session: Session) -> bool:
    """Return whether the settings allow web search. A query can carry code out, so `auto` needs all of it public."""
    if not session.services.model.may_search:
        return False
    if session.services.settings.web_search == "on":
        return True
    state = session.state
    return all(each.is_public for each in state.checkouts.values()) and not state.reach.has_read_private_issue


async def check_caps(session: Session) -> None:
    """Raise Halt if the session, or all of today's sessions together, have reached a cap on tokens or on cost."""
    if session.state.started.assignment:
        return  # Its parent counts its tokens, and holds it at a cap.
    if uncounted := await session.services.model.explain_uncounted_cost(session.model):
        text = f"{uncounted} Or choose another model by saying “model default”."
        raise Halt(ev.Halted(reason="failure", text=text, cause="model has no price"))
    _check_session_caps(session)
    await _check_daily_caps(session)


def _check_session_caps(session: Session) -> None:
    state = session.state
    settings = session.services.settings
    cap = settings.session_token_cap
    if cap and state.spending.tokens - state.spending.tokens_at_continue >= cap:
        used = state.spending.tokens
        text = f"This session has used {used:,} tokens, and its cap is {cap:,}. Continue allows as many again."
        raise Halt(ev.Halted(reason="session_cap", text=text, cause="session token cap"))
    cost_cap = settings.session_cost_cap
    dollars = state.spending.cost.dollars
    if cost_cap and dollars - state.spending.dollars_at_continue >= cost_cap:
        text = (
            f"This session has cost {format_dollars(dollars)}, and its cap is {format_dollars(cost_cap)}. "
            "Continue allows as much again."
        )
        raise Halt(ev.Halted(reason="session_cost_cap", text=text, cause="session cost cap"))


async def _check_daily_caps(session: Session) -> None:
    settings = session.services.settings
    db = session.services.db
    now = time.time()
    if session.state.spending.day_waived == usage.format_day(now):
        return
    if settings.daily_token_cap and await db.read(usage.sum_tokens_on_day, now) >= settings.daily_token_cap:
        raise _build_daily_halt(f"{settings.daily_token_cap:,} tokens", "daily token cap")
    if settings.daily_cost_cap and await db.read(usage.sum_dollars_on_day, now) >= settings.daily_cost_cap:
        raise _build_daily_halt(format_dollars(settings.daily_cost_cap), "daily cost cap")


def _build_daily_halt(cap: str, cause: str) -> Halt:
    text = f"Today's cap of {cap} for all sessions is reached. Continue lets this one go on today."
    return Halt(ev.Halted(reason="daily_cap", text=text, cause=cause))


def check_step_limit(session: Session) -> None:
    """Raise Halt if the agent has made too many model calls in one turn. A subagent has a limit of its own."""
    if session.state.conversation.turn_calls >= MAX_TURN_CALLS and not session.state.started.assignment:
        text = f"I have reached my limit of {MAX_TURN_CALLS} steps in one turn, and I am not finished."
        raise Halt(ev.Halted(reason="step_limit", text=text, cause="step limit"))


def drop_images(session: Session) -> None:
    """Start a new context without images, since one that is refused would be refused for good."""
    context = session.context
    turns = filter_parts(context.turns, lambda part: part.block["type"] != "image")
    session.emit(
        ev.ContextStarted(
            fingerprint=context.fingerprint, budget=context.budget, overhead=context.overhead, turns=turns
        ),
        ev.Told(text="[Codeplot] An image could not be read, so all images were taken out. The team has been told."),
        ev.Noted(text=IMAGE_REFUSED),
    )


@lru_cache(maxsize=32)
def _measure_setup(setup: ModelSetup) -> tuple[str, int]:
    """Return the setup's fingerprint, and the tokens that it takes in each model request."""
    fixed = json.dumps([setup.model, setup.facts.budget, setup.facts.thinks, setup.system, setup.tools])
    return hashlib.sha256(fixed.encode()).hexdigest()[:16], estimate_text_tokens(fixed)


async def fit_context(session: Session, setup: ModelSetup, *, refused: bool = False) -> None:
    """Start a new context if the model, prompt or tools changed, or if this one is nearly full or was refused."""
    context = session.context
    fingerprint, overhead = _measure_setup(setup)
    new_context = partial(ev.ContextStarted, fingerprint=fingerprint, budget=setup.facts.budget, overhead=overhead)
    if fingerprint != context.fingerprint or context.has_stranded_search:
        loses_search = context.has_waiting_search
        session.emit(new_context())
        if loses_search:
            session.emit(ev.Told(text=SEARCH_DROPPED, section="minor"))
    if context.used_tokens <= setup.facts.budget * COMPRESS_AT_SHARE and not refused:
        return

    protected = build_pinned_parts(session.state, setup.facts.budget)
    floor = context.overhead + sum(estimate_block_tokens(part.block) for part in protected) + MIN_ROOM_TOKENS
    _check_floor_fits(floor, setup)
    if not refused and not _is_worth_compressing(context, floor, setup.facts.budget):
        return
    target = _choose_target_tokens(context, floor, setup.facts.budget, refused=refused)
    turns, compression = await compress_turns(
        context.turns, protected, target - context.overhead, partial(summarise_text, session), aggressive=refused
    )
    session.emit(new_context(turns=turns, compression=compression))


def _check_floor_fits(floor: int, setup: ModelSetup) -> None:
    """Raise Halt if the floor, which is the tokens that no compression can remove, is over the model's budget."""
    if floor > setup.facts.budget:
        text = (
            f"The goal, decisions and tasks alone no longer fit the window of {setup.model}, and I will not drop them. "
            "Choose a model with a larger window by saying “model NAME”, or say “new-session”."
        )
        raise Halt(ev.Halted(reason="context", text=text, cause="context full"))


def _is_floor_high(floor: int, budget: int) -> bool:
    """Whether a context of half the budget would leave no room to talk."""
    return floor + min(MIN_TALKING_ROOM_TOKENS, budget // 16) > budget // 2


def _is_worth_compressing(context: Context, floor: int, budget: int) -> bool:
    """Whether to compress now. Over a high floor two thirds of the rest must be full, or every turn would compress."""
    return not _is_floor_high(floor, budget) or context.used_tokens > floor + (budget - floor) * 2 // 3


def _choose_target_tokens(context: Context, floor: int, budget: int, *, refused: bool) -> int:
    """Choose the size to compress to: as a rule half the budget, and less after the API has refused the context."""
    target = budget // 2
    if _is_floor_high(floor, budget):
        target = floor + (budget - floor) // 3
    if refused:
        above_floor = min(target, context.used_tokens) - floor
        target = min(target, floor + max(above_floor // 2, MIN_TALKING_ROOM_TOKENS))
    # Sizes are estimates. Where the API has counted more, aim lower, or each turn would compress in vain.
    estimated = context.overhead + context.sections.total()
    return max(floor, target * estimated // max(context.used_tokens, estimated))
