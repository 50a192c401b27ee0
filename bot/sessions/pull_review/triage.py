"""Which changes a model need not read: those that touch no code, and a bot's version bumps."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from bot.repository.reading.file_roles import classify_file
from bot.repository.tree import is_within
from bot.sessions.pull_review.change import CODEPLOT_FOLDER, FileDiff

_NOT_CODE_ENDINGS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".webp", ".pdf", ".woff", ".woff2", ".ttf"),
    *(".drawio", ".puml", ".plantuml", ".mmd", ".excalidraw", ".rdoc", ".org", ".textile", ".cff"),
)
_NOT_CODE_NAME = re.compile(
    r"codeowners|owners|maintainers|copying|\.(mailmap|gitignore|gitattributes|editorconfig|adr-dir)"
    r"|(mkdocs|\.readthedocs)\.ya?ml"
)
_TEXT_THAT_IS_CODE = re.compile(r"requirements|constraints|cmakelists|runtime|packages|conanfile|templates/")
_SCHEMA_IN_SPEC = re.compile(r"(^|/)spec/([^/]*(openapi|swagger|asyncapi)[^/]*\.(ya?ml|json)|[^/]+\.(proto|graphql))$")
"""A folder named `spec` holds tests as a rule, but also the schemas of APIs."""
_VERSION = re.compile(r"\b[0-9a-f]{7,}\b|\d[\w.+-]*|[\^~]")


def is_code(path: str) -> bool:
    """Whether a file is source, a schema, a list of dependencies or infrastructure, going by its path."""
    lower = path.lower()
    role = classify_file(path)
    if role == "test" and _SCHEMA_IN_SPEC.search(lower):
        return True
    if role != "source" or is_within(path, CODEPLOT_FOLDER) or "issue_template/" in lower:
        return False
    if lower.endswith(".txt"):
        return bool(_TEXT_THAT_IS_CODE.search(lower))
    return not (lower.endswith(_NOT_CODE_ENDINGS) or _NOT_CODE_NAME.fullmatch(posixpath.basename(lower)))


def changes_only_versions(diffs: Sequence[FileDiff]) -> bool:
    """Whether each changed line is an old one with other version numbers or hashes."""
    for diff in diffs:
        removed = Counter(_VERSION.sub("", line.text) for line in diff.lines if line.is_removed)
        added = Counter(_VERSION.sub("", line.text) for line in diff.lines if not line.is_removed)
        if removed != added or diff.path != diff.old_path:
            return False
    return True
