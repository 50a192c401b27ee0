"""Tools from the operator's MCP servers."""
