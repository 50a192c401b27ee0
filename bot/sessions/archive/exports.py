"""A transcript as a file. In each format, markup in a message stays text."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING

from bot.documents.prose import escape_markdown
from bot.sessions.archive.query import format_title
from bot.sessions.archive.transcript import Transcript, TranscriptMessage
from bot.wording import format_code_block, format_time

if TYPE_CHECKING:
    from jinja2 import Template

_LAID_OUT = re.compile(r"^(?:[ \t]|```)", re.MULTILINE)


def render_markdown(transcript: Transcript) -> str:
    facts = "\n".join(f"- **{name}:** {escape_markdown(value)}" for name, value in transcript.facts.items())
    parts = [f"# {escape_markdown(format_title(transcript.row))}", facts]
    for message in transcript.messages:
        parts.append(f"### {escape_markdown(message.byline)} · {format_time(message.at)}")
        if _LAID_OUT.search(message.text):
            parts.append(format_code_block(message.text, "text"))  # Code keeps its indentation only in a fence.
        else:
            parts.append("  \n".join(map(escape_markdown, message.text.splitlines())))
        if message.attached:
            parts.append(format_code_block(message.attached, "text"))
    return "\n\n".join(parts) + "\n"


def render_jsonl(transcript: Transcript) -> str:
    """Render a transcript as one line of JSON."""
    row = transcript.row
    record = {
        "sessionId": row.id,
        "timestamp": format_timestamp(row.created_at),
        "task": transcript.goal,
        "iterations": transcript.iterations,
        "outcome": row.outcome,
        "messages": [_build_message_json(message) for message in transcript.messages],
        "agent": row.agent,
        "state": row.state,
        "title": row.title,
    }
    return json.dumps(record) + "\n"


def render_html(transcript: Transcript) -> str:
    return (
        _load_page_template().render(transcript=transcript, title=format_title(transcript.row), moment=format_time)
        + "\n"
    )


FORMATS: dict[str, Callable[[Transcript], str]] = {"md": render_markdown, "jsonl": render_jsonl, "html": render_html}
"""By file extension."""


def format_timestamp(at: float) -> str:
    """Format a Unix time in ISO 8601, in UTC, to the millisecond."""
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _build_message_json(message: TranscriptMessage) -> dict[str, object]:
    content = message.text
    if message.attached:
        content += f"\n\n{message.attached}"
    return {
        "agent": message.agent,
        "content": content,
        "timestamp": format_timestamp(message.at),
        "iteration": message.iteration,
        "speaker": message.speaker,
        "kind": message.kind,
        "subagent": message.subagent or None,
    }


@cache
def _load_page_template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    return environment.from_string((resources.files(__package__) / "session.html.j2").read_text(encoding="utf-8"))
