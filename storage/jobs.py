"""Procrastinate's tables and connections. They have a schema to themselves, apart from any other application's."""

from collections.abc import Collection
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
# Sorted, so that two replicas that want the same locks cannot wait for each other.
_START = """
    INSERT INTO procrastinate_jobs (queue_name, task_name, lock, queueing_lock, args, status, worker_id)
    SELECT %(queue)s::text, %(queue)s::text, key, key, jsonb_build_object('key', key), 'doing', %(worker)s
    FROM unnest(%(keys)b::text[]) AS key ORDER BY key
    ON CONFLICT (lock) WHERE status = 'doing' DO NOTHING
    RETURNING lock, id
"""
_END_OTHERS = """
    WITH ended AS (
        DELETE FROM procrastinate_jobs
        WHERE worker_id = %(worker)s AND status = 'doing' AND id <> ALL(%(running)b::bigint[])
        RETURNING lock
    )
    SELECT
        ARRAY(SELECT id FROM procrastinate_jobs WHERE worker_id = %(worker)s AND status = 'doing'),
        EXISTS(SELECT FROM procrastinate_jobs JOIN ended ON queueing_lock = ended.lock WHERE status = 'todo')
"""


def _shipped() -> list[Path]:
    return sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))


def unapplied(db: sa.Connection) -> list[Path] | None:
    """Procrastinate's migrations that the database lacks, or None if it has no job tables at all."""
    if not sa.inspect(db).has_table(_APPLIED.name, SCHEMA):
        return None
    applied = set(db.scalars(sa.select(_APPLIED.c.name)))
    return [path for path in _shipped() if path.name not in applied]


def upgrade(db: sa.Connection) -> bool:
    """Applies Procrastinate's migrations, which it leaves to us to track. The caller holds the migration lock."""
    migrations = unapplied(db)
    if migrations is not None:
        scripts = [path.read_text(encoding="utf-8") for path in migrations]
    else:
        migrations = _shipped()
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


async def start(connections: Pool, queue: str, worker_id: int, keys: Collection[str]) -> dict[str, int]:
    """Adds a job that this worker already has, for each key whose lock is free. Gives the jobs' ids by key."""
    async with connections.connection() as connection:
        cursor = await connection.execute(_START, {"queue": queue, "worker": worker_id, "keys": list(keys)})
        return dict(await cursor.fetchall())


async def end_others(connections: Pool, worker_id: int, running: Collection[int]) -> tuple[list[int], bool]:
    """Deletes the worker's jobs, except those that still run.

    Gives the ids of all the jobs that it had, and whether a queued job waited for a lock that is now free.
    """
    async with connections.connection() as connection:
        cursor = await connection.execute(_END_OTHERS, {"worker": worker_id, "running": list(running)}, binary=True)
        [(own_jobs, one_waited)] = await cursor.fetchall()
        return own_jobs, one_waited


async def configure(connection: psycopg.AsyncConnection[Any]) -> None:
    # Each operation is one statement, so a frozen replica is never inside a transaction.
    await connection.set_autocommit(True)
    # A job only points at work that is stored elsewhere. If a crash loses one, the sweep makes another.
    await connection.execute(f"SET search_path = {SCHEMA}; SET synchronous_commit = off")


def pool(engine: sa.Engine) -> Pool:
    _, arguments = engine.dialect.create_connect_args(engine.url)
    return AsyncConnectionPool(
        kwargs={**arguments, **POSTGRES_TIMEOUTS},
        configure=configure,
        min_size=2,
        max_size=CONNECTIONS,
        timeout=5,
        reconnect_timeout=2,  # Its back-off would otherwise grow to minutes. The next request tries again.
        open=False,
    )
