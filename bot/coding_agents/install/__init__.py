"""`codeplot agents install`: editing the files that coding agents read, in a way that can be undone."""
