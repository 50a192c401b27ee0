"""The ways in which reaching a repository fails, in words that are safe to show."""

import re
from collections.abc import Iterable

from bot.errors import Problem
from bot.repository.repo import Repo


class GitProblem(Problem):
    """A failure that no credential would mend."""


class AccessDenied(Problem):
    """The remote wants a credential, or another one. A private repository may also say that it does not exist."""


class RateLimited(Problem):
    """The remote asks for a pause, which says nothing about the credential."""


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


_RATE_LIMIT = re.compile(r"error: 429|HTTP 429|\brate limit|too many requests", re.IGNORECASE)
_MOVED = re.compile(r"\(fetch first\)|\(non-fast-forward\)|failed to update ref|cannot lock ref|reference already")
_DENIED = re.compile(
    r"error: 40[134]|HTTP 40[134]|authentication failed|could not read (username|password)|permission denied"
    r"|repository( '.*')? not found|could not be found|permission to .* denied|access denied|as read.only"
    r"|does not appear to be a git repository|not allowed to push|write access|repository does not exist",
    re.IGNORECASE,
)
_UNREACHABLE = re.compile(
    r"could not resolve|failed to connect|couldn't connect|connection (refused|timed out|reset)|is unreachable",
    re.IGNORECASE,
)


def scrub(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return re.sub(r"(?i)(authorization:\s*\w+ )\S+", r"\1[secret]", text)


def gist(output: str) -> str:
    """The lines of a program's complaint that say something, short and free of control characters."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and not line.startswith(("hint:", "Done"))]
    return re.sub(r"[\x00-\x1f\x7f]", " ", " ".join(lines[:4]))[:400]


def explain(repo: Repo, output: str, *, pushing: bool) -> Problem:
    """What a failed exchange with a remote means. `output` is already scrubbed."""
    if pushing and _MOVED.search(output):
        return BranchMoved(f"The branch keeps changing on {repo.name} while Codeplot pushes to it. Try again.")
    if repo.is_local:
        if "does not appear to be a git repository" in output:
            return GitProblem(f"`{repo.url}` is not a git repository. Give the top folder of one.")
        return GitProblem(f"git could not {'write to' if pushing else 'read'} `{repo.url}`: {gist(output)}")
    if _RATE_LIMIT.search(output):
        return RateLimited(f"{repo.host} is limiting requests. Wait a minute, then try again.")
    if "REMOTE HOST IDENTIFICATION HAS CHANGED" in output or "REVOKED HOST KEY" in output:
        return GitProblem(
            f"The SSH host key of {repo.host} has changed since it was approved, so nothing was sent. "
            "Ask the host's operator why before approving the new key, or use a token instead."
        )
    if re.search(r"error: 30[1278]", output):
        return Redirected(
            f"{repo.host} redirects {repo.name} to another address. If it has moved, give its new clone URL."
        )
    if "[remote rejected]" in output:
        return GitProblem(f"{repo.host} rejected the push by one of its rules: {gist(output)}")
    if _DENIED.search(output):
        if pushing:
            return AccessDenied(f"{repo.host} refused the push to {repo.name}. It needs a credential that may write.")
        return AccessDenied(f"{repo.host} refused access to {repo.name}: it is private, or it does not exist.")
    if _UNREACHABLE.search(output):
        return GitProblem(f"{repo.host} could not be reached. Check the address, and try again.")
    return GitProblem(f"git failed on {repo.name}: {gist(output)}")
