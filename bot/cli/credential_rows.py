"""From what an operator types to a row of the vault, and from the rows to a listing."""

import getpass
import re
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import typer

from bot.errors import Problem
from bot.repository.git.ssh_keys import derive_public_key
from bot.settings.forms import parse_duration
from bot.terminal.identity import read_key_file, read_login_name
from bot.wiring import Store
from storage.secrets import credentials
from storage.secrets.credentials import KIND_NAMES, WITH_A_VALUE, Credential, Kind
from storage.secrets.redaction import clean_token
from storage.secrets.scope import Scope
from storage.values import Json

MAX_USES_SHOWN = 3


def read_scope(given: str | None) -> Scope:
    """Parse the scope that was given, or ask for one on a terminal."""
    if given is None and not sys.stdin.isatty():
        raise Problem("Say where the credential may be sent, as in: --scope 'github.com/acme/*'")
    try:
        return Scope.parse(given or typer.prompt("Scope, such as github.com/acme/*"))
    except ValueError as error:
        raise Problem(str(error)) from None


def read_value(kind: Kind, key_file: Path | None) -> str:
    """Read a credential's secret from its key file, a hidden prompt or standard input.

    Empty for a kind that has none.
    """
    if kind not in WITH_A_VALUE:
        return ""
    is_terminal = sys.stdin.isatty()
    if kind == "ssh_key":
        if key_file or is_terminal:
            return read_key_file(key_file or Path(typer.prompt("The private key's file")))
        return sys.stdin.read()
    try:
        if is_terminal:
            return clean_token(getpass.getpass(f"{KIND_NAMES[kind]} (hidden): "))
        return clean_token(sys.stdin.read())
    except ValueError as error:
        raise Problem(str(error)) from None


def build_credential(
    kind: Kind, scope: Scope, *, channel: str | None = None, expires: str | None = None, ask: bool = False
) -> Credential:
    """Build a credential from the operator's options, as yet without its secret."""
    if channel is not None and not re.fullmatch(r"[CDG][A-Z0-9]{2,}", channel):
        raise Problem("--channel takes a channel's id, such as C0123ABCD. It is at the foot of the channel's details.")
    return Credential(
        kind=kind,
        scope=str(scope),
        reach="channel" if channel else "workspace",
        channel=channel,
        without_asking=not ask,
        expires_at=_parse_expiry(expires) if expires else None,
        supplier="operator",
        supplier_name=f"{read_login_name()} (command line)",
    )


async def save_credential(store: Store, credential: Credential, value: str) -> str:
    """Store a credential unless the same is stored already, and return a sentence that says which happened."""
    if credential.kind == "ssh_key":
        credential = replace(credential, public_key=derive_public_key(value))
    reach = _describe_reach(credential.reach, credential.channel)
    what = f"{KIND_NAMES[credential.kind]} for {credential.scope}, in {reach}"
    for other in await store.db.read(credentials.list_all):
        if _get_terms(other) == _get_terms(credential) and (other.is_app or store.vault.decrypt(other) == value):
            return f"Already stored as {other.id}: {what}."
    if not credential.is_app:
        credential = store.vault.encrypt(credential, value)
    await store.db.write(credentials.add, credential)
    return f"Stored {credential.id}: {what}."


async def list_credentials(store: Store) -> list[Json]:
    """List the stored credentials and their uses, as JSON with no secret in it."""
    return [
        {
            "id": each.id,
            "kind": each.kind,
            "scope": each.scope,
            "reach": each.reach,
            "channel": each.channel,
            "status": _describe_status(store, each),
            "without_asking": each.without_asking,
            "public_key": each.public_key,
            "supplier": each.supplier_name,
            "created_at": _format_time(each.created_at),
            "expires_at": _format_time(each.expires_at) if each.expires_at else None,
            "uses": [
                {"at": _format_time(use.at), "person": use.person, "session": use.session_id, "target": use.target}
                for use in await store.db.read(credentials.list_uses, each.id)
            ],
        }
        for each in await store.db.read(credentials.list_all)
        if each.status != "pending"
    ]


def format_credential(row: Json) -> str:
    """Format one credential of the listing for the terminal."""
    terms = [f"in {_describe_reach(row['reach'], row['channel'])}"]
    if row["expires_at"]:
        terms.append(f"until {row['expires_at']}")
    if not row["without_asking"]:
        terms.append("asks before use")
    uses = [f"used {use['at']} by {use['person']} for {use['target']} ({use['session']})" for use in row["uses"]]
    lines = [
        f"{row['id']}  {KIND_NAMES[row['kind']]}  {row['scope']}  {row['status']}",
        ", ".join(terms),
        f"supplied {row['created_at']} by {row['supplier']}",
        *(uses[:MAX_USES_SHOWN] or ["never used"]),
    ]
    return "\n  ".join(lines)


def _get_terms(each: Credential) -> tuple[object, ...]:
    """Return the fields, other than the secret, in which two credentials must agree to be the same."""
    return each.kind, each.scope, each.reach, each.channel, each.status, each.without_asking, each.expires_at


def _describe_status(store: Store, credential: Credential) -> str:
    if credential.status != "active":
        return credential.status
    if not credential.is_app and store.vault.decrypt(credential) is None:
        return "unreadable"
    if credential.is_expired:
        return "expired"
    return "active"


def _describe_reach(reach: str, channel: str | None) -> str:
    return {"workspace": "the whole workspace", "channel": f"channel {channel}"}.get(reach, "one session")


def _format_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _parse_expiry(text: str) -> float:
    """Read `--expires`, a duration or a date, as a Unix time in the future."""
    try:
        if "-" in text:
            moment = datetime.fromisoformat(text.strip())
            at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        else:
            at = time.time() + parse_duration(text)
        _format_time(at)  # A year that cannot be written would break the listing.
    except (ValueError, OverflowError, OSError):
        raise Problem("--expires takes a duration such as 30d, or a date such as 2030-01-31.") from None
    if at <= time.time():
        raise Problem("--expires is in the past.")
    return at
