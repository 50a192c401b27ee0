"""A transcript as views: a page of messages, or one step of a replay."""

from bot.agent.kinds import BY_NAME
from bot.sessions.archive.query import title_of
from bot.sessions.archive.transcript import Transcript, TranscriptMessage
from bot.slack.archive.listing import heading
from bot.slack.views.blocks import DIVIDER, actions, button, modal, paragraph, paragraphs, small
from bot.wording import clip, count, moment
from storage.values import Json

PAGE = 25
OPENING = 1_000
"""Characters of a message that a page shows. A replay shows more."""
IN_FULL = 20_000
EXPORTS = {"md": "Export Markdown", "jsonl": "Export JSONL", "html": "Export HTML"}
FOR_GOOD = "This deletes the session's log, search entries and memories for everyone. It cannot be undone."


def page(transcript: Transcript, number: int, where: list[Json], *, note: str, may_delete: bool) -> Json:
    """Render one page of a transcript, from 0, with the buttons that replay, export and delete it."""
    session_id = transcript.row.id
    messages = transcript.messages
    last = max(len(messages) - 1, 0) // PAGE
    number = min(number, last)
    tools = []
    if messages:
        tools.append(button("Replay", "replay", session_id, number * PAGE))
    tools += [button(label, "export", session_id, number, extension) for extension, label in EXPORTS.items()]
    if may_delete:
        tools.append(button("Delete", "delete_session", session_id, style="danger", confirm=FOR_GOOD))
    facts = " · ".join(f"{name}: {value}" for name, value in transcript.facts.items())
    position = [small(f"Page {number + 1} of {last + 1} · {count(len(messages), 'message')}")]
    if last:
        position.append(actions(*_moves("turn", session_id, number, last)))
    blocks = [heading(title_of(transcript.row)), small(facts, *where), actions(*tools)]
    if note:
        blocks.append(paragraph(note))
    blocks += [*position, DIVIDER]
    for index, message in enumerate(messages[number * PAGE : (number + 1) * PAGE], number * PAGE):
        more = None
        if message.attached or len(message.text) > OPENING:
            more = button("Read all", "replay", session_id, index)
        blocks += [_byline(message), paragraph(clip(message.text, OPENING), more)]
    if last:
        blocks += [DIVIDER, *position]
    return modal("Transcript", blocks)


def step(transcript: Transcript, index: int) -> Json:
    """Render one message in full, after the start of the one before. The buttons come first, so they stay in place."""
    session_id = transcript.row.id
    messages = transcript.messages
    message = messages[index]
    moves = _moves("replay", session_id, index, len(messages) - 1)
    blocks = [
        heading(title_of(transcript.row)),
        actions(*moves, button("Transcript", "turn", session_id, index // PAGE)),
    ]
    blocks += [small(f"Step {index + 1:,} of {len(messages):,}"), DIVIDER]
    if index:
        blocks.append(small(f"After {messages[index - 1].byline}: {clip(messages[index - 1].text, 300)}"))
    blocks += [_byline(message), *paragraphs(clip(message.text, IN_FULL))]
    if message.attached:
        code = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": message.attached[:IN_FULL]}]}
        blocks.append({"type": "rich_text", "elements": [code]})
    if max(len(message.text), len(message.attached)) > IN_FULL:
        blocks.append(small("This is cut short. An export holds all of it."))
    return modal("Replay", blocks)


def _moves(name: str, session_id: str, at: int, last: int) -> list[Json]:
    targets = {"Next": at + 1, "Previous": at - 1, "First": 0, "Last": last}
    # The label is in the value too, since two buttons may lead to one place and each needs an id of its own.
    return [button(label, name, session_id, to, label) for label, to in targets.items() if 0 <= to <= last and to != at]


def _byline(message: TranscriptMessage) -> Json:
    text = f"{message.byline} · {moment(message.at)}"
    if message.agent in BY_NAME:
        text = f"{BY_NAME[message.agent].icon} {text}"
    return small(text)
