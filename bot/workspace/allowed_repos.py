"""Which repositories people may name, and which of them an agent may read."""

from bot.agent.session import Session
from bot.agent.tool import Refused
from bot.errors import Problem
from bot.repository.address import check_repo_allowed, parse_repo
from bot.repository.repo import Repo
from bot.settings.schema import Settings


class NotAllowed(Problem):
    """The operator does not let this server read the repository."""


def parse_default_repo(settings: Settings) -> Repo | None:
    """Parse the repository that CODEPLOT_REPO names, if it is set."""
    if not settings.repo:
        return None
    return parse_repo(settings.repo)


def require_allowed_repo(repo: Repo, settings: Settings) -> Repo:
    """Return the repository if the operator lets people name it, and raise NotAllowed otherwise."""
    try:
        check_repo_allowed(repo, settings.allowed_repos, parse_default_repo(settings))
    except Problem as problem:
        raise NotAllowed(str(problem)) from None
    return repo


def require_named_repo(session: Session, repo: Repo) -> None:
    """Refuse a repository that the session has not checked out and that no member of the team has named.

    This is the limit for the agents that ask for no approvals.
    """
    state = session.state
    own = {Repo.model_validate(checked_out.repo).key for checked_out in state.checkouts.values()}
    if repo.key not in own and not any(_parse_repo_key(place) == repo.key for place in state.reach.places):
        raise Refused(f"No member of the team has named {repo.name}, so it cannot be read. Ask them for its address.")


def _parse_repo_key(place: str) -> str | None:
    try:
        return parse_repo(place).key
    except Problem:
        return None
