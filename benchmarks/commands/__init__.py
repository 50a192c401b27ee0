"""The time that each command and each slash subcommand takes, on a small and a large input."""
