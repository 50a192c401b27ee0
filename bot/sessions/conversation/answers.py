"""Answers to questions, and what people may do about an answer afterwards. The first answer wins."""

from typing import Literal

from bot.agent.requests import await_signatures
from bot.agent.session import Session
from bot.agent.state.records import Asking, preferring
from bot.errors import Problem
from bot.sessions.conversation import votes
from bot.sessions.typed import parse_choice, with_labels
from storage import events as ev
from storage import memory, sessions
from storage.inbox import Response
from storage.values import Person

NOT_FOR_GUESTS = (
    "In this thread I have read channels that you cannot see, so I do not answer you here. "
    "You can still pick an option of a question. For anything else, ask a member."
)


def choose(session: Session, asking: Asking, person: Person, option: int) -> None:
    request = asking.request
    if not 1 <= option <= len(request.options):
        raise Problem("That question has no such option.")
    if asking.vote and asking.settlement:
        raise Problem(f"The vote is closed. {how_settled(asking)}")
    if asking.vote:
        votes.cast(session, asking, person, option)
    else:
        _answer(session, asking, person, request.options[option - 1].label, option)


def leave_open(session: Session, asking: Asking, person: Person) -> None:
    session.emit(ev.Settled(request_id=asking.request.id, how="unknown", person=person))
    tell_outcome(session, asking, f"{person.name} does not know. It is kept as an open question; go on.")


async def respond(session: Session, asking: Asking, person: Person, response: Response) -> None:
    asking = session.state.asks.standing_for(asking)
    request = asking.request
    words = asking.offers.get(person.id, "") if response.action == "take_edit" else response.text
    only_picks = not words or (response.action != "disagree" and parse_choice(words, request))
    if session.state.knows_more_than(person) and response.action != "refer" and not only_picks:
        raise Problem(f"{NOT_FOR_GUESTS} You wrote: {words}")
    match response.action:
        case "choose":
            choose(session, asking, person, response.option or 0)
        case "other" | "unknown" if asking.vote and not asking.settlement:
            raise Problem(f"The team is now voting on this, so pick an option. {response.text}".strip())
        case "other":
            option = parse_choice(response.text, request)
            answer = request.options[option - 1].label if option else with_labels(response.text, request)
            _answer(session, asking, person, answer, option)
        case "disagree":
            _require_decision(asking)
            session.emit(ev.Dissented(request_id=request.id, person=person, text=response.text))
            told = f"{person.name} disagrees with the answer to “{request.question}” ({asking.answer}): {response.text}"
            session.emit(ev.Told(text=f"[Codeplot] {told}", wake=True))
        case "change":
            _change(session, asking, person, response)
        case "take_edit" if offer := asking.offers.get(person.id):
            option = parse_choice(offer, request)
            _change(
                session, asking, person, response.model_copy(update={"option": option, "text": "" if option else offer})
            )
        case "close_vote" if asking.vote and asking.settlement and response.option:
            _change_after_vote(session, asking, person, response.option, response.text)
        case _ if asking.settlement:
            raise Problem(how_settled(asking))
        case "open_vote":
            votes.open_vote(session, asking, person)
        case "vote" if asking.vote:
            votes.cast(session, asking, person, response.option or 0, response.text)
        case "close_vote" if asking.vote:
            _close_vote(session, asking, person, response.option, response.text)
        case "unknown":
            leave_open(session, asking, person)
        case "refer":
            colleague = await session.services.front_end.person(response.colleague)
            if not await session.services.front_end.admits(colleague.id, session.row.channel):
                raise Problem(f"{colleague.name} is not in this channel, and would not see it. Invite them first.")
            session.also(sessions.join, session.id, colleague)  # So that it shows among what waits for them.
            text = f"{person.name} would like your answer to: {request.question} {response.text}".strip()
            told = f"[Codeplot] {person.name} asked {colleague.name} to answer this."
            session.emit(ev.Referred(request_id=request.id, colleague=colleague))
            session.emit(ev.Noted(text=text, mention=[colleague.id]), ev.Told(text=told, section="minor"))


def tell_outcome(session: Session, asking: Asking, text: str) -> None:
    """Give the agent the result of its call or, if it has had one, a message."""
    request = asking.request
    call = session.state.asks.calls.get(request.call_id or "")
    if call is None:
        session.emit(ev.Told(text=f"[Codeplot] On “{request.question}”: {text}", wake=True))
    elif call.name in ("ask_question", "request_human_input"):
        session.emit(ev.CallEnded(call_id=call.id, text=text))
    else:
        text = f"Not run: {request.agent} first asked “{request.question}” {text}\nPropose again with that in mind."
        session.emit(ev.CallEnded(call_id=call.id, text=text, status="skipped"))


def say_if_held(session: Session, person: Person, what: str) -> None:
    """Whoever gives work to a session that will not take it up is told why nothing happens."""
    state = session.state
    if state.held and not state.has_work:
        how = f"I am {'stopped' if state.stopped else 'paused'}; say “resume” to go on."
        if state.capped and not state.leads(person):
            how = f"A token cap is reached, and only {state.started.owner.name} or an admin can continue."
        elif state.halt and not (state.paused or state.stopped):
            button = "Retry" if state.halt.reason == "failure" else "Continue"
            how = f"To go on, press {button} or say “resume”."
        session.emit(ev.Whispered(person=person, text=f"I have kept your {what}. {how}"))


