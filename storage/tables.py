"""Every table. Times are seconds since the epoch. A change here needs a migration."""

import sqlalchemy as sa

metadata = sa.MetaData()

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _build_session_column(*, primary_key: bool = False, nullable: bool = False) -> sa.Column[str]:
    target = sa.ForeignKey("codeplot_sessions.id", ondelete="CASCADE")
    return sa.Column("session_id", sa.Text, target, nullable=nullable, primary_key=primary_key)


def _build_partial_index(name: str, *columns: str, where: str) -> sa.Index:
    """Index only the few rows that need attention, so that a tick costs the same however many sessions wait."""
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


sessions = sa.Table(
    "codeplot_sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("parent_id", sa.Text, sa.ForeignKey("codeplot_sessions.id", ondelete="CASCADE")),
    sa.Column("front_end", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("thread", sa.Text),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text),
    sa.Column("busy", sa.Integer, nullable=False),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("shown", sa.Integer, nullable=False),
    sa.Column("published", sa.Integer, nullable=False),
    sa.Column("first_ts", sa.Text),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Index("codeplot_sessions_thread", "channel", "thread"),
    sa.Index("codeplot_sessions_owner", "owner", "created_at"),
    sa.Index("codeplot_sessions_parent", "parent_id"),
    sa.Index("codeplot_sessions_recent", "updated_at"),
    _build_partial_index("codeplot_sessions_busy", "front_end", where="busy = 1"),
    _build_partial_index("codeplot_sessions_behind", "front_end", "channel", where="published < seq"),
    _build_partial_index(
        "codeplot_sessions_live", "front_end", "updated_at", where="state <> 'archived' AND parent_id IS NULL"
    ),
)

events = sa.Table(
    "codeplot_events",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)

inbox = sa.Table(
    "codeplot_inbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    _build_session_column(),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("data", sa.Text),  # Emptied once it is in the log. The key stays, to know a redelivery.
    sa.Index("codeplot_inbox_session", "session_id"),
    _build_partial_index("codeplot_inbox_unread", "session_id", where="data IS NOT NULL"),
)

# The keys of what was refused, or went with its session. Reading a thread again must not bring it back.
dismissed = sa.Table("codeplot_dismissed", metadata, sa.Column("key", sa.Text, primary_key=True))

requests = sa.Table(
    "codeplot_requests",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("asked_at", sa.Double, nullable=False),
    sa.Column("settled_at", sa.Double),
    _build_partial_index("codeplot_requests_open", "asked_at", where="settled_at IS NULL"),
)

deadlines = sa.Table(
    "codeplot_deadlines",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("request_id", sa.Text, primary_key=True),
    sa.Column("front_end", sa.Text, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Index("codeplot_deadlines_due", "front_end", "due_at"),
)

participants = sa.Table(
    "codeplot_participants",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Index("codeplot_participants_person", "person"),
)

posts = sa.Table(
    "codeplot_posts",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("ts", sa.Text),  # Empty from the moment a post is announced until Slack is known to have it.
    sa.Column("digest", sa.Text, nullable=False),
)

patches = sa.Table(
    "codeplot_patches",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("checkout", sa.Text, primary_key=True),
    sa.Column("patch", sa.LargeBinary, nullable=False),
)

channels = sa.Table(
    "codeplot_channels",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("repo", sa.Text),
    sa.Column("adr_folder", sa.Text),
    sa.Column("adr_style", sa.Text),
    sa.Column("autonomy", sa.Integer),
    sa.Column("sign_off", sa.Text),
)

templates = sa.Table(
    "codeplot_templates",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("data", sa.Text, nullable=False),
)

memories = sa.Table(
    "codeplot_memories",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    _build_session_column(nullable=True),  # Empty for what was said outside any session.
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("repo", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("message_thread", sa.Text),
    sa.Column("message_ts", sa.Text),  # Of the message that asked to have it remembered, if one did.
    sa.Index("codeplot_memories_place", "channel", "kind", "repo"),
    sa.Index("codeplot_memories_session", "session_id"),
    sqlite_autoincrement=True,  # An old Forget button must never name a newer memory.
)

episode_terms = sa.Table(
    "codeplot_episode_terms",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("term", sa.Text, primary_key=True),
    sa.Column("memory_id", Serial, sa.ForeignKey("codeplot_memories.id", ondelete="CASCADE"), primary_key=True),
    sa.Index("codeplot_episode_terms_memory", "memory_id"),
)

usage = sa.Table(
    "codeplot_usage",
    metadata,
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("session_id", sa.Text, primary_key=True),  # No foreign key: deleting a session refunds nothing.
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("dollars", sa.Double, nullable=False, server_default="0"),
)

passages = sa.Table(
    "codeplot_passages",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    _build_session_column(),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("words", sa.Text, nullable=False),
    sa.Index("codeplot_passages_session", "session_id"),
)

credentials = sa.Table(
    "codeplot_credentials",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("reach", sa.Text, nullable=False),
    sa.Column("channel", sa.Text),
    sa.Column("session_id", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("ciphertext", sa.Text),
    sa.Column("public_key", sa.Text),
    sa.Column("without_asking", sa.Boolean, nullable=False),
    sa.Column("expires_at", sa.Double),
    sa.Column("supplier", sa.Text, nullable=False),
    sa.Column("supplier_name", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
)

credential_uses = sa.Table(
    "codeplot_credential_uses",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("credential_id", sa.Text, sa.ForeignKey("codeplot_credentials.id", ondelete="CASCADE"), nullable=False),
    sa.Column("session_id", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Index("codeplot_credential_uses_credential", "credential_id", "at"),
)

known_hosts = sa.Table(
    "codeplot_known_hosts",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("approver", sa.Text, nullable=False),
)

polls = sa.Table(
    "codeplot_polls",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("front_end", sa.Text, nullable=False),
    sa.Column("session_id", sa.Text, sa.ForeignKey("codeplot_sessions.id", ondelete="CASCADE")),
    sa.Column("subject", sa.JSON, nullable=False),
    sa.Column("cursor", sa.JSON, nullable=False),
    sa.Column("turn", sa.Integer, nullable=False),
    sa.Column("wait", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double),  # Empty once it has ended, and while it is paused.
    sa.Column("claimed_at", sa.Double, nullable=False),
    sa.Index("codeplot_polls_due", "front_end", "due_at"),
    sa.Index("codeplot_polls_claimed", "claimed_at"),
    sa.Index("codeplot_polls_session", "session_id"),
)

publications = sa.Table(
    "codeplot_publications",
    metadata,
    _build_session_column(primary_key=True),
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("branch", sa.Text, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("path", sa.Text),
    sa.Column("url", sa.Text),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Index("codeplot_publications_repo", "repo", "state"),
)
