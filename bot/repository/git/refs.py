"""Asking a remote what it has, which is also the proof that the asker may read it."""

import re
from dataclasses import dataclass

from bot.errors import Problem
from bot.repository.git.running import Auth, run_remote_git
from bot.repository.repo import Repo

COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class ResolvedRef:
    """What a ref stands for. `source` is the remote's name for it, and None for a bare commit."""

    repo: Repo
    commit: str
    source: str | None
    branch: str | None = None


@dataclass(frozen=True)
class Refs:
    """The branches and tags of a remote, each with its commit. `head` is the commit of its HEAD."""

    head: str | None
    default_branch: str
    branches: dict[str, str]
    tags: dict[str, str]

    def resolve_ref(self, repo: Repo) -> ResolvedRef:
        """Finds the commit that a repository's ref stands for. Raises NoSuchRef."""
        if repo.ref is None or repo.ref == "HEAD":
            tip = self.branches.get(self.default_branch, "")
            if self.head and self.head != tip:
                return ResolvedRef(repo, self.head, "HEAD")
            return ResolvedRef(repo, tip, f"refs/heads/{self.default_branch}", self.default_branch or None)
        # A browser URL does not say where a branch with slashes ends and the folder starts.
        folders = []
        if repo.folder:
            folders = repo.folder.split("/")
        for taken in range(len(folders) + 1):
            name = "/".join([repo.ref, *folders[:taken]])
            resolved = repo.model_copy(update={"ref": name, "folder": "/".join(folders[taken:]) or None})
            branch = name.removeprefix("refs/heads/")
            if branch in self.branches:
                return ResolvedRef(resolved, self.branches[branch], f"refs/heads/{branch}", branch)
            tag = name.removeprefix("refs/tags/")
            if tag in self.tags:
                return ResolvedRef(resolved, self.tags[tag], f"refs/tags/{tag}")
        if re.fullmatch(r"[0-9a-fA-F]{7,64}", repo.ref):
            return ResolvedRef(repo, repo.ref.lower(), None)
        raise build_missing_ref_error(repo, repo.ref)


class NoSuchRef(Problem):
    """The remote answered, and has no such branch, tag or commit."""


def build_missing_ref_error(repo: Repo, ref: str) -> Problem:
    return NoSuchRef(f"{repo.name} has no branch, tag or commit `{ref}`. Check the name, or leave it out.")


async def list_refs(repo: Repo, auth: Auth) -> Refs:
    """Asks a remote for its branches, its tags and its default branch."""
    output = await run_remote_git(repo, auth, ["ls-remote", "--symref"], ["HEAD", "refs/heads/*", "refs/tags/*"])
    head = None
    default = ""
    branches = {}
    tags = {}
    for line in output.decode(errors="replace").split("\n"):
        value, _, name = line.partition("\t")
        if name == "HEAD" and value.startswith("ref: refs/heads/"):
            default = value.removeprefix("ref: refs/heads/")
        elif not COMMIT_ID.fullmatch(value):
            continue
        elif name == "HEAD":
            head = value
        elif name.startswith("refs/heads/"):
            branches[name.removeprefix("refs/heads/")] = value
        elif name.startswith("refs/tags/"):
            # An annotated tag's commit comes after it, and so replaces it.
            tags[name.removeprefix("refs/tags/").removesuffix("^{}")] = value
    if default not in branches:
        # HEAD is detached, or names a branch that was never pushed.
        default = next((name for name in ("main", "master", *branches) if name in branches), "")
    return Refs(head, default, branches, tags)
