"""The copy of an inherited repository in the person's cache, with when it was fetched and how the last try ended."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from bot.errors import Problem
from bot.register.inheritance.config import Source
from bot.repository.failures import AccessDenied
from bot.repository.reading.personal_fetch import MissingCredential, MissingRef, PersonalFetch
from bot.repository.reading.versions import open_local_git

REFRESH_SECONDS = 3600


class SourceCopy:
    """One URL and ref. All of a person's clones share it, and each needs its own consent to read it."""

    def __init__(self, source: Source) -> None:
        assert source.repo
        self._repo = source.repo
        name = hashlib.sha256(os.fsencode(source.written)).hexdigest()[:32]
        self._folder = user_cache_path("codeplot") / "inherited" / name
        self.git_dir = self._folder / "copy.git"
        self._fetched = self._folder / "fetched"  # It holds the commit, and its time is that of the fetch.
        self._failed = self._folder / "failed"  # It is there if the last try failed, and its time is that try's.
        self._refused = self._folder / "refused"  # It holds a refusal, until a fetch succeeds.
        self._typed = self._folder / "typed"  # It is there if the person may have to type a password for each fetch.

    def read_commit(self) -> str:
        """Read the commit that was last fetched. Empty if there is none."""
        return _read_note(self._fetched)

    def read_refusal(self) -> str:
        """Read why the host no longer gives this repository. Empty if it has not refused."""
        return _read_note(self._refused)

    def read_failure(self) -> str:
        """Read why the last fetch failed. Empty if it did not."""
        return _read_note(self._failed)

    def measure_age(self) -> float:
        """Measure the seconds since the last fetch that succeeded."""
        return _measure_age(self._fetched)

    def is_due(self) -> bool:
        """Whether an hour has passed since the last try."""
        return min(_measure_age(self._fetched), _measure_age(self._failed)) >= REFRESH_SECONDS

    def fetch(self, fetching: PersonalFetch) -> None:
        """Bring the copy up to date, and note how that went. Raises Problem if it fails."""
        from filelock import FileLock, Timeout

        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder / "lock", timeout=fetching.seconds_left):
                self._fetch_and_note(fetching)
        except Timeout:
            raise Problem("Another command is still fetching it.") from None
        except OSError as error:
            raise Problem(f"{self._folder} could not be written: {error.strerror}.") from None

    def note_whether_password_is_needed(self, without_password: PersonalFetch) -> None:
        """Note whether the fetch that has just succeeded took a password, by trying it without one."""
        with suppress(Problem, OSError):
            try:
                without_password.fetch_commit(self._repo, self.git_dir)
            except MissingCredential:
                self._typed.touch()
            else:
                self._typed.unlink(missing_ok=True)

    def _fetch_and_note(self, fetching: PersonalFetch) -> None:
        try:
            self._replace_if_damaged()
            commit = fetching.fetch_commit(self._repo, self.git_dir)
        except Problem as problem:
            if isinstance(problem, MissingCredential) and self._typed.exists() and not fetching.may_prompt:
                # The host has not turned the person away: git could not ask them.
                _write_note(self._failed, "It takes a password, so run `codeplot decisions sync` to refresh it.")
                raise
            _write_note(self._failed, str(problem))
            if isinstance(problem, AccessDenied | MissingRef):
                _write_note(self._refused, str(problem))
            raise
        _write_note(self._fetched, commit)
        self._failed.unlink(missing_ok=True)
        self._refused.unlink(missing_ok=True)

    def _replace_if_damaged(self) -> None:
        """Start with an empty repository, unless the last commit is there whole."""
        with open_local_git(self._folder) as git:
            commit = self.read_commit()
            checking = ("--git-dir", self.git_dir.name, "fsck", "--no-dangling")
            if commit.isalnum() and git.try_command(*checking, commit) is not None:
                return
            self._fetched.unlink(missing_ok=True)
            shutil.rmtree(self.git_dir, ignore_errors=True)
            git.read_fields(git.start_command("init", "--quiet", "--bare", "--template=", self.git_dir.name))


def _read_note(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _write_note(path: Path, text: str) -> None:
    """Write a small file so that another command never reads half of it."""
    draft = path.with_suffix(".new")
    draft.write_text(text, encoding="utf-8", errors="replace")
    draft.replace(path)


def _measure_age(path: Path) -> float:
    """Measure the seconds since a file was written. A clock that was set back makes it no younger."""
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return float("inf")
