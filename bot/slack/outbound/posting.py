"""Posting each message exactly once, and editing it.

A post is announced in the database, sent with metadata that names it, and then recorded with Slack's timestamp. One
that was announced and never recorded is unconfirmed, and is looked for in Slack before it is sent again.
"""

import hashlib
import json
import logging
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import tenacity

from bot.slack.client import BAD_TOKEN_ERRORS, Client, SlackRefused, Unreachable
from bot.slack.outbound.marks import replace_markdown_blocks
from bot.slack.outbound.repairs import EVENT_TYPE, NO_MESSAGE, SuspectPost, read_post_tag
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import File, Piece, SlackMessage, build_paragraphs, build_small_print, render_prose
from bot.wording import format_code_block
from storage import posts, sessions
from storage.database import Connection, Database, Unavailable
from storage.posts import Post
from storage.values import Json

log = logging.getLogger(__name__)

STREAMING = "streaming"
"""Stands in for the digest of a post whose text is still being streamed."""
THREAD_LOCKED = "restricted_action_thread_locked"
POSTING_RESTRICTED_ERRORS = (
    "restricted_action",
    "restricted_action_read_only_channel",
    "restricted_action_thread_only_channel",
    "restricted_action_non_threadable_channel",
    THREAD_LOCKED,
)
SHUT_OUT_ERRORS = (
    "not_in_channel",
    "channel_not_found",
    "is_archived",
    "missing_scope",
    "ekm_access_denied",
    *POSTING_RESTRICTED_ERRORS,
    *BAD_TOKEN_ERRORS,
)
"""Refusals that hold for every message until someone mends something. The thread waits, and loses nothing."""
MAX_HISTORY_MESSAGES = 1_000
FILE_APPEARS_WITHIN_SECONDS = 8
MAX_TEXT_BYTES = 3_900
"""chat.update takes 4,000 bytes of `text`. It is only the notification: the blocks hold all the words."""


def compute_digest(message: SlackMessage) -> str:
    """Hash a message's content, by which a later update knows whether it needs an edit."""
    return hashlib.sha256(json.dumps([message.text, message.blocks]).encode()).hexdigest()[:16]


