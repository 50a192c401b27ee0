"""Who is at the keyboard, and the keys that they hold."""

import getpass
import subprocess
from pathlib import Path

from bot.decoding import read_text
from bot.errors import Problem
from bot.wording import clip_to_line
from storage.values import Person


def read_login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "operator"


def read_key_file(path: Path) -> str:
    """Read a private key, with plain line ends. Raises Problem if the file cannot be read."""
    try:
        return "\n".join(read_text(path.expanduser()).strip().splitlines()) + "\n"
    except (OSError, RuntimeError):
        raise Problem("That key file could not be read. Give the path of the private key, without .pub.") from None


def identify_local_person() -> Person:
    """Identify whoever is at the keyboard. They are an admin, since the data and the repository are theirs already."""
    try:
        # Not through run_git, which ignores the person's own configuration on purpose.
        found = subprocess.run(["git", "config", "user.name"], capture_output=True, stdin=subprocess.DEVNULL).stdout
    except OSError:
        found = b""
    name = clip_to_line(found.decode(errors="replace"), 80) or read_login_name()
    return Person(id=f"local-{read_login_name()}", name=name, admin=True)
