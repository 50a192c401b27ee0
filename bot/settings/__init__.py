"""Settings: what they are, the forms that their values take, and where they are read from."""

from bot.settings.schema import BadSetting, Settings

__all__ = ["BadSetting", "Settings"]
