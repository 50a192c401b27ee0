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
"""Reads a file as text. Storage tells no encodings apart, so the caller brings what does."""


class UnreadableKeyFile(Exception):
    pass


class Keys:
    def __init__(self, configured: Sequence[str], data_dir: Path, read_text: ReadText = Path.read_text) -> None:
        self._read_text = read_text
        self._configured = list(configured)
        self.file = data_dir / "encryption.key"

    @property
    def in_file(self) -> bool:
        return not self._configured

    def cipher(self) -> "MultiFernet":
        """The file is read each time, so that a running server follows a rotation."""
        try:
            return _cipher_of(self.values())
        except ValueError:
            raise UnreadableKeyFile(
                f"{self.file} holds no valid encryption key. Restore it from a backup, or move it away to start "
                "with a new key; teammates are then asked for their credentials again."
            ) from None

    def values(self) -> list[str]:
        if self._configured:
            return self._configured
        try:
            if not self.file.exists():
                with self._locked():
                    if not self.file.exists():  # Or another process made the first key at the same moment.
                        self._write([_new_key()])
            return _keys_in(self._read_text(self.file))
        except OSError as error:
            raise self._out_of_reach(error) from None

    def add_new(self) -> None:
        """Put a fresh key first in the file. The old ones stay, for rows not yet rotated and for backups."""
        self.cipher()
        try:
            with self._locked():  # Of two rotations at once, one would drop the other's key.
                self._write([_new_key(), *self.values()])
        except OSError as error:
            raise self._out_of_reach(error) from None

    def save_to(self, file: Path) -> None:
        """Write the keys to a file of their own. One that holds anything but some of these keys is left alone."""
        self.cipher()
        copy = Keys([], file.parent)
        copy.file = file
        try:
            if file.exists() and not set(_keys_in(self._read_text(file))) <= set(self.values()):
                raise UnreadableKeyFile(f"{file} holds something other than these keys. Name another file.")
            copy._write(self.values())
        except OSError as error:
            raise UnreadableKeyFile(f"{file} cannot be written: {error.strerror}.") from None

    def adopt(self, keys: Sequence[str]) -> None:
        """Put these keys first in the key file. Any that it held stay."""
        try:
            with self._locked():
                held = _keys_in(self._read_text(self.file)) if self.file.exists() else []
                self._write(list(dict.fromkeys([*keys, *held])))
        except OSError as error:
            raise self._out_of_reach(error) from None

    def _out_of_reach(self, error: OSError) -> UnreadableKeyFile:
        advice = "The server's user must own it and its folder." if error.errno else "Restore it from a backup."
        return UnreadableKeyFile(f"The key file {self.file} cannot be used: {error.strerror}. {advice}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _opened(self.file.parent) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield

    def _write(self, keys: list[str]) -> None:
        target = self.file.resolve()  # It may be a link to a place that is backed up apart.
        owner = (target if target.exists() else target.parent).stat()
        descriptor, name = tempfile.mkstemp(dir=target.parent)  # Mode 0600.
        try:
            with os.fdopen(descriptor, "w") as file:
                with suppress(OSError):  # Under sudo, the server would lose its own key.
                    os.fchown(descriptor, owner.st_uid, owner.st_gid)
                file.write("\n".join(keys) + "\n")
                file.flush()
                os.fsync(descriptor)
            os.replace(name, target)
        finally:
            Path(name).unlink(missing_ok=True)
        with _opened(target.parent) as folder:
            os.fsync(folder)  # The key must be on the disk before anything that it encrypts.


def read_keys(file: Path, read_text: ReadText) -> list[str]:
    """The keys in a file that `Keys.save_to` wrote."""
    try:
        keys = _keys_in(read_text(file))
        _cipher_of(keys)
    except OSError as error:
        raise UnreadableKeyFile(f"{file} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise UnreadableKeyFile(f"{file} holds no valid encryption key.") from None
    return keys


def _cipher_of(keys: Sequence[str]) -> "MultiFernet":
    """Makes the cipher. The library takes 6 MB, so a server with no credential never imports it."""
    from cryptography.fernet import Fernet, MultiFernet

    return MultiFernet([Fernet(key) for key in keys])


def _new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()


def _keys_in(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace(",", " ").split()


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
