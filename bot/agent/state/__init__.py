"""Where a session stands, read from its log."""
