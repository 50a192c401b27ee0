"""The record that is kept of one run."""

from storage.values import Value


class Episode(Value):
    """It is stored as JSON, so no field is ever renamed, and a new one has a default."""

    task: str
    outcome: str
    title: str = ""
    """Of the change that it delivered."""
    installs: list[str] = []
    """The commands that installed the dependencies, in order."""
    test_command: str = ""
    """A command with which the tests passed."""
    broken_commands: list[str] = []
    """Those that it tried in vain. No older episode's word for them counts any more."""
    first_failure: str = ""
    review_comments: list[str] = []

    @property
    def has_commands(self) -> bool:
        return bool(self.installs or self.test_command or self.broken_commands)

    def describe(self) -> str:
        """Describe all that a later run may be given, for people."""
        facts = {
            "Task": self.task,
            "Outcome": self.outcome,
            "Change": self.title,
            "Install": ", then ".join(self.installs),
            "Tests": self.test_command,
            "Failed first": self.first_failure,
            "Review": " · ".join(self.review_comments),
        }
        return "\n".join(f"{label}: {text}" for label, text in facts.items() if text)
