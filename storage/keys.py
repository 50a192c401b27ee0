"""The vault's Fernet keys: the operator's, or a file that is made once in the data folder."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet


class UnreadableKeyFile(Exception):
    pass


class Keys:
    def __init__(self, configured: Sequence[str], data_dir: Path) -> None:
        self._configured = list(configured)
        self.file = data_dir / "encryption.key"

    @property
    def in_file(self) -> bool:
        return not self._configured

    def cipher(self) -> MultiFernet:
        """The file is read each time, so that a running server follows a rotation."""
        try:
            return MultiFernet([Fernet(key) for key in self.values()])
        except ValueError:
            raise UnreadableKeyFile(
                f"{self.file} holds no valid encryption key. Restore it from a backup, or move it away to start "
                "with a new key; teammates are then asked for their credentials again."
            ) from None

    def values(self) -> list[str]:
        if self._configured:
            return self._configured
        if not self.file.exists():
            self._write([Fernet.generate_key().decode()], replace=False)
        return self.file.read_text(encoding="utf-8-sig", errors="replace").replace(",", " ").split()

    def add_new(self) -> None:
        """Put a fresh key first in the file. The old ones stay, for rows not yet rotated and for backups."""
        self.cipher()
        self._write([Fernet.generate_key().decode(), *self.values()], replace=True)

    def _write(self, keys: list[str], *, replace: bool) -> None:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=self.file.parent)  # Mode 0600.
        try:
            with os.fdopen(descriptor, "w") as file:
                file.write("\n".join(keys) + "\n")
                file.flush()
                os.fsync(descriptor)
            (os.replace if replace else os.link)(name, self.file)
        except FileExistsError:
            pass  # Another process made the first key at the same moment.
        finally:
            Path(name).unlink(missing_ok=True)
