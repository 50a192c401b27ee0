"""The checks that the server has made lately. However many channels watch a push, it is checked once."""

from pathlib import Path

from async_lru import alru_cache

from bot.guards.check import CheckReport, check_commits
from bot.heavy_jobs import run_in_process
from bot.register.inheritance.stored_sources import NO_SOURCES, StoredSources

_KEPT_SECONDS = 3600


@alru_cache(maxsize=32, ttl=_KEPT_SECONDS)
async def load_check(git_dir: Path, old: str, new: str, sources: StoredSources = NO_SOURCES) -> CheckReport:
    """Check the change between two commits or trees. The report is shared, and must not be changed."""
    return await run_in_process(check_commits, git_dir, old, new, sources)
