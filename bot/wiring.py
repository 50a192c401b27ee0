"""Opening what the server, the terminal and the operator's commands all work with."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.agent.model_client import ModelClient
from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.clones.checkout_store import Checkouts
from bot.repository.clones.mirrors import Mirrors
from bot.repository.reading.repomix import Packer, choose_repomix_command
from bot.server_lock import hold_server_lock
from bot.settings.schema import BadSetting, Settings
from bot.tools.catalogue import open_tools
from bot.vault_keys import build_keys
from bot.workspace.allowed_repos import parse_default_repo
from storage import schema
from storage.database import Database, Unavailable, describe_error
from storage.secrets.keys import UnreadableKeyFile
from storage.secrets.redaction import Redactor
from storage.secrets.vault import Vault

log = logging.getLogger(__name__)

STOP_TO_UPGRADE = "It is an older version, and this one would upgrade the database under it. Stop it first."


@dataclass(frozen=True)
class Store:
    """The database, with the vault and the redactor that go with it."""

    db: Database
    vault: Vault
    redactor: Redactor


@asynccontextmanager
async def open_store(
    settings: Settings, redactor: Redactor | None = None, *, migrate: bool = False, holds_lock: bool = False
) -> AsyncIterator[Store]:
    """Open the database and the vault.

    Codeplot's own SQLite file is always brought up to date; a `DATABASE_URL` database only with `migrate`.

    An SQLite file is not upgraded under a running server. That server itself says so with `holds_lock`.
    """
    redactor = redactor or Redactor(settings.list_secrets())
    db = open_database(settings)
    try:
        vault = Vault(db, build_keys(settings), redactor)
        try:
            await _prepare_schema(db, settings, migrate=migrate, holds_lock=holds_lock)
            unreadable = await vault.teach_redactor()
        except (schema.NewerSchema, schema.OlderReplicas, UnreadableKeyFile) as error:
            raise Problem(str(error)) from None
        except Unavailable as error:
            why = redactor.redact(describe_error(error))
            raise Problem(f"The database cannot be used ({why}). Check {db.file or 'DATABASE_URL'}.") from None
        if unreadable:
            log.error(vault.explain_unreadable(len(unreadable)))
        yield Store(db, vault, redactor)
    finally:
        await db.close()


async def _prepare_schema(db: Database, settings: Settings, *, migrate: bool, holds_lock: bool) -> None:
    """Upgrade the schema where that is allowed, and otherwise raise a Problem unless it is current."""
    version = await db.read(schema.read_version)
    if settings.database_url is not None and not migrate:
        if version != schema.HEAD:
            raise Problem("The database in DATABASE_URL does not have this version's schema. Run: codeplot migrate")
        return
    with ExitStack() as stack:
        if version is not None and version < schema.HEAD and not holds_lock:
            stack.enter_context(hold_server_lock(settings, STOP_TO_UPGRADE))
        if db.file and (version := await db.read(schema.read_version)) and version < schema.HEAD:
            await _copy_before_upgrade(db.file, version)
        await db.write(schema.upgrade, settings.takeover_after)


async def _copy_before_upgrade(file: Path, version: str) -> None:
    """Copy an SQLite file, and say where to. Raises Problem if that fails, since there is no downgrade."""
    from storage.backups import BackupRefused, back_up

    copy = file.with_name(f"{file.name}.before-{schema.HEAD}")
    try:
        await asyncio.to_thread(back_up, file, copy)
    except BackupRefused as refusal:
        raise Problem(f"The database was not upgraded, because it could not be copied first. {refusal}") from None
    log.warning(
        "Upgrading the database from schema %s to %s. A copy of it is kept in %s; delete that when all is well.",
        *(version, schema.HEAD, copy),
    )


@asynccontextmanager
async def open_services(settings: Settings, store: Store) -> AsyncIterator[Services]:
    """Open the model, the repositories and the tools. The caller sets `front_end` and `workers`."""
    try:
        parse_default_repo(settings)
    except Problem as problem:
        raise BadSetting(f"CODEPLOT_REPO cannot be used. {problem}") from None
    model = ModelClient(settings)
    folder = settings.data_dir
    try:
        if uncounted := await model.explain_uncounted_cost(settings.model, settings.fast_model):
            raise BadSetting(uncounted)
        async with open_tools(settings, store.redactor) as (tools, no_shell):
            yield Services(
                settings=settings,
                db=store.db,
                redactor=store.redactor,
                vault=store.vault,
                model=model,
                mirrors=Mirrors(folder),
                packer=Packer(folder, choose_repomix_command(settings.repomix_command)),
                checkouts=Checkouts(folder),
                tools=tools,
                no_shell_reason=no_shell,
            )
    finally:
        await model.close()


def open_database(settings: Settings) -> Database:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Database(settings.database_url, settings.data_dir)
    except ModuleNotFoundError:
        raise BadSetting("DATABASE_URL names PostgreSQL, which needs the extra: codeplot-slack[postgres]") from None
    except OSError as error:
        raise BadSetting(f"CODEPLOT_DATA_DIR cannot be written: {error}") from None
