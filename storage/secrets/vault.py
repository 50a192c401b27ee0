"""Encrypting and decrypting credentials. Each value that passes through is taught to the redactor."""

import time
from dataclasses import replace

from storage.database import Database
from storage.secrets import credentials
from storage.secrets.credentials import Credential
from storage.secrets.keys import Keys
from storage.secrets.redaction import Redactor

CLOCK_SKEW_SECONDS = 60


class Vault:
    def __init__(self, db: Database, keys: Keys, redactor: Redactor) -> None:
        self._db = db
        self.keys = keys
        self._redactor = redactor
        self._learnt_until = 0.0

    def encrypt(self, credential: Credential, value: str) -> Credential:
        """Return the credential with this value in it, encrypted."""
        self._redactor.learn(value)
        return replace(credential, ciphertext=self.keys.build_cipher().encrypt(value.encode()).decode())

    def decrypt(self, credential: Credential) -> str | None:
        """Decrypt a credential's value. Return None if it was revoked, or if no present key opens it."""
        from cryptography.fernet import InvalidToken

        if credential.ciphertext is None:
            return None
        try:
            value = self.keys.build_cipher().decrypt(credential.ciphertext.encode()).decode()
        except InvalidToken:
            return None
        self._redactor.learn(value)
        return value

    async def teach_redactor(self) -> list[Credential]:
        """Give the redactor each value that any process has stored since the last call.

        Return the credentials that cannot be decrypted.
        """
        now = time.time()
        fresh = await self._db.read(credentials.list_all, self._learnt_until)
        self._learnt_until = now - CLOCK_SKEW_SECONDS
        return [credential for credential in fresh if credential.ciphertext and self.decrypt(credential) is None]

    async def rotate_keys(self) -> tuple[int, list[Credential]]:
        """Re-encrypt each value with the first key, one commit each, so that an interruption harms nothing.

        Returns how many were re-encrypted, and those that no key opens, which are left as they are.
        """
        from cryptography.fernet import InvalidToken

        if self.keys.is_from_file:
            self.keys.add_new_key()
        cipher = self.keys.build_cipher()
        done = 0
        unreadable = []
        for credential in await self._db.read(credentials.list_all):
            if credential.ciphertext is None:
                continue
            try:
                fresh = cipher.rotate(credential.ciphertext.encode()).decode()
            except InvalidToken:
                unreadable.append(credential)
                continue
            await self._db.write(credentials.replace_ciphertext, credential.id, credential.ciphertext, fresh)
            done += 1
        return done, unreadable

    def explain_unreadable(self, count: int) -> str:
        """Word the operator's message about credentials that no key opens."""
        where = "CODEPLOT_ENCRYPTION_KEYS"
        hint = ""
        if self.keys.is_from_file:
            where = str(self.keys.file)
        elif self.keys.file.exists():
            hint = f"{self.keys.file} may hold that key, and is not read while the setting is given. "
        return (
            f"{count} stored credential(s) cannot be decrypted with the keys in {where}. Nothing was overwritten: "
            "add the earlier key there to get them back. Until then, sessions ask for them again. "
            f"{hint}If the key is lost, revoke those that `codeplot credentials list` shows as unreadable."
        )
