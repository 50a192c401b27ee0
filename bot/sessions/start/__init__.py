"""Starting a session, and briefing it with what it needs to begin."""
