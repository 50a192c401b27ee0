"""One session in a modal: its pages, its replay, its exports and its deletion. Each click proves its access anew."""

import asyncio
from functools import partial

from bot.errors import Problem
from bot.sessions.archive.delete import delete_session
from bot.sessions.archive.exports import FORMATS
from bot.sessions.archive.query import format_title
from bot.sessions.archive.transcript import Transcript, read_transcript
from bot.slack.archive import pages
from bot.slack.archive.listing import render_thread_link
from bot.slack.archive.modals import open_loading_modal, replace_view
from bot.slack.archive.visibility import require_visible_session
from bot.slack.front_end import Slack
from bot.slack.payloads import Click
from bot.slack.views.blocks import build_modal, build_paragraph
from storage.sessions import SessionRow
from storage.values import Json

DELETED = "The session is deleted, with its search entries and memories. Its messages in Slack stay."


async def open_transcript(slack: Slack, click: Click) -> None:
    await open_loading_modal(slack, click, partial(_build_page, slack, click.user, click.arguments[0], 0))


async def turn_page(slack: Slack, click: Click) -> None:
    replace_view(slack, click, partial(_build_page, slack, click.user, click.arguments[0], int(click.arguments[1])))


async def show_replay_step(slack: Slack, click: Click) -> None:
    async def build() -> Json:
        return pages.render_replay_step(
            await _read_visible_transcript(slack, click.user, click.arguments[0]), int(click.arguments[1])
        )

    replace_view(slack, click, build)


async def export_transcript(slack: Slack, click: Click) -> None:
    """Send a transcript as a file to the person's direct messages.

    The channel that they are looking from may not be allowed to see it.
    """
    session_id, page, extension = click.arguments

    async def build() -> Json:
        transcript = await _read_visible_transcript(slack, click.user, session_id)
        name = f"codeplot-{session_id}.{extension}"
        content = await asyncio.to_thread(FORMATS[extension], transcript)
        await slack.send_file(click.user, name, format_title(transcript.row), content.encode(errors="replace"))
        return await _render_page_for_user(
            slack, click.user, transcript, int(page), f"I have sent you {name} in a direct message."
        )

    replace_view(slack, click, build)


async def handle_delete_click(slack: Slack, click: Click) -> None:
    """Delete a session, if the person started it or is an admin."""

    async def build() -> Json:
        services = slack.services
        row = await require_visible_session(slack, click.user, click.arguments[0])
        if not await _may_delete(slack, click.user, row):
            raise Problem("Only the person who started a session, or an admin, can delete it.")
        await delete_session(services.db, services.checkouts, row.id)
        return build_modal("Deleted", [build_paragraph(DELETED)])

    replace_view(slack, click, build)


async def _read_visible_transcript(slack: Slack, user: str, session_id: str) -> Transcript:
    row = await require_visible_session(slack, user, session_id)
    return await slack.services.db.browse(read_transcript, row, slack.services.redactor)


async def _build_page(slack: Slack, user: str, session_id: str, number: int) -> Json:
    return await _render_page_for_user(slack, user, await _read_visible_transcript(slack, user, session_id), number)


async def _render_page_for_user(slack: Slack, user: str, transcript: Transcript, number: int, note: str = "") -> Json:
    """Render a page of a transcript, offering deletion if this user may delete it. The caller checks their access."""
    row = transcript.row
    where = render_thread_link(slack, row.channel, row.thread)
    return pages.render_page(transcript, number, where, note=note, may_delete=await _may_delete(slack, user, row))


async def _may_delete(slack: Slack, user: str, row: SessionRow) -> bool:
    person = await slack.look_up_person(user)
    return not person.guest and (person.admin or person.id == row.owner)
