"""A kind of session that is added from outside works in both front ends."""

import asyncio
import os
import sys
from subprocess import DEVNULL, PIPE

import pytest

from tests.fakes.model import call, text

PROGRAM = """\
from pathlib import Path

from bot.agent.kinds import SessionKind, register_session_kind
from bot.agent.roles import READING, Role

prompt = str(Path(__file__).with_name("docent"))
register_session_kind(
    SessionKind(
        command="tour",
        role=Role("Docent", "🗺️", "world_map", prompts=(prompt, "ground"), tools=READING, interviews=True),
        subject="topic",
        help="be shown around the code",
        picker_label="Take a tour",
        terminal_help="Be shown around the code.",
        greeting="Where shall we start?",
    )
)

from bot.cli import main

main()
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "docent.md").write_text("You are Docent, who shows newcomers around.")
    (tmp_path / "with_tour.py").write_text(PROGRAM, "utf-8")
    return [sys.executable, str(tmp_path / "with_tour.py")]


async def test_a_toy_kind_of_session(serve, program, model, ana, repo):
    bot = await serve(command=[*program, "serve"])
    await ana.command("help")
    await ana.private_note("/codeplot tour [repository] [topic]: be shown around the code")

    model.script(call("list_files"), text("Start with the catalog."))
    thread = await ana.start("tour")
    await thread.wait_for("Where shall we start?")
    await thread.card_says("Docent")
    await ana.say(thread, "the pages")
    await thread.wait_for("Start with the catalog.")
    assert "shop/" in model.requests[-1].last

    await ana.command("search agent:tour")
    await ana.modal("the pages")

    model.script(text("Start with the orders."))
    process = await asyncio.create_subprocess_exec(
        *program, "tour", "checkout", cwd=repo, env={**os.environ, **bot.env}, stdin=DEVNULL, stdout=PIPE
    )
    assert "Start with the orders." in (await process.communicate())[0].decode()
