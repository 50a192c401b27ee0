"""A checkout is a commit plus a patch. The patch is kept here, so that any replica can rebuild it."""

import sqlalchemy as sa

from storage.database import build_insert
from storage.tables import patches


def save(db: sa.Connection, session_id: str, checkout: str, patch: bytes) -> None:
    statement = build_insert(db, patches).values(session_id=session_id, checkout=checkout, patch=patch)
    db.execute(statement.on_conflict_do_update(index_elements=["session_id", "checkout"], set_={"patch": patch}))


def load(db: sa.Connection, session_id: str, checkout: str) -> bytes:
    """Read a checkout's patch, which is empty if none was saved."""
    which = patches.c.session_id == session_id, patches.c.checkout == checkout
    return db.scalar(sa.select(patches.c.patch).where(*which)) or b""
