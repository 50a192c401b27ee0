"""A message that is edited after the session has taken it. An edit alone changes no decision."""

from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.sessions.conversation import votes
from bot.sessions.conversation.messages import HAD_SECRET, resolve_mentions, suggest_answer
from bot.sessions.message_parsing import parse_choice, parse_tasks, spell_out_answer
from bot.sessions.ticks import parse_ticks
from storage import events as ev
from storage.inbox import Edit, PersonItem
from storage.values import Person


def resolve_added_mention(session: Session, edit: Edit) -> PersonItem:
    """Return the message as if it was sent anew, if its edit turns talk among people to the bot. Else the edit."""
    quotables = session.state.quotables
    old = quotables.find_message(edit.ts)
    if edit.as_sent is None or old is None or edit.ts in quotables.for_agent or edit.ts == session.row.first_ts:
        return edit
    _, has_only_tasks = parse_tasks(old.text)
    if has_only_tasks:
        return edit  # They were added when it was sent.
    return edit.as_sent


async def handle_edit(session: Session, person: Person, edit: Edit) -> None:
    """Log a message's edit, and pass it on: as a vote, as an offer to change an answer, or to the agent."""
    state = session.state
    old = state.quotables.find_message(edit.ts)
    text = await resolve_mentions(session, edit.text)
    if old is None or old.person.id != person.id or old.text == text:
        return
    if edit.had_secret:
        session.emit(ev.Whispered(person=person, text=HAD_SECRET))
    request_id = state.quotables.questions.get(edit.ts, "")
    tracked = state.asks.all.get(request_id)
    offer = ""
    if tracked:
        offer = _find_changed_answer(tracked, person, text)
    session.emit(ev.Reworded(person=person, ts=edit.ts, text=text, request_id=request_id, offer=offer))
    if tracked and tracked is state.asks.open_vote and (option := parse_choice(text, tracked.request)):
        votes.cast_vote(session, tracked, person, option)
    elif not offer:
        waiting = _find_question_left_open(session, tracked, edit.ts)
        if waiting:
            suggest_answer(session, waiting, person, spell_out_answer(text, waiting.request))
        news = f"[Codeplot] {person.name}, who wrote “{old.text[:100]}”, has edited that message to: {text}"
        session.emit(ev.Told(text=news, wake=waiting is not None))


def _find_question_left_open(session: Session, tracked: TrackedRequest | None, ts: str) -> TrackedRequest | None:
    """Find the question that a message was written under, if the agent has replied to it and still waits."""
    state = session.state
    if tracked is None or ts in state.quotables.since_last_reply or state.controls.muted:
        return None
    current = state.asks.find_current_question(tracked)
    if current.settlement or current.vote or current.has_fresh_answer or current.request.kind != "question":
        return None
    return current


def _find_changed_answer(tracked: TrackedRequest, person: Person, text: str) -> str:
    """Return what the edited message would make the answer.

    Empty unless the current answer is this person's, and differs.
    """
    request = tracked.request
    if not (tracked.settlement and tracked.settlement.person) or tracked.settlement.person.id != person.id:
        return ""
    if request.kind != "question" or tracked.vote or request.read_back:
        return ""
    answer = spell_out_answer(text, request)
    if answer == tracked.answer:
        return ""
    if parse_ticks(text, request):
        return text  # With its numbers, so that taking the offer ticks those options.
    return answer
