"""Telling programs from people among the authors of commits."""

import re

_BOT_AUTHOR = re.compile(r"\[bot\]|dependabot|renovate|[ _-]bot$|^github.actions$", re.IGNORECASE)


def is_bot_author(name: str) -> bool:
    """Whether a commit's author is a program, such as Dependabot."""
    return bool(_BOT_AUTHOR.search(name))
