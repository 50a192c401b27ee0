"""The archive in Slack: App Home, search, transcripts, memory and statistics."""
