"""Doing something that may need a credential: try what the session may use, and otherwise ask a person."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from bot.agent.autonomy import ASKS_UP_TO_LEVEL
from bot.agent.roles import SCOUT
from bot.agent.services import Services
from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.repository.failures import AccessDenied, UnknownHostKey
from bot.repository.git.running import Auth
from bot.repository.repo import RedirectLimits, Repo
from bot.settings.schema import Settings
from bot.workspace.allowed_repos import parse_default_repo
from bot.workspace.app_tokens import DEFAULT_REPO_APP, build_default_app_credential, fetch_app_token
from storage import channels
from storage import events as ev
from storage.secrets import credentials
from storage.secrets.credentials import Credential, Kind, Use
from storage.secrets.scope import Scope
from storage.values import Request

T = TypeVar("T")
Attempt = Callable[[Credential | None, str], Awaitable[T]]
"""An operation that is given a credential and its value, or None and "" to try without one."""
WEB_KINDS: tuple[Kind, ...] = ("api_key", "npm", "docker")


@dataclass(frozen=True)
class AccessNeed:
    """An address that a session wants to reach, why, and which credentials would open it."""

    url: str
    purpose: str
    """Completes "I need access to …"."""
    urls: dict[Kind, str]
    """The kinds of credential that would do, and the address that each would be sent to."""
    is_git: bool = False
    anonymous: bool = True
    approved: bool = False
    """A person approved this very call, with its use of a credential."""
    is_operators: bool = False
    """The operator chose the host, so a credential may be asked for although nobody in the thread named it."""

    def accepts_credential(self, credential: Credential) -> bool:
        """Return whether a credential is of a fitting kind, has not expired, and covers the address."""
        url = self.urls.get(credential.kind)
        return url is not None and not credential.is_expired and Scope.parse(credential.scope).covers(url)


def build_git_need(repo: Repo, purpose: str, *, approved: bool = False) -> AccessNeed:
    """Describe the access that git needs to reach a repository, by token or by SSH key."""
    urls: dict[Kind, str] = {}
    if not repo.is_local:
        urls = {**_build_token_urls(repo), "ssh_key": repo.ssh_url}
    return AccessNeed(repo.url, purpose, urls, is_git=True, approved=approved)


def build_api_need(repo: Repo, purpose: str, *, anonymous: bool = True) -> AccessNeed:
    """Describe the access that a git host's API needs. An SSH key is of no use there."""
    return AccessNeed(repo.url, purpose, _build_token_urls(repo), is_git=True, anonymous=anonymous)


def _build_token_urls(repo: Repo) -> dict[Kind, str]:
    urls: dict[Kind, str] = {"git_token": repo.https_url}
    if repo.kind.app_token:
        urls["github_app"] = repo.https_url
    return urls


async def find_session_credentials(session: Session, need: AccessNeed) -> list[Credential]:
    """Find the stored credentials that fit a need and are in this session's reach, the best first."""
    row = session.row
    return await find_fitting_credentials(session.services, need, row.channel, row.parent_id or row.id)


async def find_fitting_credentials(
    services: Services, need: AccessNeed, channel: str, session_id: str | None = None
) -> list[Credential]:
    """Find the stored credentials that fit a need and are in a channel's or session's reach, the best first."""
    stored = await services.db.read(credentials.list_in_reach, channel, session_id)
    return rank_fitting_credentials(services.settings, need, stored)


def rank_fitting_credentials(settings: Settings, need: AccessNeed, stored: list[Credential]) -> list[Credential]:
    """List the credentials that fit a need. The App comes first, then the narrowest scope, and of equals the newest."""
    found = list(stored)
    if app := build_default_app_credential(settings):
        found.append(app)
    return sorted(
        filter(need.accepts_credential, found), key=lambda each: (not each.is_app, -Scope.parse(each.scope).specificity)
    )


def needs_consent(session: Session, credential: Credential) -> bool:
    """Return whether a person must agree before the session uses this credential."""
    state = session.state
    # A job, such as publishing, is a member's doing. Anything else the model may have been talked into by a guest.
    if state.guests.have_spoken and not state.next_job:
        return credential.id not in state.guests.allowed_credentials
    if credential.id in state.asks.supplied:
        return False
    return not credential.without_asking and (
        session.role.interviews or state.controls.autonomy <= ASKS_UP_TO_LEVEL["credential"]
    )


