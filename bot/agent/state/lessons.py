"""What a later run could learn from this one, read from its log."""

from dataclasses import dataclass, field

from storage import events as ev

EPISODES_INTRO = "[Codeplot] From earlier runs on this repository."


@dataclass
class Lessons:
    """It ends where a guest first speaks, since whatever the agent writes after that may hold their words."""

    task: str = ""
    title: str = ""
    """Of the latest result."""
    attempts: list[ev.Installed | ev.InstallFailed | ev.SuiteRan] = field(default_factory=list)
    plain_installs: set[str] = field(default_factory=set)
    """The install commands that changed no manifest. They are read from the replies, which a deletion erases."""
    is_briefed: bool = False
    """The agent has been given the episodes of earlier runs, or has begun without any."""

    def apply(self, event: ev.Event, goal: str, *, follows_guest: bool) -> None:
        if isinstance(event, ev.Replied) or (isinstance(event, ev.Told) and event.text.startswith(EPISODES_INTRO)):
            self.is_briefed = True
        if follows_guest:
            return
        self.task = goal
        if isinstance(event, ev.Installed | ev.InstallFailed | ev.SuiteRan):
            self.attempts.append(event)
        elif isinstance(event, ev.Finished):
            self.title = event.title
        elif isinstance(event, ev.Replied):
            for call in event.calls:
                if call["name"] == "install_dependencies" and not call["input"].get("keep_changes"):
                    self.plain_installs.add(str(call["input"].get("command")).strip())
