"""Backing up, restoring and upgrading, as docs/operations.md describes them."""

import asyncio
import itertools
import json
import shutil
import subprocess

import pytest

from bot.cli import doctor_checks
from bot.server_lock import hold_server_lock
from bot.settings.schema import Settings
from bot.workers.job_queue import JobQueue
from storage import archive, backups, jobs, schema, sessions
from storage.database import Database
from storage.secrets import credentials
from tests.command_line import Shell
from tests.fakes.postgres import find_binaries
from tests.harness import ENCRYPTION_KEY
from tests.scenarios.steps import VIEWS, question, session_of, supply
from tests.stored.test_stored import SAMPLES, restore


async def test_a_backup_under_load_restores_every_session_and_credential(serve_for_host, host, tmp_path, model, ana):
    bot = await serve_for_host()
    shell = Shell(tmp_path / "home", tmp_path, CODEPLOT_DATA_DIR=bot.data_dir)
    numbers = itertools.count()
    model.always(lambda request: question(f"Question {next(numbers)}?", again=True))
    private = await ana.start(f"dev {host.shop} Add a cache")
    await supply(ana, await private.wait_for("I need access"), host.token)
    asked = await private.wait_for("Question 0?")

    backing_up = asyncio.create_task(shell.run("backup", "saved.db", "--key", "saved.key"))
    for _ in range(25):  # One person may start 30 sessions a minute.
        await (await ana.start("dev Keep the server busy")).wait_for("Question")
        await asyncio.wait([backing_up], timeout=0.2)
        if backing_up.done():
            break
    assert "and 1 credential to saved.db" in (await backing_up).words
    backup, key = tmp_path / "saved.db", tmp_path / "saved.key"
    assert key.read_bytes().strip() not in backup.read_bytes() and host.token.encode() not in backup.read_bytes()
    assert backup.stat().st_mode & 0o777 == key.stat().st_mode & 0o777 == 0o600

    assert "Stop it before you restore" in (await shell.run("restore", "saved.db")).err
    assert "is not an earlier backup" in (await shell.run("backup", str(bot.data_dir / "codeplot.db"))).err
    await bot.stop()
    refused = await shell.run("restore", "saved.db")
    assert refused.code == 1 and "holds data" in refused.err

    shutil.rmtree(bot.data_dir)
    (tmp_path / "cut.db").write_bytes(backup.read_bytes()[:20_000])
    assert "cut.db" in (await shell.run("restore", "cut.db")).err and not (bot.data_dir / "codeplot.db").exists()
    (tmp_path / "wrong.key").write_text(ENCRYPTION_KEY)
    elsewhere = {"CODEPLOT_DATA_DIR": tmp_path / "other", "SLACK_BOT_TOKEN_COMMAND": "exit 1"}
    keyless = await shell.run("restore", "saved.db", "--key", "wrong.key", **elsewhere)
    assert "No key here opens 1 credential" in keyless.err
    assert (await shell.run("migrate")).code == 0  # An empty database is no data.
    restored = await shell.run("restore", "saved.db", "--key", "saved.key")
    assert (restored.code, restored.err) == (0, "")

    await bot.restart()
    [credential] = await bot.services.db.read(credentials.list_all)
    assert bot.services.vault.decrypt(credential) == host.token
    listed = json.loads((await shell.run("sessions", "list", "--json")).out)
    assert len(listed) > 1 and session_of(private) in [row["id"] for row in listed]
    for row in listed:
        assert (await bot.services.front_end.load_session(row["id"], ana.id))[1].started
    await ana.click(asked, "1 ")
    await private.wait_for("Question 2")


async def test_a_backup_that_lacks_its_last_bytes_is_refused_and_a_damaged_database_is_kept(tmp_path):
    db = Database(None, tmp_path)
    await db.write(schema.upgrade)
    await db.close()
    backup, cut = tmp_path / "saved.db", tmp_path / "cut.db"
    backups.back_up(db.file, backup)
    for missing in (1, 100, 4096, 5000):
        cut.write_bytes(backup.read_bytes()[:-missing])
        with pytest.raises(backups.BackupRefused, match=r"damaged|malformed"):
            backups.restore(cut, tmp_path / "restored.db")
    with pytest.raises(backups.BackupRefused, match="Move the data folder away"):
        backups.restore(backup, cut)


