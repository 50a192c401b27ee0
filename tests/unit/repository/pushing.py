"""The steps of publishing in a row, as a session takes them when it keeps no earlier version."""

from bot.repository.git.commits import CommitMessage, Committer
from bot.repository.pull_requests.branches import LastPublication, read_branch
from bot.repository.pull_requests.publishing import (
    combine_with_branch,
    commit_and_push,
    retry_lost_race,
    store_files_as_changes,
    store_patch_as_changes,
)


@retry_lost_race
async def push_branch(mirrors, repo, auth, *, branch, message, build):
    """Pushes the files that `build` makes from the base as it is now."""
    found = await read_branch(mirrors, repo, auth, branch, LastPublication())
    wanted = await store_files_as_changes(found.start, await build(found.start))
    return await commit_and_push(
        found, auth, await combine_with_branch(found, wanted), CommitMessage(message), Committer()
    )


@retry_lost_race
async def push_patch(mirrors, snapshot, auth, *, branch, message, patch):
    """Pushes a checkout's changes on top of their commit."""
    found = await read_branch(mirrors, snapshot.repo, auth, branch, LastPublication(), snapshot.commit)
    wanted = await store_patch_as_changes(found.start, patch)
    return await commit_and_push(
        found, auth, await combine_with_branch(found, wanted), CommitMessage(message), Committer()
    )
