"""What was said in a thread before a session joined it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from bot.agent.consulting import cut_to_bytes
from bot.agent.services import EarlierMessage
from bot.agent.session import Session
from bot.sessions.conversation.attachments import read_attachments
from bot.sessions.conversation.guests import build_waiting_event
from bot.sessions.conversation.messages import HAD_SECRET, build_link_events, resolve_mentions
from bot.sessions.message_parsing import is_write_down_request
from storage import events as ev
from storage.inbox import Attachment
from storage.values import Person, Quotable

MAX_BYTES = 24_000
BYLINE_BYTES = 30
"""For a message's name and number."""
MAX_FILES = 5
"""Only the last files of a discussion are read."""
GUEST_WAITS = "[A guest wrote here. You get their words once a member lets them take part.]"
POSITIONS = (
    "If people argued for different options there, give each one's position in the draft's `positions`, with their "
    "own words and the message's number, if it has one. Codeplot checks the words, and adds the name and the link."
)
WRITE_IT_DOWN = (
    "[Codeplot] The team has decided already, and wants the record. Do not reopen the choice, and skip the usual "
    "questions. Check what they said against the code, and ask only what a later reader will need and the "
    "discussion leaves unsaid: a value, the reason against an alternative, the accepted cost, or when to revisit. "
    "Two questions at most, and none if it says all that. A doubt that was raised and "
    "answered is part of the record's reasoning, and no position."
)


class Discussion(NamedTuple):
    opening: str
    """Its first words."""
    events: list[ev.Event]
    """What the agent, the thread and the authors are told of it."""


async def read_discussion(session: Session, goal: str) -> Discussion:
    """Read what was said in the session's thread before it joined. The middle of a long thread is left out."""
    thread = await session.services.front_end.read_discussion(session.row)
    said = [earlier for earlier in thread if not earlier.starts_session]
    if not said:
        return Discussion(opening="", events=[])
    head, tail = _count_messages_to_read(said)
    left_out = range(head + 1, len(said) - tail + 1)
    reader = _ThreadReader(session, is_decided=is_write_down_request(goal))
    for number, earlier in enumerate(thread, 1):
        if number not in left_out:
            await reader.read_message(number, earlier)
        elif number == left_out.start:
            reader.lines.append(f"[… {len(left_out):,} messages left out …]")

    events = reader.build_events()
    if left_out:
        part = f"Of this thread's {len(said):,} messages I read the first {head} and the last {tail}."
        events.append(ev.Noted(text=f"{part} The whole is too long. If something between matters, say it again."))
        events.append(ev.Told(text=f"[Codeplot] The team was told: {part}"))
    if "submit_adr" in session.role.tools:
        events.append(ev.Told(text=f"[Codeplot] {POSITIONS}"))
    if reader.is_decided and session.role.interviews:
        events.append(ev.Told(text=WRITE_IT_DOWN, section="goal"))
    for attachment, author, ts in reader.files[-MAX_FILES:]:
        events += await read_attachments(session, [attachment], author, ts)
    return Discussion(reader.opening, events)


@dataclass
class _ThreadReader:
    """Collects a thread's words, files and links, a message at a time."""

    session: Session
    is_decided: bool
    """The team has decided already, and only wants the record."""
    opening: str = ""
    lines: list[str] = field(default_factory=list)
    quotables: list[Quotable] = field(default_factory=list)
    files: list[tuple[Attachment, Person | None, str]] = field(default_factory=list)
    waiting: list[ev.GuestWaits] = field(default_factory=list)
    link_events: list[ev.Linked] = field(default_factory=list)
    secret_warnings: dict[str, ev.Whispered] = field(default_factory=dict)
    """One for each author, by their id."""

    async def read_message(self, number: int, earlier: EarlierMessage) -> None:
        message = earlier.message
        author = None
        if not earlier.app:
            author = await self.session.services.front_end.look_up_person(message.user)
        if author and author.guest:
            # It can answer no question, since it was written before any.
            self.waiting.append(build_waiting_event(author, message.model_copy(update={"seen": 0})))
            self.lines.append(GUEST_WAITS)
            return
        text = await resolve_mentions(self.session, message.text)
        if not self.opening:
            self.opening = text
            if earlier.app:
                self.opening = text.partition("\n")[0]  # An app's alert is named by its headline.
        text = cut_to_bytes(text, MAX_BYTES // 3)
        file_names = "".join(f" ({attachment.name})" for attachment in message.attachments)
        if author is None:
            line = f"{earlier.app} (an app): {text}{file_names}"
        else:
            line = f"{author.name}: {text}{file_names}"
            if self.is_decided:
                line += f" [message {number}]"
            self.quotables.append(Quotable(person=author, text=text, ts=message.ts, url=message.url, number=number))
        self.lines.append(line)

        if earlier.starts_session:
            return  # Its files, links and secrets are handled with the goal.
        self.files += [(attachment, author, message.ts) for attachment in message.attachments]
        if author:
            self.link_events += build_link_events(self.session, author, text)
            if message.had_secret:
                self.secret_warnings[author.id] = ev.Whispered(person=author, text=HAD_SECRET)

    def build_events(self) -> list[ev.Event]:
        """Build the events that log the messages read so far, and give them to the model."""
        discussion = "\n".join(["<discussion>", *self.lines, "</discussion>"])
        return [
            *self.link_events,
            *self.waiting,
            ev.DiscussionRead(messages=self.quotables, is_decided=self.is_decided),
            *self.secret_warnings.values(),
            ev.Told(text=f"[Codeplot] The thread before you joined it:\n{discussion}"),
        ]


def _count_messages_to_read(said: Sequence[EarlierMessage]) -> tuple[int, int]:
    """Count the messages to read from the start, and those from the end, where a discussion has its outcome."""
    sizes = [min(len(earlier.message.text.encode()), MAX_BYTES // 3) + BYLINE_BYTES for earlier in said]
    head = max(_count_fitting(sizes, MAX_BYTES // 3), 1)
    return head, _count_fitting(sizes[head:][::-1], MAX_BYTES - sum(sizes[:head]))


def _count_fitting(sizes: list[int], room: int) -> int:
    """Count how many of the first sizes fit into `room` together."""
    return sum(total <= room for total in accumulate(sizes))
