"""Sessions and memories as lines of a list."""

from pathlib import PurePosixPath

from bot.agent.kinds import ROLES
from bot.sessions.archive.query import format_state, format_title
from bot.slack.front_end import Slack
from bot.slack.payloads import Click
from bot.slack.views.blocks import (
    build_action_row,
    build_button,
    build_mrkdwn,
    build_paragraph,
    build_plain_text,
    build_small_print,
    format_link,
)
from bot.wording import format_time
from bot.workspace.episodes.episode import Episode
from storage.memory import Memory
from storage.sessions import SessionRow
from storage.values import Json


def build_heading(text: str) -> Json:
    return {"type": "header", "text": build_plain_text(text, 150)}


def render_session(slack: Slack, row: SessionRow, detail: str = "") -> list[Json]:
    """Render a session as an item of a list, with Open and a link to its thread."""
    role = ROLES[row.agent]
    title = format_title(row)
    text = f"{role.icon} {title}"
    if detail not in ("", title):
        text += f"\n{detail}"
    facts = f"{role.name} · {format_state(row)} · {format_time(row.updated_at)}"
    return [
        build_paragraph(slack.services.redactor.redact(text), build_button("Open", "read", row.id)),
        build_small_print(facts, *render_thread_link(slack, row.channel, row.thread)),
    ]


def render_memory(slack: Slack, found: Memory, control: Json, status: str) -> list[Json]:
    """Render a memory as an item of a list, with the button `control` beside it."""
    kind = {"decision": f"Decision, {status}", "fact": "Noted", "episode": "Episode"}[found.kind]
    text = found.text
    if found.kind == "episode":
        text = Episode.model_validate_json(text).describe()
    # A repository on the server's disk goes by its name, as it does on the card.
    repo = found.repo
    if repo.startswith("/"):
        repo = PurePosixPath(repo).name
    facts = " · ".join(filter(None, [kind, repo, format_time(found.created_at)]))
    text = slack.services.redactor.redact(text).replace("`", "")
    return [
        build_paragraph(text, control),
        build_small_print(facts, *render_thread_link(slack, found.channel, found.thread)),
    ]


def render_thread_link(slack: Slack, channel: str, thread: str | None) -> list[Json]:
    """Render “Thread in #channel” for a line of small print. Empty if the thread is not posted yet."""
    url = slack.build_link(channel, thread)
    if not url:
        return []
    where = "a direct message" if channel.startswith("D") else f"<#{channel}>"
    return [build_mrkdwn(f"{format_link(url, 'Thread')} in {where}")]


def render_page_buttons(page: int, has_more: bool, name: str, *arguments: object) -> list[Json]:
    """Render Newer and Older, as they apply. The page's number, from 0, is the last argument of the handler `name`."""
    buttons = []
    if page > 0:
        buttons.append(build_button("Newer", name, *arguments, page - 1))
    if has_more:
        buttons.append(build_button("Older", name, *arguments, page + 1))
    if not buttons:
        return []
    return [build_action_row(*buttons)]


def read_page_number(click: Click) -> int:
    """Read which page a click on Newer or Older asks for. Any other click, as on a filter, leads to the first."""
    if click.arguments[0] != "page":
        return 0
    return int(click.arguments[-1])
