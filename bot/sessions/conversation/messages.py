"""A person's message: an answer, an aside, a task, or something for the agent to reply to."""

from dataclasses import dataclass

from bot.agent.services import FrontEnd
from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest, is_question
from bot.sessions.conversation.answers import (
    AFTER_CORRECTION,
    NOT_FOR_GUESTS,
    choose_option,
    confirm_read_back,
    explain_if_held,
    give_outcome_to_agent,
    leave_question_open,
    tick_options,
)
from bot.sessions.conversation.attachments import read_attachments
from bot.sessions.conversation.remembering import parse_fact, remember_in_session
from bot.sessions.conversation.task_lines import apply_task_lines
from bot.sessions.conversation.votes import warn_if_uncounted
from bot.sessions.message_parsing import (
    MENTION,
    add_option_labels,
    find_named_hosts,
    find_named_places,
    is_aside,
    is_confirmation,
    is_dont_know,
    parse_choice,
    parse_tasks,
)
from bot.sessions.ticks import Ticks, parse_ticks
from storage import events as ev
from storage.inbox import Control, Directive, Message
from storage.values import Person, Section

MAX_MENTIONS = 20
MAX_GOAL_CHARS = 2_000
"""A longer goal is given to the model as an ordinary message, and not in the section for the goal."""
HAD_SECRET = (
    "Your message looked as if it held a secret. I took it out before storing the message, and the model has not "
    "seen it. I cannot delete your message, so please delete it and rotate that secret. "
    "To give me a token, use the Provide token button or /codeplot credentials."
)
FREE_TEXT = (
    "A reply in someone's own words follows. If it answers the question, go on, and it is recorded as the decision, "
    "with the label of any option that it names. If it does not, ask again with again=true, and respond in `reply`."
)
FREE_TEXT_ON_READ_BACK = (
    "A reply in someone's own words follows, and nobody has pressed Confirm. If it only agrees or asks, answer in a "
    f"line and call no tool: the read-back stays open. {AFTER_CORRECTION}"
)
MAY_SETTLE = (
    "[Codeplot] Still left open: {questions} If that reply settles one, name it in `settles`, in your next question "
    "or draft."
)


@dataclass(frozen=True, kw_only=True)
class _ParsedMessage:
    """A message, with what has been read from it."""

    original: Message
    person: Person
    text: str
    """With names in place of mentions."""
    files: list[ev.Event]
    """The events that give its attachments to the model."""
    tasks: list[tuple[bool, str]]
    has_only_tasks: bool
    question: TrackedRequest | None
    """The question that its author saw last."""
    option: int | None
    """The option of that question which it names."""

    @property
    def unanswered_question(self) -> TrackedRequest | None:
        """Its question, unless that is settled or put to a vote."""
        if self.question and not self.question.settlement and not self.question.vote:
            return self.question
        return None

    @property
    def leaves_question_open(self) -> bool:
        """Whether it answers an interview's question with "I don't know"."""
        tracked = self.unanswered_question
        if tracked is None or tracked.request.read_back or self.files:
            return False
        return tracked.request.kind == "question" and is_dont_know(self.text)

    @property
    def ticks(self) -> Ticks | None:
        """What it ticks, if it is written under a question of fact."""
        if self.question is None or self.files:
            return None
        return parse_ticks(self.text, self.question.request)


async def handle_message(session: Session, message: Message, person: Person) -> None:
    """Log a person's message, and act on it: as a memory, an aside, a change of tasks, an answer, or other words."""
    parsed = await _parse_message(session, message, person)
    if message.addressed and not parsed.files and (fact := parse_fact(parsed.text)):
        _log_message(session, parsed, aside=True)
        remember_in_session(session, person, fact, message.ts)
    elif _is_for_colleagues(session, parsed):
        _handle_aside(session, parsed)
    elif _is_barred_guest_message(session, parsed):
        session.emit(ev.Whispered(person=person, text=NOT_FOR_GUESTS))
        _handle_aside(session, parsed)
    else:
        _handle_message_for_agent(session, parsed)


async def _parse_message(session: Session, message: Message, person: Person) -> _ParsedMessage:
    text = await resolve_mentions(session, message.text)
    files = await read_attachments(session, message.attachments, person, message.ts)
    tasks, has_only_tasks = parse_tasks(text)
    question = None
    if text or files:  # The bot's name alone calls for its attention, and answers nothing.
        question = _find_last_seen_question(session, message.seen)
    option = None
    if question and not files:
        option = parse_choice(message.text, question.request)
    return _ParsedMessage(
        original=message,
        person=person,
        text=text,
        files=files,
        tasks=tasks,
        has_only_tasks=has_only_tasks,
        question=question,
        option=option,
    )


