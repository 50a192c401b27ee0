"""Answers to questions, and what people may do about an answer afterwards. The first answer wins.

An answer emits `Settled`, and ends the tool call that asked. That gives the agent work, so the runner takes another
step, in which the model asks its next question.
"""

from bot.agent.requests import close_open_requests, schedule_signature_reminder
from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest, format_preference
from bot.agent.tool import ASKING
from bot.errors import Problem
from bot.sessions.conversation import votes
from bot.sessions.message_parsing import add_option_labels, parse_choice, spell_out_answer
from bot.sessions.ticks import Ticks, format_ticks, parse_ticks
from bot.workspace.memories import forget_decision
from storage import events as ev
from storage import sessions
from storage.inbox import Response
from storage.values import Person

NOT_FOR_GUESTS = (
    "In this thread I have read channels that you cannot see, so I do not answer you here. "
    "You can still pick an option of a question. For anything else, ask a member."
)
AFTER_CORRECTION = (
    "A correction confirms none of the statements, and only its own words are the team's. If the rest matter, read "
    "them back once more, as corrected. After a second correction, draft, and mark what nobody confirmed as analysis."
)
NOW_VOTING = "The team is now voting on this, so pick an option."
NO_RECORD = "Ended with no record. Reply here to go on."


async def handle_question_response(
    session: Session, tracked: TrackedRequest, person: Person, response: Response
) -> None:
    """Handle a click or a form on a question. Raises Problem, with the reason, if it is refused."""
    tracked = session.state.asks.find_current_question(tracked)
    _require_may_respond(session, tracked, person, response)
    if response.action in ("choose", "tick", "confirm", "other"):
        _handle_answer(session, tracked, person, response)
        return
    match response.action:
        case "why":
            _record_reason(session, tracked, person, response.text)
        case "disagree":
            _record_disagreement(session, tracked, person, response.text)
        case "change" if response.ticked:
            _change_ticks(session, tracked, person, Ticks(response.ticked, response.text), is_message=False)
        case "change":
            _change_answer(session, tracked, person, response.option, response.text)
        case "take_edit" if tracked.offers.get(person.id):
            _change_answer_to_edit(session, tracked, person)
        case "close_vote" if tracked.vote and tracked.settlement and response.option:
            _change_after_vote(session, tracked, person, response.option, response.text)
        case _:
            await _handle_open_question_action(session, tracked, person, response)


def _handle_answer(session: Session, tracked: TrackedRequest, person: Person, response: Response) -> None:
    """Handle an option, ticks, Confirm, or a person's own words."""
    request = tracked.request
    match response.action:
        case "choose":
            choose_option(session, tracked, person, response.option or 0)
        case "tick" if request.several:
            tick_options(session, tracked, person, Ticks(response.ticked, response.text), is_message=False)
        case "confirm" if request.read_back:
            confirm_read_back(session, tracked, person)
        case "other" if request.read_back:
            _correct_read_back(session, tracked, person, response.text)
        case "other" if tracked.vote and not tracked.settlement:
            raise Problem(f"{NOW_VOTING} {response.text}")
        case "other":
            option = parse_choice(response.text, request)
            _record_answer(session, tracked, person, spell_out_answer(response.text, request), option)


async def _handle_open_question_action(
    session: Session, tracked: TrackedRequest, person: Person, response: Response
) -> None:
    """Handle the actions that only an unanswered question takes: voting, leaving it open, and asking a colleague."""
    if tracked.settlement:
        raise Problem(describe_settlement(tracked))
    match response.action:
        case "open_vote":
            votes.open_vote(session, tracked, person)
        case "vote" if tracked.vote:
            votes.cast_vote(session, tracked, person, response.option or 0, response.text)
        case "close_vote" if tracked.vote:
            _close_vote(session, tracked, person, response.option, response.text)
        case "unknown" if tracked.vote:
            raise Problem(NOW_VOTING)
        case "unknown" if not tracked.request.read_back:
            leave_question_open(session, tracked, person)
        case "refer":
            await _refer_to_colleague(session, tracked, person, response)


