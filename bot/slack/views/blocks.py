"""Builders for Block Kit. Each keeps to Slack's limits, and escapes what it is given unless it takes `markup`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.agent.roles import Role
from bot.slack.text import escape_and_clip, escape_and_split, split_markdown, unescape
from storage.values import Json

DIVIDER: Json = {"type": "divider"}
SEPARATOR = "|"
"""Between the handler's name and each argument, in a button's value."""


@dataclass(frozen=True)
class SlackMessage:
    """A message to post: as `speaker` if it has one, and seen only by the user `private_to` if that is set."""

    text: str
    """For notifications and screen readers."""
    blocks: list[Json] = field(default_factory=list)
    speaker: Role | None = None
    private_to: str | None = None


@dataclass(frozen=True)
class File:
    """A text file to share in a thread."""

    name: str
    title: str
    content: str


Piece = SlackMessage | File
"""What one post in a thread holds."""


def choose_speaker(role: Role) -> Role | None:
    """Return the role under whose name and icon a message is posted. None for an interviewer, who posts as Codeplot."""
    if role.interviews:
        return None
    return role


def build_plain_text(text: str, limit: int = 3_000) -> Json:
    return {"type": "plain_text", "text": escape_and_clip(text, limit) or " ", "emoji": False}


def build_mrkdwn(markup: str) -> Json:
    """Build a text object from Slack's own markup, which the caller has escaped."""
    return {"type": "mrkdwn", "text": markup, "verbatim": True}


def build_section(markup: str, accessory: Json | None = None) -> Json:
    """Build a block of markup that the caller has escaped, with a button or menu beside it if given."""
    return _build_section(build_mrkdwn(markup), accessory)


def build_paragraph(text: str, accessory: Json | None = None) -> Json:
    """Build a block of plain text, with a button or menu beside it if given."""
    return _build_section(build_plain_text(text), accessory)


def _build_section(text: Json, accessory: Json | None) -> Json:
    block = {"type": "section", "text": text}
    if accessory:
        block["accessory"] = accessory
    return block


def build_paragraphs(text: str) -> list[Json]:
    """Build blocks for plain text of any length, up to what one message holds."""
    return split_into_paragraphs(text)[:40]


def split_into_paragraphs(text: str) -> list[Json]:
    """Split plain text into as many blocks as it takes."""
    pieces = [piece for piece in escape_and_split(text, 3_000) if piece.strip()]
    return [{"type": "section", "text": {"type": "plain_text", "text": piece, "emoji": False}} for piece in pieces]


def build_small_print(*texts: str | Json) -> Json:
    """Build a line of small grey text, from plain strings or text objects."""
    return {
        "type": "context",
        "elements": [build_plain_text(text, 2_000) if isinstance(text, str) else text for text in texts[:10]],
    }


def build_markdown(text: str, limit: int = 11_000) -> Json:
    """Build a block with as much of a Markdown text as fits in it."""
    first, *rest = split_markdown(text, limit) or ["…"]
    if rest:
        first += "\n…"
    return {"type": "markdown", "text": first}


def render_prose(text: str, speaker: Role | None = None) -> list[Piece]:
    """Render Markdown of any length, in as many messages as it takes."""
    return [
        SlackMessage(unescape(part), [{"type": "markdown", "text": part}], speaker) for part in split_markdown(text)
    ]


def format_link(url: str, label: str) -> str:
    return f"<{escape_and_clip(url, 2_000).replace('|', '%7C')}|{escape_and_clip(label, 200)}>"


def format_mentions(users: Iterable[str]) -> str:
    """Format the markup that notifies these people."""
    return " ".join(f"<@{user}>" for user in users if re.fullmatch(r"\w+", user))


def encode_action(name: str, *arguments: object) -> str:
    """Encode what a button or menu item does: its handler's name in `intake.CLICKS`, then that handler's arguments."""
    return SEPARATOR.join([name, *map(str, arguments)])


def build_button(
    label: str, name: str, *arguments: object, style: str | None = None, confirm: str | None = None
) -> Json:
    """Build a button whose click goes to the handler `name` in `intake.CLICKS`, with these arguments."""
    value = encode_action(name, *arguments)
    element: Json = {"type": "button", "text": build_plain_text(label, 75), "action_id": value[:255], "value": value}
    if style:
        element["style"] = style
    if confirm:
        element["confirm"] = {
            "title": build_plain_text("Are you sure?"),
            "text": build_plain_text(confirm, 300),
            "confirm": build_plain_text(label, 30),
            "deny": build_plain_text("Cancel"),
        }
    return element


def build_option(label: str, value: str) -> Json:
    return {"text": build_plain_text(label, 75), "value": value}


def build_menu(*options: Json) -> Json:
    """Build a “…” menu. Each option's value comes from `encode_action`."""
    return {"type": "overflow", "action_id": "menu", "options": list(options)}


def build_action_row(*elements: Json) -> Json:
    return {"type": "actions", "elements": list(elements)}


def build_field(name: str, label: str, element: Json, *, optional: bool = False, hint: str = "") -> Json:
    """Build a labelled field of a form. Its value is submitted under `name`."""
    block: Json = {"type": "input", "block_id": name, "label": build_plain_text(label, 2_000), "optional": optional}
    block["element"] = {**element, "action_id": name}
    if hint:
        block["hint"] = build_plain_text(hint, 2_000)
    return block


def build_text_box(initial: str = "", *, multiline: bool = False) -> Json:
    element = {"type": "plain_text_input", "multiline": multiline}
    if initial:
        element["initial_value"] = initial
    return element


def build_choice(options: Sequence[Json], initial: int | None = 0, kind: str = "static_select") -> Json:
    """Build a drop-down, radio buttons or checkboxes. `initial` is the index of an option that starts chosen."""
    element: Json = {"type": kind, "options": list(options)}
    if initial is not None:
        element["initial_option"] = options[initial]
    return element


def build_modal(title: str, blocks: Sequence[Json], *, form: str = "", submit: str = "", **carried: object) -> Json:
    """Build a modal. `form` names the handler of its submission in `intake.FORMS`, which gets `carried` back."""
    view: Json = {
        "type": "modal",
        "title": build_plain_text(title, 24),
        "close": build_plain_text("Close"),
        "blocks": list(blocks),
        "callback_id": form or "notice",
        "private_metadata": json.dumps(carried),
    }
    if submit:
        view["submit"] = build_plain_text(submit, 24)
        view["close"] = build_plain_text("Cancel")
    return view


def render_notice(text: str) -> Json:
    """Render a modal that only shows a text."""
    return build_modal("Codeplot", build_paragraphs(text))
