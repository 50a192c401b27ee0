"""The tools that reach other hosts: cloning a repository, and fetching a page."""

import asyncio
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from bot.agent.autonomy import ASKS_UP_TO_LEVEL, Assessment, Effect
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import EXTERNAL, Refused, Tool
from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.reading.file_tree import render_file_tree
from bot.web_fetch import Page, Unauthorized, fetch_page
from bot.workspace.access import (
    WEB_KINDS,
    AccessNeed,
    build_git_need,
    find_session_credentials,
    needs_consent,
    parse_host,
    run_with_access,
)
from bot.workspace.allowed_repos import require_allowed_repo, require_named_repo
from bot.workspace.checkouts import check_out_repo, compute_page_size, cut_page
from bot.workspace.organisation.session_sources import is_governed
from storage.secrets.credentials import Credential
from storage.secrets.scope import Scope


class GitClone(BaseModel):
    url: str = Field(description="A clone URL or owner/name, with an optional @ref. Never put a token in it.")


class WebFetch(BaseModel):
    url: str = Field(max_length=4_000)
    page: int = Field(1, ge=1, description="For a long document.")


async def assess_clone(session: Session, arguments: GitClone) -> Assessment:
    repo = require_allowed_repo(parse_repo(arguments.url), session.services.settings)
    shown = f"git clone {repo.url}"
    if repo.ref:
        shown += f" at {repo.ref}"
    return await _assess_remote_call(session, build_git_need(repo, ""), shown)


async def git_clone(session: Session, call: Call, arguments: GitClone) -> str:
    """Check out another repository in this session, and outline its files."""
    repo = require_allowed_repo(parse_repo(arguments.url), session.services.settings)
    if session.role.interviews and not await is_governed(session, repo):
        require_named_repo(session, repo)
    checked_out, snapshot = await check_out_repo(session, repo, approved=call.approved_for is not None)
    files = await asyncio.to_thread(render_file_tree, await snapshot.list_files(), compute_page_size(session) // 4)
    session.emit(checked_out)
    where = f"Its paths start with @{checked_out.name}/" if len(session.state.checkouts) > 1 else "Its files"
    return f"Cloned {repo.name} at {checked_out.commit[:7]}, {checked_out.files} files. {where}:\n{files}"


async def assess_fetch(session: Session, arguments: WebFetch) -> Assessment:
    return await _assess_remote_call(session, _build_web_need(session, arguments.url), f"GET {arguments.url}")


async def web_fetch(session: Session, call: Call, arguments: WebFetch) -> str:
    """Fetch a web page as redacted text, with a credential if the site wants one, and return one page of it."""

    async def attempt(credential: Credential | None, value: str) -> Page:
        async def header_for(url: str) -> dict[str, str]:
            _check_redirect(session, arguments.url, url)
            if credential and _may_send_credential(session, url) and Scope.parse(credential.scope).covers(url):
                return {"Authorization": f"Bearer {value}"}
            return {}

        return await fetch_page(
            arguments.url, listed_hosts=session.services.settings.fetch_hosts, header_for=header_for
        )

    need = _build_web_need(session, arguments.url, approved=call.approved_for is not None)
    page = await run_with_access(session, need, attempt, Unauthorized)
    text = await asyncio.to_thread(session.services.redactor.redact, page.text)
    return f"{page.url}\n\n{cut_page(session, text, arguments.page)}"


def _check_redirect(session: Session, asked: str, hop: str) -> None:
    """Refuses a redirect to a host that would have needed approving."""
    state = session.state
    host = parse_host(hop)
    same_site = host.removeprefix("www.") == parse_host(asked).removeprefix("www.")
    if (
        not same_site
        and host not in state.reach.named_hosts
        and state.controls.autonomy <= ASKS_UP_TO_LEVEL["unnamed_host"]
    ):
        raise Problem(f"It redirects to {hop}, on a host that nobody named. Fetch that URL to have it approved.")


def _build_web_need(session: Session, url: str, *, approved: bool = False) -> AccessNeed:
    """Describe the access that fetching a URL needs. Refuses anything but an HTTP or HTTPS address."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise Refused("That is not a URL.") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise Refused("Only http and https URLs can be fetched.")
    urls = {}
    if _may_send_credential(session, url):
        urls = dict.fromkeys(WEB_KINDS, url)
    return AccessNeed(url, f"fetch {parts.scheme}://{parts.netloc}{parts.path}", urls, approved=approved)


def _may_send_credential(session: Session, url: str) -> bool:
    """Whether a credential may go to this address: over HTTPS, or to a host that the operator listed."""
    parts = urlsplit(url)
    listed = session.services.settings.fetch_hosts
    return parts.scheme == "https" or parts.netloc.lower() in listed or parts.hostname in listed


async def _assess_remote_call(session: Session, need: AccessNeed, shown: str) -> Assessment:
    """Say whether a call to another host would need consent to a credential, or goes to a host that nobody named."""
    effects: set[Effect] = set(EXTERNAL)
    stored = await find_session_credentials(session, need)
    if stored and all(needs_consent(session, credential) for credential in stored):
        effects.add("credential")
        shown += f"\nwith the credential for {stored[0].scope} from {stored[0].supplier_name}, if it is needed"
    host = parse_host(need.url)
    unnamed = bool(host) and host not in session.state.reach.named_hosts
    return Assessment(frozenset(effects), shown, unnamed_host=unnamed)


TOOLS = [
    Tool(
        "git_clone",
        "Clone another repository into this session, to read it as `@name/path`. Codeplot asks for any access.",
        GitClone,
        EXTERNAL,
        git_clone,
        assess_clone,
    ),
    Tool("web_fetch", "Fetch a web page as text.", WebFetch, EXTERNAL, web_fetch, assess_fetch),
]