def choose_option(session: Session, tracked: TrackedRequest, person: Person, option: int) -> None:
    """Take the option with this number as a person's answer, or as their vote if the question is put to a vote."""
    request = tracked.request
    if not 1 <= option <= len(request.options):
        raise Problem("That question has no such option.")
    if tracked.vote and tracked.settlement:
        raise Problem(f"The vote is closed. {describe_settlement(tracked)}")
    if tracked.vote:
        votes.cast_vote(session, tracked, person, option)
    elif request.several:
        tick_options(session, tracked, person, Ticks([option]), is_message=False)
    else:
        _record_answer(session, tracked, person, request.options[option - 1].label, option)


def tick_options(session: Session, tracked: TrackedRequest, person: Person, ticks: Ticks, *, is_message: bool) -> None:
    """Take ticks and a person's own words, from a message or from the question's fields, as the answer to a fact."""
    request = tracked.request
    if not ticks.numbers and not ticks.words:
        raise Problem("Tick an option or write something, and then send.")
    if not ticks.numbers:
        _record_answer(session, tracked, person, ticks.words, None)
        return
    answer = _build_ticked_answer(tracked, person, ticks, is_message=is_message)
    if tracked.is_left_open:
        _record_change(session, tracked, answer)
    elif tracked.settlement:
        _record_late_answer(session, tracked, person, answer.answer)
    else:
        session.emit(ev.Settled(how="option", **dict(answer)))
        outcome = f"{person.name} ticked: {format_ticks(answer.ticked, '', request)}"
        if ticks.words:
            outcome += f"\nIn their own words: {ticks.words}"
        give_outcome_to_agent(session, tracked, outcome)


def _build_ticked_answer(
    tracked: TrackedRequest, person: Person, ticks: Ticks, *, is_message: bool
) -> ev.AnswerChanged:
    """Build the fields of an answer with ticks. A message's words are not kept apart, since the log has the message."""
    request = tracked.request
    numbers = sorted(set(ticks.numbers))
    if not request.several or not all(1 <= number <= len(request.options) for number in numbers):
        raise Problem("That question has no such option.")
    answer = format_ticks(numbers, ticks.words, request)
    words = "" if is_message else ticks.words
    return ev.AnswerChanged(request_id=request.id, person=person, answer=answer, ticked=numbers, words=words)


def confirm_read_back(session: Session, tracked: TrackedRequest, person: Person) -> None:
    """Make the statements that were read back the team's, on the word of a member."""
    if person.guest:
        raise Problem("Only a member can confirm these. You can correct them in a reply.")
    if tracked.settlement:
        raise Problem(describe_settlement(tracked))
    session.emit(ev.Settled(request_id=tracked.request.id, how="confirmed", person=person, answer="Confirmed"))
    give_outcome_to_agent(session, tracked, f"{person.name} confirmed every statement. They are now the team's words.")


def _correct_read_back(session: Session, tracked: TrackedRequest, person: Person, words: str) -> None:
    """Settle a read-back with a person's correction. One that comes after another answer is kept as dissent."""
    if tracked.settlement is None:
        session.emit(ev.Settled(request_id=tracked.request.id, how="corrected", person=person, answer=words))
        give_outcome_to_agent(session, tracked, f"{person.name} corrected it: {words}\n{AFTER_CORRECTION}")
    elif tracked.settlement.how in ("confirmed", "corrected"):
        _record_dissent(session, tracked, person, words)
    else:
        raise Problem(f"{describe_settlement(tracked)} You wrote: {words}")


def _record_reason(session: Session, tracked: TrackedRequest, person: Person, reason: str) -> None:
    """Keep why a choice was answered as it was, as this person's words."""
    _require_answer(tracked)
    request = tracked.request
    news = f"[Codeplot] {person.name} says why “{request.question}” is answered with “{tracked.answer}”: {reason}"
    # While a question is open, the agent reads this with its answer, and the thread stays quiet.
    wake = not session.state.asks.open
    session.emit(ev.ReasonGiven(request_id=request.id, person=person, text=reason), ev.Told(text=news, wake=wake))


