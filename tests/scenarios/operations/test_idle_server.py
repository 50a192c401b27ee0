"""What a server has loaded once it has asked a question and taken the answer."""

import re

from tests.harness import eventually
from tests.scenarios.steps import question

NOT_NEEDED_YET = {
    *("yaml", "re2", "pathspec", "chardet", "rich", "prompt_toolkit", "mcp", "PIL", "pypdf", "typst"),
    *("jinja2", "alembic", "cryptography", "jwt", "httpx"),
    "bot.sandbox.installs.gateway",
}


async def test_an_idle_server_has_not_loaded_what_it_has_not_used(bot, serve, model, ana):
    await bot.stop()  # It has made the schema, for which Alembic is needed.
    server = await serve(process=True, PYTHONPROFILEIMPORTTIME=1)
    await eventually(lambda: re.search(r"(?m)\| +anthropic$", server.log), 60, "the SDK waits for a first turn")
    model.script(question(), question("For how long?"))
    thread = await ana.start("dev add a cache")
    await ana.click(await thread.wait_for("Which reads"), "1 ")
    await thread.wait_for("For how long?")
    loaded = set(re.findall(r"(?m)^import time:.*\| +([\w.]+)$", server.log))
    assert {"anthropic", "sqlalchemy"} <= loaded
    assert sorted(loaded & NOT_NEEDED_YET) == []
