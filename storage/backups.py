"""Copying the embedded database into one file, and back. Neither migrates it."""

import os
import re
import sqlite3
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from storage.schema import HEAD, VERSION_TABLE


class BackupRefused(Exception):
    """A backup or a restore cannot be made. The text says why, in words for the operator."""


@dataclass(frozen=True)
class BackupContents:
    schema: str
    sessions: int
    ciphertexts: list[str]
    is_empty: bool


def back_up(database: Path, target: Path) -> BackupContents:
    """Copy the database, as it is at one moment, to a file. It replaces an earlier backup, and nothing else."""
    if not database.exists():
        raise BackupRefused(f"There is no database at {database}. Check CODEPLOT_DATA_DIR.")
    if target.exists() and not _is_backup(target):
        raise BackupRefused(f"{target} exists and is not an earlier backup, so it is left alone. Name another file.")
    return _copy_database(database, target)


def restore(backup: Path, database: Path) -> BackupContents:
    """Put a backup in the place of a database that is absent or empty. The caller keeps servers away."""
    if not backup.is_file():
        raise BackupRefused(f"There is no file {backup}.")
    schema = _read_contents(backup).schema
    if schema > HEAD:
        raise BackupRefused(f"{backup} was written by a newer Codeplot (schema {schema}). Upgrade Codeplot.")
    if _has_data(database):
        raise BackupRefused(f"{database} holds data. Move the data folder away, or set CODEPLOT_DATA_DIR to a new one.")
    for suffix in ("-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
    return _copy_database(backup, database)


def _has_data(database: Path) -> bool:
    if not database.exists() or not database.stat().st_size:
        return False
    try:
        return not _read_contents(database).is_empty
    except BackupRefused:
        return True  # A damaged database may hold what the backup lacks.


def _copy_database(source: Path, target: Path) -> BackupContents:
    """Copy an SQLite database. The copy appears whole or not at all, and only its owner can read it."""
    try:
        with tempfile.TemporaryDirectory(prefix=".codeplot-", dir=target.parent) as folder:
            partial = Path(folder, "copy.db")
            partial.touch(mode=0o600)
            with closing(_connect(source)) as db:
                db.execute("VACUUM INTO ?", [str(partial)])
            contents = _read_contents(partial)
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            owner = target.parent.stat()
            if owner.st_uid:
                with suppress(OSError):  # Under sudo, the server would be unable to open what was restored.
                    os.chown(partial, owner.st_uid, owner.st_gid)
            partial.replace(target)
    except OSError as error:
        raise BackupRefused(f"{target} cannot be written: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise BackupRefused(f"{source} could not be copied to {target}: {error}.") from None
    return contents


def _read_contents(file: Path) -> BackupContents:
    """Check that a file is a sound Codeplot database, and sum up what it holds."""
    try:
        with closing(_connect(file)) as db:
            [page_size] = db.execute("PRAGMA page_size").fetchone()
            if file.stat().st_size % page_size:  # SQLite would read the missing end of the last page as zeros.
                raise BackupRefused(f"{file} is damaged: it does not end where a database does. Was it copied whole?")
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise BackupRefused(f"{file} is damaged.")
            [schema] = db.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchone()
            [sessions] = db.execute("SELECT count(*) FROM codeplot_sessions").fetchone()
            sealed = db.execute("SELECT ciphertext FROM codeplot_credentials WHERE ciphertext IS NOT NULL").fetchall()
            is_empty = not _has_rows(db)
    except sqlite3.Error as error:
        raise BackupRefused(f"{file} cannot be read as a Codeplot database: {error}.") from None
    return BackupContents(schema, sessions, [ciphertext for [ciphertext] in sealed], is_empty)


def _has_rows(db: sqlite3.Connection) -> bool:
    listed = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    # SQLite's own tables and the search index have rows even in an empty database.
    tables = [name for [name] in listed if name != VERSION_TABLE and not re.search("^sqlite_|search|fts", name)]
    return any(db.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchone() for name in tables)


def _is_backup(file: Path) -> bool:
    """Whether the file is a Codeplot database that no server has opened, which would have turned on its log."""
    try:
        with closing(_connect(file)) as db:
            db.execute(f"SELECT 1 FROM {VERSION_TABLE}")
            return bool(db.execute("PRAGMA journal_mode").fetchone() != ("wal",))
    except sqlite3.Error:
        return False


def _connect(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=10)
