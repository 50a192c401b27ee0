"""Taking secrets out of an event, once, before it is applied or stored."""

from typing import Any, Literal, TypeVar, get_origin

from bot.agent.context.turns import THINKING_BLOCK_TYPES
from storage import events as ev
from storage.secrets.redaction import Redactor
from storage.values import Json, Value

V = TypeVar("V", bound=Value)

STRUCTURAL_FIELDS = ("id", "ids", "agent", "job", "digest", "commit", "images", "stop_reason")
"""Names, or their last words, of fields that code fills in. No credential, however odd, may break their meaning."""


def redact_event(event: ev.Event, redactor: Redactor) -> ev.Event:
    """Return the event without the secrets in it."""
    match event:
        case ev.ContextStarted() | ev.StatusChanged() | ev.Spent():
            return event  # Made of what is in the log already.
        case ev.Replied():
            return _redact_reply(event, redactor)
    return redact_value(event, redactor)


def _redact_reply(reply: ev.Replied, redactor: Redactor) -> ev.Replied:
    blocks = reply.content
    thoughts = [block["thinking"] for block in blocks if block.get("thinking")]
    if any(redactor.redact(thought) != thought for thought in thoughts):
        # Thinking is signed and cannot be edited, so it is left out if it holds a secret.
        blocks = [block for block in blocks if block["type"] not in THINKING_BLOCK_TYPES]
    return reply.model_copy(update={"content": [_redact_block(block, redactor) for block in blocks]})


def _redact_block(block: Json, redactor: Redactor) -> Json:
    return block | {name: redactor.redact_data(block[name]) for name in ("text", "input") if name in block}


def redact_value(value: V, redactor: Redactor) -> V:
    """Return a stored value without secrets, at any depth. The fields that code fills in are left alone."""
    changes = {}
    for name, field in type(value).model_fields.items():
        content = getattr(value, name)
        if not content or _is_structural(name, field.annotation):
            continue
        clean = _redact_field(content, redactor)
        if clean != content:
            changes[name] = clean
    if not changes:
        return value
    return value.model_copy(update=changes)


def _is_structural(field_name: str, annotation: object) -> bool:
    last_word = field_name.rpartition("_")[2]
    return get_origin(annotation) is Literal or field_name in STRUCTURAL_FIELDS or last_word in STRUCTURAL_FIELDS


def _redact_field(content: Any, redactor: Redactor) -> Any:
    if isinstance(content, Value):
        return redact_value(content, redactor)
    if isinstance(content, list):
        return [_redact_field(item, redactor) for item in content]
    return redactor.redact_data(content)
