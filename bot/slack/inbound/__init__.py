"""What comes from Slack: events, commands, clicks and forms."""
