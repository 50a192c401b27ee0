"""What `doctor` checks. Each check says what it found, or raises Problem with how to mend it. None changes anything."""

import asyncio
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from cryptography.fernet import InvalidToken, MultiFernet

from bot.cli.verdicts import Caution
from bot.errors import Problem
from bot.mcp_client.config import read_mcp_config
from bot.repository.disk import make_scratch_folder
from bot.repository.failures import AccessDenied
from bot.repository.git.environment import inherit_environment
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.processes import run_program
from bot.repository.reading.repomix import PINNED_PACKAGE, choose_repomix_command
from bot.sandbox.bubblewrap import probe_sandbox
from bot.settings.schema import Settings
from bot.vault_keys import build_keys
from bot.wording import format_count
from bot.workspace.allowed_repos import parse_default_repo
from storage import schema
from storage.database import Database, Unavailable, describe_error, find_sqlite_file
from storage.poolers import has_lasting_sessions
from storage.secrets import credentials
from storage.secrets.keys import UnreadableKeyFile

OLDEST_GIT = (2, 32)
OLDEST_REPOMIX = (1, 19)
IN_TRANSACTION_MODE = (
    "Notifications do not arrive, so this is a pooler in transaction mode, such as PgBouncer, which also breaks "
    "session locks. Point DATABASE_URL at PostgreSQL itself, or at a pool in session mode."
)
APPARMOR_REFUSALS = ("setting up uid map: Permission denied", "Failed RTM_NEWADDR: Operation not permitted")
"""What bubblewrap says where AppArmor keeps it from its user namespace."""
ALLOW_IN_APPARMOR = (
    "AppArmor refuses it, as on Ubuntu 24.04 and later. As root, put `abi <abi/4.0>, profile bwrap /usr/bin/bwrap "
    "flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap, and run: apparmor_parser -r /etc/apparmor.d/bwrap"
)


class StoredData(NamedTuple):
    schema_version: str | None
    encrypted: list[credentials.Credential]


async def check_data_folder(settings: Settings) -> str:
    """Check that the data folder can be written, or made."""
    folder = settings.data_dir
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise Problem(f"{folder} cannot be written. Mend its permissions, or set CODEPLOT_DATA_DIR.")
    if nearest != folder:
        return f"{folder}, to be made at the first start"
    return str(folder)


async def check_database(settings: Settings) -> str:
    """Check that the database can be reached, takes writes, and has this version's schema."""
    if (stored := await probe_database(settings, try_writing=True)) is None:
        return "SQLite, to be made at the first start"
    version = stored.schema_version
    if version and version > schema.HEAD:
        raise Problem(f"It was written by a newer Codeplot (schema {version}). Upgrade Codeplot.")
    if version != schema.HEAD:
        raise Caution("It is reachable, and not yet migrated. `codeplot serve` or `codeplot migrate` does that.")
    return f"takes writes, schema {version}"


async def check_encryption_key(settings: Settings) -> str:
    """Check that the encryption key opens every stored credential, and that others cannot read its file."""
    keys = build_keys(settings)
    try:
        stored = await probe_database(settings)
    except Problem:
        raise Caution("It cannot be tried until the database works.") from None
    sealed = stored.encrypted if stored else []
    if keys.is_from_file and not keys.file.exists():
        if sealed:
            raise Problem(
                f"{keys.file} is gone. Restore it, or {format_count(len(sealed), 'credential')} must be given again."
            )
        return "to be made when it is first needed"
    try:
        cipher = keys.build_cipher()
    except UnreadableKeyFile as error:
        raise Problem(str(error)) from None
    if lost := [each.id for each in sealed if not _can_decrypt(cipher, each.ciphertext or "")]:
        where = keys.file if keys.is_from_file else "CODEPLOT_ENCRYPTION_KEYS"
        raise Problem(f"No key in {where} opens {', '.join(lost)}. Add the earlier key there, or revoke those.")
    if keys.is_from_file and keys.file.stat().st_mode & 0o077:
        raise Caution(f"Others can read it. Run: chmod 600 {keys.file}")
    return f"opens {format_count(len(sealed), 'stored credential')}"


async def check_git(_: Settings) -> str:
    """Check that git is recent enough, and that ssh is installed."""
    found = await _read_program_version(["git"], "Install git.")
    if found[:2] < OLDEST_GIT:
        raise Problem(f"{_format_version(found)} is too old. Install {_format_version(OLDEST_GIT)} or later.")
    if not shutil.which("ssh"):
        raise Caution(
            f"{_format_version(found)}, with no ssh, so only tokens open private repositories. Install OpenSSH."
        )
    return _format_version(found)


