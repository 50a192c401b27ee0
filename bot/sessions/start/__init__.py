"""Starting a session, and telling it what it needs to begin."""
