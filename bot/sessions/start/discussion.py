"""What was said in a thread before a session joined it."""

from collections.abc import Sequence
from itertools import accumulate

from bot.agent.consulting import fit
from bot.agent.services import EarlierMessage
from bot.agent.session import Session
from bot.sessions.conversation.attachments import read_attachments
from bot.sessions.conversation.messages import HAD_SECRET, links_in, speaker, with_names
from bot.sessions.typed import asks_to_write_down
from storage import events as ev
from storage.inbox import Attachment
from storage.values import Person, Quotable

MAX_BYTES = 24_000
BYLINE = 30
"""Bytes for a message's name and number."""
LAST_FILES = 5
POSITIONS = (
    "If people took sides there, give each one's position in the draft's `positions`, with their own words and the "
    "message's number, if it has one. Codeplot checks the words, and adds the name and the link."
)
WRITE_IT_DOWN = (
    "[Codeplot] The team has decided already, and wants the record. Do not reopen the choice, and skip the usual "
    "questions. Check what they said against the code, and ask only what the record cannot do without, such as which "
    "option won or why: two questions at most, and none if the discussion says it. Include the position of whoever "
    "asked, if they stated one."
)


async def read_discussion(session: Session, goal: str = "") -> tuple[str, list[ev.Event]]:
    """Its opening words, and what the agent and the authors are told of it."""
    front_end = session.services.front_end
    thread = await front_end.discussion(session.row)
    said = [earlier for earlier in thread if not earlier.starts_session]
    if not said:
        return "", []
    head, tail = _within_room(said)
    is_decided = asks_to_write_down(goal)
    opening, lines, quotables = "", [], []
    files: list[tuple[Attachment, Person | None]] = []
    events: list[ev.Event] = []
    warned: dict[str, ev.Event] = {}
    for number, earlier in enumerate(thread, 1):
        if head < number <= len(said) - tail:
            if number == head + 1:
                lines.append(f"[… {len(said) - head - tail:,} messages left out …]")
            continue
        message, text = earlier.message, await with_names(session, earlier.message.text)
        opening = opening or (text.partition("\n")[0] if earlier.app else text)  # An alert is named by its headline.
        text = fit(text, MAX_BYTES // 3)
        author = None if earlier.app else await front_end.person(message.user)
        names = "".join(f" ({attachment.name})" for attachment in message.attachments)
        if author is None:
            lines.append(f"{earlier.app} (an app): {text}{names}")
        else:
            line = f"{speaker(author)}: {text}{names}"
            lines.append(f"{line} [message {number}]" if is_decided else line)
            quotables.append(Quotable(person=author, text=text, ts=message.ts, url=message.url, number=number))
        if earlier.starts_session:
            continue  # Its files, links and secrets are seen to with the goal.
        files += [(attachment, author) for attachment in message.attachments]
        if author:
            events += links_in(session, author, text)
        if author and message.had_secret:
            warned[author.id] = ev.Whispered(person=author, text=HAD_SECRET)

    discussion = "\n".join(["<discussion>", *lines, "</discussion>"])
    events += [ev.DiscussionRead(messages=quotables, is_decided=is_decided), *warned.values()]
    events.append(ev.Told(text=f"[Codeplot] The thread before you joined it:\n{discussion}"))
    if head + tail < len(said):
        part = f"Of this thread's {len(said):,} messages I read the first {head} and the last {tail}."
        events += [
            ev.Noted(text=f"{part} The whole is too long. If something between matters, say it again."),
            ev.Told(text=f"[Codeplot] The team was told: {part}"),
        ]
    if "submit_adr" in session.role.tools:
        events.append(ev.Told(text=f"[Codeplot] {POSITIONS}"))
    if is_decided and session.role.interviews:
        events.append(ev.Told(text=WRITE_IT_DOWN, section="goal"))
    for attachment, author in files[-LAST_FILES:]:
        events += await read_attachments(session, [attachment], author)
    return opening, events


def _within_room(said: Sequence[EarlierMessage]) -> tuple[int, int]:
    """How many messages are read from the start, and how many from the end, where a discussion has its outcome."""
    sizes = [min(len(earlier.message.text.encode()), MAX_BYTES // 3) + BYLINE for earlier in said]
    head = max(_fitting(sizes, MAX_BYTES // 3), 1)
    return head, _fitting(sizes[head:][::-1], MAX_BYTES - sum(sizes[:head]))


def _fitting(sizes: list[int], room: int) -> int:
    return sum(total <= room for total in accumulate(sizes))
