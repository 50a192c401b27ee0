"""What a check raises when it has not simply failed."""

from bot.errors import Problem


class Caution(Problem):
    """Codeplot works with this set-up, but something is missing or limited."""


class UnlistedModel(Problem):
    """The key works, but the API does not know a model that the settings name."""