def _record_answer(session: Session, tracked: TrackedRequest, person: Person, answer: str, option: int | None) -> None:
    """Settle a question with its first answer. A later answer fills one that was left open, or becomes dissent."""
    request_id = tracked.request.id
    if person.guest and option and option == tracked.request.stop_option:
        raise Problem("Only a member can end the session.")
    if tracked.settlement is None and option:
        session.emit(ev.Settled(request_id=request_id, how="option", person=person, answer=answer, option=option))
        give_outcome_to_agent(session, tracked, f"{person.name} chose {option}: {answer}")
    elif tracked.settlement is None:
        session.emit(ev.Settled(request_id=request_id, how="text", person=person, answer=answer))
        give_outcome_to_agent(session, tracked, f"{person.name} answered in their own words: {answer}")
    elif tracked.is_left_open and not tracked.vote:
        change = ev.AnswerChanged(request_id=request_id, person=person, answer=answer, option=option)
        _record_change(session, tracked, change)
    else:
        _record_late_answer(session, tracked, person, answer)


def leave_question_open(session: Session, tracked: TrackedRequest, person: Person) -> None:
    """Settle a question as "I don't know", which keeps it as an open question in the document."""
    session.emit(ev.Settled(request_id=tracked.request.id, how="unknown", person=person))
    give_outcome_to_agent(session, tracked, f"{person.name} does not know. It is kept as an open question; go on.")


def give_outcome_to_agent(session: Session, tracked: TrackedRequest, text: str) -> None:
    """Give the agent a question's outcome: as the result of the call that asked or, if that has ended, as a message."""
    request = tracked.request
    call = session.state.asks.calls.get(request.call_id or "")
    if tracked.ends_session and call:
        session.emit(ev.CallEnded(call_id=call.id, text=text, wake=False), ev.Noted(text=NO_RECORD))
    elif call is None:
        session.emit(ev.Told(text=f"[Codeplot] On “{request.question}”: {text}", wake=True))
    elif call.name in ASKING:
        session.emit(ev.CallEnded(call_id=call.id, text=text))
    else:
        text = f"Not run: {request.agent} first asked “{request.question}” {text}\nPropose again with that in mind."
        session.emit(ev.CallEnded(call_id=call.id, text=text, status="skipped"))


def explain_if_held(session: Session, person: Person, what: str) -> None:
    """If the session is paused, stopped or halted, tell a person that their `what` is kept, and how to go on."""
    if session.state.controls.is_held and not session.state.has_work:
        advice = _describe_how_to_resume(session, person)
        session.emit(ev.Whispered(person=person, text=f"I have kept your {what}. {advice}"))


def _describe_how_to_resume(session: Session, person: Person) -> str:
    state = session.state
    if state.controls.is_capped and not state.is_owner_or_admin(person):
        return f"A cap is reached, and only {state.started.owner.name} or an admin can continue."
    if state.controls.stopped:
        return "I am stopped; say “resume” to go on."
    if state.controls.paused or not state.controls.halt:
        return "I am paused; say “resume” to go on."
    if state.controls.halt.reason == "failure":
        return "To go on, press Retry or say “resume”."
    return "To go on, press Continue or say “resume”."


def describe_settlement(tracked: TrackedRequest) -> str:
    """Say in a sentence who settled a request and how, for someone who acts on it too late."""
    settled = tracked.settlement
    assert settled
    name = settled.person.name if settled.person else ""
    return {
        "option": f"That is settled: {name} chose “{settled.answer}”.",
        "text": f"That is settled: {name} answered “{settled.answer}”.",
        "unknown": f"That is settled: {name} left it as an open question.",
        "confirmed": f"That is settled: {name} confirmed it.",
        "corrected": f"That is settled: {name} corrected it.",
        "approved": f"That is settled: {name} approved it.",
        "denied": f"That is settled: {name} denied it.",
        "supplied": f"That is settled: {name} supplied a credential.",
        "skipped": f"That is settled: {name} chose to skip it.",
        "timeout": f"That is settled: nobody answered in time, so I went on with “{settled.answer}”.",
        "withdrawn": "That request was withdrawn. See the latest one in the thread.",
    }[settled.how]


