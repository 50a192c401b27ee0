"""A person's message: an answer, an aside, a task, or something for the agent to reply to."""

from collections.abc import Sequence

from bot.agent.session import Session
from bot.agent.state.records import Asking, is_question
from bot.sessions.conversation.answers import NOT_FOR_GUESTS, choose, leave_open, say_if_held, tell_outcome
from bot.sessions.conversation.attachments import read_attachments
from bot.sessions.conversation.task_lines import track_tasks
from bot.sessions.conversation.votes import say_if_uncounted
from bot.sessions.typed import (
    MENTION,
    does_not_know,
    is_aside,
    named_hosts,
    named_places,
    parse_choice,
    parse_tasks,
    with_labels,
)
from storage import events as ev
from storage.inbox import Control, Directive, Message
from storage.values import Person, Section

MAX_MENTIONS = 20
HAD_SECRET = (
    "Your message looked as if it held a secret. I took it out before storing the message, and the model has not "
    "seen it. I cannot delete your message, so please delete it and rotate that secret. "
    "To give me a token, use the Provide token button or /codeplot credentials."
)
FREE_TEXT = (
    "A reply in someone's own words follows. If it answers the question, go on, and it is recorded as the decision, "
    "with the label of any option that it names. If it does not, ask again with again=true, and respond in `reply`."
)
MAY_SETTLE = (
    "[Codeplot] Still left open: {questions} If that reply settles one, name it in `settles`, in your next question "
    "or draft."
)


async def hear(session: Session, message: Message, person: Person) -> None:
    state = session.state
    text, files = await with_names(session, message.text), await read_attachments(session, message.attachments, person)
    tasks, only_tasks = parse_tasks(text)
    # The bot's name alone calls for its attention, and answers nothing.
    asking = _question_seen(session, message.seen) if text or files else None
    option = parse_choice(message.text, asking.request) if asking and not files else None
    is_debate = bool(state.asks.voting and not (option or tasks or message.addressed))
    aside = not message.unseen and (state.muted or is_debate or is_aside(message.text))
    unanswered = asking if asking and not asking.settlement and not asking.vote else None
    passes = bool(unanswered and unanswered.request.kind == "question" and does_not_know(text) and not files)
    if state.knows_more_than(person) and not (aside or option or passes):
        aside = True
        session.emit(ev.Whispered(person=person, text=NOT_FOR_GUESTS))
    had_goal = bool(state.goal)
    if message.had_secret:
        session.emit(ev.Whispered(person=person, text=HAD_SECRET))
    note_hosts(session, person, text)
    heard = ev.Heard(
        person=person,
        text=text,
        aside=aside or only_tasks,
        files=[attachment.name for attachment in message.attachments],
        unseen=message.unseen,
        ts=message.ts,
        url=message.url,
        request_id=asking.request.id if asking and not (aside or only_tasks) else "",
    )
    session.emit(heard)
    if aside:
        session.emit(ev.Told(text=f"{speaker(person)}, aside, not to you: {text}", section="minor"), *files)
        if voting := state.asks.voting:
            say_if_uncounted(session, voting, person, text)
        return
    if tasks:
        track_tasks(session, person, tasks)
    if only_tasks and not files:
        return

    if asking and option:
        choose(session, asking, person, option)
    elif unanswered and passes:
        leave_open(session, unanswered, person)
    elif unanswered and _agent_judges(session, unanswered, text):
        _suggest(session, unanswered, heard)
        _pass_on(session, heard, files, had_goal=had_goal)
    elif unanswered and not message.had_secret:
        session.emit(ev.Settled(request_id=unanswered.request.id, how="text", person=person, answer=text), *files)
        tell_outcome(session, unanswered, f"{speaker(person)} answered: {text}")
    else:
        _pass_on(session, heard, files, had_goal=had_goal)
    say_if_held(session, person, "message")


def _suggest(session: Session, asking: Asking, heard: ev.Heard) -> None:
    """Keep free text as what becomes the answer, if the agent goes on."""
    request = asking.request
    answer = with_labels(heard.text, request) or f"See {', '.join(heard.files)}"
    session.emit(ev.Suggested(request_id=request.id, person=heard.person, text=answer))
    call = session.state.asks.calls.get(request.call_id or "")
    if call and not call.deferred and request.kind == "question":
        session.emit(ev.CallDeferred(call_id=call.id, text=FREE_TEXT))


def _pass_on(session: Session, heard: ev.Heard, files: Sequence[ev.Event], *, had_goal: bool) -> None:
    """Give a message to the agent, to reply to."""
    state = session.state
    section: Section = "goal" if state.goal and not had_goal and len(heard.text) < 2_000 else "recent"
    words = heard.text if heard.text or files else "(mentions you, and says nothing more)"
    said = f"{speaker(heard.person)}: {words}"
    session.emit(ev.Told(text=said, section=section, wake=True), *files)
    if left_open := state.asks.ended("unknown"):
        questions = " ".join(f"“{asking.request.question}”" for asking in left_open)
        session.emit(ev.Told(text=MAY_SETTLE.format(questions=questions), section="minor"))
    # A subagent shares the thread, and its approval may be what they are writing about.
    for agent in state.plan.running_agents:
        if state.plan.agent_waits.get(agent.agent_id):
            session.send(agent.session_id, Directive(said=said))
            session.emit(ev.Told(text=f"[Codeplot] {agent.agent_id} waits for a click, and hears that too."))


def names_an_option(session: Session, control: Control) -> bool:
    """Under "1. Archive, 2. Delete", the word "archive" is an answer."""
    state = session.state
    if not control.words or state.has_work or state.muted or state.paused or state.stopped or state.archived:
        return False
    asking = _question_seen(session, None)
    return bool(asking and not asking.settlement and parse_choice(control.words, asking.request))


def speaker(person: Person) -> str:
    return f"{person.name} (a guest)" if person.guest else person.name


async def with_names(session: Session, text: str) -> str:
    users = list(dict.fromkeys(MENTION.findall(text)))[:MAX_MENTIONS]
    names = {user: (await session.services.front_end.person(user)).name for user in users}
    return MENTION.sub(lambda match: f"@{names.get(match[1], match[1])}", text)


def note_hosts(session: Session, person: Person, text: str) -> None:
    """A credential is asked for, and a fetch goes unasked, only for a host that a member named."""
    known = session.state.named_hosts
    if not person.guest and (new := [host for host in dict.fromkeys(named_hosts(text)) if host not in known]):
        session.emit(ev.Configured(named_hosts=[*known, *new]))
    session.emit(*links_in(session, person, text))


def links_in(session: Session, person: Person, text: str) -> list[ev.Linked]:
    if person.guest or not session.role.interviews:
        return []
    places = [place for place in dict.fromkeys(named_places(text)) if place not in session.state.places]
    return [ev.Linked(places=places)] if places else []


def _agent_judges(session: Session, asking: Asking, text: str) -> bool:
    """Whether the agent says if free text was an answer. In a run it is one, unless it is a question back to Forge."""
    request = asking.request
    return request.kind == "question" or (request.agent == session.role.name and is_question(text))


def _question_seen(session: Session, seen: int | None) -> Asking | None:
    """The question that was the last thing put to the author, which is the only one that they can mean."""
    state = session.state
    seen = state.seq if seen is None else seen
    for asking in reversed(state.asks.all.values()):
        if asking.seq <= seen and asking.request.kind in ("question", "clarification"):
            if (repeated := state.asks.standing_for(asking)) is not asking:
                return repeated
            overtaken = asking.settlement and (asking.request.kind != "question" or asking.seq < state.spoke_at <= seen)
            return None if overtaken else asking
    return None
