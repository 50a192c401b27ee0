"""Inherited records and guards, from a folder, a submodule and a URL."""

import os
import shutil
import time
from pathlib import Path

import pytest

from bot.cli.syncing import sync_sources
from bot.errors import Problem
from bot.guards import reports
from bot.guards.working_tree import check_folder
from bot.register.local import LocalRepository
from tests.fakes.git_http import GitHttpServer
from tests.fakes.git_repos import commit, git, make_repository
from tests.guard_samples import BREACH, GUARD, RECORD, RECORD_TEXT
from tests.unit.guards.test_guards import found, guard, put

CONFIG = ".codeplot/config.yml"
CENTRAL = {RECORD: RECORD_TEXT, GUARD: guard(level="error")}
VIEWS = "shop/views.py"
SHOP = {VIEWS: "def index():\n    return 'Hello'\n"}
CODE = {VIEWS: "def index():\n    return 'Bye'\n"}
LOCAL = "docs/adr/0001-own-client.md"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def server():
    with GitHttpServer() as server:
        server.add("acme/arch", CENTRAL)
        yield server


def inherit(address):
    return {CONFIG: f"inherits:\n  arch: {address}\n"}


def vendor(files):
    return {f"vendor/arch/{path}": text for path, text in files.items()}


@pytest.fixture
def vendored(tmp_path):
    return make_repository(tmp_path / "shop", SHOP | inherit("vendor/arch") | vendor(CENTRAL))


@pytest.fixture
def synced(tmp_path, server):
    repo = make_repository(tmp_path / "shop", SHOP | inherit(server.url("acme/arch")))
    sync_sources(str(repo))
    return repo


def read(repo, **options):
    with LocalRepository(repo).open_decisions(**options) as opened:
        return opened.register, " ".join(opened.warnings)


def list_names(repo, **options):
    return list(read(repo, **options)[0].by_name)


def list_failures(repo, base=None):
    return " ".join(map(str, check_folder(repo, base).failures))


def pass_hours(home, hours):
    for note in home.glob(".cache/codeplot/inherited/*/f*ed"):
        then = note.stat().st_mtime - hours * 3600
        os.utime(note, (time.time(), then))


@pytest.mark.parametrize(
    "words",
    [
        "Amends arch:1",
        "Supersedes arch:ADR-1",
        f"Supersedes `arch:{RECORD}`",
        "Supersedes [arch:1](https://h/0001-x.md)",
    ],
)
def test_a_local_record_amends_an_inherited_one_and_retires_none(vendored, words):
    newer = "docs/adr/0002-anywhere.md"
    put(vendored, {LOCAL: RECORD_TEXT, newer: f"# 2. Anywhere\n\n## Status\n\nAccepted\n\n{words}\n", VIEWS: BREACH})
    register, _ = read(vendored)
    assert list(register.by_name) == [LOCAL, newer, f"arch:{RECORD}"]
    inherited = register.find_record("arch:1")
    assert (inherited.path, inherited.source, inherited.amended_by) == (RECORD, "arch", (newer,))
    assert register.read_text(inherited) == RECORD_TEXT
    assert register.find_record("2").amends == (inherited.name,)
    assert register.find_record("1").name == LOCAL
    assert all(entry.in_force for entry in register.entries)
    assert found(vendored) == [f"{VIEWS}:3"]


def test_a_source_passes_on_nothing_that_it_inherits(vendored):
    put(vendored, vendor(inherit("https://git.example.com/acme/third.git")))
    register, warnings = read(vendored)
    assert list(register.by_name) == [f"arch:{RECORD}"] and not warnings
    with pytest.raises(Problem, match="An inherited one is `arch:1`"):
        register.find_record("1")


def test_a_local_guard_replaces_no_inherited_one_and_may_serve_its_record(vendored):
    commit(vendored, {GUARD: guard(record="arch:1")})
    put(vendored, {VIEWS: BREACH})
    findings = reports.build_json_report(check_folder(vendored, "HEAD"))
    assert {(each["guard"], each["source"], each["record"]) for each in findings} == {
        ("redis-client", None, f"arch:{RECORD}"),
        ("arch:redis-client", "arch", f"arch:{RECORD}"),
    }
    put(vendored, {VIEWS: f"{BREACH.rstrip()}  # codeplot: allow arch:redis-client because it is a probe\n"})
    assert [breach.guard.name for breach in check_folder(vendored, "HEAD").breaches] == ["redis-client"]


