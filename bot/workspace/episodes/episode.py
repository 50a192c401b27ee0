"""The record that is kept of one run."""

from storage.values import Value


class FailingSuite(Value):
    """A command that ran the tests, of which some still failed when the run ended."""

    command: str
    summary: str
    """In the runner's words."""
    failed_tests: list[str] = []
    failed_before_changes: list[str] = []
    """Those of them that were seen to fail before the run had changed anything."""

    def describe(self) -> str:
        return f"{self.command} ({', '.join([self.summary, *self.failed_tests])})"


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
    narrow_test_command: str = ""
    """One that passed with only the test files or tests that it names."""
    failing_suite: FailingSuite | None = None
    broken_commands: list[str] = []
    """Those that it tried in vain. No older episode's word for them counts any more."""
    first_failure: str = ""
    review_comments: list[str] = []

    @property
    def test_commands(self) -> set[str]:
        """All that got the tests to run."""
        commands = {self.test_command, self.narrow_test_command} - {""}
        if self.failing_suite:
            commands.add(self.failing_suite.command)
        return commands

    @property
    def has_commands(self) -> bool:
        return bool(self.installs or self.test_commands or self.broken_commands)

    def describe(self) -> str:
        """Describe all that a later run may be given, for people."""
        facts = {
            "Task": self.task,
            "Outcome": self.outcome,
            "Change": self.title,
            "Install": ", then ".join(self.installs),
            "Tests": self.test_command,
            "Some tests": self.narrow_test_command,
            "Still failing": self.failing_suite and self.failing_suite.describe(),
            "Failed first": self.first_failure,
            "Review": " · ".join(self.review_comments),
        }
        return "\n".join(f"{label}: {text}" for label, text in facts.items() if text)