async def run_with_access(session: Session, need: AccessNeed, attempt: Attempt[T], denied: type[Problem]) -> T:
    """Run an operation with a credential that was just supplied, or else with none and then with the stored ones.

    `attempt` raises `denied` if it does not get in. If nothing works, this raises NeedsPerson to ask for access.
    """
    if supplied := await _find_just_supplied(session, need):
        credential, value = supplied
        return await _try_just_supplied(session, need, attempt, denied, credential, value)

    refusal = "It is private, or it does not exist."
    if need.anonymous:
        try:
            return await attempt(None, "")
        except denied as error:
            if not need.urls:
                raise
            refusal = str(error)
    return await _try_stored(session, need, attempt, denied, refusal)


async def _find_just_supplied(session: Session, need: AccessNeed) -> tuple[Credential, str] | None:
    """Find the newest credential that a person supplied for this need and that is still untried, with its value."""
    for credential_id in reversed(session.state.asks.supplied):
        credential = await session.services.db.read(credentials.get, credential_id)
        if credential is None or credential.status != "pending" or not need.accepts_credential(credential):
            continue
        if value := session.services.vault.decrypt(credential):
            return credential, value
    return None


async def _try_just_supplied(
    session: Session, need: AccessNeed, attempt: Attempt[T], denied: type[Problem], credential: Credential, value: str
) -> T:
    """Give a new credential its one try. It is saved if it works, and deleted if it is rejected."""
    db = session.services.db
    await _record_use(session, need, credential)
    try:
        result = await attempt(credential, value)
    except denied as error:
        await db.write(credentials.discard_pending, credential.id)
        refusal = f"{_describe_credential(credential)} was rejected, so I have not saved it. {_get_denial_cause(error)}"
        raise _build_access_error(session, need, refusal.strip()) from None
    await db.write(credentials.promote, credential.id)
    reach = "the workspace" if credential.reach == "workspace" else f"this {credential.reach}"
    session.emit(
        ev.Noted(text=f"{_describe_credential(credential)} works. It is saved for {credential.scope}, in {reach}.")
    )
    return result


async def _try_stored(
    session: Session, need: AccessNeed, attempt: Attempt[T], denied: type[Problem], refusal: str
) -> T:
    """Try each stored credential that the session may use. If none works, ask a person, giving the last refusal."""
    withheld = None
    for credential in await find_session_credentials(session, need):
        if needs_consent(session, credential) and not need.approved:
            if withheld is None:
                withheld = credential
            continue
        value = _reveal_value(session.services, credential)
        if value is None:
            refusal = f"{_describe_credential(credential)} cannot be decrypted, since the server's key has changed."
            continue
        await _record_use(session, need, credential)
        try:
            return await attempt(credential, value)
        except denied as error:
            cause = _get_denial_cause(error) or "It may have expired, or lack this permission."
            refusal = f"{_describe_credential(credential)} was rejected. {cause}"
    if withheld:
        refusal = f"{_describe_credential(withheld)} may do, but it is used only when someone says so."
    raise _build_access_error(session, need, refusal, withheld)


async def _record_use(session: Session, need: AccessNeed, credential: Credential) -> None:
    person = session.state.publishing_person or session.state.started.owner
    use = Use(session.id, person.name, need.url, time.time())
    await session.services.db.write(credentials.record_use, credential.id, use)


def _reveal_value(services: Services, credential: Credential) -> str | None:
    """Decrypt a credential's value, or return None if that fails. The GitHub App's is empty, as none is stored."""
    if credential.is_app:
        return ""
    return services.vault.decrypt(credential)


async def run_with_git_access(
    session: Session, repo: Repo, need: AccessNeed, operation: Callable[[Repo, Auth], Awaitable[T]]
) -> T:
    """Run an operation on a repository through `run_with_access`. Asks a person to trust an unknown SSH host key."""
    services = session.services
    repo = repo.apply_host_settings(services.settings.git_servers)

    async def attempt(credential: Credential | None, value: str) -> T:
        if credential is None:
            if repo.is_ssh:
                raise AccessDenied("SSH needs a key.")
            return await operation(limit_redirects(repo, services.settings, None), Auth())
        return await operation(*await _build_git_access(services, repo, session.row.channel, credential, value))

    try:
        return await run_with_access(session, need, attempt, AccessDenied)
    except UnknownHostKey as unknown:
        request = Request(
            id="",
            kind="approval",
            agent=_get_asking_agent(session),
            question=f"Trust the SSH host key of {unknown.host}?",
            context="Compare this fingerprint with the one that the host publishes. This channel will trust it.",
            shown=unknown.fingerprint,
            host_key=unknown.known_hosts_line,
        )
        raise NeedsPerson(request) from None


