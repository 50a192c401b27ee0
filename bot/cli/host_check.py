"""The rehearsal's check of the default repository's host. It only reads, there and in the database."""

from bot.cli.doctor_checks import probe_database
from bot.cli.verdicts import Caution
from bot.errors import Problem
from bot.repository.failures import AccessDenied
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.opening import explain_unknown_host
from bot.repository.pull_requests.reviews import ReviewCursor, read_review
from bot.repository.repo import Repo
from bot.settings.schema import Settings
from bot.vault_keys import build_keys
from bot.wiring import open_database
from bot.workspace.access import build_api_need, limit_redirects, rank_fitting_credentials
from bot.workspace.allowed_repos import parse_default_repo
from bot.workspace.app_tokens import fetch_app_token
from storage import schema
from storage.secrets import credentials
from storage.secrets.credentials import Credential
from storage.secrets.redaction import Redactor
from storage.secrets.vault import Vault


async def check_host_api(settings: Settings, redactor: Redactor, channel: str) -> str:
    """Check that the API of the default repository can be read as following reads it, with the channel's credential."""
    if (repo := parse_default_repo(settings)) is None:
        return "not tried: there is no default repository"
    repo = repo.apply_host_settings(settings.git_servers)
    if reason := explain_unknown_host(repo, settings.git_servers):
        raise Caution(reason)
    if repo.kind.api is None:
        return f"not tried: Codeplot knows no API for {repo.name}"
    credential, token = await _find_token(settings, redactor, repo, channel)
    repo = limit_redirects(repo, settings, credential)
    try:
        return await _read_as_following(repo, token)
    except AccessDenied as denied:
        if token:
            raise Problem(f"{denied.cause or denied} Give the credential that permission, or replace it.") from None
        raise Caution(
            f"{repo.name} cannot be read without a credential, and this channel has none. "
            "Store one with `codeplot credentials add`, or let the first session ask."
        ) from None


async def _read_as_following(repo: Repo, token: str | None) -> str:
    """Read the newest open pull request's review or, if there is none, the checks of the default branch."""
    refs = await list_refs(repo.model_copy(update={"url": repo.https_url}), Auth(token))
    async with open_host_api(repo, token) as api:
        await api.is_private()
        if pulls := await api.list_open_pull_requests():
            await read_review(api, pulls[0].number, ReviewCursor())
            read = f"read {api.noun} {pulls[0].number} of {repo.name}, with its comments and checks"
        else:
            read = f"read {repo.name}, which has no open {api.noun}"
            if commit := refs.resolve_ref(repo).commit:
                await api.list_failed_checks(commit)
        if api.gaps:
            raise Caution(" ".join(dict.fromkeys(api.gaps)))
    return read


async def _find_token(
    settings: Settings, redactor: Redactor, repo: Repo, channel: str
) -> tuple[Credential | None, str | None]:
    """Find the credential that a session in the channel would try first without asking, and its token, redacted."""
    stored = await probe_database(settings)
    if stored is None or stored.schema_version != schema.HEAD:
        if credential := _choose_credential(settings, repo, []):
            return credential, await fetch_app_token(settings, redactor, repo)
        return None, None
    db = open_database(settings)
    try:
        credential = _choose_credential(settings, repo, await db.read(credentials.list_in_reach, channel))
    finally:
        await db.close()
    if credential is None:
        return None, None
    if credential.is_app:
        return credential, await fetch_app_token(settings, redactor, repo)
    keys = build_keys(settings)
    if keys.is_from_file and not keys.file.exists():  # Decrypting would make a new key.
        return None, None
    return credential, Vault(db, keys, redactor).decrypt(credential)


def _choose_credential(settings: Settings, repo: Repo, stored: list[Credential]) -> Credential | None:
    fitting = rank_fitting_credentials(settings, build_api_need(repo, ""), stored)
    return next((each for each in fitting if each.without_asking), None)