@dataclass
class Poster:
    """Posts, edits and removes one session's messages, and keeps the database's record of each."""

    client: Client
    db: Database
    bot_user: str
    session_id: str
    channel: str
    thread: str | None
    """None until the card that starts it is posted."""
    suspects: set[SuspectPost] = field(default_factory=set)
    """Collects each post that may have been doubled, or edited out of turn, to be repaired later."""

    async def read_posts(self, keys: Collection[str]) -> dict[str, Post]:
        """Read the records of those posts that have these keys.

        If one is posted and no thread is known here, another replica has started it, and later posts must go there.
        """
        known = await self.db.read(posts.find, self.session_id, keys)
        is_thread_missed = self.thread is None and any(post.ts for post in known.values())
        if is_thread_missed and (row := await self.db.read(sessions.get, self.session_id)):
            self.thread = row.thread
        return known

    async def post_once(
        self, key: str, piece: Piece, seq: int, unconfirmed_post: Post | None, heading: str = ""
    ) -> Post:
        """Post a message or a file exactly once, and return its record.

        `unconfirmed_post` is an earlier attempt that was announced and never recorded. If Slack has it, nothing is
        posted again. A `heading` stands above the message until its next edit.
        """
        if unconfirmed_post:
            found = await self._find_in_slack(key, piece, unconfirmed_post)
            if found.ts:
                return await self._record_post(key, found.ts, found.digest)
        if isinstance(piece, File):
            return await self._upload_file(key, piece, seq, unconfirmed_post)
        if unconfirmed_post is None and not await self.db.write(posts.announce, self.session_id, key, seq):
            return (await self.read_posts([key]))[key]  # Another replica announced it first.
        message = piece
        if heading:
            message = replace(piece, blocks=[build_small_print(heading), *piece.blocks])
        try:
            try:
                ts = await self._send_message(key, message)
            except SlackRefused as refusal:
                ts = await self._send_as_plain_text(key, piece, refusal)
            return await self._record_post(key, ts, compute_digest(piece))
        except (Unreachable, *Unavailable):
            self._add_suspect(
                key
            )  # If another replica records its own copy first, only this one knows to look for a double.
            raise

    async def edit_message(self, key: str, message: SlackMessage, post: Post) -> None:
        """Replace the content of a posted message, and record its new digest."""
        try:
            await self._send_edit(key, message, post)
        except (Unreachable, *Unavailable):
            self._add_suspect(key)  # It may have been made, and over a newer one of another replica's.
            raise

    async def _send_edit(self, key: str, message: SlackMessage, post: Post) -> None:
        """Stop the message's stream if it has one, and send the edit. Refused blocks are tried again as plain text."""
        where: Json = {"channel": self.channel, "ts": post.ts}
        digest = compute_digest(message)
        if post.digest == STREAMING:
            with suppress(SlackRefused):  # Slack ends a stream by itself after some minutes.
                await self.client.call(
                    "chat.stopStream", wait_if_throttled=False, **where, metadata=self._build_metadata(key)
                )
            await self.db.write(posts.record_edit, self.session_id, key, post, "")
            post = Post(post.ts, "")
        where["metadata"] = self._build_metadata(key, digest=digest)
        is_prose = key.startswith("text:")
        attempts = [message]
        if not is_prose:
            attempts.append(_simplify_message(message))
        for attempt in attempts:
            try:
                await self.client.call("chat.update", wait_if_throttled=False, **where, **build_content(attempt))
            except SlackRefused as refusal:
                _raise_if_shut_out(refusal)
                if refusal.error == "message_not_found":
                    return
            else:
                await self.db.write(posts.record_edit, self.session_id, key, post, digest)
                return
        # Slack may refuse other blocks in place of a stream's rich text. The words must arrive, so post them anew.
        if is_prose:
            await self.remove_post(key, post)
            await self.post_once(key, message, 0, None)

    async def edit_through_click(self, key: str, message: SlackMessage, post: Post) -> bool:
        """Replace a message through the response URL of a click on it. False if that cannot be done."""
        url = self.client.response_urls.pop((self.channel, post.ts or ""), None)
        if url is None or (form := replace_markdown_blocks(message)) is None:
            return False
        try:
            await self.client.post_to_url(url, json={"replace_original": True, **build_content(form)})
        except Unreachable as error:
            log.info("A click could not be marked through its response URL: %s", error)
            return False
        await self.db.write(posts.record_edit, self.session_id, key, post, compute_digest(message))
        return True

    async def remove_post(self, key: str, post: Post) -> None:
        """Delete a post from Slack and from the record, such as streamed text whose reply never came."""
        found = post
        if not post.ts:
            found = await self._find_in_slack(key, SlackMessage(""), post)
        if found.ts:
            if found.digest == STREAMING:
                with suppress(SlackRefused):
                    await self.client.call("chat.stopStream", channel=self.channel, ts=found.ts)
            await self.delete_message(found.ts)
        await self.db.write(posts.forget, self.session_id, key, post.ts)

    async def delete_message(self, ts: str) -> None:
        """Delete a message in Slack, if Slack allows it."""
        with suppress(SlackRefused):
            await self.client.call("chat.delete", channel=self.channel, ts=ts)

    async def _send_message(self, key: str, message: SlackMessage) -> str:
        """Send a message to Slack, and return its timestamp, or NO_MESSAGE for a private one."""
        where: Json = {"channel": self.channel, "thread_ts": self.thread, **build_content(message)}
        if message.private_to:
            await self.client.call("chat.postEphemeral", user=message.private_to, **where)
            return NO_MESSAGE
        if message.speaker:
            where |= {"username": message.speaker.name, "icon_emoji": f":{message.speaker.emoji}:"}
        quiet: Json = {"unfurl_links": False, "unfurl_media": False, "metadata": self._build_metadata(key)}
        return str((await self.client.call("chat.postMessage", **where, **quiet))["ts"])

    async def _send_as_plain_text(self, key: str, message: SlackMessage, refusal: SlackRefused) -> str:
        """Post a refused message as plain text, or give it up, so that it does not hold up those after it."""
        _raise_if_shut_out(refusal)
        try:
            return await self._send_message(key, _simplify_message(message))
        except SlackRefused as again:
            _raise_if_shut_out(again)
            return NO_MESSAGE

    async def _upload_file(self, key: str, file: File, seq: int, unconfirmed_post: Post | None) -> Post:
        """Share a file once. It carries no metadata, so its id is what is announced and looked for."""
        if unconfirmed_post:
            # Whoever announced it may still be about to share it. Slack shares one id only once, so use the same.
            if unconfirmed_post.digest and await self._share_file(key, file, unconfirmed_post.digest):
                return await self._record_post(key, NO_MESSAGE, "")
            await self.db.write(posts.forget, self.session_id, key)
        try:
            file_id = await self.client.stage_file(file.name, file.content.encode())
        except SlackRefused as refusal:
            _raise_if_shut_out(refusal, tolerated="missing_scope")
            file_id = ""
        if file_id and not await self.db.write(posts.announce, self.session_id, key, seq, file_id):
            return Post(None, "")
        if not (file_id and await self._share_file(key, file, file_id)):
            await self._post_file_as_text(key, file, seq)
        return await self._record_post(key, NO_MESSAGE, "")

    async def _share_file(self, key: str, file: File, file_id: str) -> bool:
        """Share an uploaded file in the thread.

        Returns whether it is there now, by this call or by another replica's.
        """
        shared = json.dumps([{"id": file_id, "title": escape_and_clip(file.title, 250)}])
        try:
            await self.client.call(
                "files.completeUploadExternal", files=shared, channel_id=self.channel, thread_ts=self.thread
            )
        except SlackRefused as refusal:
            _raise_if_shut_out(refusal, tolerated="missing_scope")
            return await wait_for_file(self.client, file_id) or bool(
                (await self._find_in_slack(key, file, Post(None, file_id))).ts
            )
        await wait_for_file(self.client, file_id)  # Or the next message would get ahead of it.
        return True

    async def _post_file_as_text(self, key: str, file: File, seq: int) -> None:
        """Post a file's text as messages, for a workspace that forbids uploads."""
        pieces = {
            f"{key}~{number}": piece for number, piece in enumerate(render_prose(format_code_block(file.content))[:20])
        }
        known = await self.read_posts(pieces)
        for name, piece in pieces.items():
            if name not in known or not known[name].ts:
                await self.post_once(name, piece, seq, known.get(name))
        await self.db.write(posts.announce, self.session_id, key, seq)

    async def _record_post(self, key: str, ts: str, digest: str) -> Post:
        """Record a post's timestamp, and return the record.

        If another replica's copy was recorded first, delete this one.
        """
        starts_thread = self.thread is None

        def record(db: Connection) -> Post:
            if not posts.record_posted(db, self.session_id, key, ts, digest):
                return posts.find(db, self.session_id, [key]).get(key, Post(None, ""))
            if starts_thread:
                sessions.update(db, self.session_id, thread=ts)
            return Post(ts, digest)

        post = await self.db.write(record)
        if post.ts != ts and ts != NO_MESSAGE:
            await self.delete_message(ts)  # This replica was overtaken while it posted, so its post is the double.
        if starts_thread:
            self.thread = post.ts
        return post

    async def _find_in_slack(self, key: str, piece: Piece, unconfirmed_post: Post) -> Post:
        """Look in Slack for a post that was announced and never recorded. The result has no `ts` if it is not there."""
        if isinstance(piece, SlackMessage) and piece.private_to:
            return Post(None, "")
        tagged = []
        untagged = []
        async for message in self._list_messages():
            if any(file.get("id") == unconfirmed_post.digest for file in message.get("files", [])):
                return Post(NO_MESSAGE, "")
            tag = read_post_tag(message)
            if tag.get("session") == self.session_id and tag.get("key") == key:
                tagged.append(message["ts"])
            elif message.get("user") == self.bot_user and not message.get("metadata") and not message.get("files"):
                untagged.append(message["ts"])
        if len(tagged) > 1:
            self._add_suspect(key)  # None is deleted before one is recorded: another replica may record any of them.
        if tagged:
            return Post(min(tagged, key=float), "")
        if untagged and unconfirmed_post.digest == STREAMING:
            # A stream gets its metadata only when it stops. A message replaced through a click may have lost its own.
            others = await self.db.read(posts.read_timestamps, self.session_id)
            if streams := [ts for ts in untagged if ts == unconfirmed_post.ts or ts not in others]:
                return Post(streams[-1], STREAMING)
        return Post(None, "")

    async def _list_messages(self) -> AsyncIterator[Json]:
        """Yield the thread's messages or, while there is no thread yet, the channel's latest."""
        method = "conversations.replies" if self.thread else "conversations.history"
        pages = self.client.list_items(
            method, "messages", channel=self.channel, ts=self.thread, include_all_metadata=True
        )
        listed = 0
        try:
            async for message in pages:
                yield message
                listed += 1
                if not self.thread and listed >= MAX_HISTORY_MESSAGES:
                    return
        except SlackRefused as refusal:
            _raise_if_shut_out(refusal)  # A thread that was deleted holds nothing, and must not hold up its channel.

    def _add_suspect(self, key: str) -> None:
        self.suspects.add(SuspectPost(self.session_id, key, self.channel, self.thread))

    def _build_metadata(self, key: str, **more: str) -> Json:
        return {"event_type": EVENT_TYPE, "event_payload": {"session": self.session_id, "key": key, **more}}


