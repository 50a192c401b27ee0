"""The steps of a rehearsal. Each says what worked, or raises Problem with the call that failed and the remedy."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from typing import Any

from bot.agent.roles import ANVIL
from bot.errors import Problem
from bot.settings.schema import Settings
from bot.slack.client import Client, SlackRefused, Unreachable, open_http_session
from bot.slack.outbound import thread_status
from bot.slack.outbound.posting import build_content, wait_for_file
from bot.slack.outbound.streaming import build_chunks
from bot.slack.rehearsal.remedies import INVITE, REFUSED_BLOCK_ERRORS, explain_refusal
from bot.slack.rehearsal.samples import list_sample_messages, list_sample_views
from bot.slack.views.blocks import SlackMessage, build_markdown
from storage.inbox import Attachment
from storage.values import Json

STEP_TIMEOUT_SECONDS = 90
"""Long enough to wait out one of Slack's rate limits."""
MAX_MEMBERS_TRIED = 20
METADATA = {"event_type": "codeplot_rehearsal", "event_payload": {"key": "rehearsal"}}
OPENING = "This is a rehearsal by `codeplot doctor`. It asks nothing of anyone, and this thread can be deleted."
FILE_CONTENT = b"A file from Codeplot's rehearsal.\n"
_CHANNEL_ID = re.compile(r"(?:<#|https://\S+/)?([CGD][A-Z0-9]{8,})(?:[|>/?].*)?")
"""Bare, as Slack writes a mention, or in a link to the channel."""

Step = Callable[[], Awaitable[str]]


@asynccontextmanager
async def open_rehearsal(settings: Settings, channel: str) -> AsyncIterator["Rehearsal"]:
    assert settings.slack_bot_token
    token = settings.slack_bot_token.get_secret_value()
    async with open_http_session() as http:
        yield Rehearsal(Client(token, settings.slack_api_url, http, settings.slack_pace), channel)


async def run_step(step: Step) -> str:
    """Run a step, and turn each way in which a call to Slack can fail into a Problem."""
    try:
        return await asyncio.wait_for(step(), STEP_TIMEOUT_SECONDS)
    except SlackRefused as refusal:
        raise Problem(explain_refusal(refusal)) from None
    except Unreachable as error:
        raise Problem(f"No proper answer from Slack ({error}). Check the network and any proxy.") from None
    except TimeoutError:
        raise Problem("Slack keeps limiting the rate of calls. Rehearse again in a few minutes.") from None


