"""Publishing a session's work, and following its pull request."""
