"""Whether the model is overloaded or out of reach for a session, and since when."""

from dataclasses import dataclass

from storage import events as ev


@dataclass
class Outage:
    is_delaying: bool = False
    """The session waits before it tries the model again."""
    text: str = ""
    """What is wrong with the model. It is empty while the model answers."""
    since: float = 0.0

    def apply(self, event: ev.Event, at: float) -> None:
        match event:
            case ev.ModelDelayed():
                self.is_delaying = True
                self.text = event.text
                if not self.since:
                    self.since = at
            case ev.DelayEnded():
                self.is_delaying = False
            case ev.Replied() | ev.Decided() | ev.Asked() | ev.Halted() | ev.Continued() | ev.Stopped():
                self._end()
            case ev.Configured() if event.model:
                self._end()

    def _end(self) -> None:
        self.is_delaying = False
        self.text = ""
        self.since = 0.0
