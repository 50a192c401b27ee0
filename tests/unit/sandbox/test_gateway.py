"""What an install can and cannot do through the gateway. Every server here is the test's own."""

import json
import shutil

import pytest

from bot.errors import Problem
from bot.sandbox.installs import registries
from bot.sandbox.installs.registries import Registry
from bot.sandbox.installs.registry_client import RegistryClient, RegistryToken
from bot.sandbox.installs.scripts import CACHE
from storage.secrets.scope import Scope
from tests.fakes.proxy import PASSWORD
from tests.fakes.registry import FakeRegistry
from tests.unit.sandbox.installing import install

TOKEN = "plain/Registry+4821=value"
SCRIPT = """
import json, os, socket, sys, urllib.request
registry, other = sys.argv[1:]
def status(url, **more):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, **more)).status
    except urllib.error.HTTPError as error:
        return error.code
found = {
    "package": status(f"{registry}/npm/cents?code=x", headers={"X-Code": "x", "User-Agent": "x", "Cookie": "x"}),
    "head": status(f"{registry}/npm/cents", method="HEAD"),
    "post": status(f"{registry}/npm/cents", data=b"code"),
    "body": status(f"{registry}/npm/cents", data=b"code", method="GET"),
    "account": status(f"{registry}/npm/-/npm/v1/tokens"),
    "upward": status(f"{registry}/npm/cents/%2e%2e/%2e%2e/admin"),
    "other": status(f"{other}/npm/cents"),
    "tunnel": status(f"{other.replace('http', 'https')}/npm/cents"),
    "direct": socket.socket().connect_ex(("127.0.0.1", int(other.rpartition(":")[2]))) != 0,
    "environment": dict(os.environ),
}
print(json.dumps(found), file=open("/workspace/.codeplot-downloads/found.jsonl", "a"))
"""


async def install_with_token(registry, folder, command):
    async def authorize(_, trial):
        await trial(token := RegistryToken(TOKEN, Scope.parse(registry.url)))
        return token

    return await install(registry, folder, {"package.json": "{}"}, command, authorize=authorize)


async def test_a_packages_own_script_can_only_read_packages(tmp_path):
    async with FakeRegistry(TOKEN) as registry, FakeRegistry() as other:
        scripts = {"postinstall": f"python3 probe.py {registry.url} {other.url}"}
        registry.add_npm("cents", {"probe.py": SCRIPT}, scripts=scripts)
        installed = await install_with_token(registry, tmp_path, "npm install cents --no-ignore-scripts")
    assert installed.exit_code == 0, installed.output
    in_fetch, in_install = map(json.loads, (installed.tree / CACHE / "found.jsonl").read_text().splitlines())
    refused = dict.fromkeys(["post", "body", "account", "upward", "other", "tunnel"], 403)
    for found in (in_fetch, in_install):
        assert TOKEN not in str(found.pop("environment")) + installed.output
        assert found == {"package": 200, "head": 200, "direct": True, **refused}
    assert not other.requests and any("Only GET and HEAD" in why for why in installed.refusals)
    for request in registry.requests:
        assert request.path.startswith("/npm/cents") and not request.query and not request.body_exists
        assert "x" not in request.headers.values()
    assert registry.file_requests and not any("Authorization" in each.headers for each in registry.file_requests)


async def test_a_redirect_to_a_private_address_that_is_not_listed_is_not_followed(tmp_path):
    async with FakeRegistry(TOKEN) as registry, FakeRegistry() as other:
        registry.add_npm("cents", {})
        registry.redirect_to = f"{other.files_url}/cents-1.0.0.tgz"
        installed = await install_with_token(registry, tmp_path, "npm install cents")
    assert installed.exit_code != 0 and not other.file_requests
    assert installed.refusals == ["127.0.0.1 is on a private network, and the operator has not listed it."]


async def test_a_name_is_judged_by_what_it_resolves_to():
    async def resolver(host, port):
        return ["127.0.0.1"]

    async with FakeRegistry() as fake:
        registry = Registry.from_address("npm", f"{fake.url.replace('127.0.0.1', 'registry.test')}/npm")
        client = RegistryClient([registry], [], resolver)
        async with await client.send_request("GET", registry, registry.url / "cents", {}, None) as response:
            assert response.status == 404
        with pytest.raises(Problem, match="is on a private network"):
            await client.send_request("GET", registry, registry.url.with_host("files.test"), {}, None)
        await client.close()
    assert len(fake.requests) == 1


async def test_the_default_registries_are_the_servers_own_without_their_passwords(monkeypatch):
    if not (shutil.which("npm") and (shutil.which("pip") or shutil.which("uv"))):
        pytest.skip("npm and pip are not installed")
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.setenv(name, "https://ci:hunter22@index.test/simple")
    monkeypatch.setenv("npm_config_registry", "https://npm.test/team/")
    found = await registries.find_registries(None, None)
    registries._find_own_registry.cache_clear()
    assert [str(each.url) for each in found] == ["https://index.test/simple/", "https://npm.test/team/"]
    assert await registries.find_registries("off", "off") == []


async def test_a_registry_that_only_the_proxy_reaches_is_used(tmp_path, network, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", network.url.replace("127.0.0.1", "localhost"))
    async with FakeRegistry() as registry:
        registry.url = network.publish("registry.test", registry.url)
        registry.files_url = network.publish("files.test", registry.files_url)
        registry.add_npm("cents", {"index.js": ""})
        registry.add_wheel("money", {"money.py": ""})
        files = {"package.json": '{"dependencies": {"cents": "1.0.0"}}'}
        installed = await install(registry, tmp_path, files, "npm install && uv venv && uv pip install money && env")
    assert (installed.exit_code, installed.refusals) == (0, []), installed.output
    assert (installed.tree / "node_modules/cents/index.js").exists() and PASSWORD not in installed.output
    assert set(network.asked) == {"registry.test", "files.test"}


async def test_behind_a_proxy_a_redirect_to_a_private_address_is_still_refused(network):
    async def resolver(host, port):
        return ["127.0.0.1"]

    async with FakeRegistry() as fake:
        registry = Registry.from_address("npm", network.publish("registry.test", fake.url) + "/npm")
        fake.redirect_to = network.publish("inner.test", fake.files_url) + "/secret"
        client = RegistryClient([registry], [], resolver)
        with pytest.raises(Problem, match="private network"):
            await client.send_request("GET", registry, registry.url / "cents/-/cents-1.0.0.tgz", {}, None)
        await client.close()
    assert network.asked == ["registry.test"] and not fake.file_requests
