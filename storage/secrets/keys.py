"""The vault's Fernet keys: the operator's, or a file that is made once in the data folder."""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

ReadText = Callable[[Path], str]
"""Reads a file as text. Storage detects no encodings, so the caller brings what does."""


class UnreadableKeyFile(Exception):
    """A key file cannot be read or written. The text says why, in words for the operator."""


class Keys:
    """The keys of the setting or, where it is empty, of the key file. The first encrypts, and any decrypts."""

    def __init__(self, configured: Sequence[str], data_dir: Path, read_text: ReadText = Path.read_text) -> None:
        self._read_text = read_text
        self._configured = list(configured)
        self.file = data_dir / "encryption.key"

    @property
    def is_from_file(self) -> bool:
        return not self._configured

    def build_cipher(self) -> "MultiFernet":
        """Build a cipher from the keys. The file is read each time, so that a running server follows a rotation."""
        try:
            return _build_cipher(self.read_values())
        except ValueError:
            raise UnreadableKeyFile(
                f"{self.file} holds no valid encryption key. Restore it from a backup, or move it away to start "
                "with a new key; teammates are then asked for their credentials again."
            ) from None

    def read_values(self) -> list[str]:
        """Read the keys. If they are to come from the file and there is none, make it with a new key."""
        if self._configured:
            return self._configured
        try:
            if not self.file.exists():
                with self._lock_folder():
                    if not self.file.exists():  # Or another process made the first key at the same moment.
                        _write_keys(self.file, [_generate_key()])
            return _parse_keys(self._read_text(self.file))
        except OSError as error:
            raise self._explain_os_error(error) from None

    def add_new_key(self) -> None:
        """Put a fresh key first in the file. The old ones stay, for rows not yet rotated and for backups."""
        self.build_cipher()
        try:
            with self._lock_folder():  # Of two rotations at once, one would drop the other's key.
                _write_keys(self.file, [_generate_key(), *self.read_values()])
        except OSError as error:
            raise self._explain_os_error(error) from None

    def save_to(self, file: Path) -> None:
        """Write the keys to a file of their own. One that holds anything but some of these keys is left alone."""
        self.build_cipher()
        try:
            if file.exists() and not set(_parse_keys(self._read_text(file))) <= set(self.read_values()):
                raise UnreadableKeyFile(f"{file} holds something other than these keys. Name another file.")
            _write_keys(file, self.read_values())
        except OSError as error:
            raise UnreadableKeyFile(f"{file} cannot be written: {error.strerror}.") from None

    def adopt_keys(self, keys: Sequence[str]) -> None:
        """Put these keys first in the key file. Any that it held stay."""
        try:
            with self._lock_folder():
                held = []
                if self.file.exists():
                    held = _parse_keys(self._read_text(self.file))
                _write_keys(self.file, list(dict.fromkeys([*keys, *held])))
        except OSError as error:
            raise self._explain_os_error(error) from None

    def _explain_os_error(self, error: OSError) -> UnreadableKeyFile:
        advice = "The server's user must own it and its folder."
        if not error.errno:  # It could be read, and is no text.
            advice = "Restore it from a backup."
        return UnreadableKeyFile(f"The key file {self.file} cannot be used: {error.strerror}. {advice}")

    @contextmanager
    def _lock_folder(self) -> Iterator[None]:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _open_folder(self.file.parent) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield


def _write_keys(file: Path, keys: list[str]) -> None:
    """Replace a key file, whole or not at all, with one that only its owner can read."""
    target = file.resolve()  # It may be a link to a place that is backed up apart.
    owner = target.parent.stat()
    if target.exists():
        owner = target.stat()
    descriptor, name = tempfile.mkstemp(dir=target.parent)  # Mode 0600.
    try:
        with os.fdopen(descriptor, "w") as stream:
            with suppress(OSError):  # Under sudo, the server would lose its own key.
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
            stream.write("\n".join(keys) + "\n")
            stream.flush()
            os.fsync(descriptor)
        os.replace(name, target)
    finally:
        Path(name).unlink(missing_ok=True)
    with _open_folder(target.parent) as folder:
        os.fsync(folder)  # The key must be on the disk before anything that it encrypts.


def read_keys(file: Path, read_text: ReadText) -> list[str]:
    """Read the keys in a file that `Keys.save_to` wrote."""
    try:
        keys = _parse_keys(read_text(file))
        _build_cipher(keys)
    except OSError as error:
        raise UnreadableKeyFile(f"{file} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise UnreadableKeyFile(f"{file} holds no valid encryption key.") from None
    return keys


def _build_cipher(keys: Sequence[str]) -> "MultiFernet":
    """Build a cipher from the keys. The library takes 6 MB, so a server with no credential never imports it."""
    from cryptography.fernet import Fernet, MultiFernet

    return MultiFernet([Fernet(key) for key in keys])


def _generate_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()


def _parse_keys(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace(",", " ").split()


@contextmanager
def _open_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