def how_settled(asking: Asking) -> str:
    settled = asking.settlement
    assert settled
    name = settled.person.name if settled.person else ""
    return {
        "option": f"That is settled: {name} chose “{settled.answer}”.",
        "text": f"That is settled: {name} answered “{settled.answer}”.",
        "unknown": f"That is settled: {name} left it as an open question.",
        "approved": f"That is settled: {name} approved it.",
        "denied": f"That is settled: {name} denied it.",
        "supplied": f"That is settled: {name} supplied a credential.",
        "skipped": f"That is settled: {name} chose to skip it.",
        "timeout": f"That is settled: nobody answered in time, so I went on with “{settled.answer}”.",
        "withdrawn": "That request was withdrawn. See the latest one in the thread.",
    }[settled.how]


def _answer(session: Session, asking: Asking, person: Person, answer: str, option: int | None) -> None:
    request = asking.request
    if asking.settlement is None:
        how: Literal["option", "text"] = "option" if option else "text"
        session.emit(ev.Settled(request_id=request.id, how=how, person=person, answer=answer, option=option))
        said = f"chose {option}: {answer}" if option else f"answered in their own words: {answer}"
        tell_outcome(session, asking, f"{person.name} {said}")
        return
    if asking.is_left_open and not asking.vote:
        _record_change(
            session, asking, ev.AnswerChanged(request_id=request.id, person=person, answer=answer, option=option)
        )
        return
    decider = asking.decider
    if request.kind != "question" or not decider or decider.id == person.id or asking.answer == answer:
        raise Problem(how_settled(asking))
    # The agent hears of it at its next step. A lost race does not cost a second model turn.
    text = preferring(answer)
    if not any(dissent.person.id == person.id and dissent.text == text for dissent in asking.dissent):
        told = f"[Codeplot] On “{request.question}”, {decider.name}'s answer stands, and {person.name} {text}."
        session.emit(ev.Dissented(request_id=request.id, person=person, text=text), ev.Told(text=told))
    session.emit(ev.Whispered(person=person, text=f"{how_settled(asking)} Your answer is recorded as dissent."))


def _close_vote(session: Session, asking: Asking, person: Person, option: int | None, reason: str) -> None:
    """With no option, the question is left open."""
    votes.require_closer(session.state, person)
    votes.require_reason(asking, option, reason)
    request = asking.request
    if option is None:
        session.emit(ev.Settled(request_id=request.id, how="unknown", person=person, reason=reason))
        outcome = f"{person.name} closed the vote and left the question open."
    else:
        answer = request.options[option - 1].label
        session.emit(
            ev.Settled(request_id=request.id, how="option", person=person, answer=answer, option=option, reason=reason)
        )
        outcome = f"{person.name} closed the vote and chose {option}: {answer}."
    if reason:
        outcome += f" The reason: {reason}"
    tell_outcome(session, asking, f"{outcome}\n{votes.count_for_the_model(asking)}")


def _change_after_vote(session: Session, asking: Asking, person: Person, option: int, reason: str) -> None:
    votes.require_closer(session.state, person)
    votes.require_reason(asking, option, reason)
    request = asking.request
    answer = request.options[option - 1].label
    change = ev.AnswerChanged(request_id=request.id, person=person, answer=answer, option=option, reason=reason)
    _record_change(session, asking, change)


def _change(session: Session, asking: Asking, person: Person, response: Response) -> None:
    request, answerer = asking.request, asking.decider
    if asking.vote:
        raise Problem("This was put to a vote, so its answer is changed from the question's menu.")
    if not asking.is_left_open:
        _require_decision(asking)
    if answerer and person.id != answerer.id and not session.state.leads(person):
        raise Problem(f"Only {answerer.name} or the session's owner can change that answer. You can choose Disagree.")
    option = None if response.text else response.option
    if not response.text and not 1 <= (option or 0) <= len(request.options):
        raise Problem("Choose an option, or write an answer.")
    answer = request.options[option - 1].label if option else with_labels(response.text, request)
    _record_change(
        session, asking, ev.AnswerChanged(request_id=request.id, person=person, answer=answer, option=option)
    )


def _record_change(session: Session, asking: Asking, change: ev.AnswerChanged) -> None:
    if change.answer == asking.answer:
        return
    if asking.is_left_open and session.state.is_signed:
        _require_closer(session, asking, change)
    name, question = change.person.name, asking.request.question
    told = f"{name} changed the answer to “{question}” from “{asking.answer}” to: {change.answer}"
    if asking.is_left_open:
        told = f"“{question}” was left open. {name} has now answered it: {change.answer}"
    if change.reason:
        told += f". The reason: {change.reason}"
    if session.state.is_signed:
        session.emit(ev.Noted(text=f"{name} changed an answer, so the draft needs approving again."))
        session.also(memory.forget_decision, session.id)
    session.emit(change, ev.Told(text=f"[Codeplot] {told}", wake=True))
    await_signatures(session)


def _require_closer(session: Session, asking: Asking, change: ev.AnswerChanged) -> None:
    """Lets only its owner or an approver answer an open question, since the answer clears the signatures."""
    owner = asking.colleague or session.state.started.owner
    if change.person.id != owner.id and not session.state.may_approve(change.person):
        raise Problem(
            f"The draft is signed, and an answer would undo that, so only {owner.name} or an approver can give one. "
            f"You can propose yours in the thread: {change.answer}"
        )


def _require_decision(asking: Asking) -> None:
    if not asking.decider:
        raise Problem(how_settled(asking) if asking.settlement else "That question has no answer yet.")
