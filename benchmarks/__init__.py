"""Codeplot beside the floor bot: `python -m benchmarks`."""
