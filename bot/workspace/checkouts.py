"""A session's repositories: the commits that it has proved its access to, and its edited copies of them."""

from bot.agent.session import Session
from bot.agent.tool import Refused
from bot.errors import Problem
from bot.repository.clones.checkout_store import Checkout
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.repository.tree import Tree
from bot.wording import count
from bot.workspace.access import git_need, with_git
from storage import events as ev
from storage import patches


def main_name(session: Session) -> str | None:
    return next(iter(session.state.checkouts), None)


def repo_of(session: Session, name: str | None = None) -> Repo | None:
    checked_out = session.state.checkouts.get(name or main_name(session) or "")
    return Repo.model_validate(checked_out.repo).on(session.services.settings.git_servers) if checked_out else None


def locate(session: Session, path: str) -> tuple[str, str]:
    """The checkout that a path is in, and the path within it. `@name/…` is in a repository that was cloned later."""
    name, _, rest = path.removeprefix("@").partition("/")
    if path.startswith("@") and name in session.state.checkouts:
        return name, rest
    if (main := main_name(session)) is None:
        raise Refused("This session has no repository, so there are no files.")
    return main, path


def checkout_named(session: Session, given: str | None) -> str:
    """The checkout that a tool's `@name` argument means. With none, it is the main one."""
    name = (given or "").strip("@/")
    if name and name not in session.state.checkouts:
        known = ", ".join(f"@{each}" for each in session.state.checkouts) or "none"
        raise Refused(f"There is no checkout @{name}. This session has: {known}.")
    return locate(session, f"@{name}" if name else "")[0]


async def check_out(session: Session, repo: Repo, *, approved: bool = False) -> tuple[ev.CheckedOut, Snapshot]:
    """Prove access at the remote, and pin the commit. The caller logs the event."""
    need = git_need(repo.on(session.services.settings.git_servers), f"read {repo.name}", approved=approved)
    snapshot = await with_git(session, repo, need, session.services.mirrors.sync)
    name = repo.name.rpartition("/")[2] or "repo"
    if name in session.state.checkouts:
        name = f"{name}-{len(session.state.checkouts) + 1}"
    pinned = snapshot.repo.model_copy(update={"url": repo.url}).model_dump()
    return ev.CheckedOut(name=name, repo=pinned, commit=snapshot.commit, files=len(await snapshot.files())), snapshot


async def snapshot_of(session: Session, name: str) -> Snapshot:
    mirrors, checked_out = session.services.mirrors, session.state.checkouts[name]
    repo, commit = Repo.model_validate(checked_out.repo), checked_out.commit
    if snapshot := await mirrors.cached(repo, commit):
        return snapshot
    need = git_need(repo.on(session.services.settings.git_servers), f"read {repo.name} again")
    return await with_git(session, repo, need, lambda target, auth: mirrors.sync(target, auth, commit))


async def pinned_tree(session: Session) -> Snapshot | None:
    """The main repository at its commit, which is what citations refer to."""
    name = main_name(session)
    return await snapshot_of(session, name) if name else None


async def tree_of(session: Session, name: str) -> Tree:
    """What the agent reads: the edited files if there are edits, else the commit."""
    if session.role.interviews or not await session.services.db.read(patches.load, session.id, name):
        return await snapshot_of(session, name)
    return await checkout_of(session, name)


async def checkout_of(session: Session, name: str, holder: str | None = None) -> Checkout:
    """The session's own checkout, or that of the subagent whose session is `holder`."""
    patch = await session.services.db.read(patches.load, holder or session.id, name)
    return await session.services.checkouts.open(holder or session.id, name, await snapshot_of(session, name), patch)


async def save(session: Session, name: str, checkout: Checkout) -> None:
    """The patch is stored in one transaction with the result of the call that made it."""
    session.also(patches.save, session.id, name, await checkout.patch())


async def edited(session: Session) -> list[str]:
    db = session.services.db
    return [name for name in session.state.checkouts if await db.read(patches.load, session.id, name)]


async def diff_of(session: Session) -> str:
    names = await edited(session)
    diffs = [await (await checkout_of(session, name)).diff() for name in names]
    if len(session.state.checkouts) > 1:
        diffs = [f"# In {name}\n{diff}" for name, diff in zip(names, diffs, strict=True)]
    return "\n".join(diffs)


def paged(session: Session, text: str, page: int) -> str:
    """One page of a long text, counted from 1."""
    size = page_size(session)
    pages = max(-(-len(text) // size), 1)
    if page > pages:
        raise Problem(f"There is no page {page}: the text has {count(pages, 'page')}.")
    shown = text[(page - 1) * size : page * size]
    return f"{shown}\n[Page {page} of {pages}. Read on with page={page + 1}.]" if page < pages else shown


def page_size(session: Session) -> int:
    """How many characters one tool result may take: about a seventh of the context budget."""
    return max(3_000, min(session.context.budget // 2, 40_000))
