"""The ways in which reaching a repository fails, in words that are safe to show."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.errors import Problem


class GitProblem(Problem):
    """A failure that no credential would mend."""


class AccessDenied(Problem):
    """The remote wants a credential, or another one. A private repository may also say that it does not exist."""

    def __init__(self, *words: object, cause: str = "", is_missing: bool = False) -> None:
        super().__init__(*words)
        self.cause = cause
        """Why the credential was refused, if the host said."""
        self.is_missing = is_missing


class RateLimited(Problem):
    """The remote asks for a pause, which says nothing about the credential."""

    def __init__(self, *words: object, seconds: float = 60) -> None:
        super().__init__(*words)
        self.seconds = seconds


class UnknownHostKey(Problem):
    """An SSH host that nobody has approved yet. Adding `known_hosts_line` to Auth.known_hosts approves it."""

    def __init__(self, host: str, known_hosts_line: str, fingerprint: str) -> None:
        super().__init__(f"The SSH host key of {host} is not known yet. Its fingerprint is {fingerprint}.")
        self.host = host
        self.known_hosts_line = known_hosts_line
        self.fingerprint = fingerprint


class Redirected(GitProblem):
    """The remote points elsewhere, where a credential must not follow."""


class BranchMoved(GitProblem):
    """Someone else pushed to the branch first."""


def mask_secrets(text: str, secrets: Iterable[str]) -> str:
    """Replaces these secrets, and the value of any Authorization header, with `[secret]`."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return re.sub(r"(?i)(authorization:\s*\w+ )\S+", r"\1[secret]", text)


def summarize_errors(output: str) -> str:
    """Shortens a program's error output to one line: its first four that say something, with no control characters."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and not line.startswith(("hint:", "Done"))]
    return re.sub(r"[\x00-\x1f\x7f]", " ", " ".join(lines[:4]))[:400]


@dataclass(frozen=True)
class Refusal:
    """One way in which a host says no, and its real cause in plain words."""

    pattern: str
    cause: str
    another_credential_helps: bool = False


def find_known_refusal(refusals: Iterable[Refusal], said: str) -> Problem | None:
    """Builds the problem for the first of the refusals that matches what a host said, if one does."""
    for refusal in refusals:
        if re.search(refusal.pattern, said, re.IGNORECASE):
            if refusal.another_credential_helps:
                return AccessDenied(refusal.cause, cause=refusal.cause)
            return GitProblem(refusal.cause)
    return None
