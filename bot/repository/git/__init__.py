"""Running git: its command and environment, objects, merges, commits and remotes."""
