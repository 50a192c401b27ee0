"""The rows of the vault, and the record of their use. Values pass through here only as ciphertext."""

import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Literal

import sqlalchemy as sa

from storage.database import insert_new
from storage.tables import credential_uses, credentials

Kind = Literal["git_token", "ssh_key", "docker", "npm", "api_key", "github_app"]
Reach = Literal["session", "channel", "workspace"]

KIND_NAMES: dict[Kind, str] = {
    "git_token": "Git token",
    "ssh_key": "SSH key",
    "docker": "Docker registry",
    "npm": "npm token",
    "api_key": "API key",
    "github_app": "GitHub App",
}
WITH_A_VALUE: list[Kind] = [kind for kind in KIND_NAMES if kind != "github_app"]


@dataclass(frozen=True, kw_only=True)
class Credential:
    """A stored secret: where it may be sent (`scope`), and who may use it (`reach`)."""

    id: str = field(default_factory=lambda: f"cred_{secrets.token_hex(4)}")
    kind: Kind
    scope: str
    reach: Reach
    channel: str | None = None
    session_id: str | None = None
    status: Literal["pending", "active", "revoked"] = "active"
    """A pending one was supplied for a request, and is saved only once it has worked."""
    ciphertext: str | None = field(default=None, repr=False)
    public_key: str | None = None
    without_asking: bool = True
    expires_at: float | None = None
    supplier: str
    supplier_name: str
    created_at: float = field(default_factory=time.time)

    @property
    def is_app(self) -> bool:
        """Whether it says where the operator's GitHub App may be used. It then has no value of its own."""
        return self.kind == "github_app"

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


@dataclass(frozen=True)
class Use:
    """One use of a credential: by which session, for whom, and on what."""

    session_id: str
    person: str
    target: str
    at: float


def add(db: sa.Connection, credential: Credential) -> None:
    insert_new(db, credentials, asdict(credential))


def replace_pending(db: sa.Connection, credential: Credential) -> None:
    """Add a credential, in place of any pending one with its id."""
    discard_pending(db, credential.id)
    add(db, credential)


def get(db: sa.Connection, credential_id: str) -> Credential | None:
    return next(iter(_find_where(db, credentials.c.id == credential_id)), None)


def list_all(db: sa.Connection, since: float = 0) -> list[Credential]:
    """List the credentials created since a time, whatever their status, the newest first."""
    return _find_where(db, credentials.c.created_at >= since)


def list_in_reach(db: sa.Connection, channel: str, session_id: str | None = None) -> list[Credential]:
    """List the active credentials that a channel, or this session in it, may use."""
    reach = sa.or_(
        credentials.c.reach == "workspace",
        sa.and_(credentials.c.reach == "channel", credentials.c.channel == channel),
        sa.and_(credentials.c.reach == "session", credentials.c.session_id == (session_id or "")),
    )
    return _find_where(db, reach, credentials.c.status == "active")


def promote(db: sa.Connection, credential_id: str) -> None:
    """Make a pending credential active."""
    db.execute(credentials.update().filter_by(id=credential_id, status="pending").values(status="active"))


def discard_pending(db: sa.Connection, credential_id: str) -> None:
    db.execute(credentials.delete().filter_by(id=credential_id, status="pending"))


def discard_abandoned(db: sa.Connection, before: float) -> None:
    """Delete the pending credentials that were supplied before a time."""
    db.execute(credentials.delete().where(credentials.c.status == "pending", credentials.c.created_at < before))


def revoke(db: sa.Connection, credential_id: str) -> bool:
    """Erase a credential's value. Return False if it is unknown, or revoked already.

    The row stays, to show who supplied and used it.
    """
    statement = credentials.update().where(credentials.c.id == credential_id, credentials.c.status != "revoked")
    return db.execute(statement.values(status="revoked", ciphertext=None)).rowcount > 0


def replace_ciphertext(db: sa.Connection, credential_id: str, old: str, new: str) -> None:
    """Store a value's new ciphertext, unless the old one has changed meanwhile."""
    db.execute(credentials.update().filter_by(id=credential_id, ciphertext=old).values(ciphertext=new))


def record_use(db: sa.Connection, credential_id: str, use: Use) -> None:
    if get(db, credential_id):
        db.execute(credential_uses.insert().values(credential_id=credential_id, **asdict(use)))


def list_uses(db: sa.Connection, credential_id: str, limit: int = 20) -> list[Use]:
    """List a credential's uses, the newest first."""
    columns = credential_uses.c
    query = sa.select(columns.session_id, columns.person, columns.target, columns.at)
    query = query.where(columns.credential_id == credential_id).order_by(columns.at.desc()).limit(limit)
    return [Use(*row) for row in db.execute(query)]


def _find_where(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Credential]:
    query = credentials.select().where(*conditions).order_by(credentials.c.created_at.desc())
    return [Credential(**row) for row in db.execute(query).mappings()]
