"""Episodes, memories that have no session, and events that version 0.1.0 cannot read."""

import sqlalchemy as sa
from alembic import op

from storage.words import split_words

revision = "0003"
down_revision = "0002"

PASSAGES = sa.table("codeplot_passages", *map(sa.column, ("id", "session_id", "seq", "text", "words")))


def upgrade() -> None:
    _widen_memories()
    _create_episode_terms()
    _index_signs()


def _widen_memories() -> None:
    """Let a memory come from a message outside any session."""
    db = op.get_bind()
    is_sqlite = db.dialect.name == "sqlite"
    # SQLite copies the table, and would then give out again the ids of the newest memories that were forgotten.
    last_id = is_sqlite and db.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'codeplot_memories'"))
    op.drop_index("codeplot_memories_place", "codeplot_memories")
    with op.batch_alter_table("codeplot_memories", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("session_id", existing_type=sa.Text, nullable=True)
        table.add_column(sa.Column("message_thread", sa.Text))
        table.add_column(sa.Column("message_ts", sa.Text))
    op.create_index("codeplot_memories_place", "codeplot_memories", ["channel", "kind", "repo"])
    if last_id:
        db.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = 'codeplot_memories'"))
        db.execute(sa.text("INSERT INTO sqlite_sequence VALUES ('codeplot_memories', :id)"), {"id": last_id})


def _create_episode_terms() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "codeplot_episode_terms",
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("term", sa.Text, primary_key=True),
        sa.Column("memory_id", serial, sa.ForeignKey("codeplot_memories.id", ondelete="CASCADE"), primary_key=True),
    )
    op.create_index("codeplot_episode_terms_memory", "codeplot_episode_terms", ["memory_id"])


def _index_signs() -> None:
    """Index again the passages that name C# or C++, which were indexed as C."""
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
