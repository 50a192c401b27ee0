"""Say which tool writes a generated index, where the repository shows it."""

import posixpath
import re

from bot.documents.conventions.indexes import is_generated
from bot.documents.prose import format_code
from bot.documents.reading import read_text
from bot.repository.tree import Files

_COMMAND = re.compile(
    r"\b(?:using|run|running|by|with|via):? +[`\"](?P<quoted>[^`\"]{2,80})[`\"]"
    r"|(?P<redirected>\badr [\w -]{1,40}> *[\w./-]{1,80}\w)",
    re.IGNORECASE,
)
_HOOK = re.compile(r"^ *- +id: *['\"]?(?P<name>[\w.-]+)", re.MULTILINE)
_WRITES_AN_INDEX = re.compile(r"(?<![a-z])(?:gen(?:erate)?|toc|index|adr-?log)(?![a-z])")


async def describe_generated_index(tree: Files | None, page: str, text: str) -> str:
    """Say in a sentence that an index is left to its tool, and how the record gets into it."""
    lines = [line[:500] for line in text.splitlines() if is_generated(line)]
    start = f"{format_code(page)} is generated"
    if command := next(filter(None, map(_COMMAND.search, lines)), None):
        return f"{start}: {format_code(command['quoted'] or command['redirected'])} adds this record to it."
    if hook := _find_hook(await read_text(tree, ".pre-commit-config.yaml"), posixpath.dirname(page)):
        return f"{start}: the pre-commit hook {format_code(hook)} adds this record to it."
    if any("adrlog" in line for line in lines):
        return f"{start}: `adr-log` adds this record to it."
    return f"{start}, so it is left to its tool."


def _find_hook(config: str, folder: str) -> str | None:
    """Find the pre-commit hook that is named like a generator, and whose settings name the folder."""
    _, *hooks = _HOOK.split(config)
    for name, settings in zip(hooks[::2], hooks[1::2], strict=True):
        if folder and folder in settings and _WRITES_AN_INDEX.search(name):
            return name
    return None