@pytest.mark.parametrize(
    ("remote", "is_held"),
    [
        ("https://token@git.example.com/Acme/Shop-web.git", True),
        ("git@git.example.com:acme/shop-api", True),
        ("ssh://git@git.example.com:2222/acme/shop-api.git/", True),
        ("/srv/git/acme/shop-api.git", True),
        ("work:acme/shop-legacy.git", False),
        ("https://git.example.com/acme/billing.git", False),
        (None, True),
    ],
)
def test_a_guard_may_be_for_some_repositories(vendored, remote, is_held):
    if remote:
        git(vendored, "remote", "add", "origin", remote)
    put(vendored, vendor({GUARD: guard(repos=["ACME/shop-*", "!acme/shop-legacy"])}) | {VIEWS: BREACH})
    report = check_folder(vendored, None)
    assert bool(report.breaches) == is_held and not report.failures
    assert "no breach" not in reports.summarize_report(report)


@pytest.mark.parametrize(
    ("repos", "is_weaker"), [(["acme/*", "other/*"], False), (None, False), (["acme/shop"], True), (["acme/b*"], True)]
)
def test_narrowing_the_repositories_of_a_guard_weakens_it(tmp_path, repos, is_weaker):
    repo = make_repository(tmp_path / "shop", SHOP | CENTRAL | {GUARD: guard(repos=["acme/*"])})
    git(repo, "remote", "add", "origin", "https://git.example.com/acme/shop.git")
    put(repo, CODE | {GUARD: guard(repos=repos)})
    assert bool(found(repo)) == is_weaker


def test_no_file_in_scope_is_an_error_only_for_a_guard_that_is_for_this_repository_alone(tmp_path, vendored):
    put(vendored, {VIEWS: None})
    assert not list_failures(vendored)
    central = make_repository(tmp_path / "arch", CENTRAL)
    git(central, "remote", "add", "origin", "https://git.example.com/acme/arch.git")
    assert "no python file is in its scope" in list_failures(central)
    put(central, {CONFIG: "governs: [https://git.example.com/acme/shop.git]"})
    assert not list_failures(central)
    for repos in (None, ["acme/shop"]):
        put(central, {GUARD: guard(repos=repos, examples={"breaks": ["print(1)"]})})
        assert "should break it" in list_failures(central)


def test_dropping_or_repointing_a_source_removes_its_guards(synced, server):
    fork = server.add("acme/fork", CENTRAL)
    for config in ({CONFIG: None}, {CONFIG: ""}, inherit(fork), inherit(server.url("acme/arch") + "@main")):
        put(synced, SHOP | config)
        sync_sources(str(synced))
        report = check_folder(synced, "HEAD")
        assert not (report.breaches or report.failures) and "removes it, by" in report.news[0]
        put(synced, {VIEWS: BREACH})
        assert sorted(found(synced)) == [f"{CONFIG}:1", f"{VIEWS}:3"]
    put(synced, CODE | {CONFIG: f"inherits:\n  renamed: {server.url('acme/arch')}\n"})
    assert found(synced) == []


def test_a_dropped_source_that_was_never_fetched_fails_only_a_change_to_code(tmp_path, server):
    repo = make_repository(tmp_path / "shop", SHOP | inherit(server.url("acme/arch")))
    put(repo, {CONFIG: None})
    assert not list_failures(repo, "HEAD")
    put(repo, CODE)
    assert "in a change of its own" in list_failures(repo, "HEAD")
    assert not server.requests


def test_an_edit_of_an_inherited_folder_is_judged_by_the_base(vendored):
    put(vendored, vendor({GUARD: guard(level="error", exclude=[VIEWS, "shop/cache.py"])}) | {"shop/new.py": ""})
    put(vendored, {VIEWS: BREACH})
    assert sorted(found(vendored)) == [f"{CONFIG}:1", f"{VIEWS}:3"]


def test_a_submodule_is_read_from_the_disk_and_as_the_base_pins_it(tmp_path):
    central = make_repository(tmp_path / "arch", CENTRAL)
    repo = make_repository(tmp_path / "shop", SHOP | inherit("vendor/arch"))
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", central, "vendor/arch")
    commit(repo, {})
    assert list_names(repo) == [f"arch:{RECORD}"]
    commit(repo / "vendor/arch", {GUARD: None})
    assert found(repo) == []
    put(repo, {VIEWS: BREACH})
    assert sorted(found(repo)) == [f"{CONFIG}:1", f"{VIEWS}:3"]
    git(repo, "submodule", "deinit", "--force", "--all")
    assert "git submodule update --init" in list_failures(repo)


def test_a_link_leads_to_no_source(tmp_path):
    central = make_repository(tmp_path / "arch", CENTRAL)
    repo = make_repository(tmp_path / "shop", SHOP | inherit("arch") | {"arch": Path(central)})
    assert list_names(repo) == [] and "behind a link" in list_failures(repo)


