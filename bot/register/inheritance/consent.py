"""Which sources a person has let one clone fetch and read, by running `codeplot decisions sync` in it.

The consent is in the person's own folder of state, where no commit reaches. It is tied to the clone's place and to a
random mark in its `.git`, so neither a copy of the clone nor a new clone in the same place has it.
"""

import hashlib
import os
import secrets
from pathlib import Path

from platformdirs import user_state_path

from bot.errors import Problem
from bot.register.inheritance.config import Source

_MARK_FILE = "codeplot-clone"


def has_consent(git_dir: Path, source: Source) -> bool:
    try:
        return _locate_consent(git_dir, source).is_file()
    except OSError:
        return False


def record_consent(git_dir: Path, source: Source) -> None:
    """Let the clone whose `.git` this is fetch and read a source. Raises Problem if that cannot be stored."""
    try:
        if not (git_dir / _MARK_FILE).exists():
            (git_dir / _MARK_FILE).write_text(secrets.token_hex(16))
        consent = _locate_consent(git_dir, source)
        consent.parent.mkdir(parents=True, exist_ok=True)
        consent.write_bytes(os.fsencode(f"{git_dir}\n{source.written}\n"))
    except OSError as error:
        raise Problem(f"{error.filename} could not be written: {error.strerror}.") from None


def _locate_consent(git_dir: Path, source: Source) -> Path:
    facts = [os.fsencode(git_dir.resolve()), (git_dir / _MARK_FILE).read_bytes(), os.fsencode(source.written)]
    return user_state_path("codeplot") / "synced" / hashlib.sha256(b"\0".join(facts)).hexdigest()
