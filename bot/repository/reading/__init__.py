"""Reading a repository: files at a commit, search, history and packs."""