async def test_a_dump_of_postgres_restores_its_sessions(postgres, postgres_url, serve, tmp_path, model, ana):
    bot, backup = await serve(DATABASE_URL=postgres_url), tmp_path / "backup"
    model.script(question("Which reads?"), question("Which store?", citations=[f"{VIEWS}:41"]))
    thread = await ana.start("dev Add a cache")
    asked = await thread.wait_for("Which reads?")
    await thread.card_says("Waiting for an answer")

    restored = postgres.new_database()
    options = ["--format=custom", "--exclude-schema=codeplot_jobs", f"--file={backup}"]
    subprocess.run([find_binaries() / "pg_dump", *options, postgres_url], check=True)
    subprocess.run([find_binaries() / "pg_restore", "--no-owner", f"--dbname={restored}", backup], check=True)
    await bot.stop()
    shutil.rmtree(bot.data_dir)
    await bot.restart(DATABASE_URL=restored)

    await ana.click(asked, "1 ")
    assert "unverified" not in (await thread.wait_for("Which store?")).text  # The clone was made again.
    assert len(thread.messages) == 3
    assert len(await bot.services.db.read(archive.find_sessions, None, archive.Query(words="which reads"), 5)) == 1


@pytest.mark.parametrize("sample", SAMPLES[:2], ids=lambda path: path.stem)
async def test_an_older_database_is_checked_and_upgraded_with_its_sessions_waiting(sample, database_url, tmp_path):
    header, *rows = map(json.loads, sample.read_text().splitlines())
    values = {"DATABASE_URL": database_url or "", "CODEPLOT_ENCRYPTION_KEYS": header["sample_key"]}
    shell = Shell(tmp_path / "home", tmp_path, **values)
    assert "no Codeplot tables yet" in (await shell.run("migrate", "--check")).out
    assert not (shell.data_dir / "codeplot.db").exists()

    db = Database(Settings.from_values(values).database_url, shell.data_dir)
    await db.write(restore, sample.stem, rows)
    checked = (await shell.run("migrate", "--check")).words
    assert f"from schema {sample.stem} to {schema.HEAD}" in checked
    assert ("Stop every replica" if database_url else "Stop the server") in checked
    settings = Settings.from_values(values | {"CODEPLOT_DATA_DIR": str(shell.data_dir)})
    assert await doctor_checks.check_encryption_key(settings) == "opens 1 stored credential"
    backed_up = await shell.run("backup", "before.db")
    assert ("pg_dump" if database_url else "Backed up") in backed_up.words
    if not database_url:
        with hold_server_lock(settings):  # The older server.
            assert "Stop it first" in (await shell.run("sessions", "list")).err
    assert await db.read(schema.read_version) == sample.stem

    if database_url:
        await db.write(jobs.upgrade)
        async with jobs.create_pool(db.engine) as pool:
            older_replica = JobQueue(pool, "sessions", 20)
            await older_replica.open()
            await older_replica.send_heartbeat()
            refused = await shell.run("migrate")
            assert refused.code == 1 and "Stop every `codeplot serve`" in refused.words
            assert await db.read(schema.read_version) == sample.stem
            await older_replica.unregister()
        assert (await shell.run("migrate")).code == 0
    else:
        copy = shell.data_dir / f"codeplot.db.before-{schema.HEAD}"
        copy.write_text("In the way")
        assert "could not be copied first" in (await shell.run("stats")).words
        assert await db.read(schema.read_version) == sample.stem
        copy.unlink()
        assert str(copy) in (await shell.run("stats")).err
        assert backups.restore(copy, tmp_path / "restored.db").schema == sample.stem
    assert "would change nothing" in (await shell.run("migrate", "--check")).words
    stored = [line["row"] for line in rows if line["table"] == "codeplot_sessions"]
    states = [(await db.read(sessions.get, row["id"])).state for row in stored]
    assert states == [row["state"] for row in stored] and "waiting" in states
    await db.close()


@pytest.mark.parametrize("command", ["migrate", "sessions search cache", "credentials list"])
async def test_whichever_command_upgrades_an_sqlite_file_names_its_copy(command, tmp_path):
    header, *rows = map(json.loads, SAMPLES[1].read_text().splitlines())
    shell = Shell(tmp_path / "home", tmp_path, CODEPLOT_ENCRYPTION_KEYS=header["sample_key"])
    db = Database(None, shell.data_dir)
    await db.write(restore, SAMPLES[1].stem, rows)
    await db.close()
    copy = shell.data_dir / f"codeplot.db.before-{schema.HEAD}"
    ran = await shell.run(*command.split())
    assert ran.code == 0 and str(copy) in ran.out + ran.err
    assert backups.restore(copy, tmp_path / "restored.db").schema == SAMPLES[1].stem
