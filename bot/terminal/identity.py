"""Who is at the keyboard, and the keys that they hold."""

import getpass
from pathlib import Path

from bot.dotenv_file import read_text
from bot.errors import Problem


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "operator"


def read_key_file(path: Path) -> str:
    try:
        return "\n".join(read_text(path.expanduser()).strip().splitlines()) + "\n"
    except (OSError, RuntimeError):
        raise Problem("That key file could not be read. Give the path of the private key, without .pub.") from None
