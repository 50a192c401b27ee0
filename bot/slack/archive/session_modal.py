"""One session in a modal: its pages, its replay, its exports and its deletion. Each click proves its access anew."""

import asyncio
from functools import partial

from bot.errors import Problem
from bot.sessions.archive.delete import delete_session
from bot.sessions.archive.exports import FORMATS
from bot.sessions.archive.query import title_of
from bot.sessions.archive.transcript import Transcript, read_transcript
from bot.slack.archive import pages
from bot.slack.archive.listing import place
from bot.slack.archive.modals import open_modal, refill
from bot.slack.archive.visibility import visible_session
from bot.slack.front_end import Slack
from bot.slack.payloads import Click
from bot.slack.views.blocks import modal, paragraph
from storage.sessions import SessionRow
from storage.values import Json

DELETED = "The session is deleted, with its search entries and memories. Its messages in Slack stay."


async def read(slack: Slack, click: Click) -> None:
    await open_modal(slack, click, partial(_page, slack, click.user, click.arguments[0], 0))


async def turn(slack: Slack, click: Click) -> None:
    refill(slack, click, partial(_page, slack, click.user, click.arguments[0], int(click.arguments[1])))


async def replay(slack: Slack, click: Click) -> None:
    async def build() -> Json:
        return pages.step(await _transcript(slack, click.user, click.arguments[0]), int(click.arguments[1]))

    refill(slack, click, build)


async def export(slack: Slack, click: Click) -> None:
    """Send a transcript as a file to the person's direct messages.

    The channel that they are looking from may not be allowed to see it.
    """
    session_id, page, extension = click.arguments

    async def build() -> Json:
        transcript = await _transcript(slack, click.user, session_id)
        name = f"codeplot-{session_id}.{extension}"
        content = await asyncio.to_thread(FORMATS[extension], transcript)
        await slack.send_file(click.user, name, title_of(transcript.row), content.encode(errors="replace"))
        return await _view(slack, click.user, transcript, int(page), f"I have sent you {name} in a direct message.")

    refill(slack, click, build)


async def delete(slack: Slack, click: Click) -> None:
    """Delete a session, if the person started it or is an admin."""

    async def build() -> Json:
        services = slack.services
        row = await visible_session(slack, click.user, click.arguments[0])
        if not await _may_delete(slack, click.user, row):
            raise Problem("Only the person who started a session, or an admin, can delete it.")
        await delete_session(services.db, services.checkouts, row.id)
        return modal("Deleted", [paragraph(DELETED)])

    refill(slack, click, build)


async def _transcript(slack: Slack, user: str, session_id: str) -> Transcript:
    row = await visible_session(slack, user, session_id)
    return await slack.services.db.browse(read_transcript, row, slack.services.redactor)


async def _page(slack: Slack, user: str, session_id: str, number: int) -> Json:
    return await _view(slack, user, await _transcript(slack, user, session_id), number)


async def _view(slack: Slack, user: str, transcript: Transcript, number: int, note: str = "") -> Json:
    row = transcript.row
    where = place(slack, row.channel, row.thread)
    return pages.page(transcript, number, where, note=note, may_delete=await _may_delete(slack, user, row))


async def _may_delete(slack: Slack, user: str, row: SessionRow) -> bool:
    person = await slack.person(user)
    return not person.guest and (person.admin or person.id == row.owner)
