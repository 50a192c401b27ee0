"""What a session inherits. Each source is a checkout, proved and pinned with the session's own access."""

from contextlib import suppress
from dataclasses import replace

from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.tool import NeedsPerson
from bot.documents.joined_tree import JoinedTree
from bot.errors import Problem
from bot.register.inheritance.config import Source
from bot.repository.failures import AccessDenied
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.allowed_repos import require_allowed_repo
from bot.workspace.checkouts import check_out_repo, get_main_checkout_name, open_snapshot
from bot.workspace.organisation.inheritance import NOT_OPEN, Fetched, InheritedSources, open_sources
from storage import events as ev


async def check_out_named_repo(session: Session, repo: Repo) -> tuple[ev.CheckedOut, Snapshot]:
    """Fetch a repository that a config names, if it is allowed and open to the session. Nobody is asked for access."""
    try:
        return await check_out_repo(session, require_allowed_repo(repo, session.services.settings))
    except NeedsPerson:
        raise AccessDenied(NOT_OPEN) from None


async def check_out_sources(
    session: Session, main: ev.CheckedOut, own: Snapshot
) -> tuple[list[ev.CheckedOut], InheritedSources]:
    """Fetch the sources that the main checkout's config names, asking nobody. The caller logs the events."""
    events: dict[str, ev.CheckedOut] = {}

    async def fetch(source: Source, repo: Repo) -> Fetched:
        checked_out, snapshot = await check_out_named_repo(session, repo)
        name = find_source_checkout(session.state, source.name) or source.name
        if name == main.name or (name in session.state.checkouts and not session.state.checkouts[name].inherited_as):
            name = f"{name}.inherited"
        events[source.name] = checked_out.model_copy(update={"name": name, "inherited_as": source.name})
        return Fetched(snapshot, checked_out.is_private)

    inherited = await open_sources(own, fetch)
    return [events[name] for name in inherited.opened if name in events], inherited


def find_source_checkout(state: State, source: str) -> str | None:
    """Find the name of the checkout of an inherited source. None if it is missing, or is a plain folder."""
    return next((name for name, each in state.checkouts.items() if source and each.inherited_as == source), None)


async def open_session_sources(session: Session, checkout: str | None = None) -> InheritedSources | None:
    """Open what a checkout inherits, at the commits that the session has pinned. None if it has no repository."""
    checkout = checkout or get_main_checkout_name(session)
    if checkout is None:
        return None

    async def fetch(source: Source, repo: Repo) -> Fetched:
        name = find_source_checkout(session.state, source.name)
        if name is None or Repo.model_validate(session.state.checkouts[name].repo).key != repo.key:
            raise AccessDenied(NOT_OPEN)
        try:
            return Fetched(await _open_with_links(session, name), session.state.checkouts[name].is_private)
        except NeedsPerson:
            raise AccessDenied(NOT_OPEN) from None

    return await open_sources(await _open_with_links(session, checkout), fetch)


async def is_governed(session: Session, repo: Repo) -> bool:
    """Return whether the session's repository says that it governs this one, which counts as a member's naming it."""
    inherited = await open_session_sources(session)
    return inherited is not None and any(each.repo.key == repo.key for each in inherited.config.governs)


async def _open_with_links(session: Session, name: str) -> Snapshot:
    """Open a checkout's commit with an address that knows its kind of host, and so can build links."""
    snapshot = await open_snapshot(session, name)
    return replace(snapshot, repo=snapshot.repo.apply_host_settings(session.services.settings.git_servers))


async def open_cited_tree(session: Session) -> JoinedTree | None:
    """Open all that a session may cite: each of its repositories, and its inherited records. None if it has none."""
    inherited = await open_session_sources(session)
    if inherited is None:
        return None
    main, *others = session.state.checkouts
    snapshots = {main: inherited.own}
    for name in others:
        with suppress(NeedsPerson, Problem):  # What cites it is then reported as unverified.
            snapshots[name] = await _open_with_links(session, name)
    roots = dict.fromkeys(inherited.missing, "")
    for name, opened in inherited.opened.items():
        roots[name] = f"{opened.folder}/" if opened.folder else f"@{find_source_checkout(session.state, name)}/"
    return JoinedTree(snapshots, await inherited.load_register(session.state.started.adr_folder), roots)