async def check_repository(settings: Settings) -> str:
    """Check that the default repository can be read without a credential."""
    if (repo := parse_default_repo(settings)) is None:
        return "no default; people name one, or set CODEPLOT_REPO"
    if repo.is_local and not Path(repo.url).is_dir():
        raise Problem(f"There is no repository at {repo.url}. Check CODEPLOT_REPO.")
    private = Caution(f"{repo.name} is private or does not exist. A session uses a stored credential, or asks.")
    if repo.is_ssh:
        raise private
    try:
        (await list_refs(repo, Auth())).resolve_ref(repo)
    except AccessDenied:
        raise private from None
    return repo.name


async def check_repomix(settings: Settings) -> str:
    """Check that repomix is recent enough, or that npx can fetch it."""
    advice = f"Until then, sessions use git's file list. With Node installed: npm install --global {PINNED_PACKAGE}"
    if (command := choose_repomix_command(settings.repomix_command)) is None:
        return "off; sessions use git's file list"
    if not settings.repomix_command and command[0] == "npx":  # Running it would download the package.
        if not shutil.which("npx"):
            raise Caution(f"Neither repomix nor npx is installed. {advice}")
        return f"npx will fetch {PINNED_PACKAGE} at the first session"
    found = await _read_program_version(command, advice)
    if found[:2] < OLDEST_REPOMIX:
        raise Problem(f"{_format_version(found)} is older than {_format_version(OLDEST_REPOMIX)}. {advice}")
    return _format_version(found)


async def check_sandbox(settings: Settings) -> str:
    """Check that bubblewrap can run a command."""
    if settings.sandbox == "off":
        return "off; runs have no shell"
    found = await probe_sandbox("auto", settings.sandbox_mounts, [settings.data_dir])
    if not isinstance(found, str):
        return "bubblewrap ran a command"
    remedy = "It needs Linux with user namespaces."
    if any(words in found for words in APPARMOR_REFUSALS):
        remedy = ALLOW_IN_APPARMOR
    if settings.sandbox == "bubblewrap":
        raise Problem(f"CODEPLOT_SANDBOX is bubblewrap, but {found}. {remedy}")
    raise Caution(f"Runs have no shell, and cannot run tests: {found}. {remedy}")


async def check_mcp_config(settings: Settings) -> str:
    """Check that the MCP config can be read. Its servers are not started."""
    if settings.mcp_config is None:
        return "none"
    servers = read_mcp_config(settings.mcp_config)
    return f"{format_count(len(servers), 'server')} configured, not started: {', '.join(servers)}"


async def probe_database(settings: Settings, *, try_writing: bool = False) -> StoredData | None:
    """Read the schema's version and the encrypted credentials. None if opening the database would create it."""
    file = find_sqlite_file(settings.database_url, settings.data_dir)
    if file and not file.exists():
        return None
    try:
        db = Database(settings.database_url, settings.data_dir)
    except ModuleNotFoundError:
        raise Problem("PostgreSQL needs the extra. Install codeplot-slack[postgres].") from None
    try:
        if try_writing and not db.is_sqlite and not await asyncio.to_thread(has_lasting_sessions, db.engine):
            raise Problem(IN_TRANSACTION_MODE)
        version = await db.read(schema.read_version)
        rows = []
        if version and version <= schema.HEAD:
            rows = await db.read(credentials.list_all)
        if try_writing and version == schema.HEAD:
            await db.write(schema.probe_write)  # One that is full or read-only still answers reads.
    except Unavailable as error:
        raise Problem(f"It cannot be used ({describe_error(error)}). Check {file or 'DATABASE_URL'}.") from None
    finally:
        await db.close()
    return StoredData(version, [row for row in rows if row.ciphertext])


async def _read_program_version(command: list[str], advice: str) -> tuple[int, ...]:
    """Run a program with `--version`, and return the version's numbers.

    Raises Problem, with `advice`, if it does not run.
    """
    program = shutil.which(command[0])
    if program is None:
        raise Problem(f"`{command[0]}` is not installed. {advice}")
    try:
        async with make_scratch_folder() as folder:
            arguments = [os.path.abspath(program), *command[1:], "--version"]
            output = (await run_program(arguments, env=inherit_environment("HOME"), cwd=folder, timeout=60)).output
    except (TimeoutError, OSError):
        output = b""
    if not (match := re.search(rb"\d+(?:\.\d+)+", output)):
        raise Problem(f"`{command[0]}` does not run. {advice}")
    return tuple(map(int, match[0].split(b".")))


def _can_decrypt(cipher: MultiFernet, ciphertext: str) -> bool:
    try:
        cipher.decrypt(ciphertext)
    except InvalidToken:
        return False
    return True


def _format_version(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
