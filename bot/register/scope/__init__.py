"""Which code each record governs. `matching` answers for a path, and the other modules work the scopes out."""
