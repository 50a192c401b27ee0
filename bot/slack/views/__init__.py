"""Rendering a session's state as Slack messages and forms. Nothing here calls Slack or the database."""
