"""Open a clone's sources on a laptop or in CI: submodules from the disk, and URLs from the person's cache."""

import os
import re
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import Problem
from bot.register.inheritance.config import Source
from bot.register.inheritance.sources import refuse_self_inheritance
from bot.register.inheritance.submodules import find_submodule_commit
from bot.repository.reading.personal_git import PersonalGit, open_work_tree
from bot.repository.reading.versions import FileSet, LocalGit, list_committed_files, open_local_git
from bot.repository.reading.working_files import WorkingFiles
from bot.wording import format_count

if TYPE_CHECKING:
    from bot.register.inheritance.copies import SourceCopy
    from bot.repository.reading.personal_fetch import PersonalFetch

_RUN_SYNC = "Run `codeplot decisions sync`."
_REFRESH_SECONDS = 20
_SYNC_SECONDS = 600
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


class PersonalSources(ExitStack):
    """The sources of one clone. Use it in a `with`, which ends the git processes that read them.

    With `offline`, it never reaches the network. `url` is the address of a clone that has no remotes.
    """

    def __init__(self, git: LocalGit, *, offline: bool = False, url: str | None = None) -> None:
        super().__init__()
        self._git = git
        self._offline = offline
        self._url = url
        self._opened: dict[str, FileSet] = {}
        self.ages: dict[str, str] = {}
        """How long ago each opened URL was fetched, in words, by the source's name."""
        self.notes: list[str] = []
        """A sentence for each copy that may be out of date."""

    @cached_property
    def _own_urls(self) -> list[str]:
        """The URL of each remote, since a fork goes by its upstream's name too."""
        if self._url:
            return [self._url]
        rows = self._git.try_command("config", "--get-regexp", r"^remote\..*\.url$") or ""
        return [row.partition(" ")[2] for row in rows.splitlines()]

    @property
    def repo_names(self) -> list[str]:
        """The `owner/name` that each of the clone's remotes gives it."""
        return [_parse_repo_name(url) for url in self._own_urls]

    @cached_property
    def _git_dir(self) -> Path:
        """The `.git` that all the clone's work trees share."""
        return self._git.folder / (self._git.try_command("rev-parse", "--git-common-dir") or ".git")

    @cached_property
    def _refreshing(self) -> "PersonalFetch":
        from bot.repository.reading.personal_fetch import PersonalFetch

        return PersonalFetch(self._git.folder, _REFRESH_SECONDS, may_prompt=False)

    def open_source(self, source: Source) -> FileSet:
        """Open a URL or a submodule as it is now. Raises Problem for one that is missing."""
        if source.written not in self._opened:
            if source.repo is None:
                self._opened[source.written] = WorkingFiles(self._open_submodule(source))
            else:
                self._opened[source.written] = self._open_copy(source)
        return self._opened[source.written]

    def open_source_at(self, commit: str, source: Source) -> FileSet:
        """Open a source as a commit has it. That matters only for a submodule."""
        pinned = source.folder and find_submodule_commit(self._git, commit, source.folder)
        if not pinned:
            return self.open_source(source)
        submodule = self._open_submodule(source)
        if submodule.find_commit(pinned) is None:
            raise Problem(f"Its submodule lacks a commit. Run `git -C {source.folder} fetch origin {pinned}`.")
        return list_committed_files(submodule, pinned)

    def sync_source(self, source: Source) -> str:
        """Let this clone use a source, and fetch it now. Returns what to tell the person, or raises Problem."""
        from bot.register.inheritance.consent import record_consent
        from bot.register.inheritance.copies import SourceCopy
        from bot.repository.reading.personal_fetch import PersonalFetch

        record_consent(self._git_dir, source)
        copy = SourceCopy(source)
        fetching = PersonalFetch(self._git.folder, _SYNC_SECONDS, may_prompt=os.isatty(0))
        try:
            copy.fetch(fetching)
        except Problem as problem:
            if copy.read_commit() and not copy.read_refusal():
                raise Problem(f"{problem} The copy fetched {_format_age(copy.measure_age())} is used.") from None
            raise
        if fetching.may_prompt:
            copy.note_whether_password_is_needed(
                PersonalFetch(self._git.folder, _REFRESH_SECONDS, may_prompt=False, uses_helpers=False)
            )
        return f"{source.name}: fetched {source.written}, at {copy.read_commit()[:12]}."

    def refuse_self(self, source: Source) -> None:
        """Raise BadConfig if a source's URL is this clone's own folder, or its `origin`."""
        from bot.repository.address import parse_repo

        if source.repo is None:
            return
        origin = self._url or self._git.try_command("config", "--get", "remote.origin.url") or ""
        keys = [str(self._git.folder), str(self._git_dir)]
        with suppress(Problem):
            keys.append(parse_repo(re.sub(r"^(https?://)[^/]*@", r"\1", origin)).key)
        refuse_self_inheritance(source, keys)

    def _open_submodule(self, source: Source) -> PersonalGit:
        folder = self._git.folder.resolve() / source.folder
        if folder.resolve() != folder:
            raise Problem(f"`{source.folder}` is behind a link, which is not followed.")
        if not (folder / ".git").exists():
            advice = "If it is a submodule, run `git submodule update --init`."
            raise Problem(f"There are no files in `{source.folder}`. {advice}")
        return self.enter_context(open_work_tree(folder))

    def _open_copy(self, source: Source) -> FileSet:
        from bot.register.inheritance.consent import has_consent
        from bot.register.inheritance.copies import SourceCopy

        self.refuse_self(source)
        if not has_consent(self._git_dir, source):
            raise Problem(f"This clone has not fetched {source.written}. {_RUN_SYNC}")
        copy = SourceCopy(source)
        if not self._offline and copy.is_due() and self._refreshing.seconds_left:
            with suppress(Problem):  # The copy has noted the cause.
                copy.fetch(self._refreshing)
        commit = copy.read_commit()
        if copy.read_refusal() or not commit:
            cause = copy.read_refusal() or copy.read_failure() or "There is no copy of it."
            raise Problem(f"{cause} {_RUN_SYNC}")
        try:
            files = list_committed_files(self.enter_context(open_local_git(copy.git_dir)), commit)
        except Problem:
            raise Problem(f"Its copy is damaged. {_RUN_SYNC}") from None
        self._note_age(source, copy)
        return files

    def _note_age(self, source: Source, copy: "SourceCopy") -> None:
        age = self.ages[source.name] = _format_age(copy.measure_age())
        if copy.read_failure() or copy.is_due():
            self.notes.append(f"`{source.name}` is read from a copy fetched {age}. {copy.read_failure()}".rstrip())


def _parse_repo_name(url: str) -> str:
    """Read `owner/name` from a remote's URL, in any form that git takes. Of a folder, it is the last two parts."""
    url = url.replace("\\", "/").rstrip("/").removesuffix(".git").rstrip("/")
    if remote := re.fullmatch(r"(?!file:)(?:\w[\w+]+://[^/]*/|[^/]{2,}:/?)(.+)", url):
        return remote[1]
    return "/".join(url.split("/")[-2:])


def _format_age(seconds: float) -> str:
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{format_count(int(seconds // length), unit)} ago"
    return "less than a minute ago"
