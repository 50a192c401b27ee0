"""Doing something that may need a credential: try what the session may use, and otherwise ask a person."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from bot.agent.autonomy import ASKS_AT
from bot.agent.roles import SCOUT
from bot.agent.services import Services
from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.repository.failures import AccessDenied, UnknownHostKey
from bot.repository.git.running import Auth
from bot.repository.repo import Repo
from bot.workspace.app_tokens import DEFAULT_REPO_APP, app_token, default_repo_app
from storage import channels
from storage import events as ev
from storage.secrets import credentials
from storage.secrets.credentials import Credential, Kind, Use
from storage.secrets.scope import Scope
from storage.values import Request

T = TypeVar("T")
WEB_KINDS: tuple[Kind, ...] = ("api_key", "npm", "docker")


@dataclass(frozen=True)
class Need:
    """What access is wanted for."""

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

    def takes(self, credential: Credential) -> bool:
        url = self.urls.get(credential.kind)
        return url is not None and not credential.expired and Scope.parse(credential.scope).covers(url)


def git_need(repo: Repo, purpose: str, *, approved: bool = False) -> Need:
    urls: dict[Kind, str] = {} if repo.is_local else {**_token_urls(repo), "ssh_key": repo.ssh_url}
    return Need(repo.url, purpose, urls, is_git=True, approved=approved)


def api_need(repo: Repo, purpose: str, *, anonymous: bool = True) -> Need:
    """What a host's API takes, for which an SSH key is of no use."""
    return Need(repo.url, purpose, _token_urls(repo), is_git=True, anonymous=anonymous)


def _token_urls(repo: Repo) -> dict[Kind, str]:
    urls: dict[Kind, str] = {"git_token": repo.https_url}
    if repo.kind.app_token:
        urls["github_app"] = repo.https_url
    return urls


async def stored_for(session: Session, need: Need) -> list[Credential]:
    row = session.row
    return await in_reach(session.services, need, row.channel, row.parent_id or row.id)


async def in_reach(services: Services, need: Need, channel: str, session_id: str | None = None) -> list[Credential]:
    """The credentials that would do: the App first, then the narrowest scope, and of equals the newest."""
    found = await services.db.read(credentials.in_reach, channel, session_id)
    if app := default_repo_app(services.settings):
        found.append(app)
    return sorted(filter(need.takes, found), key=lambda each: (not each.is_app, -Scope.parse(each.scope).specificity))


def needs_consent(session: Session, credential: Credential) -> bool:
    state = session.state
    if credential.id in state.asks.supplied:
        return False
    if state.guest_spoke_last and session.role.leads_run:
        return True  # A guest must not be able to talk a run into using the team's credentials.
    return not credential.without_asking and (session.role.interviews or state.autonomy <= ASKS_AT["credential"])


async def with_access(
    session: Session, need: Need, attempt: Callable[[Credential | None, str], Awaitable[T]], denied: type[Problem]
) -> T:
    """`attempt` is given a credential and its value, and raises `denied` if that does not get it in."""
    db, vault = session.services.db, session.services.vault

    async def use(credential: Credential, value: str) -> T:
        who = session.state.jobs.get("publish") or session.state.started.owner
        await db.write(credentials.record_use, credential.id, Use(session.id, who.name, need.url, time.time()))
        return await attempt(credential, value)

    # What was just supplied gets one try. It is saved if it works, and deleted if it is rejected.
    for credential_id in reversed(session.state.asks.supplied):
        fresh = await db.read(credentials.get, credential_id)
        if fresh and fresh.status == "pending" and need.takes(fresh) and (value := vault.reveal(fresh)):
            try:
                result = await use(fresh, value)
            except denied as error:
                await db.write(credentials.discard_pending, fresh.id)
                refusal = f"{_whose(fresh)} was rejected, so I have not saved it. {_cause(error)}"
                raise _ask(session, need, refusal.strip()) from None
            await db.write(credentials.promote, fresh.id)
            reach = "the workspace" if fresh.reach == "workspace" else f"this {fresh.reach}"
            session.emit(ev.Noted(text=f"{_whose(fresh)} works. It is saved for {fresh.scope}, in {reach}."))
            return result

    refusal = "It is private, or it does not exist."
    if need.anonymous:
        try:
            return await attempt(None, "")
        except denied as error:
            if not need.urls:
                raise
            refusal = str(error)
    withheld = None
    for credential in await stored_for(session, need):
        if needs_consent(session, credential) and not need.approved:
            withheld = withheld or credential
        elif (value := "" if credential.is_app else vault.reveal(credential)) is None:
            refusal = f"{_whose(credential)} cannot be decrypted, since the server's key has changed."
        else:
            try:
                return await use(credential, value)
            except denied as error:
                cause = _cause(error) or "It may have expired, or lack this permission."
                refusal = f"{_whose(credential)} was rejected. {cause}"
    if withheld:
        refusal = f"{_whose(withheld)} may do, but it is used only when someone says so."
    raise _ask(session, need, refusal, withheld)


