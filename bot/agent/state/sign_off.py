"""Who must sign a session's drafts, and the concerns that stand in the way."""

from dataclasses import dataclass, field

from bot.agent.state.histories import Concern
from storage import events as ev
from storage.values import Person, Quorum
from storage.values import SignOff as Rule


@dataclass
class SignOff:
    approvers: list[Person] = field(default_factory=list)
    quorum: Quorum = 0
    departed: list[Person] = field(default_factory=list)
    """Approvers who left the workspace while their signature was awaited."""
    concerns: list[Concern] = field(default_factory=list)
    admins_rule: Rule = field(default_factory=Rule)
    """What an admin last set: for the channel, in a template, or in this session."""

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
                    if event.person is None or event.person.admin:
                        self.admins_rule = Rule(approvers=self.approvers, quorum=self.quorum)
            case ev.ApproverLeft():
                self.approvers = [approver for approver in self.approvers if approver.id != event.person.id]
                self.departed.append(event.person)
                staying = [approver for approver in self.admins_rule.approvers if approver.id != event.person.id]
                self.admins_rule = Rule(approvers=staying, quorum=self.admins_rule.quorum)
            case ev.ConcernRaised():
                self.concerns.append(Concern(len(self.concerns) + 1, event))
            case ev.ConcernEnded():
                self.concerns[event.number - 1].ended = event
