"""Which new files a checkout's .gitignore files leave out."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.repository.disk import make_scratch_folder
from bot.repository.failures import GitProblem, summarize_errors
from bot.repository.git.objects import SYMLINK
from bot.repository.git.running import run_git


async def find_ignored_paths(
    git_dir: Path, worktree: Worktree, present: Collection[str], new: Collection[str]
) -> set[str]:
    """Finds those of the `new` paths that the .gitignore files among `present` leave out.

    git reads copies of the rules, in a folder of our own, where no FIFO or nested repository can be in its way.
    """
    if not new:
        return set()

    def copy_rules(target: Path) -> None:
        for path in present:
            if path.endswith("/.gitignore") or path == ".gitignore":
                with suppress(Problem, OSError):
                    file = worktree.load_content(path)
                    if file.mode != SYMLINK:
                        (target / path).parent.mkdir(parents=True, exist_ok=True)
                        (target / path).write_bytes(file.data)

    async with make_scratch_folder(git_dir) as rules:
        await asyncio.to_thread(copy_rules, rules)
        finished = await run_git(
            "check-ignore",
            "--no-index",
            "-z",
            "--stdin",
            git_dir=git_dir,
            cwd=rules,
            # This command refuses literal paths; the leading ./ keeps a name that starts with a colon from being magic.
            env={"GIT_WORK_TREE": str(rules), "GIT_LITERAL_PATHSPECS": "0"},
            stdin=os.fsencode("".join(f"./{path}\0" for path in new)),
        )
    if finished.code not in (0, 1):
        raise GitProblem(f"The checkout's .gitignore files could not be applied: {summarize_errors(finished.errors)}")
    return {path.removeprefix("./") for path in os.fsdecode(finished.output).split("\0") if path}
