"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SQLITE_SEARCH = (
    """CREATE VIRTUAL TABLE codeplot_passages_fts
       USING fts5(words, content='codeplot_passages', content_rowid='id', tokenize='porter ascii')""",
    """CREATE TRIGGER codeplot_passages_added AFTER INSERT ON codeplot_passages BEGIN
         INSERT INTO codeplot_passages_fts (rowid, words) VALUES (new.id, new.words);
       END""",
    """CREATE TRIGGER codeplot_passages_removed AFTER DELETE ON codeplot_passages BEGIN
         INSERT INTO codeplot_passages_fts (codeplot_passages_fts, rowid, words) VALUES ('delete', old.id, old.words);
       END""",
)

# English stemming with no stop words, as on SQLite.
POSTGRES_SEARCH = (
    "CREATE TEXT SEARCH DICTIONARY codeplot_stems (TEMPLATE = snowball, LANGUAGE = english)",
    "CREATE TEXT SEARCH CONFIGURATION codeplot_words (COPY = simple)",
    "ALTER TEXT SEARCH CONFIGURATION codeplot_words ALTER MAPPING FOR asciiword WITH codeplot_stems",
    """ALTER TABLE codeplot_passages
       ADD COLUMN vector tsvector GENERATED ALWAYS AS (to_tsvector('codeplot_words', words)) STORED""",
    "CREATE INDEX codeplot_passages_vector ON codeplot_passages USING gin (vector)",
)


def upgrade() -> None:
    op.create_table(
        "codeplot_channels",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=True),
        sa.Column("adr_folder", sa.Text(), nullable=True),
        sa.Column("autonomy", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "codeplot_credentials",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("reach", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=True),
        sa.Column("session_id", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("ciphertext", sa.Text(), nullable=True),
        sa.Column("public_key", sa.Text(), nullable=True),
        sa.Column("without_asking", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("supplier", sa.Text(), nullable=False),
        sa.Column("supplier_name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "codeplot_known_hosts",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("approver", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("channel", "line"),
    )
    op.create_table(
        "codeplot_sessions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("parent_id", sa.Text(), nullable=True),
        sa.Column("front_end", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=True),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("busy", sa.Integer(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("shown", sa.Integer(), nullable=False),
        sa.Column("published", sa.Integer(), nullable=False),
        sa.Column("first_ts", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["parent_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "codeplot_sessions_behind",
        "codeplot_sessions",
        ["front_end", "channel"],
        unique=False,
        sqlite_where=sa.text("published < seq"),
        postgresql_where=sa.text("published < seq"),
    )
    op.create_index(
        "codeplot_sessions_busy",
        "codeplot_sessions",
        ["front_end"],
        unique=False,
        sqlite_where=sa.text("busy = 1"),
        postgresql_where=sa.text("busy = 1"),
    )
    op.create_index(
        "codeplot_sessions_live",
        "codeplot_sessions",
        ["front_end", "updated_at"],
        unique=False,
        sqlite_where=sa.text("state <> 'archived' AND parent_id IS NULL"),
        postgresql_where=sa.text("state <> 'archived' AND parent_id IS NULL"),
    )
    op.create_index("codeplot_sessions_owner", "codeplot_sessions", ["owner", "created_at"], unique=False)
    op.create_index("codeplot_sessions_parent", "codeplot_sessions", ["parent_id"], unique=False)
    op.create_index("codeplot_sessions_recent", "codeplot_sessions", ["updated_at"], unique=False)
    op.create_index("codeplot_sessions_thread", "codeplot_sessions", ["channel", "thread"], unique=False)
    op.create_table(
        "codeplot_usage",
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "session_id"),
    )
    op.create_table(
        "codeplot_credential_uses",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("credential_id", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["credential_id"], ["codeplot_credentials.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "codeplot_credential_uses_credential", "codeplot_credential_uses", ["credential_id", "at"], unique=False
    )
    op.create_table(
        "codeplot_deadlines",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("front_end", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "request_id"),
    )
    op.create_index("codeplot_deadlines_due", "codeplot_deadlines", ["front_end", "due_at"], unique=False)
    op.create_table(
        "codeplot_events",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "seq"),
    )
    op.create_table(
        "codeplot_inbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
    )
    op.create_index("codeplot_inbox_session", "codeplot_inbox", ["session_id"], unique=False)
    op.create_index(
        "codeplot_inbox_unread",
        "codeplot_inbox",
        ["session_id"],
        unique=False,
        sqlite_where=sa.text("data IS NOT NULL"),
        postgresql_where=sa.text("data IS NOT NULL"),
    )
    op.create_table("codeplot_dismissed", sa.Column("key", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("key"))
    op.create_table(
        "codeplot_memories",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("codeplot_memories_place", "codeplot_memories", ["channel", "repo"], unique=False)
    op.create_index("codeplot_memories_session", "codeplot_memories", ["session_id"], unique=False)
    op.create_table(
        "codeplot_participants",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "person"),
    )
    op.create_index("codeplot_participants_person", "codeplot_participants", ["person"], unique=False)
    op.create_table(
        "codeplot_passages",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("codeplot_passages_session", "codeplot_passages", ["session_id"], unique=False)
    op.create_table(
        "codeplot_patches",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("checkout", sa.Text(), nullable=False),
        sa.Column("patch", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "checkout"),
    )
    op.create_table(
        "codeplot_posts",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("ts", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "key"),
    )
    op.create_table(
        "codeplot_requests",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.Column("settled_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["session_id"], ["codeplot_sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "id"),
    )
    op.create_index(
        "codeplot_requests_open",
        "codeplot_requests",
        ["asked_at"],
        unique=False,
        sqlite_where=sa.text("settled_at IS NULL"),
        postgresql_where=sa.text("settled_at IS NULL"),
    )
    for statement in SQLITE_SEARCH if op.get_bind().dialect.name == "sqlite" else POSTGRES_SEARCH:
        op.execute(statement)
