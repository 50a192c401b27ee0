"""Fetch one commit of another repository with a person's own git: their credentials, proxies and rewritten URLs."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import Problem
from bot.repository.failures import AccessDenied
from bot.repository.git.environment import SAFE_SETTINGS
from bot.repository.reading.versions import open_local_git

if TYPE_CHECKING:
    from bot.repository.repo import Repo

_FETCHED_REF = "refs/codeplot/fetched"
_ACCESS_SETTINGS = r"^(credential\.|http\.|url\.|core\.(sshcommand|askpass)$)"
# A hook is given some of these, and they would point git at the clone that the hook runs in.
_CLONE_VARIABLE = re.compile(r"GIT_(DIR|WORK_TREE|COMMON_DIR|CONFIG|INDEX_FILE|\w*OBJECT_DIRECTOR\w+|QUARANTINE_PATH)")
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
_SHORT_COMMIT = re.compile(r"[0-9a-f]{7,39}")
_NO_SUCH_REF = re.compile(r"couldn't find remote ref|not our ref|unadvertised object")
_NO_CREDENTIAL = re.compile(r"could not read (Username|Password)|Permission denied \(")
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


class MissingRef(Problem):
    """The remote answered, and has no such branch, tag or commit."""


class MissingCredential(AccessDenied):
    """The remote wants a password or a key, and git had none that it could use without asking."""


class PersonalFetch:
    """Fetches as git would in the person's `clone`. All its fetches together end within `seconds`.

    Without `uses_helpers`, no program is asked for a password.
    """

    def __init__(self, clone: Path, seconds: float, *, may_prompt: bool, uses_helpers: bool = True) -> None:
        self._clone = clone
        self._deadline = time.monotonic() + seconds
        self.may_prompt = may_prompt
        self._environment = {name: value for name, value in os.environ.items() if not _CLONE_VARIABLE.fullmatch(name)}
        self._environment["LC_ALL"] = "C"
        if not may_prompt:
            self._environment |= _NO_PROMPTS
        self._settings = dict(SAFE_SETTINGS)
        if not uses_helpers:
            self._environment["GIT_ASKPASS"] = ""
            self._settings["credential.helper"] = ""

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def fetch_commit(self, repo: "Repo", git_dir: Path) -> str:
        """Fetch a repository's ref, or its default branch, into a bare repository. Returns the commit's id."""
        wanted = _FETCHED_REF
        try:
            self._fetch(repo, git_dir, "--depth=1", [f"+{repo.ref or 'HEAD'}:{_FETCHED_REF}"])
        except MissingRef:
            if not repo.ref or not _SHORT_COMMIT.fullmatch(repo.ref):
                raise
            # A host gives a commit only by its whole id, so a short one is looked for in the history.
            self._fetch(repo, git_dir, "--depth=2147483647", ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
            wanted = repo.ref
        with open_local_git(git_dir) as git:
            commit = git.find_commit(wanted)
        if commit is None:
            raise _build_missing_ref(repo)
        return commit

    def _fetch(self, repo: "Repo", git_dir: Path, depth: str, refspecs: Sequence[str]) -> None:
        from bot.repository.git.errors import explain_git_failure

        environment = dict(self._environment)
        options = []
        for number, (key, value) in enumerate([*self._list_clone_settings(git_dir), *self._settings.items()]):
            environment[f"CODEPLOT_GIT_VALUE_{number}"] = value
            options.append(f"--config-env={key}=CODEPLOT_GIT_VALUE_{number}")
        fetching = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", depth, "--", repo.url, *refspecs]
        try:
            ended = self._run_git([*options, f"--git-dir={git_dir}", *fetching], git_dir, environment)
        except subprocess.TimeoutExpired:
            raise Problem(f"{repo.host or repo.url} did not answer in time.") from None
        if ended.returncode == 0:
            return
        errors = _PASSWORD.sub("", ended.stderr.decode(errors="replace"))
        if _NO_SUCH_REF.search(errors):
            raise _build_missing_ref(repo)
        problem = explain_git_failure(repo, errors, pushing=False)
        if isinstance(problem, AccessDenied) and _NO_CREDENTIAL.search(errors):
            raise MissingCredential(str(problem))
        raise problem

    def _list_clone_settings(self, git_dir: Path) -> list[tuple[str, str]]:
        """List the settings for access that hold only in the clone: its own, and those of an `includeIf`."""

        def list_rows(folder: Path) -> list[str]:
            command = ["git", "config", "-z", "--get-regexp", _ACCESS_SETTINGS]
            listed = subprocess.run(command, cwd=folder, env=self._environment, capture_output=True)
            return os.fsdecode(listed.stdout).split("\0")[:-1]

        everywhere = list_rows(git_dir)
        rows = (row.partition("\n") for row in list_rows(self._clone) if row not in everywhere)
        return [(key, value) for key, _, value in rows]

    def _run_git(
        self, arguments: Sequence[str], folder: Path, environment: dict[str, str]
    ) -> subprocess.CompletedProcess[bytes]:
        # In a session of its own, ssh has no terminal to ask on.
        process = subprocess.Popen(
            ["git", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=not self.may_prompt,
        )
        with process:
            try:
                _, errors = process.communicate(timeout=self.seconds_left)
            finally:
                if process.poll() is None:
                    self._stop_git(process)
        return subprocess.CompletedProcess(arguments, process.returncode, b"", errors)

    def _stop_git(self, process: subprocess.Popen[bytes]) -> None:
        """Stop git and, where it leads a group, its helpers. Asked like this, it removes its lock files."""
        if self.may_prompt or not hasattr(os, "killpg"):
            process.terminate()
        else:
            os.killpg(process.pid, signal.SIGTERM)


def _build_missing_ref(repo: "Repo") -> MissingRef:
    if repo.ref is None:
        return MissingRef(f"{repo.name} has no commit on its default branch.")
    return MissingRef(f"{repo.name} has no branch, tag or commit `{repo.ref}`.")
