"""Tools with which an agent asks the team and submits a document."""
