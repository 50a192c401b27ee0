"""One update of one session's thread. New messages are posted first and in order, and edits follow."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.slack.client import Throttled
from bot.slack.outbound.marks import MARK_DELAY_SECONDS, AnswerMark, build_answer_mark, build_mark_key, is_request_key
from bot.slack.outbound.posting import STREAMING, Poster, compute_digest
from bot.slack.outbound.repairs import NO_MESSAGE
from bot.slack.outbound.thread import CARD, Thread
from bot.slack.pacing import EDITS_SPARED_BY_PROGRESS
from bot.slack.views.blocks import Piece, SlackMessage, build_small_print
from storage import posts, sessions
from storage.posts import Post

EDIT_DELAY_SECONDS = 0.15
"""Edits wait this long, so that a quick step's are merged with the next step's and never get ahead of its question."""
MAX_POSTS_PER_UPDATE = 3
"""So that one busy session does not use up the posts that Slack allows its channel."""


@dataclass(frozen=True)
class NextUpdate:
    """Says that a thread is not up to date yet, and when to go on."""

    after_seconds: float


class NewPost(NamedTuple):
    key: str
    piece: Piece
    seq: int
    """The event that called for it."""


@dataclass
class ThreadUpdate:
    """The posts and edits that bring one thread up to date: `plan`, then `post_new_messages`, then `make_edits`."""

    poster: Poster
    from_seq: int
    """The thread is known to show the log up to this event."""
    to_seq: int
    """It will show the log up to this one."""
    known: dict[str, Post]
    """What the database has on record about each post, by its key."""
    new: list[NewPost] = field(default_factory=list)
    edits: dict[str, SlackMessage | None] = field(default_factory=dict)
    """The new content of each message, by its key. None deletes the message."""
    marks: dict[str, AnswerMark] = field(default_factory=dict)
    """For each of the edits that shows an answer to a question, a line that can show it sooner."""
    has_posted: bool = False
    card_was_unconfirmed: bool = False

    @classmethod
    async def plan(cls, poster: Poster, thread: Thread, from_seq: int) -> "ThreadUpdate":
        """Render the items that changed after `from_seq`, and compare them with the posts on record."""
        # All is read from the thread before the first await, during which it may move on.
        to_seq = thread.seq
        items = thread.list_items_changed_after(from_seq)
        wanted = {
            key: NewPost(key, piece, item.created_seq) for item in items for key, piece in item.render_pieces().items()
        }
        emptied_keys = [item.key for item in items if item.key not in wanted]
        marks = {item.key: mark for item in items if (mark := build_answer_mark(thread, item))}

        keys = [*wanted, *emptied_keys, *map(build_mark_key, marks)]
        known = await poster.read_posts(keys)
        update = cls(poster, from_seq, to_seq, known)
        for key in emptied_keys:
            if key in known:
                update.edits[key] = None
        for key, post in wanted.items():
            if key in known and known[key].ts is not None:
                update._plan_edit_if_changed(key, post.piece)
            else:
                update.new.append(post)
        update.marks = {key: mark for key, mark in marks.items() if key in update.edits}
        return update

    async def post_new_messages(self) -> None:
        """Post the first few of the new messages, in order."""
        for key, piece, seq in self.new[:MAX_POSTS_PER_UPDATE]:
            unconfirmed_post = self.known.get(key)
            heading = ""
            if is_request_key(key):
                heading = self._take_answer_heading()
            post = await self.poster.post_once(key, piece, seq, unconfirmed_post, heading)
            self.known[key] = post
            if post.ts is None:
                return  # Another replica is posting it, and no later message may get ahead.
            self.new.pop(0)
            self.has_posted = True
            if unconfirmed_post and key == CARD:
                self.card_was_unconfirmed = True
            self._plan_edit_if_changed(key, piece)

    async def make_edits(self) -> NextUpdate | None:
        """Make the edits that Slack's rate limit allows now. Returns None once the thread is up to date."""
        delays = []
        if self.edits and await self._is_outdated():
            delays.append(EDIT_DELAY_SECONDS)
        else:
            for key in sorted(self.edits, key=self._rank_edit):
                if retry := await self._make_edit(key):
                    delays.append(retry.after_seconds)
        if self.new:
            return NextUpdate(after_seconds=0)
        if delays:
            return NextUpdate(min(delays))
        await self.poster.db.write(posts.advance_cursor, self.poster.session_id, self.from_seq, self.to_seq)
        return None

    async def _make_edit(self, key: str) -> NextUpdate | None:
        """Edit or delete one message. If the rate limit does not allow that yet, say when to try again."""
        message = self.edits[key]
        post = self.known[key]
        pacer = self.poster.client.pacer
        if message is None:
            await self.poster.remove_post(key, post)
            return None
        if is_request_key(key) and pacer.is_low_on_edits and await self.poster.edit_through_click(key, message, post):
            return None

        shows_progress = key in (CARD, "tasks") or key.startswith("step:")
        delay = pacer.compute_delay("chat.update", leaving=EDITS_SPARED_BY_PROGRESS if shows_progress else 0)
        if not delay:
            try:
                await self.poster.edit_message(key, message, post)
                return None
            except Throttled as throttled:
                delay = pacer.get_blocked_seconds(str(throttled)) or EDIT_DELAY_SECONDS
        if mark_due := await self._post_mark_if_due(key):
            delay = min(delay, mark_due.after_seconds)
        return NextUpdate(delay)

    async def _is_outdated(self) -> bool:
        """Whether the log has grown since the update was planned.

        The update may then know of another replica's newer edit, and would record its own old one over it.
        An edit that the other makes after this check is noticed when either is recorded.
        """
        if self.poster.db.is_sqlite:
            return False  # There is only one server.
        row = await self.poster.db.read(sessions.get, self.poster.session_id)
        return row is not None and row.seq > self.to_seq

    def _rank_edit(self, key: str) -> tuple[bool, bool, bool]:
        """Return an edit's sort key: answered requests come first, then the end of a stream, and the card last."""
        return not is_request_key(key), self.known[key].digest != STREAMING, key == CARD

    def _take_answer_heading(self) -> str:
        """Return the newest answer as a heading for the next question, if the edit that shows it may have to wait."""
        client = self.poster.client
        if not self.marks or not client.pacer.is_low_on_edits:
            return ""
        key, mark = self.marks.popitem()
        was_clicked = (self.poster.channel, self.known[key].ts) in client.response_urls
        if was_clicked or build_mark_key(key) in self.known:
            return ""
        return mark.text

    async def _post_mark_if_due(self, key: str) -> NextUpdate | None:
        """Post an answer whose edit is delayed as a line of its own, or say when that will be due."""
        mark = self.marks.get(key)
        earlier_post = self.known.get(build_mark_key(key))
        if mark is None or mark.post_at is None or (earlier_post and earlier_post.ts):
            return None
        seconds_left = mark.post_at - time.time()
        if seconds_left > 0:
            return NextUpdate(min(seconds_left, MARK_DELAY_SECONDS))
        await self.poster.post_once(
            build_mark_key(key), SlackMessage(mark.text, [build_small_print(mark.text)]), 0, earlier_post
        )
        return None

    def _plan_edit_if_changed(self, key: str, piece: Piece) -> None:
        post = self.known[key]
        if isinstance(piece, SlackMessage) and post.ts != NO_MESSAGE and post.digest != compute_digest(piece):
            self.edits[key] = piece
