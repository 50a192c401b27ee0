"""A full disk, a damaged clone and a heavy query harm only whoever caused them."""

import os
import random
import shutil
import threading
from types import SimpleNamespace

import pytest

from bot import heavy_jobs
from bot.repository.disk import measure_size
from tests.fakes.git_repos import commit, make_repository
from tests.fakes.model import Gate, call, reply
from tests.harness import eventually
from tests.scenarios.steps import GREETING, VIEWS, agreeable, planned, question, write

MB = 10**6


async def test_a_repository_that_would_fill_the_disk_stops_only_its_session(serve, tmp_path, monkeypatch, model, ana):
    def small_disk(path):
        return SimpleNamespace(total=5 * MB, free=5 * MB - measure_size(tmp_path / "data"))

    bulky = make_repository(tmp_path / "bulky", {"noise.bin": random.Random(1).randbytes(6 * MB)})
    swelling = make_repository(tmp_path / "swelling", {"zeros.bin": bytes(50 * MB)})  # Small until it is checked out.
    monkeypatch.setattr(shutil, "disk_usage", small_disk)
    bot = await serve(CODEPLOT_ALLOWED_REPOS=tmp_path, CODEPLOT_AUTONOMY=9)
    halt = await (await ana.start(f"dev {bulky}")).wait_for("disk has too little room")
    assert measure_size(bot.data_dir / "mirrors") < MB

    await bot.restart()
    await ana.click(halt, "Retry")
    await halt.thread.wait_for("disk has too little room", count=2)
    await (await ana.start("dev")).wait_for(GREETING)

    agreeable(model)
    model.script(planned(), write(), "There is no room.", role="Forge")
    await (await ana.start(f"run {swelling} Write a note")).wait_for("There is no room.")
    assert "disk has too little room" in model.requests_of("Forge")[2].last
    assert measure_size(bot.data_dir / "checkouts") < MB and await bot.healthy()


def overwrite_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.chmod(0o600)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "suffix"), [(overwrite_a_byte, "pack"), (overwrite_a_byte, "idx"), (os.unlink, "pack")]
)
async def test_a_damaged_clone_is_made_again(bot, repo, model, ana, harm, suffix):
    def damage():
        [file] = bot.data_dir.glob(f"mirrors/*/objects/pack/*.{suffix}")
        harm(file)

    thread = await ana.start("dev")
    await thread.wait_for(GREETING)
    damage()
    model.script(call("read_file", path=VIEWS), question("Which reads?"))
    await ana.say(thread, "Add a cache")
    await thread.wait_for("Which reads?")
    assert "def " in model.requests[1].last

    damage()
    commit(repo, {"notes.txt": "A newer commit.\n"})
    await (await ana.start("dev")).wait_for(GREETING)
    assert bot.log.count("is damaged, and is made again") == 2


async def test_statistics_hold_up_no_question(serve, database_url, slack, monkeypatch, model, ana, ben):
    await serve(DATABASE_URL=database_url)
    wait_for_process, began, may_end = heavy_jobs._wait_for_process, threading.Event(), threading.Event()

    def over_a_large_archive(work, request):
        if "archive" in work:
            began.set()
            may_end.wait(60)
        return wait_for_process(work, request)

    monkeypatch.setattr(heavy_jobs, "_wait_for_process", over_a_large_archive)
    try:
        for person in (ana, ben):
            await person.command("stats")
        await eventually(began.is_set)
        model.script(question("Which reads?"))
        await (await ana.start("dev Add a cache")).wait_for("Which reads?")
    finally:
        may_end.set()
    await ben.modal("Recommendations")


async def test_a_mention_in_someone_elses_thread_is_picked_up_after_downtime(bot, slack, model, ana, ben):
    await (await ana.start("dev")).wait_for(GREETING)
    thread = (await ben.say(slack.general, "The product pages are slow.")).thread
    await bot.stop()
    await ana.say(thread, f"{slack.mention} dev Add a cache")
    await ben.say(thread, "task: said after the mention")
    model.always(question("Which reads?"))
    await bot.restart()
    await thread.wait_for("Added task_1: said after the mention")
    await thread.wait_for("Which reads?")


async def test_with_no_edits_left_each_answer_is_still_marked_and_nothing_streams(serve, slack, model, ana, ben):
    bot = await serve(CODEPLOT_SLACK_PACE=1)
    model.hides_text = False
    thinking_aloud = reply("A thought. " * 20, question("Which store?"), chunk_delay=0.02)
    model.script(question("Which <b> & *which* reads?"), thinking_aloud, question("For how long?"))
    for _ in range(1_000):
        bot.services.front_end.client.pacer.reserve_call("chat.update")
    thread = await ana.start("dev Add a cache")
    first = await thread.wait_for("reads?")

    await ben.click(first, "1 ")
    await thread.wait_for("✓ Product pages, chosen by Ben")
    assert "Which <b> & *which* reads?" in first.now.text
    assert "✓" not in (await thread.wait_for("Which store?")).text

    await ana.say(thread, "2")
    assert "✓ Search results, answered by Ana" in (await thread.wait_for("For how long?")).text

    model.script(reply(question("Who pays?"), gate=(slow := Gate())))
    await ana.say(thread, "1")
    await thread.wait_for("✓ Product pages, answered by Ana")
    slow.release()
    assert "✓" not in (await thread.wait_for("Who pays?")).text
    assert not slack.calls_to("chat.update") and not slack.calls_to("chat.startStream")
