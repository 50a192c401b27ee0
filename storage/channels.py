"""What a channel has chosen for its sessions."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from storage.database import build_insert, insert_new
from storage.tables import channels, known_hosts


@dataclass(frozen=True)
class Channel:
    id: str
    repo: str | None = None
    """A repository, as JSON."""
    adr_folder: str | None = None
    autonomy: int | None = None
    adr_style: Literal["house", "full"] | None = None
    sign_off: str | None = None
    """The approvers of its new sessions, as JSON."""


def get(db: sa.Connection, channel: str) -> Channel:
    """Read a channel's choices. One that has made none gets empty ones."""
    row = db.execute(channels.select().where(channels.c.id == channel)).mappings().first()
    if row is None:
        return Channel(channel)
    return Channel(**row)


def update(db: sa.Connection, /, channel: str, **values: object) -> None:
    """Set these of a channel's choices, and leave the others."""
    statement = build_insert(db, channels).values(id=channel, **values)
    db.execute(statement.on_conflict_do_update(index_elements=["id"], set_=values))


def trust_host(db: sa.Connection, channel: str, line: str, approver: str) -> None:
    """Record that an SSH host key, given as a line of known_hosts, was approved in this channel."""
    insert_new(db, known_hosts, {"channel": channel, "line": line, "approver": approver})


def read_trusted_hosts(db: sa.Connection, channel: str) -> str:
    """Read the SSH host keys that were approved in this channel, as a known_hosts file."""
    lines = db.scalars(sa.select(known_hosts.c.line).where(known_hosts.c.channel == channel))
    return "".join(f"{line.strip()}\n" for line in lines)
