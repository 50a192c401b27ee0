"""What comes from Slack: events, commands, clicks and forms. `intake.py` routes each to its handler."""
