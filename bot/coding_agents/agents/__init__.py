"""One record for each coding agent, and their catalogue."""
