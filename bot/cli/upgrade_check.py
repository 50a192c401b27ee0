"""`codeplot migrate --check`: what an upgrade would do, and whether servers may keep running through it."""

import asyncio

from bot.errors import Problem
from bot.settings import sources
from bot.settings.schema import Settings
from bot.wiring import open_database
from bot.wording import format_count
from storage import schema
from storage.database import Unavailable, describe_error, find_sqlite_file
from storage.secrets.redaction import Redactor


def describe_upgrade() -> str:
    """Say what `codeplot migrate` would change, and whether the servers must be stopped first."""
    settings = sources.load(storage_only=True)
    file = find_sqlite_file(settings.database_url, settings.data_dir)
    pending = schema.Pending(None, 0)
    if file is None or file.exists():  # Opening a SQLite file that is not there would create it.
        pending = asyncio.run(_read_pending_migrations(settings))
    if pending.version is None:
        return f"The database has no Codeplot tables yet. `codeplot migrate` or `serve` makes schema {schema.HEAD}."
    changes = []
    if pending.version != schema.HEAD:
        changes.append(f"take the database from schema {pending.version} to {schema.HEAD}")
    if pending.job_migrations:
        changes.append(f"apply {format_count(pending.job_migrations, 'migration')} to the job queue")
    if not changes:
        text = f"The database is up to date (schema {schema.HEAD}), and an upgrade would change nothing."
        if file is None:
            text += " Replicas can be restarted one at a time."
        return text
    servers = "the server" if file else "every replica"
    return (
        f"An upgrade would {' and '.join(changes)}. Waiting sessions are kept.\n"
        f"Stop {servers} first, since the older version cannot read what this one writes. "
        "Back up too: there is no downgrade."
    )


async def _read_pending_migrations(settings: Settings) -> schema.Pending:
    db = open_database(settings)
    try:
        return await db.read(schema.read_pending)
    except schema.NewerSchema as error:
        raise Problem(str(error)) from None
    except Unavailable as error:
        why = Redactor(settings.list_secrets()).redact(describe_error(error))
        raise Problem(f"The database cannot be used ({why}). Check {db.file or 'DATABASE_URL'}.") from None
    finally:
        await db.close()
