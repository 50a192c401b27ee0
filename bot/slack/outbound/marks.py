"""Showing that an answer was taken when Slack's allowance of edits is short."""

import html
import re
from dataclasses import dataclass

from bot.slack.outbound.thread import Thread, ThreadItem
from bot.slack.views.blocks import SlackMessage, paragraph
from bot.wording import one_line

PREFIX = "request:"
_BOLD_LINE = re.compile(r"\*\*(.+)\*\*")


WAITS_FOR_QUESTION = 2.5
"""Seconds after an answer. If neither an edit nor the next question has shown it by then, a line of its own does."""


@dataclass(frozen=True)
class Mark:
    words: str
    alone_at: float | None
    """When it gets a line of its own. None once the thread has moved on."""


def own_line_key(key: str) -> str:
    return f"mark:{key}"


def is_request(key: str) -> bool:
    return key.startswith(PREFIX)


def mark_of(thread: Thread, item: ThreadItem) -> Mark | None:
    """The mark for a question that a person has answered, or None for any other item."""
    asking = thread.state.asks.all.get(item.key.removeprefix(PREFIX))
    settled = asking.settlement if asking else None
    if settled is None or settled.person is None or settled.how not in ("option", "text"):
        return None
    alone_at = item.changed_at + WAITS_FOR_QUESTION if thread.last_born <= item.changed else None
    return Mark(f"✓ {one_line(settled.answer, 200)}, answered by {settled.person.name}", alone_at)


def without_markdown(message: SlackMessage) -> SlackMessage | None:
    """The message for a response URL, which is not documented to take Markdown blocks. None if it needs them."""
    blocks = []
    for block in message.blocks:
        if block["type"] != "markdown":
            blocks.append(block)
        elif bold := _BOLD_LINE.fullmatch(block["text"]):
            blocks.append(paragraph(html.unescape(bold[1]).replace("\\*", "*")))
        else:
            return None
    return SlackMessage(message.text, blocks)
