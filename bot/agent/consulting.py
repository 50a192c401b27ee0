"""Single questions to a role that keeps no conversation: a review, a decision or a summary."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel

from bot.agent.models.caching import add_cache_mark
from bot.agent.models.errors import ModelProblem
from bot.agent.reply import Reply
from bot.agent.roles import SUMMARISER, Role
from bot.agent.session import Session
from bot.agent.tool import Refused, build_schema, parse_tool_input
from bot.wording import clip_to_line
from storage.values import Json

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
MAX_BRIEF_BYTES = 120_000


def _choose_model(session: Session, role: Role) -> str:
    if role.fast:
        return session.services.settings.fast_model
    return session.model


async def compute_max_brief_bytes(session: Session, role: Role) -> int:
    """Compute how many bytes of brief the role's model can take."""
    facts = await session.services.model.load_facts(_choose_model(session, role))
    return min(MAX_BRIEF_BYTES, facts.budget * 2)


def cut_to_bytes(text: str, room: int) -> str:
    """Cut the middle out of a text that is longer than `room` bytes, and say how much is left out."""
    data = text.encode()
    if len(data) <= room:
        return text
    head = data[: room * 2 // 3].decode(errors="ignore")
    tail = data[-max(room // 3, 1) :].decode(errors="ignore")
    return f"{head}\n[… {len(data) - room:,} bytes left out …]\n{tail}"


async def consult_role(
    session: Session, role: Role, brief: str, forms: Mapping[str, type[BaseModel]], background: Sequence[str] = ()
) -> Any:
    """Put one question to a role, and return its answer as the input of one of its tools, which `forms` describes.

    No tool can be forced, so a bad answer is sent back. `background` goes before the brief and is cached, so from one
    call to the next it should only grow.
    """
    tools = [
        {"name": name, "description": forms[name].__doc__, "input_schema": build_schema(forms[name])}
        for name in role.tools
    ]
    fault = ""
    for _ in range(MAX_ATTEMPTS):
        reply = await _call_role_model(session, role, tools, brief + fault, background)
        calls = [block for block in reply.content if block["type"] == "tool_use" and block["name"] in role.tools]
        try:
            if len(calls) != 1 or reply.stop_reason not in ("tool_use", "end_turn"):
                raise Refused(f"Answer with exactly one short call to {' or '.join(role.tools)}.")
            return parse_tool_input(forms[calls[0]["name"]], calls[0]["input"])
        except Refused as refusal:
            fault = f"\n\nYour last answer could not be used. {refusal}"
    raise ModelProblem(f"{role.name} gave no usable verdict, so nothing was run. Retry.", "no verdict")


async def summarise_text(session: Session, text: str, tokens: int) -> str | None:
    """Have the fast model summarise a text in about so many tokens. Returns None if it fails or declines."""
    text = cut_to_bytes(text, await compute_max_brief_bytes(session, SUMMARISER))
    goal = f"The agent's goal: {clip_to_line(session.state.goal, 300)}"
    brief = f"{goal}\nSummarise this in at most {tokens // 2} words.\n\n<text>\n{text}\n</text>"
    try:
        reply = await _call_role_model(session, SUMMARISER, [], brief)
    except ModelProblem as problem:
        log.warning("A summary could not be made: %s", problem)
        return None
    if reply.stop_reason == "refusal":
        return None
    summary = "".join(block["text"] for block in reply.content if block["type"] == "text")
    return session.services.redactor.redact(summary)


async def _call_role_model(
    session: Session, role: Role, tools: list[Json], brief: str, background: Sequence[str] = ()
) -> Reply:
    name = _choose_model(session, role)
    facts = await session.services.model.load_facts(name)
    max_tokens = min(facts.max_output, facts.window // 5)  # Far more than an answer needs: a model may think first.
    blocks: list[Json] = [
        {"type": "text", "text": session.services.redactor.redact(text)} for text in (*background, brief)
    ]
    lifetime = session.cache_lifetime
    if background:
        for index in {0, len(background) - 1}:
            blocks[index] = add_cache_mark(blocks[index], lifetime)
    messages = [{"role": "user", "content": blocks}]
    bill = partial(session.record_cost, role.name, name)
    return await session.services.model.generate_reply(
        name, role.prompt, tools, messages, max_tokens, on_billed=bill, cache=False, lifetime=lifetime
    )
