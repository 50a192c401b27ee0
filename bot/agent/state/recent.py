"""The files that the agent has touched and the errors that it has met lately. They survive a compression."""

from dataclasses import dataclass, field

from bot.agent.state.histories import Call
from bot.wording import clip_to_line
from storage import events as ev

MAX_FILES = 10
MAX_ERRORS = 3


@dataclass
class Recent:
    files: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add(self, call: Call, ended: ev.CallEnded) -> None:
        """Note the error that a call ended with, or the file that it read or changed."""
        if ended.status == "failed":
            error = clip_to_line(f"{call.name}: {ended.text}", 160)
            self.errors = [*self.errors, error][-MAX_ERRORS:]
        elif ended.status == "ok" and call.name.endswith("_file"):
            path = clip_to_line(str(call.input.get("path")), 200)
            others = [other for other in self.files if other != path]
            self.files = [*others, path][-MAX_FILES:]
