"""What git's output means when an exchange with a remote fails."""

import re

from bot.errors import Problem
from bot.repository.failures import (
    AccessDenied,
    BranchMoved,
    GitProblem,
    RateLimited,
    Redirected,
    Refusal,
    find_known_refusal,
    summarize_errors,
)
from bot.repository.repo import Repo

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


# A demand for signatures is a rule of a protected branch too, so it comes first.
_PUSH_RULES = (
    Refusal(
        r"verified signatures|must be signed|unverified commit|unsigned commit",
        "The repository takes only signed commits. The operator can set CODEPLOT_GIT_SIGNING_KEY to a key "
        "that the host knows for the address in CODEPLOT_GIT_AUTHOR.",
    ),
    Refusal(
        r"protected (branch|ref)|creations being restricted|must be made through a pull request",
        "The branch is protected. An admin of the repository can allow pushes to `codeplot/*`.",
    ),
)


def explain_git_failure(repo: Repo, output: str, *, pushing: bool) -> Problem:
    """Turns the errors of a failed ls-remote, fetch or push into a problem to show. `output` must hold no secrets."""
    if pushing and _MOVED.search(output):
        return BranchMoved(f"The branch keeps changing on {repo.name} while Codeplot pushes to it. Try again.")
    if repo.is_local:
        return _explain_local_failure(repo, output, pushing=pushing)
    if refusal := _find_stated_refusal(repo, output):
        return refusal
    if _DENIED.search(output):
        if pushing:
            return AccessDenied(f"{repo.host} refused the push to {repo.name}. It needs a credential that may write.")
        return AccessDenied(f"{repo.host} refused access to {repo.name}: it is private, or it does not exist.")
    if _UNREACHABLE.search(output):
        return GitProblem(f"{repo.host} could not be reached. Check the address, and try again.")
    return GitProblem(f"git failed on {repo.name}: {summarize_errors(output)}")


def _explain_local_failure(repo: Repo, output: str, *, pushing: bool) -> Problem:
    if "does not appear to be a git repository" in output:
        return GitProblem(f"`{repo.url}` is not a git repository. Give the top folder of one.")
    if pushing:
        return GitProblem(f"git could not write to `{repo.url}`: {summarize_errors(output)}")
    return GitProblem(f"git could not read `{repo.url}`: {summarize_errors(output)}")


def _find_stated_refusal(repo: Repo, output: str) -> Problem | None:
    """Finds a cause more exact than a denial: a rule, a rate limit, a changed host key or a redirect."""
    if known := find_known_refusal([*repo.kind.refusals, *_PUSH_RULES], output):
        return known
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
        return GitProblem(f"{repo.host} rejected the push by one of its rules: {summarize_errors(output)}")
    return None
