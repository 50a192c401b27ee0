"""Credentials, the vault that encrypts them, and redaction."""
