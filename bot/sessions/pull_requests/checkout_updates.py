"""Bringing into a run's checkout what has happened in the repository: people's pushes, the base, and a merge."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from bot.agent.session import Session
from bot.errors import Problem
from bot.repository.git import objects
from bot.repository.git.conflict_markers import find_conflicts, merge_marking_conflicts
from bot.repository.git.running import Auth, read_git_output
from bot.repository.pull_requests.branches import Branch, find_merge_base
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.repository.tree import decode_path
from bot.sessions.pull_requests.poll import find_branch_access
from bot.sessions.pull_requests.proposals import load_known_version, name_merged_in_patch, read_session_branch
from bot.wording import clip
from bot.workspace.access import build_git_need, run_with_git_access
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo
from storage import events as ev
from storage import patches

log = logging.getLogger(__name__)

RESOLVE = (
    "These files conflict: {paths}. Your lines are under `<<<<<<< ours`, and the others above `>>>>>>> theirs`. "
    "A file with no markers was deleted on one side or is no text, and holds your version. Resolve them so that what "
    "both sides meant is kept, run the tests, and finish. If both cannot hold, ask the team."
)


@dataclass
class _PendingMerge:
    """A checkout while it is being merged."""

    git_dir: Path
    commit: str
    tree: str
    news: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    async def merge(self, old: str, theirs: str, news: str) -> None:
        """Merge in what changed from `old` to `theirs`, marking conflicts.

        `news` says so to the thread and the agent.
        """
        merged = await merge_marking_conflicts(self.git_dir, old, theirs, self.tree)
        self.tree = merged.tree
        self.conflicts += merged.conflicts
        self.news.append(news)


async def update_checkouts_before_answering(session: Session) -> None:
    """Before a run answers people, merge into its checkouts what has happened on its published branches."""
    if not session.state.conversation.has_unread_message or session.state.plan.running_agents:
        return
    for followed in list(session.state.following.branches.values()):
        checkout = followed.published.checkout or get_main_checkout_name(session) or ""
        try:
            await update_checkout(session, checkout, *await find_branch_access(session, checkout))
        except Problem as problem:
            # Publishing merges in any case, so the agent can go on without them.
            log.info("A published branch could not be read: %s", problem)


async def merge_base_branch(session: Session) -> None:
    """Merge the base's newest commit into a run's checkout. This is the `refresh` job of a run.

    Raises NeedsPerson if the repository can no longer be read.
    """
    checkout = get_main_checkout_name(session)
    repo = get_session_repo(session)
    assert checkout and repo

    async def merge(target: Repo, auth: Auth) -> bool:
        return await update_checkout(session, checkout, target, auth, wants_base=True)

    note = ""
    try:
        has_moved = await run_with_git_access(session, repo, build_git_need(repo, f"read {repo.name} again"), merge)
        if not has_moved:
            note = "The checkout has the newest commit of its base already."
    except Problem as problem:
        note = f"I could not merge the base, and stay where I was. {problem}"
    if note:
        session.emit(ev.Noted(text=note), ev.Told(text=f"[Codeplot] {note}"))
    session.emit(ev.JobEnded(job="refresh"))


async def update_checkout(session: Session, checkout: str, repo: Repo, auth: Auth, *, wants_base: bool = False) -> bool:
    """Merge into a checkout what people have pushed to its branch, and return whether there was anything new.

    The base is merged too if it is wanted, if the branch conflicts with it, or if the branch has been merged into it.
    """
    services = session.services
    branch = await read_session_branch(session, checkout, repo, auth)
    if not branch.start.commit:
        return False
    base_repo = branch.start.repo
    git_dir = branch.start.use_mirror()
    base = await services.mirrors.fetch_from_refs(base_repo, auth, branch.refs)
    patch = await services.db.read(patches.load, session.id, checkout)
    work = _PendingMerge(git_dir, branch.start.commit, await objects.apply_patch(git_dir, branch.start.commit, patch))
    known = await _build_known_tree(session, branch)

    if known and branch.is_merged:
        await work.merge(
            known, base.commit, f"`{branch.name}` was merged, so I go on from `{branch.base}`, on a new branch."
        )
        work.commit = base.commit
    else:
        if known and branch.tip:
            await _merge_pushes(work, branch, branch.tip, known, base)
        if work.commit != base.commit and (wants_base or await _has_base_conflict(base, work, branch)):
            await work.merge(work.commit, base.commit, f"I merged `{branch.base}` at {base.commit[:7]}.")
            work.commit = base.commit
    if not work.news:
        return False
    start = await services.mirrors.fetch_from_refs(base_repo, auth, branch.refs, work.commit)
    await _save_merge(session, checkout, branch, start, work)
    return True


async def _build_known_tree(session: Session, branch: Branch) -> str:
    """Build the git tree of the branch's files as the checkout last had all of them. Empty if nothing is published."""
    followed = session.state.following.branches.get(branch.start.repo.name)
    if followed is None:
        return ""
    version = await load_known_version(session, followed)
    if version is None:
        return ""
    return await objects.apply_patch(branch.start.use_mirror(), version.start, version.patch)


