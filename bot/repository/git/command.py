"""The one way to build a git command, and the way to start one without an event loop.

The server runs these commands through `running`. This module loads neither asyncio nor pydantic, because
`codeplot check` runs at every commit. Both put git's error output into words with `failures.summarize_errors`.
"""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.errors import Problem
from bot.repository.git.environment import build_git_environment


class GitCommand(NamedTuple):
    words: list[str]
    environment: dict[str, str]


def build_git_command(
    arguments: Sequence[str], settings: Mapping[str, str], variables: Mapping[str, str]
) -> GitCommand:
    """Builds the command line and the whole environment, with these git settings and environment variables added."""
    return GitCommand(["git", *arguments], build_git_environment(settings, variables))


def start_git(command: GitCommand, folder: Path) -> subprocess.Popen[bytes]:
    """Starts the command in a folder, with pipes for its input, output and errors. The caller waits for it."""
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            command.words, cwd=folder, env=command.environment, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except FileNotFoundError:
        raise Problem("`git` could not be started. Install it.") from None


def limit_to_path(path: str) -> list[str]:
    """Builds the last arguments of a command that is to look at one path. An empty path means everything."""
    if not path:
        return ["--"]
    return ["--", path]
