"""A survey: several short records of decisions that were made long ago, written as one change."""
