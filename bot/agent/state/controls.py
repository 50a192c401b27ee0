"""How people have steered a session, and whether it has halted itself."""

from dataclasses import dataclass

from storage import events as ev

CAP_REASONS = ("session_cap", "session_cost_cap", "daily_cap")


@dataclass
class Controls:
    paused: bool = False
    muted: bool = False
    stopped: bool = False
    archived: bool = False
    writes_allowed: bool = False
    halt: ev.Halted | None = None
    autonomy: int = 0
    model: str = ""
    """The model that someone chose for this session, if anyone did."""

    @property
    def is_held(self) -> bool:
        """Whether the session goes on only when someone resumes it."""
        return self.paused or self.stopped or self.halt is not None

    @property
    def is_capped(self) -> bool:
        """Whether the session has halted at a cap on tokens or cost."""
        return self.halt is not None and self.halt.reason in CAP_REASONS

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Started():
                self.autonomy = event.autonomy
            case ev.Configured():
                self._apply_settings(event)
            case ev.Halted():
                self.halt = event
            case ev.Continued():
                self.halt = None
                self.paused = False
                self.stopped = False
            case ev.Stopped():
                self.stopped = True
            case ev.Finished():
                self.halt = None
            case ev.Archived() | ev.Reopened():
                self.archived = isinstance(event, ev.Archived)
            case ev.Heard(aside=False) if self.halt and self.halt.reason in ("failure", "step_limit"):
                self.halt = None

    def _apply_settings(self, event: ev.Configured) -> None:
        """Take over the settings that the event changes."""
        for name in ("paused", "muted", "autonomy", "model", "writes_allowed"):
            value = getattr(event, name)
            if value is not None:
                setattr(self, name, value)