async def wait_for_file(client: Client, file_id: str) -> bool:
    """Wait for a file's message, which Slack posts some time after the upload returns. False if none comes."""

    async def is_shared() -> bool:
        return bool((await client.call("files.info", file=file_id))["file"].get("shares"))

    polling = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_not_result(bool) | tenacity.retry_if_exception_type(Unreachable),
        wait=tenacity.wait_exponential(multiplier=0.25, max=1.5),
        stop=tenacity.stop_before_delay(FILE_APPEARS_WITHIN_SECONDS),
    )
    try:
        return await polling(is_shared)
    except (SlackRefused, tenacity.RetryError):
        return False


def build_content(message: SlackMessage) -> Json:
    """Build the arguments that carry a message's content, with its notification text cut to Slack's limit."""
    limit = 3_000
    text = escape_and_clip(message.text, limit)
    while len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        limit = limit * 3 // 4
        text = escape_and_clip(message.text, limit)
    return {"text": text or "…", "blocks": message.blocks or None, "parse": "none"}


def _simplify_message(message: SlackMessage) -> SlackMessage:
    """Reduce a message to its words as plain text, and its buttons."""
    words = [block["text"] for block in message.blocks if block["type"] == "markdown"] or [message.text]
    buttons = [block for block in message.blocks if block["type"] == "actions"]
    return SlackMessage(message.text, [*build_paragraphs("\n".join(words)), *buttons], private_to=message.private_to)


def _raise_if_shut_out(refusal: SlackRefused, tolerated: str = "") -> None:
    """Raise a refusal that holds for every message, and only log one that is about this message."""
    if refusal.error in SHUT_OUT_ERRORS and refusal.error != tolerated:
        raise refusal
    log.warning("Slack refused %s", refusal)
