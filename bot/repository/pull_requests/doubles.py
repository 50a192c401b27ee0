"""Leaving one comment or issue on a host when two replicas post it, as a frozen one may after another took over."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from bot.errors import Problem

log = logging.getLogger(__name__)

T = TypeVar("T")


async def post_without_double(
    text: str,
    post: Callable[[], Awaitable[T]],
    list_marked: Callable[[], Awaitable[Sequence[tuple[T, str]]]],
    remove: Callable[[T], Awaitable[None]],
) -> T:
    """Posts a text that has a hidden mark, and returns the oldest post with that mark. Later ones are removed.

    `list_marked` gives those posts with their texts, the oldest first. It is asked after a failure too, since the host
    may have taken the post. One with another text stays: a person may have quoted the mark.
    """
    try:
        posted = await post()
    except Problem:
        if not (marked := await list_marked()):
            raise
    else:
        marked = await list_marked() or [(posted, text)]
    for later, its_text in marked[1:]:
        if its_text.split() == text.split():
            try:
                await remove(later)
            except Problem as problem:
                log.warning("A double could not be removed. The other replica may have done so: %s", problem)
    return marked[0][0]