async def with_git(session: Session, repo: Repo, need: Need, operation: Callable[[Repo, Auth], Awaitable[T]]) -> T:
    services = session.services
    repo = repo.on(services.settings.git_servers)

    async def attempt(credential: Credential | None, value: str) -> T:
        if credential is None:
            if repo.is_ssh:
                raise AccessDenied("SSH needs a key.")
            return await operation(repo, Auth())
        return await operation(*await _way_in(services, repo, session.row.channel, credential, value))

    try:
        return await with_access(session, need, attempt, AccessDenied)
    except UnknownHostKey as unknown:
        request = Request(
            id="",
            kind="approval",
            agent=_asker(session),
            question=f"Trust the SSH host key of {unknown.host}?",
            context="Compare this fingerprint with the one that the host publishes. This channel will trust it.",
            shown=unknown.fingerprint,
            host_key=unknown.known_hosts_line,
        )
        raise NeedsPerson(request) from None


async def way_in(services: Services, repo: Repo, channel: str, credential_id: str | None) -> tuple[Repo, Auth]:
    """The address and the secret with which to use a credential that was chosen earlier, asking nobody.

    Raises AccessDenied if it has been revoked since, or has expired.
    """
    repo = repo.on(services.settings.git_servers)
    if credential_id is None:
        return repo, Auth()
    if credential_id == DEFAULT_REPO_APP:
        credential = default_repo_app(services.settings)
    else:
        credential = await services.db.read(credentials.get, credential_id)
    if credential is None or credential.status == "revoked":
        raise AccessDenied("Its credential was revoked.")
    if not git_need(repo, "").takes(credential):
        raise AccessDenied(f"{_whose(credential)} has expired.")
    value = "" if credential.is_app else services.vault.reveal(credential)
    if value is None:
        raise AccessDenied(f"{_whose(credential)} cannot be decrypted, since the server's key has changed.")
    return await _way_in(services, repo, channel, credential, value)


async def _way_in(
    services: Services, repo: Repo, channel: str, credential: Credential, value: str
) -> tuple[Repo, Auth]:
    if credential.kind == "ssh_key":
        known_hosts = await services.db.read(channels.trusted_hosts, channel)
        auth = Auth(ssh_key=value, known_hosts=known_hosts, credential_id=credential.id)
        return repo.model_copy(update={"url": repo.ssh_url}), auth
    token = await app_token(services, repo) if credential.is_app else value
    return repo.model_copy(update={"url": repo.https_url}), Auth(token=token, credential_id=credential.id)


def host_of(url: str) -> str:
    return (urlsplit(url).hostname if "://" in url else Repo(url=url).hostname) or ""


def _ask(session: Session, need: Need, context: str, saved: Credential | None = None) -> Exception:
    if not need.is_operators and host_of(need.url) not in session.state.named_hosts:
        return Problem(f"{host_of(need.url)} refused access. I ask for credentials only for hosts that a person named.")
    request = Request(
        id="",
        kind="credential",
        agent=_asker(session),
        question=f"I need access to {need.purpose}.",
        context=context,
        urgency="high",
        url=need.url,
        is_git=need.is_git,
        takes_ssh="ssh_key" in need.urls,
        saved_credential=saved.id if saved else None,
    )
    return NeedsPerson(request)


def _cause(error: Problem) -> str:
    return error.cause if isinstance(error, AccessDenied) else ""


def _asker(session: Session) -> str:
    return SCOUT.name if session.role.leads_run else session.role.name


def _whose(credential: Credential) -> str:
    if credential.is_app:
        return "The GitHub App"
    noun = "key" if credential.kind == "ssh_key" else "token"
    return f"The {noun} from {credential.supplier_name}"
