"""A question that is put to the whole team. The model is told nothing until the owner closes the vote."""

from bot.agent.requests import set_deadline
from bot.agent.session import Session
from bot.agent.state.records import Asking
from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.typed import parse_choice, parse_leading_option
from bot.wording import count, one_line
from storage import events as ev
from storage.values import Person

LONGEST_REASON = 500
MAX_REASONS_FOR_MODEL = 20
NO_GUESTS = "Guests and people from other organisations cannot vote, or call a vote. You can say what you think here."
NOT_COUNTED = "That is not counted as a vote. Click an option, or choose “Vote with a reason” in the question's menu."
NEEDS_A_REASON = "Another option has more votes, so give a reason. It goes into the record."


def open_vote(session: Session, asking: Asking, person: Person) -> None:
    """Put a question to a vote of the team, unless it is one already."""
    if person.guest:
        raise Problem(NO_GUESTS)
    if asking.request.kind != "question":
        raise Problem("Only an interview's question can be put to a vote.")
    if not asking.vote:
        session.emit(ev.VoteOpened(request_id=asking.request.id, person=person))
        set_deadline(session, asking.request)


def cast_vote(session: Session, asking: Asking, person: Person, option: int, reason: str | None = None) -> None:
    """Record a person's vote, in place of their earlier one.

    With no `reason`, the one that they gave for this same option stays.
    """
    if person.guest:
        raise Problem(NO_GUESTS)
    if not 1 <= option <= len(asking.request.options):
        raise Problem("That question has no such option.")
    earlier = asking.ballots.get(person.id)
    if reason is None:
        reason = ""
        if earlier and earlier.option == option:
            reason = earlier.reason
    reason = one_line(reason, LONGEST_REASON)
    ballot = ev.VoteCast(request_id=asking.request.id, person=person, option=option, reason=reason)
    if ballot != earlier:
        session.emit(ballot)


def warn_if_uncounted(session: Session, asking: Asking, person: Person, text: str) -> None:
    """Warn the author of a reply that reads like a vote, and was taken as talk, that it is not in the count."""
    option = parse_choice(text, asking.request) or parse_leading_option(text)
    ballot = asking.ballots.get(person.id)
    if option and not person.guest and not (ballot and ballot.option == option):
        session.emit(ev.Whispered(person=person, text=NOT_COUNTED))


def require_closer(state: State, person: Person) -> None:
    """Raise Problem unless a person may close a vote: the session's owner, or an admin."""
    if not state.leads(person):
        raise Problem(f"Only {state.started.owner.name}, who started this session, or an admin can decide the vote.")


def require_reason(asking: Asking, option: int | None, reason: str) -> None:
    """Raise Problem if a vote is closed against its count with no reason."""
    if option and asking.goes_against_the_count(option) and not reason.strip():
        raise Problem(NEEDS_A_REASON)


def describe_count(asking: Asking) -> str:
    """Describe a vote's count, and the latest reasons that people gave, for the model."""
    options = enumerate(asking.request.options, 1)
    lines = [f"{option.label}: {count(len(asking.ballots_for(number)), 'vote')}" for number, option in options]
    for ballot in [ballot for ballot in asking.ballots.values() if ballot.reason][-MAX_REASONS_FOR_MODEL:]:
        lines.append(f"{ballot.person.name}, for {asking.request.options[ballot.option - 1].label}: {ballot.reason}")
    return "\n".join(["The team voted. Codeplot puts the count and the dissent in the record.", *lines])


def build_reminder(state: State, asking: Asking) -> ev.Noted:
    """Build the note that reminds the session's owner to close a vote."""
    text = (
        f"Reminder: the vote on “{asking.request.question}” has {count(len(asking.ballots), 'vote')}, "
        "and stays open until you close it."
    )
    return ev.Noted(text=text, mention=[state.started.owner.id])
