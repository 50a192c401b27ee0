"""Logs may hold events that version 0.1.0 cannot read. The new number keeps that version from opening the database."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Change no table."""
