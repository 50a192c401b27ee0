"""The lock that keeps a second server, a restore or an upgrade away from an SQLite file that a server is using."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from bot.errors import Problem
from bot.settings.schema import BadSetting, Settings
from storage.database import find_sqlite_file

LOCK_TIMEOUT_SECONDS = 2
"""A program that a killed server was just starting holds its lock for a moment longer."""


@contextmanager
def hold_server_lock(settings: Settings, remedy: str = "Several servers need PostgreSQL.") -> Iterator[None]:
    """Hold the lock on the SQLite file, or raise a Problem that ends with `remedy`. PostgreSQL needs none."""
    file = find_sqlite_file(settings.database_url, settings.data_dir)
    if file is None:
        yield
        return
    lock = FileLock(f"{file}.server-lock")
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(timeout=LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise Problem(f"Another Codeplot server is using {file}. {remedy}") from None
    except OSError as error:
        name = "DATABASE_URL" if settings.database_url else "CODEPLOT_DATA_DIR"
        raise BadSetting(f"{name} cannot be written: {error}") from None
    try:
        yield
    finally:
        lock.release()
