"""Telling from git's sizes alone that a pack would be far too large, so that no session waits for it."""

from bot.repository.reading.file_roles import classify_file
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import is_within

MAX_BYTES_PER_TOKEN = 10
"""Code has three to five. The margin is for files that repomix leaves out by rules of its own."""
_TEXT_ENDINGS = (
    *(".py", ".js", ".jsx", ".ts", ".tsx", ".vue", ".go", ".rs", ".java", ".kt", ".scala", ".cs", ".rb", ".php"),
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".swift", ".m", ".ex", ".erl", ".hs", ".clj", ".dart", ".lua", ".sql"),
    *(".tf", ".md", ".rst", ".adoc"),
)


async def is_surely_too_large(snapshot: Snapshot, max_tokens: int) -> bool:
    """Whether the snapshot's text files alone are so large that its pack must have more than `max_tokens`."""
    sizes = await snapshot.read_sizes()
    if ".repomixignore" in sizes:
        return False  # It may leave out nearly everything.
    folder = snapshot.repo.folder or ""
    room = max_tokens * MAX_BYTES_PER_TOKEN
    for path, size in sizes.items():
        if path.endswith(_TEXT_ENDINGS) and is_within(path, folder) and classify_file(path) != "generated":
            room -= size
            if room < 0:
                return True
    return False
