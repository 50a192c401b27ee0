import asyncio

import pytest

from benchmarks.trial.models import Relay
from benchmarks.trial.relay import Player, send_reply


def build_body(*texts):
    roles = ("user", "assistant")
    messages = [{"role": roles[number % 2], "content": text} for number, text in enumerate(texts)]
    return {"system": "The rules.", "tools": [{"name": "a_tool"}], "messages": messages}


async def test_a_player_sees_only_what_is_new_in_their_own_cases_a_page_at_a_time(tmp_path, capsys):
    relay = Relay(tmp_path, ["mine", "mine-not"])
    folder = tmp_path / "team"

    async def ask(case, *texts):
        asking = asyncio.create_task(relay.answer("team", case, build_body(*texts)))
        await asyncio.sleep(0)
        return asking

    def read_page():
        Player(folder, ["mine"]).print_next(0)
        return capsys.readouterr().out

    others = await ask("mine-not", "Another's secret")
    first = await ask("mine", "Where?")
    page = read_page()
    assert "The rules." in page and "a_tool" in page and "Where?" in page and "secret" not in page
    name = page.split()[-1]
    with pytest.raises(SystemExit, match="not JSON"):
        send_reply(folder, name, '{"name": "a_tool", "input": {]')
    send_reply(folder, name, '{"name": "a_tool", "input": {"text": "Redis"}}')
    assert [block["input"] for block in await first] == [{"text": "Redis"}]

    second = await ask("mine", "Where?", "Redis", "line\n" * 8_000)
    pages = [read_page(), read_page()]
    assert max(map(len, pages)) < 28_000 and "".join(pages).count("line\n") == 8_000
    assert not any(old in pages[0] for old in ("The rules.", "a_tool", "Where?", "Redis"))

    second.cancel()
    await asyncio.wait([second])
    relay.finish("mine", ["team"])
    assert read_page() == "finished\n"
    others.cancel()
