"""The commands and buttons that steer a session."""
