"""The one kind of error whose text may be shown to people."""


class Problem(Exception):
    """Something went wrong, said in plain words: the cause, and what to do. It never holds a secret."""
