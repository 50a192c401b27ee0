"""`codeplot doctor --rehearse`: trying each kind of Slack call that the bot relies on, in one thread."""
