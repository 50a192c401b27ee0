"""Making and inspecting real git repositories, whatever the machine's own git configuration says."""

import os
import subprocess
import tempfile
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Ana",
    "GIT_AUTHOR_EMAIL": "ana@example.org",
    "GIT_COMMITTER_NAME": "Ana",
    "GIT_COMMITTER_EMAIL": "ana@example.org",
}


def git(repository, *arguments):
    command = ["git", "-C", str(repository), "-c", "core.quotePath=false", *map(str, arguments)]
    finished = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, errors="replace")
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def make_repository(path, files=None, *, branch="main", bare=False):
    """A repository with one commit of these files, or with no commit."""
    path.mkdir(parents=True)
    git(path, "init", "--quiet", "--template=", f"--initial-branch={branch}", *(["--bare"] if bare else []))
    if files:
        commit(path, files)
    return path


def commit(repository, files, *, branch=None, message="Change some files"):
    """Commits text, bytes, a Path (a symlink to it) or None (a deletion) at each name, and gives the commit's id."""
    if not (repository / ".git").exists():
        with tempfile.TemporaryDirectory() as clone:
            git(clone, "clone", "--quiet", "--template=", repository, ".")
            made = commit(Path(clone), files, branch=branch, message=message)
            git(clone, "push", "--quiet", "origin", "HEAD")
            return made
    if branch:
        exists = git(repository, "branch", "--all", "--list", branch, f"origin/{branch}")
        git(repository, "switch", "--quiet", *([] if exists else ["--create"]), branch)
    for name, content in files.items():
        path = repository / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "--quiet", "--message", message)
    return git(repository, "rev-parse", "HEAD")
