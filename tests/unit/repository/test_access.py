import asyncio
import base64
import logging
import os
import shutil
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied, GitProblem, RateLimited, UnknownHostKey
from bot.repository.git.running import Auth
from bot.repository.git.ssh_keys import derive_public_key, make_deploy_key
from bot.repository.repo import Repo
from tests.fakes.git_http import GitHttpServer
from tests.fakes.sshd import SshServer
from tests.unit.repository.pushing import push_branch

TOKEN = "planted-7f3a9c1e5b"
FORMS = (TOKEN, base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode().rstrip("="))


@pytest.fixture
def private(server):
    server.tokens.add(TOKEN)
    return Repo(url=server.add("acme/shop", {"a": "1"}, private=True))


def command_lines():
    lines = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            lines.append(" ".join(child.cmdline()))
    return lines


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("hide_private", [False, True])
async def test_a_cached_clone_grants_nothing(server, mirrors, private, hide_private):
    server.hide_private = hide_private
    snapshot = await mirrors.fetch_snapshot(private, Auth(TOKEN))
    for auth, commit in ((Auth(), None), (Auth("wrong"), None), (Auth(), snapshot.commit)):
        with pytest.raises(AccessDenied):
            await asyncio.wait_for(mirrors.fetch_snapshot(private, auth, commit=commit), 10)


async def test_a_token_is_in_no_argument_file_or_log(server, mirrors, private, data_dir, caplog):
    caplog.set_level(logging.DEBUG)
    seen = []
    server.on_request = lambda _: seen.extend(command_lines())
    await mirrors.fetch_snapshot(private, Auth(TOKEN))
    server.echo_authorization = True
    with pytest.raises(GitProblem, match=r"Could not handle.*\[secret\]") as failure:
        await mirrors.fetch_snapshot(private, Auth(TOKEN))
    assert any("git fetch" in line for line in seen)
    everything = f"{seen} {failure.value} {caplog.text} {Auth(TOKEN)} {stored(data_dir)}"
    assert not any(form in everything for form in FORMS)


async def test_the_operators_own_credentials_are_not_used(server, mirrors, private, tmp_path, monkeypatch, tripwire):
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login ana password {TOKEN}")
    (tmp_path / ".gitconfig").write_text(f"[credential]\nhelper = {tripwire.program}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_ASKPASS", str(tripwire.program))
    with pytest.raises(AccessDenied):
        await mirrors.fetch_snapshot(private, Auth())
    assert server.authorizations == []
    assert not tripwire.ran.exists()


async def test_a_rate_limit_is_not_an_access_failure(server, mirrors, private):
    server.rate_limited = True
    with pytest.raises(RateLimited):
        await mirrors.fetch_snapshot(private, Auth(TOKEN))


async def test_a_redirect_to_another_server_is_not_followed(server, mirrors, private):
    with GitHttpServer() as elsewhere:
        server.redirect_to = elsewhere.origin
        with pytest.raises(GitProblem, match="redirects"):
            await mirrors.fetch_snapshot(private, Auth(TOKEN))
        assert elsewhere.requests == []


@pytest.mark.parametrize("suffix", [".git", ""])
async def test_a_renamed_repository_is_read_with_the_same_token(server, mirrors, private, suffix):
    server.renamed[private.project] = "other/store"
    snapshot = await mirrors.fetch_snapshot(Repo(url=private.url.removesuffix(".git") + suffix), Auth(TOKEN))
    assert await snapshot.list_files() == ["a"]
    with pytest.raises(AccessDenied):
        await mirrors.fetch_snapshot(private, Auth())


async def test_a_redirect_loop_ends(server, mirrors, private):
    server.redirect_to = server.origin
    with pytest.raises(GitProblem, match="redirects in a loop"):
        await mirrors.fetch_snapshot(private, Auth(TOKEN))


async def test_an_address_without_its_suffix_works(mirrors, private):
    snapshot = await mirrors.fetch_snapshot(Repo(url=private.url.removesuffix(".git")), Auth(TOKEN))
    assert await snapshot.list_files() == ["a"]


