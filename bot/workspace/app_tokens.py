"""The tokens of the operator's GitHub App. Each is for one repository, and is kept in memory alone."""

from async_lru import alru_cache

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.failures import AccessDenied
from bot.repository.repo import Repo
from bot.settings.schema import Settings
from storage.secrets.credentials import Credential
from storage.secrets.redaction import Redactor
from storage.secrets.scope import Scope

DEFAULT_REPO_APP = "app_of_default_repo"
"""The id of the one credential that follows from the settings, and has no row."""
_TOKEN_CACHE_SECONDS = 45 * 60
"""A token lasts an hour."""


def build_default_app_credential(settings: Settings) -> Credential | None:
    """Build the credential that lets the GitHub App reach CODEPLOT_REPO, if the server has both."""
    if not (settings.repo and settings.github_app_id):
        return None
    repo = parse_repo(settings.repo).apply_host_settings(settings.git_servers)
    if not repo.kind.app_token:
        return None
    scope = str(Scope.parse(repo.https_url))
    return Credential(
        id=DEFAULT_REPO_APP,
        kind="github_app",
        scope=scope,
        reach="workspace",
        supplier="operator",
        supplier_name="the operator",
    )


async def fetch_app_token(settings: Settings, redactor: Redactor, repo: Repo) -> str:
    """Fetch the GitHub App's token for one repository, and have it redacted from now on.

    Raises AccessDenied if the server has no App, or the App is not installed on the repository.
    """
    app_id = settings.github_app_id
    key = settings.github_app_private_key
    if not (app_id and key):
        cause = "The server has no GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY."
        raise AccessDenied(cause, cause=cause)
    token = await _fetch_cached_token(
        repo.model_copy(update={"ref": None, "folder": None}), app_id, key.get_secret_value()
    )
    redactor.learn(token)
    return token


@alru_cache(maxsize=1_024, ttl=_TOKEN_CACHE_SECONDS)
async def _fetch_cached_token(repo: Repo, app_id: str, private_key: str) -> str:
    if repo.kind.app_token is None:
        raise Problem(f"{repo.host} has no Apps.")
    return await repo.kind.app_token(repo.server_url, repo.project, app_id, private_key)
