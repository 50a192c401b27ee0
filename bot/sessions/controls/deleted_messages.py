"""A message that is deleted after a session has taken it. It is erased from the log, with its copies."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.agent.erasing import MARK, Eraser, describe_deleted_text, list_strings, narrow_to_quotation
from bot.agent.requests import withdraw_request
from bot.agent.session import Session
from bot.sessions.controls.steering import archive_session
from bot.sessions.conversation.remembering import parse_fact
from bot.sessions.start.create import derive_session_id
from bot.sessions.start.handover import build_handover_key
from bot.sessions.start.sequels import build_sequel_key
from bot.sessions.ticks import parse_ticks
from bot.workspace.episodes.keeping import revise_episode
from bot.workspace.memories import forget_decision
from storage import events as ev
from storage import log, memory, sessions
from storage.inbox import DeletedText, Directive
from storage.values import Person, Request

DELETED = (
    "[Codeplot] {name} has deleted a message. It is erased, and so is each copy of its words: {mark} shows where, "
    "in files that you have read too. Do not repeat, guess or rely on what it said."
)
LOST_ANSWER = "[Codeplot] The answer to “{question}” was in that message, so it has none. Ask again if it matters."
DELIVER_AGAIN = (
    "[Codeplot] What you last delivered drew on that message, and is withdrawn. Deliver it again without, "
    "and take it out of any file that you wrote."
)
WITHDRAWN = "The newest version drew on a message that has been deleted, so it is withdrawn. I will make another."
STAYS_PUBLISHED = "What I published may draw on that message, and it stays there: {places}. Only you can remove it."
_AFTER_A_MESSAGE = (
    ev.Told,
    ev.Noted,
    ev.Whispered,
    ev.TaskSaved,
    ev.TaskChosen,
    ev.Suggested,
    ev.Settled,
    ev.AnswerChanged,
)
"""The events that handling a message emits straight after its `Heard`."""


async def handle_deletion(session: Session, ts: str) -> None:
    """Erase a deleted message from the session and those that it led to, and say what rested on it."""
    state = session.state
    is_first = ts == session.row.first_ts
    if is_first and not (state.conversation.greeted or state.quotables.since_last_reply):
        archive_session(session, None, "The message that started this session was deleted, so I have not begun.")
    if not (is_first or state.quotables.find_message(ts) or any(each.ts == ts for each in state.guests.waiting)):
        return
    await session.commit()
    entries = await session.services.db.read(log.read, session.id)
    message = _LoggedMessage(entries, ts, is_first=is_first)
    if message.author is None or not message.first_seq:
        # The model never had it: it waited for a member, or it was erased before.
        session.rewrite_log(entries, [message.remove_from(entry) for entry in entries])
        session.emit(ev.MessageErased(ts=ts))
        return
    other_texts = [*message.list_other_texts(), *_list_fixed_texts(session)]
    deleted = await asyncio.to_thread(describe_deleted_text, message.author, message.texts, other_texts)
    deleted = deleted.model_copy(update={"images": message.images})
    await _erase_and_go_on(session, entries, deleted, message)


async def erase_parents_message(session: Session, deleted: DeletedText) -> None:
    """Erase the copies of a message that was deleted in the thread of the session that led to this one."""
    await session.commit()
    entries = await session.services.db.read(log.read, session.id)
    await _erase_and_go_on(session, entries, deleted, _LoggedMessage(entries, "", is_first=False))


async def erase_quoted_message(session: Session, deleted: DeletedText) -> None:
    """Erase a message that was deleted in another thread, if memory or a search has brought it into this session."""
    await session.commit()
    entries = await session.services.db.read(log.read, session.id)
    cleaned = await asyncio.to_thread(_erase_from_quotations, entries, Eraser(deleted))
    quotations = [old for old, new in zip(entries, cleaned, strict=True) if old != new]
    if not quotations:
        return
    message = _LoggedMessage(entries, "", is_first=False)
    message.first_seq = quotations[0].seq
    quoted = " ".join(text for entry in quotations for text in list_strings(entry.event))
    other_texts = [*message.list_other_texts(), *_list_fixed_texts(session)]
    narrowed = await asyncio.to_thread(narrow_to_quotation, deleted, quoted, other_texts)
    session.rewrite_log(entries, cleaned)
    await _erase_and_go_on(session, cleaned, narrowed, message)


def _erase_from_quotations(entries: list[ev.Entry], eraser: Eraser) -> list[ev.Entry]:
    """Erase a message from the events that bring words from other threads."""
    calls = {entry.event.call_id for entry in entries if isinstance(entry.event, ev.ThreadsQuoted)}
    erased = []
    for entry in entries:
        event = entry.event
        is_memory = isinstance(event, ev.Told) and event.section == "memory"
        if is_memory or (isinstance(event, ev.CallEnded) and event.call_id in calls):
            entry = replace(entry, event=eraser.erase_from_event(event))
        erased.append(entry)
    return erased


class _LoggedMessage:
    """Where one message is in a log: in each of its wordings, its files, and the answer that it gave."""

    def __init__(self, entries: Sequence[ev.Entry], ts: str, *, is_first: bool) -> None:
        self.ts = ts
        self.author: Person | None = None
        self.first_seq = 0
        """The first event that may hold a copy."""
        self.texts: list[str] = []
        self.images: list[dict[str, object]] = []
        self.answered: set[str] = set()
        """The requests that it settled."""
        self._entries = entries
        self._is_first = is_first
        self._suggested: list[ev.Suggested] = []
        self._reply_seq = 0
        self._requests: dict[str, Request] = {}
        self._after_ticks: list[str] = []
        """Its own words, where it began with the numbers of options."""
        if ts:
            for entry in entries:
                self._read_entry(entry)
        self.texts = sorted(filter(None, set(self.texts)), key=len, reverse=True)

    def _read_entry(self, entry: ev.Entry) -> None:
        event = entry.event
        if isinstance(event, ev.Asked):
            self._requests[event.request.id] = event.request
        elif isinstance(event, ev.Started) and self._is_first:
            self._add_wording(event.owner, event.goal, entry.seq)
        elif isinstance(event, ev.DiscussionRead):
            for said in event.messages:
                if said.ts == self.ts:
                    self._add_wording(said.person, said.text, 1)  # The goal may have been taken from it.
        elif isinstance(event, ev.Heard | ev.Reworded) and event.ts == self.ts:
            self._add_wording(event.person, event.text, entry.seq)
            self._add_own_words(event)
            self._read_what_it_did(event, entry.seq)
        elif isinstance(event, ev.Told) and event.message_ts == self.ts:
            self.texts.append(event.text)
            self.images += event.images
        elif isinstance(event, ev.Settled | ev.AnswerChanged) and self._is_its_answer(event):
            self.answered.add(event.request_id)

    def _add_wording(self, author: Person, text: str, seq: int) -> None:
        self.author = self.author or author
        self.first_seq = self.first_seq or seq
        self.texts.append(text)

    def _add_own_words(self, said: ev.Heard | ev.Reworded) -> None:
        """Add the message without its ticks, "aside:" or "remember that", as an answer, a reason or a fact has it."""
        self.texts.append(parse_fact(said.text))
        self.texts.append(re.sub(r"(?i)^aside\s*:\s*", "", said.text))
        request = self._requests.get(said.request_id)
        if request and (ticks := parse_ticks(said.text, request)) and ticks.words:
            self.texts.append(ticks.words)
            self._after_ticks.append(ticks.words)

    def _read_what_it_did(self, heard: ev.Heard | ev.Reworded, seq: int) -> None:
        """Find the answer that the message gave or suggested, and the agent's reply to it."""
        later = self._entries[seq:]
        for entry in later:
            event = entry.event
            if not isinstance(event, _AFTER_A_MESSAGE):
                break
            if isinstance(event, ev.Suggested):
                self._suggested.append(event)
                self.texts.append(event.text)
                break
            if not isinstance(event, ev.Settled | ev.AnswerChanged):
                continue
            if (event.request_id, event.person) == (heard.request_id, heard.person):
                self.answered.add(event.request_id)
        if isinstance(heard, ev.Heard) and not heard.aside:
            self._reply_seq = next((entry.seq for entry in later if isinstance(entry.event, ev.Replied)), 0)

    def _is_its_answer(self, answer: ev.Settled | ev.AnswerChanged) -> bool:
        if answer.person == self.author and answer.ticked and answer.answer.endswith(tuple(self._after_ticks)):
            return True
        return any(
            (typed.request_id, typed.person) == (answer.request_id, answer.person)
            and not answer.option
            and any(text and text in answer.answer for text in self.texts)
            for typed in self._suggested
        )

    def list_other_texts(self) -> Iterator[str]:
        """List what did not come from this message: all before it, the repository's briefing, and others' words."""
        for entry in self._entries:
            event = self.remove_from(entry).event
            is_briefing = isinstance(event, ev.Told) and event.section == "retrieved"
            is_a_message = isinstance(event, ev.Heard | ev.Reworded | ev.DiscussionRead)
            if is_briefing or is_a_message or (entry.seq < self.first_seq and not isinstance(event, ev.GuestWaits)):
                yield from list_strings(event)

    def remove_from(self, entry: ev.Entry) -> ev.Entry:
        """Return the entry without the message itself. Copies of it are for `Eraser`."""
        if not self.ts:
            return entry
        return replace(entry, event=entry.event.model_copy(update=self._list_changes(entry)))

    def _list_changes(self, entry: ev.Entry) -> dict[str, object]:
        event = entry.event
        if isinstance(event, ev.Started) and event.goal in self.texts:
            return {"goal": ""}
        if isinstance(event, ev.DiscussionRead):
            return {"messages": [said for said in event.messages if said.ts != self.ts]}
        if isinstance(event, ev.Heard | ev.Reworded | ev.GuestWaits) and event.ts == self.ts:
            empty: dict[str, object] = {"text": "", "files": [], "offer": "", "item": {}}
            return {name: value for name, value in empty.items() if name in type(event).model_fields}
        if isinstance(event, ev.ReasonGiven) and event.person == self.author and event.text in self.texts:
            return {"text": ""}
        if (
            isinstance(event, ev.Settled | ev.AnswerChanged)
            and event.person == self.author
            and event.words in self.texts
        ):
            return {"words": ""}
        if isinstance(event, ev.Told) and event.message_ts == self.ts:
            return {"text": MARK, "images": [], "message_ts": ""}
        if isinstance(event, ev.Replied) and entry.seq == self._reply_seq:
            return {"content": [_remove_prose(block) for block in event.content]}
        return {}


