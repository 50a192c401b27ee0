"""Looking at a person's own working directory without running anything that its configuration names."""

import os
from pathlib import Path

from bot.repository.git import run_git


async def toplevel(path: Path | str) -> Path | None:
    """The root of the work tree that holds this folder, if one does."""
    if not os.path.isdir(path):
        return None
    finished = await run_git("rev-parse", "--show-toplevel", cwd=path)
    return Path(os.fsdecode(finished.output.removesuffix(b"\n"))) if finished.code == 0 else None


async def has_uncommitted(path: Path | str) -> bool:
    if not os.path.isdir(path):
        return False
    filters = await run_git("config", "-z", "--name-only", "--get-regexp", r"^filter\.", cwd=path)
    # An empty command switches a filter off, and an empty `required` is false.
    settings = dict.fromkeys(filter(None, os.fsdecode(filters.output).split("\0")), "")
    home = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    settings["core.excludesFile"] = str(home / "git" / "ignore")
    command = ["status", "--porcelain", "--ignore-submodules=all", "--no-renames"]
    return bool((await run_git(*command, cwd=path, settings=settings, limit=4096)).output)
