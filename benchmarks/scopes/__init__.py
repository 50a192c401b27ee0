"""How well the scopes of real records are inferred, and proposed. docs/trials.md has the results."""
