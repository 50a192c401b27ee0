"""Where a model request's cache marks go, and how long its entries are to live."""

from collections.abc import Sequence
from typing import Literal

from storage.values import Json

Lifetime = Literal["5m", "1h"]
SHORT_LIFETIME_SECONDS = 300
LONG_LIFETIME_SECONDS = 3_600


def choose_lifetime(waits: Sequence[float], *, waits_for_people: bool) -> Lifetime:
    """Choose the cheaper cache lifetime, going by the session's latest waits of over five minutes.

    An hour's entry costs 2 times the input price to write, against 1.25 times. A lapsed entry makes the whole context
    be written again. So the hour pays if waits fall between the two lifetimes, and is wasted if they outlast both.
    """
    if any(wait < LONG_LIFETIME_SECONDS for wait in waits):
        return "1h"
    if waits_for_people and len(waits) < 2:
        return "1h"
    return "5m"


def add_cache_mark(block: Json, lifetime: Lifetime) -> Json:
    """Return a copy of the block that asks for everything up to it to be cached."""
    mark = {"type": "ephemeral"}
    if lifetime == "1h":
        mark["ttl"] = lifetime
    return {**block, "cache_control": mark}


def mark_conversation(messages: list[Json], lifetime: Lifetime) -> list[Json]:
    """Return the messages with cache marks at the end of this model request and of the one before.

    The cache looks back only 20 blocks from a mark, so after a long turn the last mark alone would find nothing.
    """
    messages = list(messages)
    user_indexes = [index for index, message in enumerate(messages) if message["role"] == "user"]
    for index in user_indexes[-2:]:
        *earlier, last = messages[index]["content"]
        messages[index] = {"role": "user", "content": [*earlier, add_cache_mark(last, lifetime)]}
    return messages
