"""Whose turn it is in a session's conversation, and how the agent's current turn is going."""

from collections import deque
from dataclasses import dataclass, field

from bot.agent.models.caching import SHORT_LIFETIME_SECONDS
from bot.agent.roles import ANVIL
from storage import events as ev
from storage.values import Json

SEGMENT_ENDS = (
    ev.Heard,
    ev.Answered,
    ev.Asked,
    ev.Settled,
    ev.Drafted,
    ev.Halted,
    ev.Stopped,
    ev.Finished,
    ev.FeedbackTaken,
)


@dataclass
class Conversation:
    latest_messages: deque[ev.Heard] = field(default_factory=lambda: deque(maxlen=12))
    has_unread_message: bool = False
    """Someone has said something that the model has not been sent."""
    has_unread_results: bool = False
    """A tool call has a result that the model has not been sent."""
    greeted: bool = False
    turn_calls: int = 0
    """The model calls since a person last spoke."""
    cutoffs: int = 0
    """How many replies in a row ended before they were complete."""
    failed_checks: int = 0
    """How often in a row a submission went back to the model."""
    is_being_read: bool = False
    """The second reader has the agent's draft or answer."""
    was_sent_back_by_reader: bool = False
    """The second reader has sent back the draft or answer that is being written, which it may do once."""
    has_checked_reply: bool = False
    """What the latest reply submitted got as far as the checks or the second reader, and went back from there."""
    returned_submissions: list[Json] = field(default_factory=list)
    """The submissions that went back to the model since the last draft, so that it need send only what it mends."""
    long_waits: deque[float] = field(default_factory=lambda: deque(maxlen=2))
    """The latest gaps between the agent's replies that outlasted the cache's short lifetime, in seconds."""
    segment: int = 0
    """Counts the stretches of work between things that people see. Prose within one goes into one message."""
    spoke_in_segment: bool = False
    spoke_at: int = 0
    """The last event with which the agent handed the word to people, other than by a request."""
    _replied_at: float = 0.0

    def apply(self, entry: ev.Entry) -> None:
        event = entry.event
        self._apply_from_people(event)
        self._apply_from_agent(entry)
        self._apply_to_reading(event)
        ends_turn = isinstance(event, ev.Replied) and event.stop_reason == "end_turn"
        if ends_turn or isinstance(event, SEGMENT_ENDS):
            self.segment += 1
            self.spoke_in_segment = False

    def _apply_from_people(self, event: ev.Event) -> None:
        match event:
            case ev.Heard():
                self._add_message(event)
            case ev.Told(wake=True):
                self.has_unread_message = True
            case ev.Settled(how="option" | "text" | "unknown" | "confirmed" | "corrected"):
                self.turn_calls = 0
            case ev.FeedbackTaken():
                self.turn_calls = 0
            case ev.Continued():
                self.turn_calls = 0
                self.cutoffs = 0

    def _add_message(self, message: ev.Heard) -> None:
        self.latest_messages.append(message)
        if not message.aside:
            self.turn_calls = 0

    def _apply_from_agent(self, entry: ev.Entry) -> None:
        match entry.event:
            case ev.Greeted():
                self.greeted = True
            case ev.Replied() as reply:
                self._add_reply(reply, entry.seq)
                self._measure_wait(entry.at)
            case ev.CallEnded(wake=True):
                self.has_unread_results = True
            case ev.ChecksFailed(by_reader=False):
                self.failed_checks += 1
            case ev.Asked(request=request):
                self.failed_checks = 0
                # The goal is held back until the repository can be read.
                if request.job == "analyze":
                    self.has_unread_message = False
            case ev.Drafted() | ev.Answered():
                self.failed_checks = 0
                self.spoke_at = entry.seq
            case ev.Finished():
                self.failed_checks = 0
                self.has_unread_results = False

    def _apply_to_reading(self, event: ev.Event) -> None:
        if isinstance(event, ev.ChecksFailed):
            self.has_checked_reply = True
        match event:
            case ev.ReadingStarted():
                self.is_being_read = True
            case ev.CallEnded() | ev.Halted() | ev.Stopped():
                self.is_being_read = False
            case ev.ChecksFailed(by_reader=True):
                self.was_sent_back_by_reader = True
            case ev.Drafted() | ev.Answered():
                self.was_sent_back_by_reader = False
                self.returned_submissions = []

    def keep_returned_submission(self, submission: Json) -> None:
        """Keep a submission that went back. Its replacements count only if the draft that they made was checked."""
        if submission.get("replacements") and not self.has_checked_reply:
            if not submission.get("revises"):
                return
            submission = submission | {"replacements": []}
        self.returned_submissions.append(submission)

    def _add_reply(self, reply: ev.Replied, seq: int) -> None:
        # What Anvil says does not answer for Forge.
        if reply.agent != ANVIL.name:
            self.has_unread_message = False
        self.has_unread_results = False
        self.has_checked_reply = False
        self.greeted = True
        self.turn_calls += 1
        if reply.stop_reason in ("end_turn", "tool_use"):
            self.cutoffs = 0
        else:
            self.cutoffs += 1
        if reply.text:
            self.spoke_in_segment = True
        if not reply.calls:
            self.spoke_at = seq

    def _measure_wait(self, now: float) -> None:
        """Note the gap since the last reply, if it outlasted the cache's short lifetime."""
        if self._replied_at and now - self._replied_at > SHORT_LIFETIME_SECONDS:
            self.long_waits.append(now - self._replied_at)
        self._replied_at = now
