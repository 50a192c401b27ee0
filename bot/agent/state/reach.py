"""What people have opened to a session beyond its own repository and thread."""

from dataclasses import dataclass, field

from storage import events as ev


@dataclass
class Reach:
    places: set[str] = field(default_factory=set)
    """The links and repositories that full members have named."""
    named_hosts: list[str] = field(default_factory=list)
    has_read_other_channels: bool = False
    publishes_in_private: bool = False
    """The hosts have said that each of its repositories is private."""
    has_read_private_issue: bool = False

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Linked():
                self.places.update(event.places)
            case ev.Configured() if event.named_hosts is not None:
                self.named_hosts = event.named_hosts
            case ev.AudienceChecked():
                self.publishes_in_private = event.is_private
            case ev.CheckedOut():
                self.publishes_in_private = False
            case ev.OtherChannelsRead():
                self.has_read_other_channels = True
            case ev.PrivateIssueRead():
                self.has_read_private_issue = True
