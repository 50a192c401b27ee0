"""The one gate for guests, and for people from other organisations.

Everything that a person does to a session passes `screen_item`, and so does the discussion that a session joins. It
refuses what only members may do. Anything else from a guest waits, whatever its type, until a member lets them in.
"""

from bot.agent.session import Session
from bot.errors import Problem
from storage import events as ev
from storage import inbox
from storage.secrets import credentials
from storage.values import Person

GUESTS = "Guests and people from other organisations"
WAITS = "That waits until a member lets you take part in this session."
VOTING_ACTIONS = ("open_vote", "vote", "close_vote")


def screen_item(session: Session, person: Person, item: inbox.PersonItem) -> Person | None:
    """Return the person in whose name an item is handled now, or None if it waits. Raises Problem if it is refused.

    A guest's name comes back marked, so the model, the thread and the record all show who is one.
    """
    if not person.guest or (isinstance(item, inbox.Control) and item.asks_for_report):
        return person
    _refuse_what_is_for_members(session, item)
    if person.id in session.state.guests.let_in:
        return mark_if_guest(person)
    if isinstance(item, inbox.Edit):
        _edit_waiting_message(session, person, item)
        return None
    session.emit(build_waiting_event(person, item))
    if not isinstance(item, inbox.Message):
        session.emit(ev.Whispered(person=person, text=WAITS))
    return None


def mark_if_guest(person: Person) -> Person:
    """Return the person, with "(a guest)" after their name if they are one."""
    if not person.guest:
        return person
    return person.model_copy(update={"name": f"{person.name} (a guest)"})


def build_waiting_event(guest: Person, item: inbox.PersonItem) -> ev.GuestWaits:
    """Build the event that keeps a guest's item, unread, until they are let in."""
    ts = ""
    if isinstance(item, inbox.Message):
        ts = item.ts
    return ev.GuestWaits(person=guest, item_type=item.type, item=item.model_dump(mode="json"), ts=ts)


async def find_invited_guest(session: Session, person: Person, item: inbox.PersonItem) -> Person | None:
    """Find the guest whom a member's item lets in: with the button, or by asking them to answer a question."""
    if isinstance(item, inbox.Admission):
        user = item.guest
    elif isinstance(item, inbox.Response) and item.action == "refer":
        user = item.colleague
    else:
        return None
    guests = session.state.guests
    if person.guest or user in guests.let_in:
        return None
    invited = await session.services.front_end.look_up_person(user)
    if invited.guest or guests.list_waiting(user):  # They may have been made a member while they waited.
        return invited
    return None


def let_in(session: Session, member: Person, guest: Person) -> list[inbox.Item]:
    """Let a guest take part in this session. Returns what they did while they waited, oldest first."""
    waiting = session.state.guests.list_waiting(guest.id)
    session.emit(ev.GuestLetIn(person=member, guest=guest))
    return [inbox.TYPES[each.item_type].model_validate(each.item) for each in waiting if each.item]


def _refuse_what_is_for_members(session: Session, item: inbox.PersonItem) -> None:
    """Raise Problem for what no guest may do, let in or not."""
    match item:
        case inbox.Control() | inbox.Admission():
            raise Problem(f"{GUESTS} can talk and answer once a member lets them, but not steer the session.")
        case inbox.Verdict():
            raise Problem(f"{GUESTS} cannot raise a concern, approve or publish. You can reply in the thread.")
        case inbox.Ruling():
            raise Problem(f"{GUESTS} cannot settle this. Ask a member of the workspace.")
        case inbox.Response():
            _refuse_response_for_members(session, item)


def _refuse_response_for_members(session: Session, response: inbox.Response) -> None:
    asks = session.state.asks
    tracked = asks.all.get(response.request_id)
    if tracked is None:
        return
    if tracked.request.kind == "credential":
        if response.credential_id and response.credential_id not in asks.supplied:
            session.on_commit(credentials.discard_pending, response.credential_id)
        raise Problem(f"{GUESTS} cannot supply, use or skip credentials.")
    if tracked.request.kind == "approval":
        raise Problem(f"{GUESTS} cannot approve or deny this.")
    if response.action in VOTING_ACTIONS or (tracked.vote and response.action == "choose"):
        raise Problem(f"{GUESTS} cannot vote, or call a vote.")


def _edit_waiting_message(session: Session, guest: Person, edit: inbox.Edit) -> None:
    for waiting in session.state.guests.list_waiting(guest.id):
        if waiting.ts == edit.ts and waiting.item:
            session.emit(waiting.model_copy(update={"item": waiting.item | {"text": edit.text}}))
