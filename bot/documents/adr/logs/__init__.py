"""Add a decision to a log that keeps them all in one file, in the form of its other entries."""
