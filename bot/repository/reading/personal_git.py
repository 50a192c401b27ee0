"""A person's own work tree, read with their git settings: what they ignore, their line ends and their credentials.

Reading it runs no hook, filter or monitor that those settings name. Only a partial clone makes git reach the network.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import cast

from bot.errors import Problem
from bot.repository.failures import summarize_errors
from bot.repository.git.command import GitCommand
from bot.repository.git.environment import SAFE_SETTINGS
from bot.repository.reading.versions import LocalGit

# A hook is given some of these, and they hold only for the folder in which git started it.
_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CONFIG")
_VARIABLES = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
_OFFLINE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_MERGED_COMMIT_PREFIX = "GITHEAD_"
_FETCH_SECONDS = 300


class PersonalGit(LocalGit):
    """The repository of a work tree. Open it with `open_work_tree`."""

    def __init__(self, folder: Path, git_dir: Path | None = None) -> None:
        super().__init__(folder)
        self._git_dir = git_dir or folder / ".git"
        self._settings = dict(SAFE_SETTINGS)

    def _build_command(self, arguments: Sequence[str], *, may_fetch: bool = False) -> GitCommand:
        environment = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
        environment |= _VARIABLES
        settings = dict(self._settings)
        if may_fetch:
            # A fetch runs programs that the clone's settings name, so the person's own git has to trust the clone.
            del settings["safe.directory"]
        else:
            environment |= _OFFLINE_VARIABLES
        options = []
        for number, (key, value) in enumerate(settings.items()):
            environment[f"CODEPLOT_GIT_VALUE_{number}"] = value
            options.append(f"--config-env={key}=CODEPLOT_GIT_VALUE_{number}")  # `-c` would cut a key at a `=`.
        return GitCommand(["git", *options, *arguments], environment)

    def switch_off_filters(self) -> None:
        """Keeps git from running a filter program when it compares the files on disk."""
        names = self.try_command("config", "-z", "--name-only", "--get-regexp", r"^filter\.") or ""
        # An empty command switches a filter off, and an empty `required` is false.
        self._settings |= dict.fromkeys(filter(None, names.split("\0")), "")

    def list_merging_commits(self) -> list[str]:
        """Lists the commits that are being merged into HEAD, if a merge is under way."""
        try:
            return (self._git_dir / "MERGE_HEAD").read_text().split()
        except FileNotFoundError:
            # git writes that file only after the `pre-merge-commit` hook, to which it names them in variables.
            names = [name for name in os.environ if name.startswith(_MERGED_COMMIT_PREFIX)]
            return [name.removeprefix(_MERGED_COMMIT_PREFIX) for name in names]

    def read_fields(self, process: subprocess.Popen[bytes]) -> list[str]:
        """Waits for a git command that was given `-z`, and splits its output. A partial clone fetches what it needs."""
        try:
            return super().read_fields(process)
        except Problem:
            if not self._is_partial():
                raise
        arguments = [word for word in cast(list[str], process.args)[1:] if not word.startswith("--config-env=")]
        self._run_with_fetching(arguments)
        return super().read_fields(self.start_command(*arguments))

    def fetch_blobs(self, names: Iterable[str]) -> None:
        # To pack objects, git first fetches all the missing ones at once, from whichever remote promised them.
        self._run_with_fetching(["pack-objects", "--stdout", "--quiet", "--window=0"], "\n".join([*names, ""]))

    def _is_partial(self) -> bool:
        return bool(self.try_command("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"))

    def _run_with_fetching(self, arguments: Sequence[str], given: str = "") -> None:
        """Runs a command only so that git fetches the objects that it reads. Raises Problem if that fails."""
        command = self._build_command(arguments, may_fetch=True)
        failure = "This clone lacks files that are needed, and git could not fetch them"
        try:
            ended = subprocess.run(
                command.words,
                cwd=self.folder,
                env=command.environment,
                input=given.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=_FETCH_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Problem(f"{failure} in {_FETCH_SECONDS // 60} minutes.") from None
        if ended.returncode != 0:
            raise Problem(f"{failure}: {summarize_errors(ended.stderr.decode(errors='replace'))}")


def _locate_repository(folder: Path) -> PersonalGit | None:
    if not os.path.isdir(folder):
        return None
    places = PersonalGit(folder).try_command("rev-parse", "--show-toplevel", "--absolute-git-dir")
    if not places:
        return None
    root, _, git_dir = places.partition("\n")
    return PersonalGit(Path(root), Path(git_dir))


def find_work_tree_root(folder: Path) -> Path | None:
    """Finds the root of the work tree that holds a folder, if one does."""
    if git := _locate_repository(folder):
        return git.folder
    return None


@contextmanager
def open_work_tree(folder: Path) -> Iterator[PersonalGit]:
    """Yields the repository that holds a folder, and then ends its git processes. Raises Problem if none does."""
    git = _locate_repository(folder)
    if git is None:
        raise Problem(f"{folder} is not in a git repository.")
    with closing(git):
        yield git


def list_work_trees(root: Path) -> list[Path]:
    """Lists a work tree, and then the others of its repository."""
    rows = (PersonalGit(root).try_command("worktree", "list", "--porcelain") or "").split("\n")
    listed = [Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree ")]
    return [root, *(folder for folder in listed if folder != root and os.path.exists(folder / ".git"))]