def test_a_bad_config_fails_the_check_and_the_change_that_mends_it_passes(tmp_path, server):
    repo = make_repository(tmp_path / "shop", SHOP | inherit(server.url("acme/shop")))
    git(repo, "remote", "add", "origin", server.url("acme/shop").replace("//", "//ci:secret@"))
    assert "line 2: `arch` is this repository" in list_failures(repo)
    with pytest.raises(Problem, match="line 2: `arch` is this repository"):
        sync_sources(str(repo))
    put(repo, {CONFIG: None})
    assert not list_failures(repo, "HEAD") and not server.requests
    put(repo, {".codeplot/config.yaml": inherit("vendor/arch")[CONFIG]})
    assert "config.yaml" in list_failures(repo)


def test_consent_is_for_one_clone_and_one_url(tmp_path, synced, server):
    git(synced, "worktree", "add", "--quiet", "--detach", tmp_path / "worktree")
    assert list_names(tmp_path / "worktree") == [f"arch:{RECORD}"]
    assert git(synced, "status", "--porcelain") == ""
    server.requests.clear()
    shutil.copytree(synced, tmp_path / "copied")
    assert list_names(tmp_path / "copied") == []
    for address in (server.url("acme/other"), server.url("acme/arch") + "@main"):
        put(synced, inherit(address))
        assert "Run `codeplot decisions sync`" in list_failures(synced)
    shutil.rmtree(synced)
    git(tmp_path, "clone", "--quiet", tmp_path / "copied", synced)
    assert list_names(synced) == [] and not server.requests


def test_a_copy_is_refreshed_hourly_and_serves_offline(home, synced, server):
    commit(server.path("acme/arch"), {"docs/adr/0002-queue.md": "# 2. Use a queue\n"})
    server.requests.clear()
    assert len(list_names(synced)) == 1
    pass_hours(home, 2)
    assert "fetched 2 hours ago" in read(synced, offline=True)[1]
    check_folder(synced, None, offline=True)
    assert not server.requests
    assert len(list_names(synced)) == 2 and read(synced)[1] == ""

    server.rate_limited = True
    pass_hours(home, 50)
    assert "fetched 2 days ago" in check_folder(synced, None).notes[0]
    server.requests.clear()
    assert len(list_names(synced)) == 2 and not server.requests

    server.rate_limited = False
    server.private.add("acme/arch")
    pass_hours(home, 2)
    assert list_names(synced) == [] and "refused access" in list_failures(synced)
    server.rate_limited = True
    pass_hours(home, 2)
    assert list_names(synced) == []


def test_sync_mends_a_damaged_copy_and_a_deleted_one_comes_back(home, synced):
    shutil.rmtree(next(home.glob(".cache/codeplot/inherited/*/copy.git/objects")))
    assert "damaged" in list_failures(synced)
    sync_sources(str(synced))
    assert not list_failures(synced)
    shutil.rmtree(home / ".cache")
    assert list_names(synced) == [f"arch:{RECORD}"]


def test_a_ref_is_a_branch_a_tag_or_a_commit(synced, server):
    first = git(server.path("acme/arch"), "rev-parse", "HEAD")
    git(server.path("acme/arch"), "tag", "--annotate", "--message", "One", "v1")
    commit(server.path("acme/arch"), {"docs/adr/0002-queue.md": "# 2. Use a queue\n"})
    for ref, count in {"main": 2, "v1": 1, first: 1, first[:8]: 1}.items():
        put(synced, inherit(f"{server.url('acme/arch')}@{ref}"))
        sync_sources(str(synced))
        assert len(list_names(synced)) == count
    put(synced, inherit(f"{server.url('acme/arch')}@v2"))
    with pytest.raises(Problem, match=r"line 2: .* no branch, tag or commit `v2`"):
        sync_sources(str(synced))


def test_the_credentials_of_the_clone_are_used_also_from_a_hook(synced, server, monkeypatch):
    server.private.add("acme/arch")
    server.tokens.add("a-token")
    git(synced, "config", "credential.helper", "!f() { echo username=ana; echo password=a-token; }; f")
    monkeypatch.setenv("GIT_DIR", str(synced / ".git"))
    sync_sources(str(synced))
    assert set(server.credentials) == {"ana:a-token"} and not (synced / ".git/shallow").exists()


def test_a_source_whose_password_is_typed_serves_until_the_host_refuses_it(home, synced, server, monkeypatch):
    server.private.add("acme/arch")
    server.tokens.add("a-token")
    typing = home / "typing"
    typing.write_text("#!/bin/sh\necho a-token\n")
    typing.chmod(0o700)
    with monkeypatch.context() as at_a_terminal:
        at_a_terminal.setattr("os.isatty", lambda _: True)
        at_a_terminal.setenv("GIT_ASKPASS", str(typing))
        sync_sources(str(synced))
    pass_hours(home, 2)
    report = check_folder(synced, None)
    assert not report.failures and "fetched 2 hours ago. It takes a password" in report.notes[0]

    server.tokens.clear()
    monkeypatch.setenv("GIT_ASKPASS", str(typing))
    pass_hours(home, 2)
    assert "refused access" in list_failures(synced)
