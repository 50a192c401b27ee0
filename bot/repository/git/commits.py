"""Making a commit under the operator's chosen name, signed if they gave a key."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.repository.disk import make_scratch_folder
from bot.repository.failures import GitProblem, summarize_errors
from bot.repository.git.environment import AUTHOR_EMAIL
from bot.repository.git.running import run_git

BRANCH_TRAILER = "Codeplot-Branch"


@dataclass(frozen=True)
class Committer:
    """Whose name Codeplot's commits carry, and the SSH key that signs them."""

    name: str = "Codeplot"
    email: str = AUTHOR_EMAIL
    signing_key: str | None = field(default=None, repr=False)

    @classmethod
    def from_author(cls, author: str | None, signing_key: str | None) -> "Committer":
        """Builds a committer from an author of the form `Name <address>`. With no author, it is Codeplot itself."""
        if author is None:
            return cls(signing_key=signing_key)
        name, _, email = author.removesuffix(">").partition("<")
        return cls(name.strip(), email, signing_key)


@dataclass(frozen=True)
class CommitMessage:
    text: str
    signed_off: bool = False


async def make_commit(
    git_dir: Path, tree: str, parents: Sequence[str], branch: str, message: CommitMessage, committer: Committer
) -> str:
    """Commits a tree, with a trailer that names the branch, and returns the commit's id. It moves no ref."""
    trailers = [f"{BRANCH_TRAILER}: {branch}"]
    if message.signed_off:
        trailers.append(f"Signed-off-by: {committer.name} <{committer.email}>")
    text = "\n".join([message.text.strip(), "", *trailers, ""]).replace("\0", "").encode(errors="replace")
    options = []
    for parent in parents:
        options += ["-p", parent]
    env = {
        "GIT_AUTHOR_NAME": committer.name,
        "GIT_AUTHOR_EMAIL": committer.email,
        "GIT_COMMITTER_NAME": committer.name,
        "GIT_COMMITTER_EMAIL": committer.email,
    }
    settings = {}
    async with make_scratch_folder() as folder:
        if committer.signing_key:
            key = folder / "key"
            key.touch(mode=0o600)
            await asyncio.to_thread(key.write_text, committer.signing_key)
            settings = {"gpg.format": "ssh", "user.signingKey": str(key)}
            options.append("-S")
        try:
            made = await run_git("commit-tree", *options, tree, git_dir=git_dir, stdin=text, env=env, settings=settings)
        finally:
            (folder / "key").unlink(missing_ok=True)
    if made.code == 0:
        return made.output.decode().strip()
    if committer.signing_key:
        advice = "CODEPLOT_GIT_SIGNING_KEY must be an SSH key with no passphrase, and ssh-keygen must be installed."
        raise GitProblem(f"The commit could not be signed. {advice}")
    raise GitProblem(f"The commit could not be made: {summarize_errors(made.errors)}")
