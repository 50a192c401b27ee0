"""A blind trial of Codeplot against a general coding agent. docs/trials.md gives the method."""
