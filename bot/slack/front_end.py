"""The Slack front end: what sessions need of Slack, and what the handlers in `inbound/` and `archive/` share."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any

from bot.agent.services import EarlierMessage, Services, ShowPreview
from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.conversation.attachments import MAX_BYTES
from bot.slack.client import Client, SlackRefused
from bot.slack.directory import Directory, explain_barred_channel
from bot.slack.outbound.streaming import Stream
from bot.slack.outbound.thread import build_prose_key
from bot.slack.outbound.thread_status import ThreadStatus
from bot.slack.outbound.thread_updater import ThreadUpdater
from bot.slack.payloads import Click
from bot.slack.text import escape_and_clip, list_message_files, read_message_text
from bot.slack.views.blocks import build_paragraphs
from storage import sessions
from storage.events import Entry
from storage.inbox import Attachment, Message
from storage.sessions import SessionRow
from storage.values import Json, Person

log = logging.getLogger(__name__)

SESSION_GONE_TEXT = "That session no longer exists."

ReadThread = Callable[["Slack", SessionRow], Awaitable[None]]


class Slack:
    """One workspace's front end.

    It implements `FrontEnd`, and holds the client, the directory and the thread updater.
    """

    name = "slack"

    def __init__(self, services: Services, client: Client, me: Json, read_thread: ReadThread) -> None:
        """`me` is Slack's answer to auth.test. `read_thread` stores the replies of a thread that never arrived."""
        self._read_thread = read_thread
        settings = services.settings
        self.services = services
        self.client = client
        self.me = me
        self.bot_user: str = me["user_id"]
        self.started_at = time.time()
        self.directory = Directory(client, me, settings.admins, settings.shared_channels)
        self.sessions_to_catch_up: set[str] = set()
        """Sessions whose thread may hold replies that never reached this server."""
        self.thread_updater = ThreadUpdater(
            services, client, self.directory, self.bot_user, self.sessions_to_catch_up.add
        )
        self._thread_status = ThreadStatus(services.db, client)
        self._background: set[asyncio.Task[None]] = set()

    async def look_up_person(self, user: str) -> Person:
        if user == self.bot_user:
            return Person(id=user, name="Codeplot", guest=True)
        return await self.directory.find_person(user)

    async def may_act_in_channel(self, user: str, channel: str) -> bool:
        return await self.directory.has_access(user, channel)

    async def list_quotable_channels(self, channel: str) -> set[str]:
        return await self.directory.list_quotable_channels(channel)

    async def download_attachment(self, attachment: Attachment) -> bytes:
        """Download an attached file. Raises Problem if Slack will not hand it over."""
        if not attachment.url:  # A file from another organisation comes as an id alone.
            try:
                file = (await self.client.call("files.info", file=attachment.id))["file"]
            except SlackRefused:
                raise Problem("Slack would not hand it over. Paste its text instead.") from None
            attachment = parse_attachment(file)
        return await self.client.download_file(attachment, MAX_BYTES)

    async def read_discussion(self, row: SessionRow) -> list[EarlierMessage]:
        """Read what was said in the thread before the session started."""
        if row.first_ts == row.thread:
            return []
        try:
            replies = self.client.list_items("conversations.replies", "messages", channel=row.channel, ts=row.thread)
            # Each page starts with the thread's first message again.
            said = {message["ts"]: message async for message in replies if message.get("user") != self.bot_user}
        except SlackRefused as refusal:
            log.warning("The earlier discussion could not be read: %s", refusal)
            return []
        until = float(row.first_ts or "inf")
        earlier = [await self._read_earlier_message(row, message) for ts, message in said.items() if float(ts) <= until]
        return [each for each in earlier if each.message.text or each.message.attachments]

    async def _read_earlier_message(self, row: SessionRow, posted: Json) -> EarlierMessage:
        message = await self.attribute_to_person(posted)
        app = ""
        if message is None:
            message = posted
            app = posted.get("username") or posted.get("bot_profile", {}).get("name") or "Another app"
        words = read_message_text(message)
        text = self.services.redactor.redact_typed(words)
        said = Message(
            user=message.get("user", ""),
            text=text,
            ts=message["ts"],
            url=self.build_permalink(row, message["ts"]),
            attachments=[parse_attachment(file) for file in list_message_files(message)],
            had_secret=text != words,
        )
        return EarlierMessage(said, app, starts_session=message["ts"] == row.first_ts)

    async def attribute_to_person(self, message: Json) -> Json | None:
        """Return the message as a person's own, also if they sent it through an app. None if no person wrote it."""
        if not message.get("user"):
            return None
        if not message.get("bot_id"):
            return message
        if await self.directory.is_bot(message["user"]):
            return None
        # Without text, its words are in its blocks, and those are read as an app's.
        if not message.get("text"):
            return message
        return {**message, "bot_id": None}

    def build_permalink(self, row: SessionRow, ts: str) -> str:
        """Build the link to one message of a session's thread."""
        link = self.build_link(row.channel, ts) or ""
        if row.thread in (None, ts):
            return link
        return f"{link}?thread_ts={row.thread}&cid={row.channel}"

    async def fetch_missed_messages(self, row: SessionRow) -> None:
        """Store the replies in a session's thread that never arrived."""
        await self._read_thread(self, row)

    def build_link(self, channel: str, thread: str | None) -> str | None:
        """Build the link to a thread. None if it has not been posted yet."""
        if not thread:
            return None
        workspace = str(self.me.get("url") or "https://slack.com").rstrip("/")
        return f"{workspace}/archives/{channel}/p{thread.replace('.', '')}"

    @asynccontextmanager
    async def open_preview(self, row: SessionRow, state: State) -> AsyncIterator[ShowPreview]:
        """Yield a function that streams the model's text into the thread while it is written."""
        stream = Stream(self.services.db, self.thread_updater, row, build_prose_key(state), self.me["team_id"])
        try:
            # Later prose of the same segment is added to the first by an edit.
            if state.conversation.spoke_in_segment:
                yield lambda _: None
            else:
                yield stream.show_text
        finally:
            await stream.close()
            if stream.task and not stream.task.done():
                self._track_task(stream.task)

    async def handle_new_entries(self, row: SessionRow, entries: Sequence[Entry]) -> None:
        """Have the thread and its status line updated, since the session's log has grown."""
        self._thread_status.track_session(row)
        await self.thread_updater.handle_new_entries(row, entries)

    async def load_session(self, session_id: str, user: str) -> tuple[SessionRow, State]:
        """Return a session's row and current state.

        Raises Problem if it is gone, if the user has left its channel, or if they are a guest in a barred one.
        """
        row = await self.services.db.read(sessions.get, session_id)
        if row is None or not row.seq or not await self.may_act_in_channel(user, row.channel):
            raise Problem(SESSION_GONE_TEXT)
        if (await self.look_up_person(user)).guest and await self.directory.is_barred(row.channel):
            raise Problem(explain_barred_channel(row.channel))
        return row, (await self.thread_updater.load_thread(row)).state

    async def post_private_note(self, channel: str, thread: str | None, user: str, text: str, *more: Json) -> None:
        """Post a note that only this user sees, and that belongs to no session's log."""
        content: Json = {"text": escape_and_clip(text, 3_000), "blocks": [*build_paragraphs(text), *more]}
        await self.client.call("chat.postEphemeral", channel=channel, thread_ts=thread, user=user, **content)

    async def send_file(self, user: str, name: str, title: str, content: bytes) -> None:
        """Share a file in the person's direct messages."""
        dm = (await self.client.call("conversations.open", users=user))["channel"]["id"]
        file_id = await self.client.stage_file(name, content)
        shared = json.dumps([{"id": file_id, "title": escape_and_clip(title, 250)}])
        await self.client.call("files.completeUploadExternal", files=shared, channel_id=dm)

    async def open_modal(self, trigger_id: str, view: Json) -> str:
        """Open a modal, and return its id. Raises Problem if the trigger has expired."""
        try:
            opened = await self.client.call("views.open", wait_if_throttled=False, trigger_id=trigger_id, view=view)
        except SlackRefused as refusal:
            if "trigger" not in refusal.error:
                raise
            raise Problem("The form took too long to open. Please try again.") from None
        return str(opened["view"]["id"])

    async def show_modal(self, click: Click, view: Json) -> None:
        """Show a view in place of the modal that was clicked in, or else in a new one."""
        if click.modal_id:
            await self.client.call("views.update", view_id=click.modal_id, view=view)
        else:
            await self.open_modal(click.trigger_id, view)

    def run_in_background(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run work without holding up the ack. It is for what may be lost in a crash: notes, lists and views."""

        async def run_and_log_failure() -> None:
            try:
                await work
            except Exception as error:
                log.warning(
                    "A reply to a person could not be sent: %s", error, exc_info=not isinstance(error, SlackRefused)
                )

        self._track_task(asyncio.create_task(run_and_log_failure()))

    async def close(self) -> None:
        """Stop updating threads, give background work a second to finish, and cancel the rest."""
        self.thread_updater.close()
        await self._thread_status.close()
        if tasks := list(self._background):
            await asyncio.wait(tasks, timeout=1)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _track_task(self, task: asyncio.Task[None]) -> None:
        self._background.add(task)
        task.add_done_callback(self._background.discard)


def parse_attachment(file: Json) -> Attachment:
    """Turn Slack's description of a file into an Attachment."""
    return Attachment(
        id=file.get("id", ""),
        name=file.get("name") or file.get("title") or "a file",
        url=file.get("url_private_download") or file.get("url_private") or "",
        size=file.get("size") or 0,
    )