def _is_for_colleagues(session: Session, parsed: _ParsedMessage) -> bool:
    """Whether a message is talk among people: it is marked as an aside, the session is muted, or it debates a vote."""
    if parsed.original.unseen:
        return False
    if session.state.controls.muted or is_aside(parsed.original.text):
        return True
    is_for_bot = parsed.option or parsed.tasks or parsed.original.addressed
    return bool(session.state.asks.open_vote) and not is_for_bot


def _is_barred_guest_message(session: Session, parsed: _ParsedMessage) -> bool:
    """Whether a guest writes their own words to an agent that has read channels which they cannot see."""
    return session.state.has_read_threads_hidden_from(parsed.person) and not (
        parsed.option or parsed.leaves_question_open or (parsed.ticks and not parsed.ticks.words)
    )


def _handle_aside(session: Session, parsed: _ParsedMessage) -> None:
    """Keep a message as context for the agent, without waking it."""
    _log_message(session, parsed, aside=True)
    session.emit(ev.Told(text=f"{parsed.person.name}, aside, not to you: {parsed.text}", section="minor"))
    session.emit(*parsed.files)
    if voting := session.state.asks.open_vote:
        warn_if_uncounted(session, voting, parsed.person, parsed.text)


def _handle_message_for_agent(session: Session, parsed: _ParsedMessage) -> None:
    """Apply a message's task lines, and then take it as an answer, or give it to the agent to reply to."""
    person = parsed.person
    had_goal = bool(session.state.goal)  # Logging the message may make it the goal.
    _log_message(session, parsed, aside=parsed.has_only_tasks)
    if parsed.tasks:
        apply_task_lines(session, person, parsed.tasks)
    if parsed.has_only_tasks and not parsed.files:
        return

    unanswered = parsed.unanswered_question
    if parsed.question and parsed.option:
        choose_option(session, parsed.question, person, parsed.option)
    elif unanswered and parsed.ticks:
        tick_options(session, unanswered, person, parsed.ticks, is_message=True)
    elif unanswered and unanswered.request.read_back and is_confirmation(parsed.text):
        confirm_read_back(session, unanswered, person)
    elif unanswered and parsed.leaves_question_open:
        leave_question_open(session, unanswered, person)
    elif unanswered and _needs_agent_judgement(session, unanswered, parsed.text):
        suggest_answer(session, unanswered, person, _word_answer(unanswered, parsed))
        _forward_to_agent(session, parsed, had_goal=had_goal)
    elif unanswered and not parsed.original.had_secret:
        _settle_with_text(session, unanswered, parsed)
    else:
        _forward_to_agent(session, parsed, had_goal=had_goal)
    explain_if_held(session, person, "message")


def _log_message(session: Session, parsed: _ParsedMessage, *, aside: bool) -> None:
    """Log a message with the hosts and links that it names, and warn its author if it held a secret."""
    message = parsed.original
    if message.had_secret:
        session.emit(ev.Whispered(person=parsed.person, text=HAD_SECRET))
    record_hosts_and_links(session, parsed.person, parsed.text)
    request_id = ""
    if parsed.question and not aside:
        request_id = parsed.question.request.id
    session.emit(
        ev.Heard(
            person=parsed.person,
            text=parsed.text,
            aside=aside,
            files=[attachment.name for attachment in message.attachments],
            unseen=message.unseen,
            ts=message.ts,
            url=message.url,
            request_id=request_id,
        )
    )


def _settle_with_text(session: Session, tracked: TrackedRequest, parsed: _ParsedMessage) -> None:
    session.emit(ev.Settled(request_id=tracked.request.id, how="text", person=parsed.person, answer=parsed.text))
    session.emit(*parsed.files)
    give_outcome_to_agent(session, tracked, f"{parsed.person.name} answered: {parsed.text}")


def _word_answer(tracked: TrackedRequest, parsed: _ParsedMessage) -> str:
    """Word a message as an answer: with the labels of the options that it names or, if it is empty, by its files."""
    if answer := add_option_labels(parsed.text, tracked.request):
        return answer
    return f"See {', '.join(attachment.name for attachment in parsed.original.attachments)}"


