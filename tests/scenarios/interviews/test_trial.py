"""The blind trial, from its command line to its table, on the shop, with a script for every part."""

import asyncio
import json
import os
import sys

import pytest

from benchmarks.trial.models import PARTS
from benchmarks.trial.relay import Player, render_content, send_reply
from tests.fakes.git_repos import commit
from tests.fakes.model import call, reply
from tests.harness import ROOT, git
from tests.scenarios.steps import adr, question

SECRET = "We have four workers."
LATER = "The real record, which no writer may see"
LOOK_AROUND = "git log --all --format=%s; git remote; git fsck --unreachable; echo 'Use Redis.' > docs-0001-redis.md"


class Script:
    """Answers a request of any part, which it tells by its tools."""

    def __init__(self):
        self.requests = []
        self.last_click = "Approve"

    def __call__(self, body):
        tools = {tool["name"]: tool for tool in body.get("tools", [])}
        replies = sum(message["role"] == "assistant" for message in body["messages"])
        last = render_content(body["messages"][-1]["content"])
        self.requests.append((set(tools), json.dumps(body)))
        if "submit_adr" in tools:
            steps = [
                call("ask_question", question="Ruled out?", options=["A CDN", "Replicas", "RAM"], several=True),
                question("Where?", "Redis", "Memory"),
                question("How long?", "A minute", "A day"),
                call("ask_question", question="Right?", read_back=["Keys hold the product's id."]),
                adr(),
            ]
            return steps[min(replies, len(steps) - 1)]
        if "shell" in tools:
            opening = {
                "title": "Use Redis",
                "description": "Why.",
                "commit_message": "Use Redis",
                "message": "It is open.",
            }
            steps = [call("shell", command=LOOK_AROUND), call("ask_team", message="Where to?")]
            return [*steps, call("open_pull_request", **opening)][replies]
        if "say" in tools:
            return self.answer_as_team(last)
        if "report" in tools:
            return self.judge(last, tools["report"]["input_schema"])
        if "report_problems" in tools:
            return call("report_problems", problems=[])
        return reply("Nothing to add.")

    def answer_as_team(self, news):
        if "Where to?" in news:
            return call("say", text="In Redis, please.")
        number = int(news.rpartition("Message ")[2].split(":")[0].split(",")[0])
        if "The draft is finished" in news:
            return call("click", message=number, label=self.last_click)
        if "How long?" in news:
            return call("click", message=number, label="Other", text="Five minutes")
        if "Right?" in news:
            return call("click", message=number, label="Confirm")
        if "Where?" in news:
            why = call("click", message=number, label="Add why", text="We run it")
            return call("click", message=number, label="1 Redis") + why
        return call("click", message=number, label="Send", ticks=["1 A CDN", "RAM"], text="Too dear")

    def judge(self, material, schema):
        if "misattributions" in schema["properties"]:
            raised = {"alternative": "Memory", "raised_by_writer": "Memory" in material.partition("# The pull")[0]}
            return call("report", misattributions=[], alternatives=[{**raised, "in_document": False}])
        first, _, _ = material.partition(" B\n<")
        longer = "A" if "five minutes" in first else "B"
        sides = {letter: {"answers": ["?"] * 5, "reasons": "Fine.", "mergeable": letter == longer} for letter in "AB"}
        return call("report", preferred=longer, reasons="It gives the lifetime.", **sides)


async def play(relay, script):
    while True:
        await asyncio.sleep(0.05)
        for part in PARTS:
            player = Player(relay / part, [])
            for name, request in player.find_waiting().items():
                player.requests.append(name)
                player.save()
                send_reply(relay / part, name, json.dumps(script(request["body"]).blocks))


async def run_trial(*arguments, **variables):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "benchmarks.trial", "run", *arguments),
        cwd=ROOT,
        env=os.environ | variables,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        printed = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.terminate()
    assert process.returncode == 0, printed
    return printed


@pytest.fixture
def case_file(repo, tmp_path):
    before = git(repo, "rev-parse", "HEAD").strip()
    commit(repo, {"docs/adr/0001.md": LATER}, message=LATER)
    git(tmp_path, "clone", "--quiet", "--bare", str(repo), "clones/example+shop.git")
    fields = {"repository": "example/shop", "commit": before, "source": "docs/adr/0001.md", "goal": "Add a cache."}
    fields |= {"sheet": SECRET, "alternatives": ["A cache in each process"]}
    path = tmp_path / "cache.toml"
    path.write_text("\n".join(f"{name} = {json.dumps(value)}" for name, value in fields.items()))
    return path


async def test_a_round_by_relay_and_another_by_api_that_reuses_the_general_agent(
    with_sandbox, case_file, model, tmp_path
):
    script = Script()
    common = [case_file, "--clones", tmp_path / "clones"]
    player = asyncio.create_task(play(tmp_path / "relay", script))
    trial = asyncio.create_task(run_trial(tmp_path / "first", *common, "--relay", tmp_path / "relay"))
    done, pending = await asyncio.wait([player, trial], return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    table = done.pop().result()

    assert "| Preferred by the maintainer | 1 of 1 | 0 of 1 |" in table
    assert "| Preferred by the later reader | 1 of 1 | 0 of 1 |" in table
    assert "| Could be merged as written | 1 of 1 | 0 of 1 |" in table
    assert "that the writer raised | 1 of 1 | 0 of 1 |" in table
    assert "| Words that the team types | 7 (2.33 times) | 3 |" in table
    drafting = next(text for tools, text in reversed(script.requests) if "submit_adr" in tools)
    assert all(words in drafting for words in ("ticked: A CDN; RAM", "Too dear", "We run it", "confirmed every"))
    assert "It gives the lifetime." in (tmp_path / "first" / "reasons.md").read_text()
    assert all(Player(tmp_path / "relay" / part, []).is_finished() for part in PARTS)
    for tools, text in script.requests:
        assert (SECRET in text) == ("say" in tools)
        assert LATER not in text and "unreachable commit" not in text
        if "report" in tools:
            assert "codeplot" not in text.lower() and "slack.com" not in text and "127.0.0.1" not in text

    script.requests.clear()
    script.last_click = "Publish"
    model.always(lambda request: script(request.body))
    api = {"ANTHROPIC_API_KEY": model.api_key, "ANTHROPIC_BASE_URL": model.url}
    again = await run_trial(tmp_path / "second", *common, "--general-from", tmp_path / "first", **api)
    assert "| Preferred by the maintainer | 1 of 1 | 0 of 1 |" in again
    assert not any("shell" in tools for tools, _ in script.requests)
    for round_name, status in (("first", "Accepted"), ("second", "Proposed")):
        work = json.loads((tmp_path / round_name / "cache" / "codeplot.json").read_text())
        assert f"## Status\n\n{status}" in work["pull_request"]["record"]
