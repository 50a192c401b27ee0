"""Finding the changes in a repository's history that look like decisions. Start at `suggesting.suggest_decisions`."""
