"""Reading dependency files, with one file for each ecosystem. Nothing in them is ever run."""
