"""What people have opened to a session beyond its own repository and thread."""

from dataclasses import dataclass, field

from storage import events as ev


@dataclass
class Reach:
    places: set[str] = field(default_factory=set)
    """The links and repositories that full members have named."""
    named_hosts: list[str] = field(default_factory=list)
    has_read_other_channels: bool = False
    has_read_private_issue: bool = False

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Linked():
                self.places.update(event.places)
            case ev.Configured() if event.named_hosts is not None:
                self.named_hosts = event.named_hosts
            case ev.OtherChannelsRead():
                self.has_read_other_channels = True
            case ev.PrivateIssueRead():
                self.has_read_private_issue = True
