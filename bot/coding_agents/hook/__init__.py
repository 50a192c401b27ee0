"""`codeplot hook`. It runs for each file that an agent reads, so what is slow to load is imported only when needed."""
