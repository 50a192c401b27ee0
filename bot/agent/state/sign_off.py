"""Who must sign a session's drafts, and the concerns that stand in the way."""

from dataclasses import dataclass, field

from bot.agent.state.histories import Concern
from storage import events as ev
from storage.values import Person, Quorum


@dataclass
class SignOff:
    approvers: list[Person] = field(default_factory=list)
    quorum: Quorum = 0
    departed: list[Person] = field(default_factory=list)
    """Approvers who left the workspace while their signature was awaited."""
    concerns: list[Concern] = field(default_factory=list)

    @property
    def open_concerns(self) -> list[Concern]:
        return [concern for concern in self.concerns if not concern.ended]

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Configured():
                if event.approvers is not None:
                    self.approvers = event.approvers
                if event.quorum is not None:
                    self.quorum = event.quorum
            case ev.ApproverLeft():
                self.approvers = [approver for approver in self.approvers if approver.id != event.person.id]
                self.departed.append(event.person)
            case ev.ConcernRaised():
                self.concerns.append(Concern(len(self.concerns) + 1, event))
            case ev.ConcernEnded():
                self.concerns[event.number - 1].ended = event
