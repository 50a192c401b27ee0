"""Concerns about a draft. One that is open keeps every version from being Accepted."""

from bot.agent.requests import schedule_signature_reminder
from bot.agent.session import Session
from bot.agent.state.histories import Concern
from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.sign_off.signatures import conclude_if_due, warn_branch_is_behind
from bot.workspace.memories import forget_decision
from storage import events as ev
from storage.values import Person

FOR_THE_MODEL = (
    "[Codeplot] {name} raised a concern about the draft: {text}\n"
    "People settle it, and Codeplot puts it in the record. Revise only when someone asks you to."
)


def raise_concern(session: Session, person: Person, text: str) -> None:
    """Record a person's concern about the newest draft. A draft that was Accepted no longer is."""
    state = session.state
    require_may_raise_concern(state, person)
    if any(each.raised.person.id == person.id and each.raised.text == text for each in state.sign_off.open_concerns):
        raise Problem("You have raised that concern already.")
    was_accepted = bool(state.drafts[-1].approvals)
    session.emit(ev.ConcernRaised(person=person, text=text))
    session.emit(ev.Told(text=FOR_THE_MODEL.format(name=person.name, text=text)))
    if was_accepted:
        forget_decision(session)
        warn_branch_is_behind(session, "concern")
        schedule_signature_reminder(session)


def require_may_raise_concern(state: State, person: Person) -> None:
    """Raise Problem unless this person may raise a concern, and there is an unmerged proposal to raise it about."""
    if person.guest:
        raise Problem("Guests and people from other organisations cannot raise a concern. You can reply in the thread.")
    if not state.drafts or state.drafts[-1].rejection:
        raise Problem("There is no proposal to raise a concern about.")
    require_unmerged(state)


def require_unmerged(state: State) -> None:
    """Raise Problem if the newest version has been merged."""
    if state.is_merged:
        raise Problem("This version is merged. To look at it again, ask me about it and press “Revisit this”.")


async def withdraw_concern(session: Session, person: Person, number: int) -> None:
    """End a concern at its author's wish, and conclude the draft if nothing else holds it up."""
    author = find_open_concern(session.state, number).raised.person
    if person.id != author.id:
        raise Problem(f"Only {author.name} can withdraw that concern. The session's owner can overrule it.")
    session.emit(ev.ConcernEnded(number=number, person=person, how="withdrawn"))
    session.emit(ev.Told(text=f"[Codeplot] {person.name} withdrew their concern."))
    await conclude_if_due(session)


async def overrule_concern(session: Session, person: Person, number: int, reason: str) -> None:
    """End a concern at the wish of the owner or an admin, and conclude the draft if nothing else holds it up."""
    author = find_open_concern(session.state, number).raised.person
    require_may_overrule(session.state, person)
    session.emit(ev.ConcernEnded(number=number, person=person, how="overruled", reason=reason))
    session.emit(ev.Told(text=f"[Codeplot] {person.name} overruled {author.name}'s concern: {reason}"))
    await conclude_if_due(session)


def require_may_overrule(state: State, person: Person) -> None:
    """Raise Problem unless a person may overrule a concern: the session's owner, or an admin."""
    if not state.is_owner_or_admin(person):
        raise Problem(f"Only {state.started.owner.name}, who started this session, or an admin can overrule a concern.")


def find_open_concern(state: State, number: int) -> Concern:
    """Return the concern with this number. Raises Problem if it has ended."""
    concern = state.sign_off.concerns[number - 1]
    if concern.ended:
        raise Problem(f"That concern is settled: it was {concern.ended.how} by {concern.ended.person.name}.")
    return concern