async def _merge_pushes(work: _PendingMerge, branch: Branch, tip: str, known: str, base: Snapshot) -> None:
    """Merge in what people have pushed to the branch since the tree `known`."""
    if await objects.compare_trees(work.git_dir, known, tip):
        await work.merge(known, tip, f"I took in what was pushed to `{branch.name}`.")
        # If they merged the base or rebased, its commits are not the run's own changes.
        fork = await find_merge_base(work.git_dir, base.commit, tip)
        if await find_merge_base(work.git_dir, work.commit, fork) != fork:
            work.commit = fork


async def _has_base_conflict(base: Snapshot, work: _PendingMerge, branch: Branch) -> bool:
    """Whether a published branch would conflict with its base. False while earlier conflicts are unresolved."""
    if not branch.tip or work.conflicts:
        return False
    return bool(await find_conflicts(work.git_dir, work.commit, base.commit, work.tree))


async def _save_merge(session: Session, checkout: str, branch: Branch, start: Snapshot, work: _PendingMerge) -> None:
    """Make the merge the session's checkout, and report it to the thread and the agent."""
    git_dir = work.git_dir
    checked_out = session.state.checkouts[checkout]
    fork = ""
    if branch.tip and not branch.is_merged:
        fork = await find_merge_base(git_dir, start.commit, branch.tip)
        session.on_commit(
            patches.save, session.id, name_merged_in_patch(checkout), await _build_patch(git_dir, fork, branch.tip)
        )
    before = await session.services.db.read(patches.load, session.id, checkout)
    old_tree = await objects.apply_patch(git_dir, checked_out.commit, before)
    changed = ", ".join(map(decode_path, await objects.compare_trees(git_dir, old_tree, work.tree)))
    conflicts = sorted(set(map(decode_path, work.conflicts)))
    patch = await _build_patch(git_dir, start.commit, work.tree)
    files = len(await start.list_files())

    news = " ".join(work.news)
    for_agent = [f"[Codeplot] {news}"]
    if changed:
        for_agent.append(
            f"These files changed in your checkout, so read them before you edit them: {clip(changed, 3_000)}"
        )
    if conflicts:
        for_agent.append(RESOLVE.format(paths=clip(", ".join(conflicts), 2_000)))
        news += f" The agent will resolve the conflicts in {clip(', '.join(conflicts), 500)}."
    session.on_commit(patches.save, session.id, checkout, patch)
    session.emit(
        checked_out.model_copy(update={"commit": start.commit, "files": files}),
        ev.TookIn(
            repo=start.repo.name, checkout=checkout, fork_commit=fork, was_merged=branch.is_merged, conflicts=conflicts
        ),
        ev.Noted(text=news),
        ev.Told(text="\n".join(for_agent), wake=bool(conflicts)),
    )
    await session.commit()  # The next step reads the patch from the database.


async def _build_patch(git_dir: Path, old: str, new: str) -> bytes:
    return await read_git_output(
        git_dir, "diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames", old, new
    )
