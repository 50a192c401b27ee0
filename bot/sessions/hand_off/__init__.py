"""Hand off: a draft's plan as one issue that any coding agent or person can work from."""
