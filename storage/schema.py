"""Bringing a database up to date."""

from dataclasses import dataclass

import sqlalchemy as sa

VERSION_TABLE = "codeplot_version"
HEAD = "0003"
"""The newest migration. Knowing it spares an up-to-date server the time and memory of loading Alembic."""

_MIGRATION_LOCK = 0x636F6465706C6F74  # "codeplot"
_MIN_SILENCE_SECONDS = 10
"""Twice the usual time between the heartbeats of version 0.1.0."""


class NewerSchema(Exception):
    """The database was written by a later version of Codeplot."""


class OlderReplicas(Exception):
    """Replicas of an earlier version are using the database, and could not read it after an upgrade."""


def read_version(db: sa.Connection) -> str | None:
    """Read the number of the last migration applied, or None for a database that has no tables yet."""
    if not sa.inspect(db).has_table(VERSION_TABLE):
        return None
    found: str | None = db.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return found


@dataclass(frozen=True)
class Pending:
    """What an upgrade would start from: the schema's version, and how many migrations the job queue lacks."""

    version: str | None
    job_migrations: int


def read_pending(db: sa.Connection) -> Pending:
    """Find out what `upgrade` would start from, without changing anything."""
    current = _read_usable_version(db)
    if db.dialect.name == "sqlite":
        return Pending(current, 0)
    from storage import jobs

    return Pending(current, len(jobs.list_unapplied_migrations(db) or []))


def upgrade(db: sa.Connection, takeover_seconds: float = 0) -> bool:
    """Migrate in the caller's transaction, and return whether anything changed.

    Of replicas that start together, one does it and the others wait. Raises OlderReplicas if there is something to
    migrate while a replica runs. One counts as running until it has been silent for `takeover_seconds`.
    """
    if db.dialect.name == "sqlite":
        return _upgrade_tables(db)
    from storage import jobs

    db.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
    db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    silence_seconds = max(takeover_seconds, _MIN_SILENCE_SECONDS)
    if read_pending(db) != Pending(HEAD, 0) and jobs.has_running_workers(db, silence_seconds):
        raise OlderReplicas(
            "A replica of an older Codeplot is running on this database, and could not read it after the upgrade. "
            f"Stop every `codeplot serve` first. One that was killed counts for {silence_seconds:.0f} seconds more."
        )
    tables_changed = _upgrade_tables(db)
    jobs_changed = jobs.upgrade(db)
    return tables_changed or jobs_changed


def probe_write(db: sa.Connection) -> None:
    """Make a write that changes nothing and yet reaches the disk, to see whether writing works."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("PRAGMA user_version = 0")  # It would skip an update to the same value.
    else:
        db.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = version_num")


def _read_usable_version(db: sa.Connection) -> str | None:
    """Read the schema's version, and raise NewerSchema if this Codeplot is too old for it."""
    current = read_version(db)
    if current is not None and current > HEAD:
        raise NewerSchema(f"The database was written by a newer Codeplot (schema {current}). Upgrade Codeplot.")
    return current


def _upgrade_tables(db: sa.Connection) -> bool:
    if _read_usable_version(db) == HEAD:
        return False
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "migrations:")
    command.upgrade(config, "head")
    return True
