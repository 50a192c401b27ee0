"""Deciding whether to follow a repository to the place where its host says that it now is."""

from urllib.parse import unquote

from bot.errors import Problem
from bot.repository.address import check_repo_allowed
from bot.repository.failures import Redirected
from bot.repository.repo import Repo


def check_move_allowed(repo: Repo, new_url: str) -> None:
    """Raises Redirected unless people may name the new clone URL, and the credential in use may be sent there."""
    moved = repo.model_copy(update={"url": new_url})
    limits = repo.redirect_limits
    if limits is None or moved.key == repo.key:
        return
    if unquote(moved.path) != moved.path or ".." in moved.path.split("/") or "\\" in moved.path:
        raise Redirected(f"{repo.host} redirects {repo.name} to an address that could be read in two ways.")
    news = f"{repo.name} has moved to {moved.name}."
    default = None
    if limits.default_url:
        default = Repo(url=limits.default_url)
    try:
        check_repo_allowed(moved, limits.allowed_repos, default)
    except Problem as problem:
        raise Redirected(f"{news} {problem}") from None
    if limits.scope is None:
        return
    try:
        check_repo_allowed(moved, [f"{moved.scheme}://{limits.scope}"], None)
    except Problem:
        raise Redirected(f"{news} Its credential is only for {limits.scope}, so use the new address.") from None
