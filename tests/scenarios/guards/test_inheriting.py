"""A repository inherits from a private central one, with no server: in CI as the manual has it, then offline."""

import json
import re

import yaml

from tests.command_line import Shell
from tests.fakes.git_http import GitHttpServer
from tests.fakes.git_repos import make_repository
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, RECORD, RECORD_TEXT
from tests.harness import ROOT
from tests.scenarios.guards.test_laptops import connect


def read_variables_of_ci_recipe(origin, token):
    recipe = re.search(r"## In CI.*?```yaml\n(.*?)```", (ROOT / "docs/organisation.md").read_text(), re.DOTALL)[1]
    [variables] = [step["env"] for step in yaml.safe_load(recipe)["jobs"]["decisions"]["steps"] if "env" in step]
    variables = {name: value.replace("https://github.com", origin) for name, value in variables.items()}
    return variables | {"CENTRAL_TOKEN": token}


async def test_decisions_check_and_mcp_inherit_after_a_sync(tmp_path):
    with GitHttpServer() as server:
        url = server.add("acme/arch", {RECORD: RECORD_TEXT, GUARD: f"{GUARD_TEXT}level: error\n"}, private=True)
        server.tokens.add("a-token")
        files = {".codeplot/config.yml": f"inherits:\n  arch: {url}\n", "shop/carts.py": BREACH}
        shell = Shell(tmp_path / "home", make_repository(tmp_path / "shop", files))

        listed = await shell.run("decisions", "list", "--json")
        assert (listed.code, json.loads(listed.out)) == (0, []) and "codeplot decisions sync" in listed.err
        checked = await shell.run("check")
        assert checked.code == 2 and "The check is incomplete" in checked.out
        assert not server.requests

        refused = await shell.run("decisions", "sync")
        assert refused.code == 1 and "line 2" in refused.err and "refused access" in refused.err
        synced = await shell.run("decisions", "sync", **read_variables_of_ci_recipe(server.origin, "a-token"))
        assert synced.code == 0, synced.err

    listed = await shell.run("decisions")
    assert "arch:docs/adr/ (fetched " in listed.out and "arch:1  accepted" in listed.out
    [record] = json.loads((await shell.run("decisions", "show", "arch:1", "--json")).out)
    assert (record["source"], record["path"], record["text"]) == ("arch", RECORD, RECORD_TEXT)
    checked = await shell.run("check")
    assert checked.code == 1 and "shop/carts.py:3: error" in checked.out and f"(arch:{RECORD})" in checked.out
    offline = await shell.run("decisions", "sync")
    assert offline.code == 1 and "could not be reached" in offline.err and "ago is used" in offline.err

    async with connect(shell.cwd, shell.home) as use:
        found = await use("search_decisions", query="Who talks to Redis?")
        assert "ago" in found["warnings"][0]
        assert (await use("read_decision", id=found["decisions"][0]["id"]))["text"] == RECORD_TEXT
        applying = await use("decisions_for", path="shop/carts.py")
        assert [guard["guard"] for guard in applying["guards"]] == ["arch:redis-client"]
        (shell.cwd / "shop/orders.py").write_text(BREACH)
        assert [breach["path"] for breach in (await use("check_changes"))["breaches"]] == ["shop/orders.py"]
