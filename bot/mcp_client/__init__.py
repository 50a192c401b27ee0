"""Connecting to the operator's MCP servers."""
