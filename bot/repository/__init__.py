"""Repositories: naming, cloning, reading, packing, editing and publishing them, without running anything in them."""