def _remove_prose(block: dict[str, object]) -> dict[str, object]:
    """Remove the agent's words from its reply to the message, since they may say it again in other words."""
    if block["type"] == "text":
        return {"type": "text", "text": MARK}
    if isinstance(arguments := block.get("input"), dict) and arguments.get("reply"):
        return block | {"input": arguments | {"reply": MARK}}
    return block


def _list_fixed_texts(session: Session) -> list[str]:
    """List the prompt and the tools, whose words are ordinary ones that any later text may use."""
    return [MARK, session.role.prompt, *(json.dumps(tool.spec) for tool in session.services.tools.values())]


async def _erase_and_go_on(
    session: Session, entries: list[ev.Entry], deleted: DeletedText, message: _LoggedMessage
) -> None:
    """Rewrite the log without the message, start a new context, and withdraw what drew on it."""
    eraser = Eraser(deleted)
    erased = await asyncio.to_thread(_erase_from_entries, entries, eraser, message)
    before = session.state
    session.rewrite_log(entries, erased)
    state = session.state
    lost = [state.asks.all[key] for key in sorted(message.answered) if state.asks.all[key].decider == message.author]
    delivered = [
        old.event != new.event or (bool(lost) and old.seq > message.first_seq)
        for old, new in zip(entries, erased, strict=True)
        if isinstance(old.event, ev.Drafted | ev.Finished)
    ]
    is_withdrawn = bool(delivered and delivered[-1]) and not (state.is_merged or state.started.assignment)

    context = session.context
    session.emit(
        ev.MessageErased(ts=message.ts, withdraws_version=is_withdrawn),
        ev.ContextStarted(fingerprint=context.fingerprint, budget=context.budget, overhead=context.overhead),
        ev.Told(text=DELETED.format(name=deleted.author, mark=MARK)),
    )
    _end_changed_calls(session, {key: call.input for key, call in before.asks.calls.items()})
    _drop_suggested_answer(session, message)
    for tracked in lost:
        news = LOST_ANSWER.format(question=tracked.request.question)
        session.emit(ev.Retracted(request_id=tracked.request.id), ev.Told(text=news, wake=not state.is_merged))
    if is_withdrawn:
        session.emit(ev.Noted(text=WITHDRAWN), ev.Told(text=DELIVER_AGAIN, wake=True))
        forget_decision(session)
    _say_what_stays_published(session, entries, message)
    session.on_commit(memory.forget_matching, session.id, lambda text: eraser.erase_from_text(text) != text)
    if message.ts:
        session.on_commit(memory.forget_said, session.row.channel, message.ts)
    await revise_episode(session)
    await _pass_on_deletion(session, entries, deleted, since=message.first_seq)


