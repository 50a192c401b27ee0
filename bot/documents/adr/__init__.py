"""The content of an ADR, and how its files are written."""
