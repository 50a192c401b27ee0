"""The backup and restore that docs/operations.md describes."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

from storage import archive
from tests.fakes.postgres import find_binaries
from tests.scenarios.steps import VIEWS, question


async def test_a_backup_of_a_running_server_restores_its_sessions(request, serve, database_url, tmp_path, model, ana):
    bot, backup, new_home = await serve(DATABASE_URL=database_url), tmp_path / "backup", tmp_path / "new"
    model.script(question("Which reads?"), question("Which store?", citations=[f"{VIEWS}:41"]))
    thread = await ana.start("dev Add a cache")
    asked = await thread.wait_for("Which reads?")
    await thread.card_says("Waiting for an answer")

    if database_url:
        restored = request.getfixturevalue("postgres").new_database()
        options = ["--format=custom", "--exclude-schema=codeplot_jobs", f"--file={backup}"]
        subprocess.run([find_binaries() / "pg_dump", *options, database_url], check=True)
        subprocess.run([find_binaries() / "pg_restore", "--no-owner", f"--dbname={restored}", backup], check=True)
    else:
        with closing(sqlite3.connect(bot.data_dir / "codeplot.db")) as live:
            live.execute(f"VACUUM INTO '{backup}'")
        restored = None
        new_home.mkdir()
        shutil.copy(backup, new_home / "codeplot.db")
    await bot.stop()
    shutil.rmtree(bot.data_dir)
    await bot.restart(DATABASE_URL=restored, CODEPLOT_DATA_DIR=new_home)

    await ana.click(asked, "1 ")
    assert "unverified" not in (await thread.wait_for("Which store?")).text  # The clone was made again.
    assert len(thread.messages) == 3
    assert len(await bot.services.db.read(archive.find, None, archive.Query(words="which reads"), 5)) == 1
