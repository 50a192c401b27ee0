"""The ways of keeping decisions other than a folder of records. A new one is a file here, and a place in `LAYOUTS`."""

from bot.register.layouts.kep import KEP
from bot.register.layouts.layout import RecordLayout
from bot.register.layouts.one_file_log import ONE_FILE_LOG
from bot.register.layouts.openspec import OPENSPEC
from bot.register.layouts.proposals import PROPOSALS
from bot.register.layouts.spec_kit import SPEC_KIT
from bot.register.markups import SUFFIXES

__all__ = ["LAYOUTS", "ONE_FILE_LOG", "find_layout"]

LAYOUTS = [OPENSPEC, SPEC_KIT, KEP, PROPOSALS, ONE_FILE_LOG]


def find_layout(path: str) -> RecordLayout | None:
    """Find the layout that a file's path fits. Its text may still hold no decision."""
    if not path.endswith((*SUFFIXES, ".txt")):
        return None
    return next((layout for layout in LAYOUTS if layout.paths.search(path)), None)
