"""A transcript as views: a page of messages, or one step of a replay."""

from bot.agent.kinds import ROLES_BY_NAME
from bot.sessions.archive.query import format_title
from bot.sessions.archive.transcript import Transcript, TranscriptMessage
from bot.slack.archive.listing import build_heading
from bot.slack.views.blocks import (
    DIVIDER,
    build_action_row,
    build_button,
    build_modal,
    build_paragraph,
    build_paragraphs,
    build_small_print,
)
from bot.wording import clip, format_count, format_time
from storage.values import Json

PAGE_SIZE = 25
MAX_PREVIEW_CHARS = 1_000
"""Characters of a message that a page shows. A replay shows more."""
MAX_REPLAY_CHARS = 20_000
EXPORTS = {"md": "Export Markdown", "jsonl": "Export JSONL", "html": "Export HTML"}
DELETE_WARNING = "This deletes the session's log, search entries and memories for everyone. It cannot be undone."


def render_page(transcript: Transcript, number: int, where: list[Json], *, note: str, may_delete: bool) -> Json:
    """Render one page of a transcript, from 0, with the buttons that replay, export and delete it."""
    session_id = transcript.row.id
    messages = transcript.messages
    last = max(len(messages) - 1, 0) // PAGE_SIZE
    number = min(number, last)
    tools = []
    if messages:
        tools.append(build_button("Replay", "replay", session_id, number * PAGE_SIZE))
    tools += [build_button(label, "export", session_id, number, extension) for extension, label in EXPORTS.items()]
    if may_delete:
        tools.append(build_button("Delete", "delete_session", session_id, style="danger", confirm=DELETE_WARNING))
    facts = " · ".join(f"{name}: {value}" for name, value in transcript.facts.items())
    position = [build_small_print(f"Page {number + 1} of {last + 1} · {format_count(len(messages), 'message')}")]
    if last:
        position.append(build_action_row(*_build_navigation_buttons("turn", session_id, number, last)))
    blocks = [build_heading(format_title(transcript.row)), build_small_print(facts, *where), build_action_row(*tools)]
    if note:
        blocks.append(build_paragraph(note))
    blocks += [*position, DIVIDER]
    for index, message in enumerate(messages[number * PAGE_SIZE : (number + 1) * PAGE_SIZE], number * PAGE_SIZE):
        more = None
        if message.attached or len(message.text) > MAX_PREVIEW_CHARS:
            more = build_button("Read all", "replay", session_id, index)
        blocks += [_render_byline(message), build_paragraph(clip(message.text, MAX_PREVIEW_CHARS), more)]
    if last:
        blocks += [DIVIDER, *position]
    return build_modal("Transcript", blocks)


def render_replay_step(transcript: Transcript, index: int) -> Json:
    """Render one message in full, after the start of the one before. The buttons come first, so they stay in place."""
    session_id = transcript.row.id
    messages = transcript.messages
    message = messages[index]
    moves = _build_navigation_buttons("replay", session_id, index, len(messages) - 1)
    blocks = [
        build_heading(format_title(transcript.row)),
        build_action_row(*moves, build_button("Transcript", "turn", session_id, index // PAGE_SIZE)),
    ]
    blocks += [build_small_print(f"Step {index + 1:,} of {len(messages):,}"), DIVIDER]
    if index:
        blocks.append(build_small_print(f"After {messages[index - 1].byline}: {clip(messages[index - 1].text, 300)}"))
    blocks += [_render_byline(message), *build_paragraphs(clip(message.text, MAX_REPLAY_CHARS))]
    if message.attached:
        code = {
            "type": "rich_text_preformatted",
            "elements": [{"type": "text", "text": message.attached[:MAX_REPLAY_CHARS]}],
        }
        blocks.append({"type": "rich_text", "elements": [code]})
    if max(len(message.text), len(message.attached)) > MAX_REPLAY_CHARS:
        blocks.append(build_small_print("This is cut short. An export holds all of it."))
    return build_modal("Replay", blocks)


def _build_navigation_buttons(name: str, session_id: str, at: int, last: int) -> list[Json]:
    targets = {"Next": at + 1, "Previous": at - 1, "First": 0, "Last": last}
    # The label is in the value too, since two buttons may lead to one place and each needs an id of its own.
    return [
        build_button(label, name, session_id, to, label)
        for label, to in targets.items()
        if 0 <= to <= last and to != at
    ]


def _render_byline(message: TranscriptMessage) -> Json:
    text = f"{message.byline} · {format_time(message.at)}"
    if message.agent in ROLES_BY_NAME:
        text = f"{ROLES_BY_NAME[message.agent].icon} {text}"
    return build_small_print(text)
