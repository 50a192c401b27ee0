"""A repository's decision records, whoever wrote them and in whichever markup. `register.Register` is the way in.

Everything here is synchronous and quick to import, because commands that run on each commit use it.
"""
