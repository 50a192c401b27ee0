"""What has come of Hand off in a session: its issues, or the file that stands in for one."""

from dataclasses import dataclass, field

from storage import events as ev


@dataclass
class HandOffs:
    issues: dict[str, ev.IssuePosted] = field(default_factory=dict)
    """The latest wording of each issue, by its key."""
    file: ev.IssueWritten | None = None
    first_tried_at: float = 0.0
    """No issue of this session is older."""

    def apply(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.JobQueued(job="hand_off") if not self.first_tried_at:
                self.first_tried_at = entry.at
            case ev.IssuePosted():
                self.issues[event.key] = event
            case ev.IssueWritten():
                self.file = event