def suggest_answer(session: Session, tracked: TrackedRequest, person: Person, answer: str) -> None:
    """Keep free text as what becomes the question's answer, if the agent goes on without asking again."""
    request = tracked.request
    session.emit(ev.Suggested(request_id=request.id, person=person, text=answer))
    call = session.state.asks.calls.get(request.call_id or "")
    if call and not call.deferred and request.kind == "question":
        text = FREE_TEXT_ON_READ_BACK if request.read_back else FREE_TEXT
        session.emit(ev.CallDeferred(call_id=call.id, text=text))


def _forward_to_agent(session: Session, parsed: _ParsedMessage, *, had_goal: bool) -> None:
    """Wake the agent with a message to reply to. Subagents that wait for a person get it too."""
    state = session.state
    section: Section = "recent"
    if state.goal and not had_goal and len(parsed.text) < MAX_GOAL_CHARS:
        section = "goal"
    words = parsed.text
    if not (parsed.text or parsed.files):
        words = "(mentions you, and says nothing more)"
    said = f"{parsed.person.name}: {words}"
    session.emit(ev.Told(text=said, section=section, wake=True), *parsed.files)
    if left_open := state.asks.list_settled_as("unknown"):
        questions = " ".join(f"“{tracked.request.question}”" for tracked in left_open)
        session.emit(ev.Told(text=MAY_SETTLE.format(questions=questions), section="minor"))
    # A subagent shares the thread, and its approval may be what they are writing about.
    for agent in state.plan.running_agents:
        if state.plan.agent_waits.get(agent.agent_id):
            session.send_to_session(agent.session_id, Directive(said=said))
            session.emit(ev.Told(text=f"[Codeplot] {agent.agent_id} waits for a click, and hears that too."))


def is_option_label(session: Session, control: Control) -> bool:
    """Whether a typed control is also an option of the open question.

    Under "1. Archive, 2. Delete", the word "archive" is an answer.
    """
    state = session.state
    if (
        not control.words
        or state.has_work
        or state.controls.muted
        or state.controls.paused
        or state.controls.stopped
        or state.controls.archived
    ):
        return False
    tracked = _find_last_seen_question(session, None)
    return bool(tracked and not tracked.settlement and parse_choice(control.words, tracked.request))


async def resolve_mentions(session: Session, text: str) -> str:
    """Replace each `<@ID>` in a text with that person's name."""
    return await replace_mentions(session.services.front_end, text)


async def replace_mentions(front_end: FrontEnd, text: str) -> str:
    """Replace mentions as `resolve_mentions` does, where there is no session."""
    users = list(dict.fromkeys(MENTION.findall(text)))[:MAX_MENTIONS]
    names = {user: (await front_end.look_up_person(user)).name for user in users}
    return MENTION.sub(lambda match: f"@{names.get(match[1], match[1])}", text)


def record_hosts_and_links(session: Session, person: Person, text: str) -> None:
    """Log the new hosts and links that a member names in a text.

    A credential is asked for, and a fetch goes unasked, only for a host that a member named.
    """
    if person.guest:
        return
    known = session.state.reach.named_hosts
    if new := [host for host in dict.fromkeys(find_named_hosts(text)) if host not in known]:
        session.emit(ev.Configured(named_hosts=[*known, *new]))
    session.emit(*build_link_events(session, person, text))


def build_link_events(session: Session, person: Person, text: str) -> list[ev.Linked]:
    """Build the event for the new links that a member names in an interview. Empty if there are none."""
    if person.guest or not session.role.interviews:
        return []
    places = [place for place in dict.fromkeys(find_named_places(text)) if place not in session.state.reach.places]
    if not places:
        return []
    return [ev.Linked(places=places)]


def _needs_agent_judgement(session: Session, tracked: TrackedRequest, text: str) -> bool:
    """Whether the agent says if free text was an answer. In a run it is one, unless it is a question back to Forge."""
    request = tracked.request
    return request.kind == "question" or (request.agent == session.role.name and is_question(text))


def _find_last_seen_question(session: Session, seen: int | None) -> TrackedRequest | None:
    """Find the question that a message can answer: the last one put to its author, unless the talk has moved on.

    `seen` is the number of the last event that the author can have seen. With None, they have seen all.
    """
    state = session.state
    if seen is None:
        seen = state.seq
    for tracked in reversed(state.asks.all.values()):
        if tracked.seq > seen or tracked.request.kind not in ("question", "clarification"):
            continue
        current = state.asks.find_current_question(tracked)
        if current is not tracked:
            return current
        has_agent_moved_on = tracked.seq < state.conversation.spoke_at <= seen
        if tracked.settlement and (tracked.request.kind != "question" or has_agent_moved_on):
            return None
        return tracked
    return None
