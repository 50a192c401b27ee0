"""Reviewing a repository's open pull requests against its decisions, with one comment and a commit status."""
