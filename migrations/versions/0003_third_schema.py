"""Logs may hold events that version 0.1.0 cannot read. The new number keeps that version from opening the database."""

import sqlalchemy as sa
from alembic import op

from storage.words import split_words

revision = "0003"
down_revision = "0002"

PASSAGES = sa.table("codeplot_passages", *map(sa.column, ("id", "session_id", "seq", "text", "words")))


def upgrade() -> None:
    """Change no table, but index again the passages that name C# or C++, which were indexed as C."""
    db = op.get_bind()
    has_signs = sa.or_(PASSAGES.c.text.contains("#"), PASSAGES.c.text.contains("++"))
    for passage_id in db.scalars(sa.select(PASSAGES.c.id).where(has_signs)).all():
        is_this = PASSAGES.c.id == passage_id
        passage = db.execute(PASSAGES.select().where(is_this)).mappings().one()
        words = " ".join(split_words(passage["text"]))
        if words != passage["words"]:
            # SQLite's index follows inserts and deletes, and no update.
            db.execute(PASSAGES.delete().where(is_this))
            db.execute(PASSAGES.insert().values({**passage, "words": words}))
