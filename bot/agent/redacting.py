"""Taking secrets out of an event, once, before it is applied or stored."""

from typing import Any, Literal, TypeVar, get_origin

from bot.agent.context.turns import THINKING
from storage import events as ev
from storage.secrets.redaction import Redactor
from storage.values import Json, Value

V = TypeVar("V", bound=Value)

STRUCTURE = ("id", "ids", "agent", "job", "digest", "commit", "images", "stop_reason")
"""Names, or their last words, of fields that code fills in. No credential, however odd, may break their meaning."""


def redacted(event: ev.Event, redactor: Redactor) -> ev.Event:
    match event:
        case ev.ContextStarted() | ev.StatusChanged() | ev.Spent():
            return event  # Made of what is in the log already.
        case ev.Replied():
            # Thinking is signed and cannot be edited, so it is left out if it holds a secret.
            thoughts = [block.get("thinking", "") for block in event.content]
            leaks = any(redactor.redact(thought) != thought for thought in thoughts if thought)
            content = [_block(block, redactor) for block in event.content if not (leaks and block["type"] in THINKING)]
            return event.model_copy(update={"content": content})
    return redacted_value(event, redactor)


def _block(block: Json, redactor: Redactor) -> Json:
    return block | {name: redactor.redact_data(block[name]) for name in ("text", "input") if name in block}


def redacted_value(value: V, redactor: Redactor) -> V:
    changes = {}
    for name, field in type(value).model_fields.items():
        if get_origin(field.annotation) is Literal or name in STRUCTURE or name.rpartition("_")[2] in STRUCTURE:
            continue
        if (held := getattr(value, name)) and (clean := _field(held, redactor)) != held:
            changes[name] = clean
    return value.model_copy(update=changes) if changes else value


def _field(held: Any, redactor: Redactor) -> Any:
    if isinstance(held, Value):
        return redacted_value(held, redactor)
    return [_field(item, redactor) for item in held] if isinstance(held, list) else redactor.redact_data(held)