def _require_may_respond(session: Session, tracked: TrackedRequest, person: Person, response: Response) -> None:
    """Refuse a guest's own words if the session has read channels that they cannot see. They may still pick."""
    if not session.state.has_read_threads_hidden_from(person) or response.action == "refer":
        return
    words = response.text
    if response.action == "take_edit":
        words = tracked.offers.get(person.id, "")
    if words and (response.action in ("disagree", "why", "tick") or not parse_choice(words, tracked.request)):
        raise Problem(f"{NOT_FOR_GUESTS} You wrote: {words}")


def _record_late_answer(session: Session, tracked: TrackedRequest, person: Person, answer: str) -> None:
    """Record as dissent an answer that came after someone else's, and differs. Raises Problem for any other."""
    request = tracked.request
    decider = tracked.decider
    if request.kind != "question" or not decider or decider.id == person.id or tracked.answer == answer:
        raise Problem(describe_settlement(tracked))
    text = format_preference(answer)
    if not any(dissent.person.id == person.id and dissent.text == text for dissent in tracked.dissent):
        # The agent is not woken, and reads this at its next step: a lost race does not cost a second model turn.
        news = f"[Codeplot] On “{request.question}”, {decider.name}'s answer stands, and {person.name} {text}."
        session.emit(ev.Dissented(request_id=request.id, person=person, text=text), ev.Told(text=news))
    session.emit(
        ev.Whispered(person=person, text=f"{describe_settlement(tracked)} Your answer is recorded as dissent.")
    )


def _record_disagreement(session: Session, tracked: TrackedRequest, person: Person, reason: str) -> None:
    """Record a person's dissent from a question's answer, and wake the agent with it."""
    _require_answer(tracked)
    _record_dissent(session, tracked, person, reason)


def _record_dissent(session: Session, tracked: TrackedRequest, person: Person, reason: str) -> None:
    request = tracked.request
    session.emit(ev.Dissented(request_id=request.id, person=person, text=reason))
    news = f"{person.name} disagrees with the answer to “{request.question}” ({tracked.answer}): {reason}"
    session.emit(ev.Told(text=f"[Codeplot] {news}", wake=True))


async def _refer_to_colleague(session: Session, tracked: TrackedRequest, person: Person, response: Response) -> None:
    """Mention in the thread the colleague whom a person wants to answer the question."""
    front_end = session.services.front_end
    colleague = await front_end.look_up_person(response.colleague)
    if not await front_end.may_act_in_channel(colleague.id, session.row.channel):
        raise Problem(f"{colleague.name} is not in this channel, and would not see it. Invite them first.")
    session.on_commit(sessions.add_participant, session.id, colleague)  # So that it shows among what waits for them.
    text = f"{person.name} would like your answer to: {tracked.request.question} {response.text}".strip()
    session.emit(
        ev.Referred(request_id=tracked.request.id, colleague=colleague),
        ev.Noted(text=text, mention=[colleague.id]),
        ev.Told(text=f"[Codeplot] {person.name} asked {colleague.name} to answer this.", section="minor"),
    )


def _close_vote(session: Session, tracked: TrackedRequest, person: Person, option: int | None, reason: str) -> None:
    """Close a vote, and settle its question with the chosen option. With no option, the question is left open."""
    votes.require_may_close_vote(session.state, person)
    votes.require_reason(tracked, option, reason)
    request = tracked.request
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
    give_outcome_to_agent(session, tracked, f"{outcome}\n{votes.describe_count(tracked)}")


def _change_after_vote(session: Session, tracked: TrackedRequest, person: Person, option: int, reason: str) -> None:
    """Change the answer to a question whose vote is closed."""
    votes.require_may_close_vote(session.state, person)
    votes.require_reason(tracked, option, reason)
    request = tracked.request
    answer = request.options[option - 1].label
    change = ev.AnswerChanged(request_id=request.id, person=person, answer=answer, option=option, reason=reason)
    _record_change(session, tracked, change)