async def _pass_on_deletion(session: Session, entries: list[ev.Entry], deleted: DeletedText, *, since: int) -> None:
    """Have the message erased in the subagents, in the sessions started from this one, and in those that quoted it."""
    db = session.services.db
    for entry in entries:
        if isinstance(entry.event, ev.AgentSpawned):
            session.send_to_session(entry.event.session_id, Directive(erase=deleted))
    for follower in _list_possible_followers(session.id, entries, since=since):
        if await db.read(sessions.get, follower):
            session.send_to_session(follower, Directive(erase=deleted))
    if session.row.thread and not session.row.parent_id:
        for other in await db.read(log.list_sessions_quoting, session.row.thread):
            if other != session.id:
                session.send_to_session(other, Directive(erase=deleted, is_quoted=True))


def _list_possible_followers(session_id: str, entries: list[ev.Entry], *, since: int) -> list[str]:
    """List the ids that sessions have if they were started from a draft or an answer that came after this event."""
    drafts = [entry.event for entry in entries[since:] if isinstance(entry.event, ev.Drafted)]
    answers = [entry.seq for entry in entries if isinstance(entry.event, ev.Answered)]
    checkouts = {"", *(entry.event.name for entry in entries if isinstance(entry.event, ev.CheckedOut))}
    keys = [build_handover_key(session_id, drafted.version, name) for drafted in drafts for name in checkouts]
    keys += [build_sequel_key(session_id, number) for number, seq in enumerate(answers, 1) if seq > since]
    return [derive_session_id(key) for key in keys]


