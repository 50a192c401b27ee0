"""A question that is put to the whole team. The model is told nothing until the owner closes the vote."""

from bot.agent.requests import set_request_deadline
from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.message_parsing import parse_choice, parse_leading_option
from bot.wording import clip_to_line, format_count
from storage import events as ev
from storage.values import Person

MAX_REASON_CHARS = 500
MAX_REASONS_FOR_MODEL = 20
NO_GUESTS = "Guests and people from other organisations cannot vote, or call a vote. You can say what you think here."
NOT_COUNTED = "That is not counted as a vote. Click an option, or choose “Vote with a reason” in the question's menu."
NEEDS_A_REASON = "Another option has more votes, so give a reason. It goes into the record."


def open_vote(session: Session, tracked: TrackedRequest, person: Person) -> None:
    """Put a question to a vote of the team, unless it is one already."""
    if person.guest:
        raise Problem(NO_GUESTS)
    if not tracked.request.is_choice:
        raise Problem("Only an interview's choice can be put to a vote.")
    if not tracked.vote:
        session.emit(ev.VoteOpened(request_id=tracked.request.id, person=person))
        set_request_deadline(session, tracked.request)


def cast_vote(
    session: Session, tracked: TrackedRequest, person: Person, option: int, reason: str | None = None
) -> None:
    """Record a person's vote, in place of their earlier one.

    With no `reason`, the one that they gave for this same option stays.
    """
    if person.guest:
        raise Problem(NO_GUESTS)
    if not 1 <= option <= len(tracked.request.options):
        raise Problem("That question has no such option.")
    earlier = tracked.ballots.get(person.id)
    if reason is None:
        reason = ""
        if earlier and earlier.option == option:
            reason = earlier.reason
    reason = clip_to_line(reason, MAX_REASON_CHARS)
    ballot = ev.VoteCast(request_id=tracked.request.id, person=person, option=option, reason=reason)
    if ballot != earlier:
        session.emit(ballot)


def warn_if_uncounted(session: Session, tracked: TrackedRequest, person: Person, text: str) -> None:
    """Warn the author of a reply that reads like a vote, and was taken as talk, that it is not in the count."""
    option = parse_choice(text, tracked.request) or parse_leading_option(text)
    ballot = tracked.ballots.get(person.id)
    if option and not person.guest and not (ballot and ballot.option == option):
        session.emit(ev.Whispered(person=person, text=NOT_COUNTED))


def require_may_close_vote(state: State, person: Person) -> None:
    """Raise Problem unless a person may close a vote: the session's owner, or an admin."""
    if not state.is_owner_or_admin(person):
        raise Problem(f"Only {state.started.owner.name}, who started this session, or an admin can decide the vote.")


def require_reason(tracked: TrackedRequest, option: int | None, reason: str) -> None:
    """Raise Problem if a vote is closed against its count with no reason."""
    if option and tracked.is_outvoted(option) and not reason.strip():
        raise Problem(NEEDS_A_REASON)


def describe_count(tracked: TrackedRequest) -> str:
    """Describe a vote's count, and the latest reasons that people gave, for the model."""
    options = enumerate(tracked.request.options, 1)
    lines = [
        f"{option.label}: {format_count(len(tracked.list_ballots_for(number)), 'vote')}" for number, option in options
    ]
    for ballot in [ballot for ballot in tracked.ballots.values() if ballot.reason][-MAX_REASONS_FOR_MODEL:]:
        lines.append(f"{ballot.person.name}, for {tracked.request.options[ballot.option - 1].label}: {ballot.reason}")
    return "\n".join(["The team voted. Codeplot puts the count and the dissent in the record.", *lines])


def build_reminder(state: State, tracked: TrackedRequest) -> ev.Noted:
    """Build the note that reminds the session's owner to close a vote."""
    text = (
        f"Reminder: the vote on “{tracked.request.question}” has {format_count(len(tracked.ballots), 'vote')}, "
        "and stays open until you close it."
    )
    return ev.Noted(text=text, mention=[state.started.owner.id])
