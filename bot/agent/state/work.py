"""What a run has installed, tested and written, read from its log."""

from storage import events as ev
from storage.secrets.redaction import Redactor
from storage.values import Json

WRITTEN_FIELDS = {
    "write_file": "content",
    "edit_file": "new",
    "run_command": "command",
    "install_dependencies": "command",
}
"""The inputs that reach a file or a shell."""
_SHAPE_ONLY_REDACTOR = Redactor()

WorkEvent = ev.Replied | ev.Installed | ev.InstallFailed | ev.SuiteRan | ev.SourceIgnored | ev.TookIn


class Work:
    """A run's installs, test results and merge conflicts, each by checkout."""

    def __init__(self) -> None:
        self.installs: dict[str, ev.Installed] = {}
        self.failed_installs: dict[str, ev.InstallFailed] = {}
        self.tests: dict[str, list[ev.SuiteRan]] = {}
        """The test commands of each checkout, in order."""
        self.ignored_source: dict[str, list[str]] = {}
        self.conflicts: dict[str, list[str]] = {}
        """The files of each checkout that a merge has left markers in, at any time."""
        self.made_up: set[str] = set()
        """What the agent wrote that only looks like a secret. It is never shown a real one, so these are its own."""

    def apply(self, event: WorkEvent) -> None:
        if isinstance(event, ev.Replied):
            self.made_up.update(find_secret_lookalikes(event.calls))
        elif isinstance(event, ev.Installed):
            self.installs[event.checkout] = event
            self.failed_installs.pop(event.checkout, None)
        elif isinstance(event, ev.InstallFailed):
            self.failed_installs[event.checkout] = event
        elif isinstance(event, ev.SuiteRan):
            self.tests.setdefault(event.checkout, []).append(event)
        elif isinstance(event, ev.SourceIgnored):
            self.ignored_source[event.checkout] = event.paths
        else:
            self.conflicts.setdefault(event.checkout, []).extend(event.conflicts)


def find_secret_lookalikes(calls: list[Json]) -> set[str]:
    """Find the values with a secret's shape in what these calls write or run."""
    texts = [call["input"].get(WRITTEN_FIELDS[call["name"]]) for call in calls if call["name"] in WRITTEN_FIELDS]
    return {value for text in texts if isinstance(text, str) for value in _SHAPE_ONLY_REDACTOR.find_secrets(text)}
