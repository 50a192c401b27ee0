"""`codeplot credentials`: the vault, for its operator. No command prints a value or takes one as an argument."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import exit_on_problem, print_text, run_with_store
from bot.errors import Problem
from bot.wording import format_count

if TYPE_CHECKING:
    from bot.settings.schema import Settings
    from bot.wiring import Store

app = typer.Typer(help="List, add, import, revoke and re-encrypt credentials.", no_args_is_help=True)


class Kind(StrEnum):
    GIT_TOKEN = "git_token"
    SSH_KEY = "ssh_key"
    DOCKER = "docker"
    NPM = "npm"
    API_KEY = "api_key"
    GITHUB_APP = "github_app"


@app.command("list")
def list_(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False) -> None:
    """Show each credential, who supplied it and who used it."""
    import json

    from bot.cli.credential_rows import format_credential, list_credentials

    rows = run_with_store(lambda _, store: list_credentials(store))
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
    else:
        print_text(
            "\n\n".join(map(format_credential, rows))
            or "No credentials are stored. Add one with: codeplot credentials add"
        )


@app.command(context_settings={"allow_extra_args": True})
def add(
    context: typer.Context,
    scope: Annotated[str | None, typer.Option(help="Where it may be sent, such as github.com/acme/*.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="By default git_token, or ssh_key with --key-file.")] = None,
    key_file: Annotated[Path | None, typer.Option(help="A private SSH key with no passphrase.")] = None,
    channel: Annotated[str | None, typer.Option(help="A channel's id. Without it, the whole workspace.")] = None,
    expires: Annotated[str | None, typer.Option(help="A duration such as 30d, or a date: 2030-01-31.")] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Use it only when someone says so.")] = False,
) -> None:
    """Store a credential, read from a hidden prompt or standard input."""
    from bot.cli import credential_rows as rows

    with exit_on_problem():
        if context.args:  # Refused here, because the parser's own refusal would repeat them.
            raise Problem("`add` takes no arguments: give --scope, and type the value at the prompt or pipe it in.")
        default_kind = Kind.SSH_KEY if key_file else Kind.GIT_TOKEN
        chosen = kind or default_kind
        if key_file and chosen != Kind.SSH_KEY:
            raise Problem("--key-file is for SSH keys. Pipe a token in instead.")
        if expires and expires.strip().isdigit():  # It would be read as seconds.
            raise Problem("--expires needs a unit, as in 30d, or a date such as 2030-01-31.")
        credential = rows.build_credential(
            chosen.value, rows.read_scope(scope), channel=channel, expires=expires, ask=ask
        )
        _warn_if_host_is_missing(credential.scope)
        value = rows.read_value(chosen.value, key_file)
    print_text(run_with_store(lambda _, store: rows.save_credential(store, credential, value)))


@app.command("import")
def import_credentials(file: Annotated[Path, typer.Argument(help="A dotenv file of tokens and their scopes.")]) -> None:
    """Store the credentials in a dotenv file, for the whole workspace."""
    from bot.cli import credential_rows as rows
    from bot.credential_file import read_credential_file

    async def work(_: "Settings", store: "Store") -> None:
        found = read_credential_file(file)
        skipped = list(found.skipped)
        stored = 0
        for entry in found.entries:
            try:
                outcome = await rows.save_credential(store, rows.build_credential(entry.kind, entry.scope), entry.value)
                print_text(f"{entry.name}: {outcome}")
                _warn_if_host_is_missing(str(entry.scope))
                stored += 1
            except Problem as problem:
                skipped.append(f"{entry.name}: {problem}")
        for reason in skipped:
            print_text(f"Skipped. {reason}", err=True)
        if not stored:
            raise Problem(f"{file} holds no credential that can be imported.")

    run_with_store(work)


@app.command()
def revoke(credential_id: Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")]) -> None:
    """Erase a credential's value, and keep the record of its use."""
    from storage.secrets import credentials

    async def work(_: "Settings", store: "Store") -> None:
        found = await store.db.read(credentials.get, credential_id.strip().lower())
        if found is None:
            raise Problem("No credential has that id. See: codeplot credentials list")
        if await store.db.write(credentials.revoke, found.id):
            print_text(f"Revoked {found.id}, for {found.scope}. Revoke it at its host too, where it still works.")
        else:
            print_text(f"{found.id} was revoked already.")

    run_with_store(work)


@app.command()
def rotate() -> None:
    """Re-encrypt every credential with a new key.

    A key file gets a new key. With CODEPLOT_ENCRYPTION_KEYS, put a new key first in that list on every server, and
    then run this. It is safe to interrupt and to run again.
    """

    async def work(_: "Settings", store: "Store") -> None:
        keys = store.vault.keys
        done, unreadable = await store.vault.rotate_keys()
        key = "the first of CODEPLOT_ENCRYPTION_KEYS"
        if keys.is_from_file:
            key = f"a new key, the first in {keys.file}"
        print_text(f"Re-encrypted {format_count(done, 'credential')} with {key}.")
        if unreadable:
            raise Problem(f"Left as they are, since no key opens them: {', '.join(each.id for each in unreadable)}")
        if len(keys.read_values()) > 1:
            print_text("The older keys are now needed only to read backups.")
        else:
            print_text("That is the only key. To change it, put a new one before it and run this again.")

    run_with_store(work)


def _warn_if_host_is_missing(scope: str) -> None:
    """Print a note if a scope seems to lack its host.

    A repository may be named `acme/shop`, but in a scope the first part is the host.
    """
    host = scope.partition("/")[0]
    if not any(sign in host for sign in ".:") and host != "localhost":
        print_text(f"Note: the host in {scope} is “{host}”. For GitHub, the scope is github.com/{scope}", err=True)
