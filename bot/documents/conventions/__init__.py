"""Learning where a repository keeps its records, and what they look like."""
