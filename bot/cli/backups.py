"""`codeplot backup` and `codeplot restore`, for the embedded database."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import exit_on_problem, print_text
from bot.errors import Problem
from bot.wording import format_count

if TYPE_CHECKING:
    from bot.settings.schema import Settings
    from storage.backups import BackupContents
    from storage.secrets.keys import Keys


def backup(
    file: Annotated[Path, typer.Argument(help="Where the backup goes. An earlier backup there is replaced.")],
    key: Annotated[Path | None, typer.Option(help="Where the encryption key goes. Keep it elsewhere.")] = None,
) -> None:
    """Copy the embedded database into one file, also while the server runs."""
    from storage import backups

    with _locate_embedded_database() as (_, database, keys):
        if key and key.resolve() == file.resolve():
            raise Problem("The key needs a file of its own: whoever has both can read the credentials.")
        contents = backups.back_up(database, file)
        print_text(f"Backed up {_describe_contents(contents)} to {file}.")
        if key:
            keys.save_to(key)  # After the database, so that a key rotated meanwhile is among them.
            print_text(f"The encryption key is in {key}. Keep it apart from the backup.")
        elif contents.ciphertexts:
            print_text("The backup does not hold the key that opens its credentials. Save that with --key.")


def restore(
    file: Annotated[Path, typer.Argument(help="What `codeplot backup` wrote.")],
    key: Annotated[Path | None, typer.Option(help="The key file that it wrote.")] = None,
) -> None:
    """Restore a backup into a data folder that holds no data."""
    from bot.decoding import read_text
    from bot.server_lock import hold_server_lock
    from storage import backups
    from storage.secrets.keys import read_keys

    with (
        _locate_embedded_database() as (settings, database, keys),
        hold_server_lock(settings, "Stop it before you restore."),
    ):
        saved_keys = read_keys(key, read_text) if key else []
        contents = backups.restore(file, database)
        if saved_keys:
            keys.adopt_keys(saved_keys)
        print_text(f"Restored {_describe_contents(contents)} to {database}.")
        if unreadable := _count_unreadable_credentials(contents, keys):
            place = keys.file if keys.is_from_file else "CODEPLOT_ENCRYPTION_KEYS"
            print_text(
                f"No key here opens {format_count(unreadable, 'credential')}. Add the backup's key to {place}.",
                err=True,
            )


@contextmanager
def _locate_embedded_database() -> Iterator[tuple["Settings", Path, "Keys"]]:
    """Give the settings, the SQLite file and the encryption keys.

    With PostgreSQL, or after a refusal, the command ends.
    """
    from bot.settings import sources
    from bot.vault_keys import build_keys
    from storage.backups import BackupRefused
    from storage.database import find_sqlite_file
    from storage.secrets.keys import UnreadableKeyFile

    with exit_on_problem():
        settings = sources.load(storage_only=True)
        database = find_sqlite_file(settings.database_url, settings.data_dir)
        if database is None:
            raise Problem("DATABASE_URL names PostgreSQL. Use pg_dump and pg_restore, as docs/operations.md shows.")
        keys = build_keys(settings)
        try:
            yield settings, database, keys
        except (BackupRefused, UnreadableKeyFile) as error:
            raise Problem(str(error)) from None


def _describe_contents(contents: "BackupContents") -> str:
    return f"{format_count(contents.sessions, 'session')} and {format_count(len(contents.ciphertexts), 'credential')}"


def _count_unreadable_credentials(contents: "BackupContents", keys: "Keys") -> int:
    """Count the backup's credentials that none of the keys opens."""
    from cryptography.fernet import InvalidToken

    if keys.is_from_file and not keys.file.exists():
        return len(contents.ciphertexts)
    cipher = keys.build_cipher()
    opened = 0
    for ciphertext in contents.ciphertexts:
        with suppress(InvalidToken):
            cipher.decrypt(ciphertext)
            opened += 1
    return len(contents.ciphertexts) - opened
