"""Finished installs on disk. None is ever written again, and each can be made again from its commands."""

import os
import stat
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.repository.disk import hash_to_name
from bot.sandbox.bubblewrap import WORKSPACE, Provisions
from bot.sandbox.installs.scripts import SHARED_VARIABLES, TOOLS

_TEST_RUNNERS_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
_OFFLINE = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1", "npm_config_offline": "true", "COREPACK_ENABLE_NETWORK": "0"}
_OFFLINE["pnpm_config_verify_deps_before_run"] = "false"


class InstallContents(BaseModel):
    folders: list[str]
    """Its virtual environments, `node_modules` and downloaded installers, from the checkout's root."""
    files: list[str]
    """What it built among the project's own files, where git ignores it."""
    credentials: list[str]
    """The ids of those that it was downloaded with."""
    commit: str = ""
    """Set if it holds something made from the project's code, and so fits no other commit."""
    is_shared: bool
    """Whether other sessions may use it."""
    refusals: list[str] = []
    """What it asked for in vain, although it ended well."""
    has_copy: bool = False
    """It holds a copy of the project itself."""


@dataclass(frozen=True)
class Install:
    """A finished install in its folder on disk."""

    home: Path
    contents: InstallContents

    @property
    def provisions(self) -> Provisions:
        """The folders, programs and variables that give a command this install."""
        folders = sorted(self.contents.folders, key=len)
        modules = [place for place in folders if Path(place).name == "node_modules"]
        environments = [place for place in folders if place not in (*modules, TOOLS)]
        variables = SHARED_VARIABLES | _OFFLINE
        if environments:
            variables["VIRTUAL_ENV"] = str(WORKSPACE / environments[0])
        programs = [f"{place}/bin" for place in folders if place not in modules]
        return Provisions(
            folders={place: self.home / "tree" / place for place in folders},
            scratch=[f"{place}/{cache}" for place in modules for cache in _TEST_RUNNERS_CACHES],
            programs=[*programs, *(f"{place}/.bin" for place in modules[:1])],
            variables=variables,
        )

    def add_built_files(self, work_tree: Path) -> bool:
        """Copy into a checkout those of the install's built files that it lacks. Returns whether it lacked any."""
        lacked_any = False
        source = Worktree(self.home / "tree", "sha1")
        target = Worktree(work_tree, "sha1")
        for path in self.contents.files:
            with suppress(Problem):
                if target.find_file_type(path) is None:
                    mode, data = source.load_content(path, 1 << 30)
                    target.save(path, data, mode)
                    lacked_any = True
        return lacked_any

    def copy_into(self, work_tree: Path) -> None:
        """Copy the install into a checkout, writable, so that another install can add to it."""
        for place in self.contents.folders:
            target = work_tree.resolve() / place
            if os.path.realpath(target) == str(target) and target.parent.is_dir() and not target.exists():
                subprocess.run(["cp", "-a", "--reflink=auto", self.home / "tree" / place, target], check=True)
        self.add_built_files(work_tree)


def find_stored_installs(data_dir: Path, key: str) -> Iterator[Install]:
    """Yield the installs that were made for a key, each with other credentials or from another commit."""
    for home in (data_dir.absolute() / "installs").glob(f"{key}-*"):
        if not home.suffix:
            with suppress(OSError, ValueError):
                contents = InstallContents.model_validate_json((home / "contents.json").read_bytes())
                os.utime(home)  # Pruning goes by this.
                yield Install(home, contents)


def store_install(data_dir: Path, key: str, work_tree: Path, contents: InstallContents) -> Install:
    """Moves an install out of the tree that it was made in. If an equal one was quicker, that one stays."""
    home = data_dir.absolute() / "installs" / f"{key}-{hash_to_name(contents.commit, *contents.credentials)}"
    home.parent.mkdir(mode=0o700, exist_ok=True)
    fresh = work_tree.with_name("install")
    (fresh / "tree").mkdir(parents=True)
    for place in [*contents.folders, *contents.files]:
        target = fresh / "tree" / place
        target.parent.mkdir(parents=True, exist_ok=True)
        (work_tree / place).rename(target)
        if target.name == "node_modules":
            _make_cache_folders(target)
    (fresh / "contents.json").write_text(contents.model_dump_json())
    try:
        fresh.rename(home)
    except OSError:
        return Install(home, InstallContents.model_validate_json((home / "contents.json").read_bytes()))
    return Install(home, contents)


def _make_cache_folders(modules: Path) -> None:
    for cache in (modules / name for name in _TEST_RUNNERS_CACHES):
        if os.path.lexists(cache) and not stat.S_ISDIR(cache.lstat().st_mode):
            cache.unlink()
        cache.mkdir(exist_ok=True)


def list_installed_paths(work_tree: Path, tracked: Collection[str]) -> tuple[list[str], list[str]]:
    """List the folders of dependencies in a tree, and the other regular files that are new. No link is followed."""
    folders = []
    files = []
    own_folders = {str(parent) for path in tracked for parent in Path(path).parents}
    for parent, children, names in os.walk(work_tree):
        here = Path(parent).relative_to(work_tree)
        holds_dependencies = here.name == "node_modules" or "pyvenv.cfg" in names or here == Path(TOOLS)
        if holds_dependencies and str(here) not in own_folders:
            folders.append(str(here))
            children.clear()
            continue
        children[:] = [child for child in children if child not in (".git", "__pycache__")]
        new = [here / name for name in names if str(here / name) not in tracked]
        files += [str(path) for path in new if stat.S_ISREG((work_tree / path).lstat().st_mode)]
    return folders, files


def has_copy_of_project(work_tree: Path, folders: Collection[str]) -> bool:
    """Return whether the project itself was installed as a copy, which its tests would import in place of edits."""
    tree = Worktree(work_tree, "sha1")
    for place in folders:
        for origin in (work_tree / place).glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
            with suppress(Problem):
                facts = tree.load_content(str(origin.relative_to(work_tree)))[1].replace(b" ", b"")
                if b'"dir_info"' in facts and b'"editable":true' not in facts:
                    return True
    return False