async def load_git_access(services: Services, repo: Repo, channel: str, credential_id: str | None) -> tuple[Repo, Auth]:
    """Load the address and the secret with which to use a credential that was chosen earlier, asking nobody.

    Raises AccessDenied if it has been revoked since, or has expired.
    """
    repo = repo.apply_host_settings(services.settings.git_servers)
    if credential_id is None:
        return limit_redirects(repo, services.settings, None), Auth()
    if credential_id == DEFAULT_REPO_APP:
        credential = build_default_app_credential(services.settings)
    else:
        credential = await services.db.read(credentials.get, credential_id)
    if credential is None or credential.status == "revoked":
        raise AccessDenied("Its credential was revoked.")
    if not build_git_need(repo, "").accepts_credential(credential):
        raise AccessDenied(f"{_describe_credential(credential)} has expired.")
    value = _reveal_value(services, credential)
    if value is None:
        raise AccessDenied(
            f"{_describe_credential(credential)} cannot be decrypted, since the server's key has changed."
        )
    return await _build_git_access(services, repo, channel, credential, value)


async def _build_git_access(
    services: Services, repo: Repo, channel: str, credential: Credential, value: str
) -> tuple[Repo, Auth]:
    """Return the repository at the address that suits a credential, SSH or HTTPS, and the secret for git."""
    repo = limit_redirects(repo, services.settings, credential)
    if credential.kind == "ssh_key":
        known_hosts = await services.db.read(channels.read_trusted_hosts, channel)
        auth = Auth(ssh_key=value, known_hosts=known_hosts, credential_id=credential.id)
        return repo.model_copy(update={"url": repo.ssh_url}), auth
    token = value
    if credential.is_app:
        token = await fetch_app_token(services.settings, services.redactor, repo)
    return repo.model_copy(update={"url": repo.https_url}), Auth(token=token, credential_id=credential.id)


def limit_redirects(repo: Repo, settings: Settings, credential: Credential | None) -> Repo:
    """Return a copy that follows a move only to a repository that is allowed, and that the credential covers."""
    limits = RedirectLimits(tuple(settings.allowed_repos), None, None)
    if default := parse_default_repo(settings):
        limits = limits._replace(default_url=default.url)
    # The App's token for the default repository opens no other, whatever that one is called by now.
    if credential and credential.id != DEFAULT_REPO_APP:
        limits = limits._replace(scope=str(Scope.parse(credential.scope)))
    return repo.model_copy(update={"redirect_limits": limits})


def parse_host(url: str) -> str:
    """Return the host name of a URL or a git address, or "" if it has none."""
    if "://" in url:
        return urlsplit(url).hostname or ""
    return Repo(url=url).hostname or ""


def _build_access_error(session: Session, need: AccessNeed, context: str, saved: Credential | None = None) -> Exception:
    """Build the exception that asks a person for a credential, or a Problem if nobody named the host."""
    if not need.is_operators and parse_host(need.url) not in session.state.reach.named_hosts:
        return Problem(
            f"{parse_host(need.url)} refused access. I ask for credentials only for hosts that a person named."
        )
    request = Request(
        id="",
        kind="credential",
        agent=_get_asking_agent(session),
        question=f"I need access to {need.purpose}.",
        context=context,
        urgency="high",
        url=need.url,
        is_git=need.is_git,
        takes_ssh="ssh_key" in need.urls,
        saved_credential=saved.id if saved else None,
    )
    return NeedsPerson(request)


def _get_denial_cause(error: Problem) -> str:
    if isinstance(error, AccessDenied):
        return error.cause
    return ""


def _get_asking_agent(session: Session) -> str:
    if session.role.leads_run:
        return SCOUT.name
    return session.role.name


def _describe_credential(credential: Credential) -> str:
    if credential.is_app:
        return "The GitHub App"
    if credential.kind == "ssh_key":
        return f"The key from {credential.supplier_name}"
    return f"The token from {credential.supplier_name}"
