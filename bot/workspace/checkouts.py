"""A session's repositories: the commits that it has proved its access to, and its edited copies of them."""

import math

from bot.agent.session import Session
from bot.agent.tool import Refused
from bot.errors import Problem
from bot.repository.clones.checkout import Checkout
from bot.repository.git.running import Auth
from bot.repository.pull_requests.host_api import is_known_to_be_public
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.repository.tree import Tree, split_repository_prefix
from bot.wording import format_count
from bot.workspace.access import build_git_need, run_with_git_access
from storage import events as ev
from storage import patches


def get_main_checkout_name(session: Session) -> str | None:
    """Return the name of the session's first checkout, or None if it has no repository."""
    return next(iter(session.state.checkouts), None)


def get_session_repo(session: Session, name: str | None = None) -> Repo | None:
    """Return the repository of a named checkout, by default the main one."""
    checked_out = session.state.checkouts.get(name or get_main_checkout_name(session) or "")
    if checked_out is None:
        return None
    return Repo.model_validate(checked_out.repo).apply_host_settings(session.services.settings.git_servers)


def locate_path(session: Session, path: str) -> tuple[str, str]:
    """Split a tool's path into the name of its checkout and the path within it.

    `@name/…` is in a repository that was cloned later. Any other path is in the main one.
    """
    name, rest = split_repository_prefix(path, session.state.checkouts)
    if name:
        return name, rest
    if (main := get_main_checkout_name(session)) is None:
        raise Refused("This session has no repository, so there are no files.")
    return main, path


def resolve_checkout_name(session: Session, given: str | None) -> str:
    """Return the name of the checkout that a tool's `@name` argument means. With none, it is the main one."""
    name = (given or "").strip("@/")
    if name and name not in session.state.checkouts:
        known = ", ".join(f"@{each}" for each in session.state.checkouts) or "none"
        raise Refused(f"There is no checkout @{name}. This session has: {known}.")
    return locate_path(session, f"@{name}" if name else "")[0]


async def check_out_repo(session: Session, repo: Repo, *, approved: bool = False) -> tuple[ev.CheckedOut, Snapshot]:
    """Fetch a repository, which proves access to it, and pin its commit. The caller logs the event."""
    need = build_git_need(
        repo.apply_host_settings(session.services.settings.git_servers), f"read {repo.name}", approved=approved
    )
    decides_on_search = session.role.leads_run and session.services.settings.web_search == "auto"

    async def fetch(target: Repo, auth: Auth) -> tuple[Snapshot, bool, bool]:
        fetched = await session.services.mirrors.fetch_snapshot(target, auth)
        is_private = auth != Auth()
        return fetched, is_private, decides_on_search and not is_private and await is_known_to_be_public(target)

    snapshot, is_private, is_public = await run_with_git_access(session, repo, need, fetch)
    name = repo.name.rpartition("/")[2] or "repo"
    if name in session.state.checkouts:
        name = f"{name}-{len(session.state.checkouts) + 1}"
    pinned = snapshot.repo.model_copy(update={"url": repo.url}).model_dump()
    files = len(await snapshot.list_files())
    checked_out = ev.CheckedOut(
        name=name, repo=pinned, commit=snapshot.commit, files=files, is_public=is_public, is_private=is_private
    )
    return checked_out, snapshot


async def open_snapshot(session: Session, name: str) -> Snapshot:
    """Open a checkout's repository at its pinned commit, fetching it again if this server lacks it."""
    mirrors = session.services.mirrors
    checked_out = session.state.checkouts[name]
    repo = Repo.model_validate(checked_out.repo)
    commit = checked_out.commit
    if snapshot := await mirrors.find_cached_snapshot(repo, commit):
        return snapshot
    need = build_git_need(repo.apply_host_settings(session.services.settings.git_servers), f"read {repo.name} again")
    return await run_with_git_access(
        session, repo, need, lambda target, auth: mirrors.fetch_snapshot(target, auth, commit)
    )


async def open_main_snapshot(session: Session) -> Snapshot | None:
    """Open the main repository at its pinned commit, which is what citations refer to."""
    name = get_main_checkout_name(session)
    if not name:
        return None
    return await open_snapshot(session, name)


async def open_current_tree(session: Session, name: str) -> Tree:
    """Open the files that the agent reads: the edited ones if there are edits, else the pinned commit."""
    if session.role.interviews or not await session.services.db.read(patches.load, session.id, name):
        return await open_snapshot(session, name)
    return await open_checkout(session, name)


async def open_checkout(session: Session, name: str, holder: str | None = None) -> Checkout:
    """Open the session's editable checkout, or that of the subagent whose session id is `holder`."""
    patch = await session.services.db.read(patches.load, holder or session.id, name)
    snapshot = await open_snapshot(session, name)
    checkout = await session.services.checkouts.open(holder or session.id, name, snapshot, patch)
    checkout.scanner.reuses_scans = True  # Only its own methods and the shell change it, and both tell its scanner.
    return checkout


async def save_checkout(session: Session, name: str, checkout: Checkout) -> None:
    """Store a checkout's edits as a patch, in one transaction with the result of the call that made them."""
    session.on_commit(patches.save, session.id, name, await checkout.build_patch())


async def list_edited_checkouts(session: Session) -> list[str]:
    """List the names of the session's checkouts that have edits."""
    db = session.services.db
    return [name for name in session.state.checkouts if await db.read(patches.load, session.id, name)]


async def build_session_diff(session: Session) -> str:
    """Build one diff of the edits in all of the session's checkouts."""
    names = await list_edited_checkouts(session)
    diffs = [await (await open_checkout(session, name)).render_diff() for name in names]
    if len(session.state.checkouts) > 1:
        diffs = [f"# In {name}\n{diff}" for name, diff in zip(names, diffs, strict=True)]
    return "\n".join(diffs)


def cut_page(session: Session, text: str, page: int) -> str:
    """Cut one page, counted from 1, out of a long text, and say how to read on."""
    size = compute_page_size(session)
    pages = max(math.ceil(len(text) / size), 1)
    if page > pages:
        raise Problem(f"There is no page {page}: the text has {format_count(pages, 'page')}.")
    shown = text[(page - 1) * size : page * size]
    if page == pages:
        return shown
    return f"{shown}\n[Page {page} of {pages}. Read on with page={page + 1}.]"


def compute_page_size(session: Session) -> int:
    """Compute how many characters one tool result may take: about a seventh of the context budget."""
    return max(3_000, min(session.context.budget // 2, 40_000))