def _erase_from_entries(entries: list[ev.Entry], eraser: Eraser, message: _LoggedMessage) -> list[ev.Entry]:
    erased = []
    for entry in map(message.remove_from, entries):
        if entry.seq >= message.first_seq:
            entry = replace(entry, event=eraser.erase_from_event(entry.event))
        erased.append(entry)
    return erased


def _end_changed_calls(session: Session, inputs_before: dict[str, dict[str, object]]) -> None:
    """End the waiting calls that held a copy, since they are no longer what the agent meant or a person was shown."""
    asks = session.state.asks
    why = "Not run: it held words of the deleted message."
    for call in list(asks.calls.values()):
        if call.id not in asks.calls or call.agent_id or call.input == inputs_before[call.id]:
            continue
        tracked = asks.open.get(call.request_id or "")
        if tracked is None:
            session.emit(ev.CallEnded(call_id=call.id, text=why, status="skipped"))
        elif tracked.request.kind == "approval":
            withdraw_request(session, tracked, why, wake=True)


def _drop_suggested_answer(session: Session, message: _LoggedMessage) -> None:
    """Log the deletion under the message's question, so that it does not become the answer when the agent goes on."""
    request_id = session.state.quotables.questions.get(message.ts)
    if message.author and request_id:
        session.emit(ev.Reworded(person=message.author, ts=message.ts, text="", request_id=request_id))


def _say_what_stays_published(session: Session, entries: list[ev.Entry], message: _LoggedMessage) -> None:
    since = [entry.event for entry in entries[message.first_seq :]]
    branches = [each.url or f"{each.branch} in {each.repo}" for each in since if isinstance(each, ev.Published)]
    issues = [each.url for each in since if isinstance(each, ev.IssuePosted)]
    if places := dict.fromkeys([*branches, *issues]):
        text = f"{message.author.name if message.author else 'Someone'} deleted a message, and I have erased it."
        session.emit(ev.Noted(text=f"{text} {STAYS_PUBLISHED.format(places=', '.join(places))}"))
