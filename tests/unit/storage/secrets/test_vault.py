import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.fernet import Fernet

from bot.errors import Problem
from bot.settings.schema import Settings
from bot.wiring import open_store
from storage.secrets import credentials
from storage.secrets.credentials import Credential
from storage.secrets.keys import Keys, UnreadableKeyFile

VALUES = [f"a-token-{number}" for number in range(4)]
OLD, NEW = (Fernet.generate_key().decode() for _ in range(2))


def store_with(folder, *keys, database_url=None):
    values = {"CODEPLOT_DATA_DIR": str(folder), "CODEPLOT_ENCRYPTION_KEYS": ",".join(keys)}
    return open_store(Settings.from_values({**values, "DATABASE_URL": database_url or ""}), migrate=True)


async def fill(store):
    for value in VALUES:
        credential = Credential(kind="npm", scope="x.example", reach="workspace", supplier="U1", supplier_name="Ana")
        await store.db.write(credentials.add, store.vault.encrypt(credential, value))


async def readable(store):
    return sorted(filter(None, map(store.vault.decrypt, await store.db.read(credentials.list_all))))


async def test_an_interrupted_rotation_loses_nothing_and_can_be_finished(tmp_path, database_url, monkeypatch):
    async with store_with(tmp_path, OLD, database_url=database_url) as store:
        await fill(store)
    replace, allowed = credentials.replace_ciphertext, iter(range(2))

    def fail_midway(db, *arguments):
        if next(allowed, None) is None:
            raise InterruptedError
        replace(db, *arguments)

    async with store_with(tmp_path, NEW, OLD, database_url=database_url) as store:
        with monkeypatch.context() as patch, pytest.raises(InterruptedError):
            patch.setattr(credentials, "replace_ciphertext", fail_midway)
            await store.vault.rotate_keys()
        assert await readable(store) == VALUES
        async with store_with(tmp_path, NEW, database_url=database_url) as with_only_the_new:
            assert len(await readable(with_only_the_new)) == 2
            assert await store.vault.rotate_keys() == (4, [])
            assert await readable(with_only_the_new) == VALUES


async def test_a_wrong_key_overwrites_nothing(tmp_path):
    async with store_with(tmp_path, OLD) as store:
        await fill(store)
    async with store_with(tmp_path, NEW) as store:
        done, unreadable = await store.vault.rotate_keys()
        assert (done, len(unreadable)) == (0, 4)
    async with store_with(tmp_path, OLD) as store:
        assert await readable(store) == VALUES


async def test_a_damaged_key_file_is_named_and_left_alone(tmp_path):
    async with store_with(tmp_path) as store:
        await fill(store)
    assert (tmp_path / "encryption.key").stat().st_mode & 0o777 == 0o600
    (tmp_path / "encryption.key").write_text("damaged")
    with pytest.raises(Problem, match=r"encryption\.key holds no valid"):
        async with store_with(tmp_path):
            pass
    assert (tmp_path / "encryption.key").read_text() == "damaged"


def test_rotation_keeps_the_key_files_owner_and_place(tmp_path):
    real = tmp_path / "kept-apart.key"
    real.write_text(OLD)
    owner = os.getuid() or 10_001  # Only root can give a file away.
    os.chown(real, owner, -1)
    (tmp_path / "encryption.key").symlink_to(real)
    Keys([], tmp_path).add_new_key()
    assert (real.read_text().split()[1:], real.stat().st_uid) == ([OLD], owner)


def test_rotations_at_once_lose_no_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Keys([], tmp_path).add_new_key(), range(8)))
    assert len(Keys([], tmp_path).read_values()) == 9


def test_a_key_file_that_cannot_be_opened_is_named(tmp_path):
    (tmp_path / "encryption.key").mkdir()  # What Docker makes of a mount whose source is missing.
    with pytest.raises(UnreadableKeyFile, match=r"encryption\.key cannot be used"):
        Keys([], tmp_path).build_cipher()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_key_file_reads_alike_however_it_was_saved(tmp_path, encoding):
    async with store_with(tmp_path, NEW) as store:
        await fill(store)
    (tmp_path / "encryption.key").write_text(f"{NEW}\r\n", encoding)
    async with store_with(tmp_path) as store:
        assert await readable(store) == VALUES


async def test_moving_from_the_key_file_to_the_setting(tmp_path):
    async with store_with(tmp_path) as store:
        await fill(store)
    async with store_with(tmp_path, NEW) as store:
        assert "encryption.key may hold that key" in store.vault.explain_unreadable(4)
    async with store_with(tmp_path, NEW, *Keys([], tmp_path).read_values()) as store:
        await store.vault.rotate_keys()
    async with store_with(tmp_path, NEW) as store:
        assert await readable(store) == VALUES
