"""Decisions that one repository inherits from others: the config file, the sources it names, and their records."""
