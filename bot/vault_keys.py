"""The vault's keys, as the settings give them."""

from bot.decoding import read_text
from bot.settings.schema import Settings
from storage.secrets.keys import Keys


def build_keys(settings: Settings) -> Keys:
    return Keys([key.get_secret_value() for key in settings.encryption_keys], settings.data_dir, read_text)