def _change_answer_to_edit(session: Session, tracked: TrackedRequest, person: Person) -> None:
    """Change a person's answer to what their edited message now says."""
    edited_text = tracked.offers[person.id]
    option = parse_choice(edited_text, tracked.request)
    if option and tracked.request.several:
        _change_ticks(session, tracked, person, Ticks([option]), is_message=True)
    elif ticks := parse_ticks(edited_text, tracked.request):
        _change_ticks(session, tracked, person, ticks, is_message=True)
    elif option:
        _change_answer(session, tracked, person, option, "")
    else:
        _change_answer(session, tracked, person, None, edited_text)


def _require_may_change(session: Session, tracked: TrackedRequest, person: Person) -> None:
    """Raise Problem unless this person may replace the question's answer."""
    answerer = tracked.answerer
    if tracked.vote:
        raise Problem("This was put to a vote, so its answer is changed from the question's menu.")
    if not tracked.is_left_open:
        _require_answer(tracked)
    if answerer and person.id != answerer.id and not session.state.is_owner_or_admin(person):
        raise Problem(f"Only {answerer.name} or the session's owner can change that answer. You can choose Disagree.")


def _change_ticks(session: Session, tracked: TrackedRequest, person: Person, ticks: Ticks, *, is_message: bool) -> None:
    """Replace the answer to a question of fact."""
    _require_may_change(session, tracked, person)
    _record_change(session, tracked, _build_ticked_answer(tracked, person, ticks, is_message=is_message))


def _change_answer(session: Session, tracked: TrackedRequest, person: Person, option: int | None, text: str) -> None:
    """Replace a question's answer with `text` or, if that is empty, with an option."""
    _require_may_change(session, tracked, person)
    request = tracked.request
    if text:
        option = None
        answer = add_option_labels(text, request)
    elif option and 1 <= option <= len(request.options):
        answer = request.options[option - 1].label
    else:
        raise Problem("Choose an option, or write an answer.")
    change = ev.AnswerChanged(request_id=request.id, person=person, answer=answer, option=option)
    _record_change(session, tracked, change)


def _record_change(session: Session, tracked: TrackedRequest, change: ev.AnswerChanged) -> None:
    """Log a changed answer, and wake the agent with it. A signed draft then needs approving again."""
    if change.answer == tracked.answer:
        return
    if tracked.is_left_open and session.state.is_signed:
        _require_may_close_question(session, tracked, change)
    name = change.person.name
    question = tracked.request.question
    news = f"{name} changed the answer to “{question}” from “{tracked.answer}” to: {change.answer}"
    if tracked.is_left_open:
        news = f"“{question}” was left open. {name} has now answered it: {change.answer}"
    if tracked.request.read_back:
        news = f"{name} took back the confirmation of “{question}”, and corrects: {change.answer}\n{AFTER_CORRECTION}"
    if change.reason:
        news += f". The reason: {change.reason}"
    if session.state.is_signed:
        session.emit(ev.Noted(text=f"{name} changed an answer, so the draft needs approving again."))
        forget_decision(session)
    session.emit(change)
    is_over = tracked.ends_session and not session.state.drafts
    if is_over:
        close_open_requests(session)
        session.emit(ev.Noted(text=NO_RECORD))
    session.emit(ev.Told(text=f"[Codeplot] {news}", wake=not is_over))
    schedule_signature_reminder(session)


def _require_may_close_question(session: Session, tracked: TrackedRequest, change: ev.AnswerChanged) -> None:
    """Let only its owner or an approver answer an open question, since the answer clears the signatures."""
    owner = tracked.colleague or session.state.started.owner
    if change.person.id != owner.id and not session.state.may_approve(change.person):
        raise Problem(
            f"The draft is signed, and an answer would undo that, so only {owner.name} or an approver can give one. "
            f"You can propose yours in the thread: {change.answer}"
        )


def _require_answer(tracked: TrackedRequest) -> None:
    """Raise Problem unless a person has answered the question."""
    if not tracked.answerer:
        raise Problem(describe_settlement(tracked) if tracked.settlement else "That question has no answer yet.")
