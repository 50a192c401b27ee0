"""The guests of a session, read from its log: who takes part, and what waits until a member lets them."""

from dataclasses import dataclass, field

from storage import events as ev

WITHOUT_WORDS = (ev.GuestWaits, ev.Whispered, ev.ApproverLeft, ev.MessageErased)
"""The events that may name a guest and give the model nothing of theirs. Any other counts as a guest's words."""


@dataclass
class Guests:
    let_in: dict[str, ev.GuestLetIn] = field(default_factory=dict)
    """By the guest's id."""
    waiting: list[ev.GuestWaits] = field(default_factory=list)
    have_spoken: bool = False
    """The model has had words of someone who is no member. They stay in its context, whoever speaks after them."""
    allowed_credentials: set[str] = field(default_factory=set)
    """The credentials that a member has supplied or allowed since the latest of those words."""

    def list_waiting(self, guest_id: str) -> list[ev.GuestWaits]:
        return [waiting for waiting in self.waiting if waiting.person.id == guest_id]

    def note_words(self) -> None:
        """Note that the model is given words of someone who is no member."""
        self.have_spoken = True
        self.allowed_credentials.clear()

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.GuestWaits():
                self._add_waiting(event)
            case ev.GuestLetIn():
                self.let_in[event.guest.id] = event
                self.waiting = [waiting for waiting in self.waiting if waiting.person.id != event.guest.id]
            case ev.Settled() if event.credential_id:
                self.allowed_credentials.add(event.credential_id)
        if _carries_guest_words(event):
            self.note_words()

    def _add_waiting(self, event: ev.GuestWaits) -> None:
        """Add an item to those that wait. An edited message takes the place of its earlier wording."""
        for place, earlier in enumerate(self.waiting):
            if event.ts and earlier.ts == event.ts:
                self.waiting[place] = event
                return
        self.waiting.append(event)


def _carries_guest_words(event: ev.Event) -> bool:
    if isinstance(event, ev.Configured):
        return bool(event.guests_have_spoken)
    if isinstance(event, ev.DiscussionRead):
        return any(message.person.guest for message in event.messages)
    return bool(event.actor and event.actor.guest and not isinstance(event, WITHOUT_WORDS))
