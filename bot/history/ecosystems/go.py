"""Go: go.mod."""

import re

from bot.history.ecosystems.ecosystem import Declared, Ecosystem

_MAJOR_VERSION = re.compile(r"[/.]v\d+$")


def _read_module(text: str) -> Declared:
    """Reads the direct requirements. A module keeps its name across major versions, so an upgrade adds nothing."""
    named: dict[str, list[str]] = {"require": [], "module": []}
    block: list[str] = []
    for line in text.splitlines():
        code, _, comment = line.partition("//")
        words = block + code.replace("(", " ( ").split()
        if words[-1:] == ["("]:
            block = words[:1]
        elif words[-1:] == [")"]:
            block = []
        elif len(words) > 1 and words[0] in named and not comment.strip().startswith("indirect"):
            named[words[0]].append(_MAJOR_VERSION.sub("", words[1].strip('"')))
    return Declared(named["require"], own=named["module"])


GO = Ecosystem("Go", {r"go\.mod": _read_module}, lambda name: name.removeprefix("github.com/"))
