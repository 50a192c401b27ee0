"""Copies of repositories on disk: mirrors, checkouts and their disk space."""