class Rehearsal:
    """Makes the bot's calls in one new thread of a channel."""

    def __init__(self, client: Client, named_channel: str) -> None:
        self.channel = ""
        """Its id, once it has been found."""
        self._client = client
        self._named_channel = named_channel.strip()
        self._thread = ""
        self._member: Json | None = None

    def list_steps(self) -> Iterator[tuple[str, Step]]:
        """Yield each step with its name. One that needs the channel or the thread is left out if that has failed."""
        yield "channel", self._find_channel
        if self.channel:
            yield "post", self._start_thread
        if self._thread:
            yield "members", self._find_member
            yield "reply", self._reply_edit_and_delete
            yield "status", self._show_status
            if self._member:
                yield "private note", self._post_private_note
                yield "stream", self._stream_text
            yield "file", self._upload_and_download
            yield "read back", self._read_thread
        yield "messages", self._validate_messages
        yield "views", self._validate_views

    async def _find_channel(self) -> str:
        if match := _CHANNEL_ID.fullmatch(self._named_channel):
            channel_id = match[1]
        else:
            channel_id = await self._look_up_channel_name()
        found = (await self._client.call("conversations.info", channel=channel_id))["channel"]
        if found.get("is_member") is False:
            raise Problem(f"conversations.info says that the bot is not in #{found['name']}. {INVITE}")
        self.channel = channel_id
        return channel_id

    async def _look_up_channel_name(self) -> str:
        name = self._named_channel.removeprefix("#").lower()
        joined = self._client.list_items("users.conversations", "channels", types="public_channel,private_channel")
        async for channel in joined:
            if channel["name"] == name:
                return str(channel["id"])
        raise Problem(f"users.conversations says that the bot is not in a channel named #{name}. {INVITE}")

    async def _start_thread(self) -> str:
        content = _format_content(OPENING)
        # codeplot: allow post-through-the-log because a rehearsal has no session, and tries this very call
        posted = await self._client.call("chat.postMessage", channel=self.channel, metadata=METADATA, **content)
        self._thread = posted["ts"]
        return "started a thread"

    async def _find_member(self) -> str:
        """Find a person in the channel, since a stream and a private note must be addressed to one."""
        page = await self._client.call("conversations.members", channel=self.channel, limit=MAX_MEMBERS_TRIED)
        for member in page["members"]:
            user = (await self._client.call("users.info", user=member))["user"]
            if not (user.get("is_bot") or user.get("deleted")):
                self._member = user
                return "read the channel's members, and a profile"
        raise Problem("conversations.members names no person, so nothing can be streamed. Join the channel.")

    async def _reply_edit_and_delete(self) -> str:
        speaker: Json = {"username": ANVIL.name, "icon_emoji": f":{ANVIL.emoji}:"}
        posted = await self._call_in_thread("chat.postMessage", **speaker, **_format_content("A reply."))
        where: Json = {"channel": self.channel, "ts": posted["ts"]}
        await self._client.call("chat.update", **where, metadata=METADATA, **_format_content("An **edited** reply."))
        await self._client.call("chat.delete", **where)
        return "replied under an agent's name, edited the reply and deleted it"

    async def _show_status(self) -> str:
        for status in (thread_status.STATUS_TEXTS["working"], ""):
            await self._client.call(
                thread_status.METHOD, channel_id=self.channel, thread_ts=self._thread, status=status
            )
        return "showed the thread's status, and cleared it"

    async def _post_private_note(self) -> str:
        assert self._member
        await self._call_in_thread("chat.postEphemeral", user=self._member["id"], **_format_content("A private note."))
        return "shown to one member, in the thread"

    async def _stream_text(self) -> str:
        assert self._member
        started = await self._call_in_thread(
            "chat.startStream",
            recipient_user_id=self._member["id"],
            recipient_team_id=self._member["team_id"],
            chunks=build_chunks("This text "),
        )
        where: Json = {"channel": self.channel, "ts": started["ts"]}
        try:
            await self._client.call("chat.appendStream", **where, chunks=build_chunks("was streamed."))
        finally:
            await self._client.call("chat.stopStream", **where, metadata=METADATA)
        await self._client.call("chat.update", **where, **_format_content("This text was streamed, and then edited."))
        return "started, appended, stopped and edited"

    async def _upload_and_download(self) -> str:
        name = "rehearsal.txt"
        file_id = await self._client.stage_file(name, FILE_CONTENT)
        shared = json.dumps([{"id": file_id, "title": name}])
        await self._client.call(
            "files.completeUploadExternal", files=shared, channel_id=self.channel, thread_ts=self._thread
        )
        file = (await self._client.call("files.info", file=file_id))["file"]
        if not await wait_for_file(self._client, file_id):
            raise Problem("files.info does not show the file in the thread. Check that the workspace allows uploads.")
        attachment = Attachment(name=name, url=file["url_private_download"], size=len(FILE_CONTENT))
        if await self._client.download_file(attachment, len(FILE_CONTENT)) != FILE_CONTENT:
            raise Problem("The download differs from the upload. Check whether a proxy answers in Slack's place.")
        return "uploaded, shared and downloaded"

    async def _read_thread(self) -> str:
        """Read the thread's first message in both ways in which the bot finds its own posts after a crash."""
        for method, which in (
            ("conversations.replies", {"ts": self._thread}),
            ("conversations.history", {"oldest": self._thread, "latest": self._thread, "inclusive": True}),
        ):
            page = await self._client.call(method, channel=self.channel, include_all_metadata=True, **which)
            if not any(each["ts"] == self._thread and each.get("metadata") == METADATA for each in page["messages"]):
                raise Problem(
                    f"{method} does not give back the post with its metadata, so a crash could double a post. "
                    "Report this output as a bug."
                )
        return "found the post again, with its metadata"

    async def _validate_messages(self) -> str:
        samples = list_sample_messages().items()
        return await self._validate_all(
            "message", [(kind, {"blocks": each.blocks}) for kind, some in samples for each in some]
        )

    async def _validate_views(self) -> str:
        return await self._validate_all("view", list(list_sample_views().items()))

    async def _validate_all(self, field: str, samples: list[tuple[str, Json]]) -> str:
        """Have Slack validate each sample, which nobody sees. The Problem has a line for each that it refuses."""
        refused = []
        for kind, sample in samples:
            arguments: Json = {field: json.dumps(sample)}
            try:
                await self._client.call("blocks.validate", **arguments)
            except SlackRefused as refusal:
                if refusal.error not in REFUSED_BLOCK_ERRORS:
                    raise
                refused.append(f"The {kind}: {explain_refusal(refusal)}")
        if refused:
            raise Problem("\n".join(refused))
        return f"Slack validated {len(samples)} samples"

    async def _call_in_thread(self, method: str, **arguments: Any) -> Json:
        return await self._client.call(method, channel=self.channel, thread_ts=self._thread, **arguments)


def _format_content(markdown: str) -> Json:
    return build_content(SlackMessage(markdown, [build_markdown(markdown)]))
