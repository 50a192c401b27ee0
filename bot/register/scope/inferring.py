"""Infer the scope of records that declare none."""

from collections.abc import Sequence

from bot.register.entry import RecordEntry
from bot.register.register import Register
from bot.register.scope.globbing import escape_path
from bot.repository.reading.versions import FileSet


def infer_globs(entries: Sequence[RecordEntry], register: Register, version: FileSet) -> dict[str, list[str]]:
    """Infer the globs of each of these records, by its name."""
    return {entry.name: [escape_path(path) for path in entry.cites] for entry in entries}