@pytest.mark.parametrize("ending", ["timeout", "cancel"])
async def test_a_stalled_clone_leaves_no_process(server, private, data_dir, ending, monkeypatch):
    stalled, release = threading.Event(), threading.Event()

    def stall(_):
        if any("git fetch" in line for line in command_lines()):
            stalled.set()
            release.wait(30)

    server.on_request = stall
    limit = "bot.repository.clones.mirrors.CLONE_TIMEOUT_SECONDS"
    monkeypatch.setattr(limit, 1 if ending == "timeout" else 60)
    sync = asyncio.create_task(Mirrors(data_dir).fetch_snapshot(private, Auth(TOKEN)))
    assert await asyncio.to_thread(stalled.wait, 30)
    started = [child for child in psutil.Process().children(recursive=True) if private.url in child.cmdline()]
    if ending == "cancel":
        sync.cancel()
    with pytest.raises(GitProblem if ending == "timeout" else asyncio.CancelledError):
        await sync
    assert started
    for child in started:
        with suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE or not child.cmdline()
    server.on_request = None
    release.set()
    monkeypatch.setattr(limit, 60)
    assert await (await Mirrors(data_dir).fetch_snapshot(private, Auth(TOKEN))).list_files() == ["a"]


@pytest.mark.parametrize(
    ("host", "auth", "sent"),
    [
        ("github.com", Auth("t"), "x-access-token:t"),
        ("gitlab.example.org", Auth("t"), "oauth2:t"),
        ("bitbucket.org", Auth("t"), "x-token-auth:t"),
        ("bitbucket.org", Auth("ana:t"), "ana:t"),
    ],
)
def test_each_host_gets_the_user_name_that_it_expects(host, auth, sent):
    assert base64.b64decode(auth.encode_basic_auth(parse_repo(f"https://{host}/a/b"))).decode() == sent


@pytest.mark.parametrize("in_memory", [True, False])
async def test_a_deploy_key_works_once_the_host_key_is_approved(mirrors, data_dir, monkeypatch, in_memory):
    if not in_memory:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    key, public = make_deploy_key()
    with SshServer() as sshd:
        repo = parse_repo(sshd.add("acme/shop", {"a": "1"}))
        with pytest.raises(UnknownHostKey) as unknown:
            await mirrors.fetch_snapshot(repo, Auth(ssh_key=key))
        assert (unknown.value.host, unknown.value.fingerprint) == (sshd.host, sshd.fingerprint)
        assert unknown.value.known_hosts_line == sshd.known_hosts_line
        auth = Auth(ssh_key=key.replace("\n", " "), known_hosts=unknown.value.known_hosts_line)
        with pytest.raises(AccessDenied):
            await mirrors.fetch_snapshot(repo, auth)
        sshd.authorize(public)
        assert await (await mirrors.fetch_snapshot(repo, auth)).read("a") == b"1"
        assert key.split("\n")[2].encode() not in stored(data_dir)
        sshd.change_host_key()
        with pytest.raises(GitProblem, match="has changed"):
            await mirrors.fetch_snapshot(repo, auth)


async def test_a_read_only_key_is_denied_a_push(mirrors):
    async def build(_):
        return {"b": b"2"}

    key, public = make_deploy_key()
    with SshServer() as sshd:
        repo, auth = parse_repo(sshd.add("acme/shop", {"a": "1"})), Auth(ssh_key=key, known_hosts=sshd.known_hosts_line)
        sshd.authorize(public, read_only=True)
        with pytest.raises(AccessDenied, match="refused the push"):
            await push_branch(mirrors, repo, auth, branch="codeplot/b", message="Add b", build=build)


def test_pasted_keys_are_read_or_explained():
    key, public = make_deploy_key()
    assert derive_public_key(key.replace("\n", "\r\n")) == derive_public_key(key.replace("\n", " ")) == public
    other, layout = ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.TraditionalOpenSSL
    plain = other.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption())
    assert derive_public_key(plain.decode()).startswith("ecdsa-sha2-nistp256 ")
    for unreadable in (public, key[:100] + key[200:]):
        with pytest.raises(Problem, match="not a private SSH key"):
            derive_public_key(unreadable)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")
def test_a_key_with_a_passphrase_is_explained(tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "open sesame", "-f", tmp_path / "key"], check=True)
    with pytest.raises(Problem, match="passphrase"):
        derive_public_key((tmp_path / "key").read_text())
