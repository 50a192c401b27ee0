"""The steps of publishing in a row, as a session takes them when it keeps no earlier version."""

from bot.repository.git.commits import CommitMessage, Committer
from bot.repository.pull_requests.branches import Earlier, read_branch
from bot.repository.pull_requests.publishing import changes_of_files, changes_of_patch, combine, push, retry_lost_race


@retry_lost_race
async def push_branch(mirrors, repo, auth, *, branch, message, build):
    """Pushes the files that `build` makes from the base as it is now."""
    found = await read_branch(mirrors, repo, auth, branch, Earlier())
    wanted = await changes_of_files(found.start, await build(found.start))
    return await push(found, auth, await combine(found, wanted), CommitMessage(message), Committer())


@retry_lost_race
async def push_patch(mirrors, snapshot, auth, *, branch, message, patch):
    """Pushes a checkout's changes on top of their commit."""
    found = await read_branch(mirrors, snapshot.repo, auth, branch, Earlier(), snapshot.commit)
    wanted = await changes_of_patch(found.start, patch)
    return await push(found, auth, await combine(found, wanted), CommitMessage(message), Committer())
