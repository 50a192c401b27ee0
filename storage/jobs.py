"""Procrastinate's tables and connections. They have a schema to themselves, apart from any other application's."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool

from storage.database import POSTGRES_TIMEOUTS

SCHEMA = "codeplot_jobs"
CONNECTIONS = 4

Pool = AsyncConnectionPool[psycopg.AsyncConnection[Any]]

_APPLIED = sa.table("applied_migrations", sa.column("name"), schema=SCHEMA)
_WORKERS = sa.table("procrastinate_workers", sa.column("last_heartbeat"), schema=SCHEMA)


def _list_shipped_migrations() -> list[Path]:
    return sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))


def list_unapplied_migrations(db: sa.Connection) -> list[Path] | None:
    """List Procrastinate's migrations that the database lacks. Return None if it has no job tables at all."""
    if not sa.inspect(db).has_table(_APPLIED.name, SCHEMA):
        return None
    applied = set(db.scalars(sa.select(_APPLIED.c.name)))
    return [path for path in _list_shipped_migrations() if path.name not in applied]


def has_running_workers(db: sa.Connection, silence_seconds: float) -> bool:
    """Return whether a replica has sent a heartbeat lately. Procrastinate's API would need its newest tables."""
    if not sa.inspect(db).has_table(_WORKERS.name, SCHEMA):
        return False
    since = sa.func.clock_timestamp() - timedelta(seconds=silence_seconds)
    return bool(db.scalar(sa.select(sa.exists().where(_WORKERS.c.last_heartbeat > since))))


def upgrade(db: sa.Connection) -> bool:
    """Apply Procrastinate's migrations, and return whether there were any.

    It leaves it to us to track them. The caller holds the migration lock.
    """
    migrations = list_unapplied_migrations(db)
    if migrations is not None:
        scripts = [path.read_text(encoding="utf-8") for path in migrations]
    else:
        migrations = _list_shipped_migrations()
        if not sa.inspect(db).has_schema(SCHEMA):  # An administrator makes it for a role that may not.
            db.execute(sa.schema.CreateSchema(SCHEMA))
        scripts = [SchemaManager.get_schema(), f"CREATE TABLE {_APPLIED.name} (name text PRIMARY KEY)"]
    if not scripts:
        return False
    usual_path = db.scalar(sa.select(sa.func.current_setting("search_path")))
    db.execute(sa.select(sa.func.set_config("search_path", SCHEMA, True)))
    for script in scripts:
        db.exec_driver_sql(script, execution_options={"no_parameters": True})
    db.execute(sa.select(sa.func.set_config("search_path", usual_path, True)))
    db.execute(_APPLIED.insert(), [{"name": path.name} for path in migrations])
    return True


async def configure_connection(connection: psycopg.AsyncConnection[Any]) -> None:
    """Set a new connection up for the job queue."""
    # Each operation is one statement, so a frozen replica is never inside a transaction.
    await connection.set_autocommit(True)
    # A job only points at work that is stored elsewhere. If a crash loses one, the sweep makes another.
    await connection.execute(f"SET search_path = {SCHEMA}; SET synchronous_commit = off")


def create_pool(engine: sa.Engine) -> Pool:
    """Make the job queue's pool of connections to the engine's database. The caller opens it."""
    _, arguments = engine.dialect.create_connect_args(engine.url)
    return AsyncConnectionPool(
        kwargs={**arguments, **POSTGRES_TIMEOUTS},
        configure=configure_connection,
        min_size=2,
        max_size=CONNECTIONS,
        timeout=5,
        reconnect_timeout=2,  # Its back-off would otherwise grow to minutes. The next request tries again.
        open=False,
    )
