"""A decision record's whole text, as the pages of a modal."""

import hashlib

from bot.register.entry import RecordEntry
from bot.slack.views.blocks import (
    DIVIDER,
    build_action_row,
    build_button,
    build_modal,
    build_small_print,
    split_into_paragraphs,
)
from storage.values import Json

BLOCKS_PER_PAGE = 10


def identify_record(entry: RecordEntry) -> str:
    """Make a short id of a record for a button, whose value cannot hold every path."""
    return hashlib.sha256(entry.name.encode(errors="backslashreplace")).hexdigest()[:16]


def render_record_text(head: list[Json], text: str, channel: str, record_id: str, page: int) -> Json:
    """Render one page of a record, from 0, under `head`. It is plain text, since a modal cannot show Markdown."""
    paragraphs = split_into_paragraphs(text)
    last = max(len(paragraphs) - 1, 0) // BLOCKS_PER_PAGE
    page = min(page, last)
    blocks = [*head, DIVIDER, *paragraphs[page * BLOCKS_PER_PAGE : (page + 1) * BLOCKS_PER_PAGE]]
    if last:
        targets = {"Previous": page - 1, "Next": page + 1}
        buttons = [
            build_button(label, "record_page", channel, record_id, target)
            for label, target in targets.items()
            if 0 <= target <= last
        ]
        blocks += [build_small_print(f"Page {page + 1} of {last + 1}"), build_action_row(*buttons)]
    return build_modal("Decision record", blocks)
