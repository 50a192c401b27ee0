"""Ways to show that an answer was taken, when Slack's rate limit delays the edit of its question."""

import html
import re
from dataclasses import dataclass

from bot.slack.outbound.thread import Thread, ThreadItem
from bot.slack.views.blocks import SlackMessage, build_paragraph
from bot.wording import clip_to_line

REQUEST_PREFIX = "request:"
_BOLD_LINE = re.compile(r"\*\*(.+)\*\*")


MARK_DELAY_SECONDS = 2.5
"""If neither an edit nor the next question has shown an answer within this time, a line of its own does."""


@dataclass(frozen=True)
class AnswerMark:
    """A short line that says how a question was answered, and by whom."""

    text: str
    post_at: float | None
    """When it gets a line of its own. None once the thread has moved on."""


def build_mark_key(key: str) -> str:
    """Build the key under which a request's mark is posted as a message of its own."""
    return f"mark:{key}"


def is_request_key(key: str) -> bool:
    return key.startswith(REQUEST_PREFIX)


def build_answer_mark(thread: Thread, item: ThreadItem) -> AnswerMark | None:
    """Build the mark for a question that a person has answered. None for any other item."""
    tracked = thread.state.asks.all.get(item.key.removeprefix(REQUEST_PREFIX))
    if tracked is None or tracked.settlement is None:
        return None
    settled = tracked.settlement
    if settled.person is None or settled.how not in ("option", "text", "confirmed"):
        return None
    words = f"✓ {clip_to_line(settled.answer, 200)}, answered by {settled.person.name}"
    if settled.how == "confirmed":
        words = f"✓ Confirmed by {settled.person.name}"
    elif tracked.was_answered_by_message:
        words = f"✓ Answered by {settled.person.name}"
    if thread.last_new_item_seq > item.changed_seq:
        return AnswerMark(words, post_at=None)
    return AnswerMark(words, post_at=item.changed_at + MARK_DELAY_SECONDS)


def replace_markdown_blocks(message: SlackMessage) -> SlackMessage | None:
    """Turn a message's bold Markdown lines into plain text. None if it has any other Markdown.

    A response URL is not documented to take Markdown blocks.
    """
    blocks = []
    for block in message.blocks:
        if block["type"] != "markdown":
            blocks.append(block)
        elif bold := _BOLD_LINE.fullmatch(block["text"]):
            blocks.append(build_paragraph(html.unescape(bold[1]).replace("\\*", "*")))
        else:
            return None
    return SlackMessage(message.text, blocks)
