"""One round for one session: what its thread lacks. New messages go first and in order, and edits after them."""

import time
from dataclasses import dataclass, field

from bot.slack.client import Throttled
from bot.slack.outbound.marks import WAITS_FOR_QUESTION, Mark, is_request, mark_of, own_line_key
from bot.slack.outbound.posting import NO_MESSAGE, STREAMING, Poster, digest_of
from bot.slack.outbound.thread import CARD, Thread
from bot.slack.pacing import EDITS_KEPT_FROM_CARDS
from bot.slack.views.blocks import Piece, SlackMessage, small
from storage import posts, sessions
from storage.posts import Post

EDITS_WAIT = 0.15
"""Seconds. A quick step's edits are merged with those of the next, and never get ahead of its question."""
POSTS_A_ROUND = 3
"""So that one busy session does not keep a channel's allowance from the others."""


@dataclass
class Round:
    poster: Poster
    since: int
    upto: int
    known: dict[str, Post]
    new: list[tuple[str, Piece, int]] = field(default_factory=list)
    edits: dict[str, SlackMessage | None] = field(default_factory=dict)
    """None takes a message away."""
    marks: dict[str, Mark] = field(default_factory=dict)
    """The answers among the edits."""
    moved: bool = False
    card_was_in_doubt: bool = False

    @classmethod
    async def plan(cls, poster: Poster, thread: Thread, since: int) -> "Round":
        wanted: dict[str, tuple[Piece | None, int]] = {}
        marks: dict[str, Mark] = {}
        upto = thread.seq
        for item in thread.changed_after(since):
            wanted[item.key] = None, item.born
            wanted.update((key, (piece, item.born)) for key, piece in item.pieces().items())
            if mark := mark_of(thread, item):
                marks[item.key] = mark
        keys = [*wanted, *map(own_line_key, marks)]
        work = cls(poster, since, upto, await poster.db.read(posts.find, poster.session_id, keys))
        for key, (piece, born) in wanted.items():
            post = work.known.get(key)
            if piece is None:
                if post:
                    work.edits[key] = None
            elif post is None or post.ts is None:
                work.new.append((key, piece, born))
            else:
                work._edit_if_changed(key, piece)
        work.marks = {key: mark for key, mark in marks.items() if key in work.edits}
        return work

    async def post(self) -> None:
        for key, piece, born in self.new[:POSTS_A_ROUND]:
            doubt = self.known.get(key)
            heading = self._unmarked_answer() if is_request(key) else ""
            post = self.known[key] = await self.poster.create(key, piece, born, doubt, heading)
            if post.ts is None:
                return
            self.new.pop(0)
            self.moved = True
            self.card_was_in_doubt |= bool(doubt) and key == CARD
            self._edit_if_changed(key, piece)

    async def edit(self) -> float | None:
        """Make the edits. Gives the seconds after which to go on, or None when the thread is up to date."""
        if self.edits and await self._is_outdated():
            return 0 if self.new else EDITS_WAIT
        poster, pacer = self.poster, self.poster.client.pacer
        waits = []
        for key in sorted(self.edits, key=self._rank):
            if (message := self.edits[key]) is None:
                await poster.remove(key, self.known[key])
                continue
            by_click = is_request(key) and pacer.edits_are_short
            if by_click and await poster.edit_through_click(key, message, self.known[key]):
                continue
            is_progress = key in (CARD, "tasks") or key.startswith("step:")
            wait = pacer.delay("chat.update", leaving=EDITS_KEPT_FROM_CARDS if is_progress else 0)
            try:
                if not wait:
                    await poster.edit(key, message, self.known[key])
            except Throttled as throttled:
                wait = pacer.blocked_for(str(throttled)) or EDITS_WAIT
            if wait:
                waits.append(min(wait, await self._mark_alone(key) or wait))
        if self.new:
            return 0
        if waits:
            return min(waits)
        await poster.db.write(posts.advance, poster.session_id, self.since, self.upto)
        return None

    async def _is_outdated(self) -> bool:
        """Whether the log has grown since the round was planned.

        The round may then know of another publisher's newer edit, and would record its own old one over it.
        An edit that the other makes after this check is noticed when either is recorded.
        """
        if self.poster.db.is_sqlite:
            return False  # Its one server has the only publisher.
        row = await self.poster.db.read(sessions.get, self.poster.session_id)
        return row is not None and row.seq > self.upto

    def _rank(self, key: str) -> tuple[bool, bool, bool]:
        """The marks of answers come first, then the end of a stream, and the card last."""
        return not is_request(key), self.known[key].digest != STREAMING, key == CARD

    def _unmarked_answer(self) -> str:
        """The newest answer, if its own mark may have to wait for an edit."""
        client = self.poster.client
        if not self.marks or not client.pacer.edits_are_short:
            return ""
        key, mark = self.marks.popitem()
        was_clicked = (self.poster.channel, self.known[key].ts) in client.response_urls
        return "" if was_clicked or own_line_key(key) in self.known else mark.words

    async def _mark_alone(self, key: str) -> float | None:
        """Give an answer that waits for an edit a line of its own, or say in how many seconds that is due."""
        mark, doubt = self.marks.get(key), self.known.get(own_line_key(key))
        if mark is None or mark.alone_at is None or (doubt and doubt.ts):
            return None
        if (left := mark.alone_at - time.time()) > 0:
            return min(left, WAITS_FOR_QUESTION)
        await self.poster.create(own_line_key(key), SlackMessage(mark.words, [small(mark.words)]), 0, doubt)
        return None

    def _edit_if_changed(self, key: str, piece: Piece) -> None:
        post = self.known[key]
        if isinstance(piece, SlackMessage) and post.ts != NO_MESSAGE and post.digest != digest_of(piece):
            self.edits[key] = piece
