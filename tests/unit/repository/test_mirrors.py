import asyncio
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from bot.errors import Problem
from bot.repository.clones.cache import prune_cache
from bot.repository.clones.checkout_store import Checkouts
from bot.repository.clones.mirrors import Mirrors
from bot.repository.clones.user_directory import find_repo_root, has_uncommitted_changes
from bot.repository.failures import AccessDenied
from bot.repository.git.running import Auth
from bot.repository.reading.pack_size import is_surely_too_large
from bot.repository.repo import Repo
from bot.repository.tree import Match, NoSuchFile
from tests.fakes.git_repos import commit, git, make_repository


async def test_odd_names_and_encodings_are_listed_read_and_searched(snapshot_of):
    files = {"a b/café.py": b"x = 1\r\nprice(3)\r\n", "old.txt": "price é".encode("latin-1"), "logo.png": b"price\0"}
    snapshot = await snapshot_of(files)
    assert await snapshot.list_files() == sorted(files)
    assert {path: await snapshot.read(f"./{path}") for path in files} == files
    assert await snapshot.search_lines("pri+ce") == [
        Match("a b/café.py", 2, "price(3)"),
        Match("old.txt", 1, "price é"),
    ]
    assert await snapshot.search_lines("price(", "a b") == await snapshot.search_lines(r"\(\d\)") != []
    assert await snapshot.search_lines("--nothing") == []
    for path in ("nothing.py", "a b", "."):
        with pytest.raises(NoSuchFile):
            await snapshot.read(path)


async def test_reads_and_searches_are_bounded(snapshot_of):
    snapshot = await snapshot_of({"big.txt": ("x" * 999 + "\n") * 10_000})
    with pytest.raises(Problem, match="2 MB"):
        await snapshot.read("big.txt")
    matches = await snapshot.search_lines("x")
    assert len(matches) == 200
    assert len(matches[0].text) < 400


async def test_a_symlink_is_followed_only_within_the_commit(snapshot_of, tmp_path):
    (tmp_path / "secret").write_text("outside")
    snapshot = await snapshot_of({"a": "inside", "in": Path("a"), "out": tmp_path / "secret", "up": Path("..")})
    assert await snapshot.read("in") == b"inside"
    for path in ("out", "up/secret"):
        with pytest.raises(NoSuchFile):
            await snapshot.read(path)
    assert await snapshot.search_lines("outside") == []


async def test_an_empty_repository_has_no_commit_and_no_files(snapshot_of):
    snapshot = await snapshot_of(None)
    assert (snapshot.commit, await snapshot.list_files(), await snapshot.search_lines("x")) == ("", [], [])


async def test_refs_are_resolved(server, mirrors):
    url, remote = server.add("acme/shop", {"a": "1"}, branch="trunk"), server.path("acme/shop")
    first = git(remote, "rev-parse", "trunk")
    git(remote, "tag", "--annotate", "--message", "One", "v1")
    second = commit(remote, {"a": "2"})
    feature = commit(remote, {"api/b": "3"}, branch="feature/cache")

    async def found(**address):
        snapshot = await mirrors.fetch_snapshot(Repo(url=url, **address), Auth())
        return snapshot.commit, snapshot.branch, snapshot.repo.ref, snapshot.repo.folder

    assert await found(ref=first[:7]) == (first, None, first[:7], None)
    assert await found() == (second, "trunk", None, None)
    assert await found(ref="v1") == (first, None, "v1", None)
    assert await found(ref="feature", folder="cache/api") == (feature, "feature/cache", "feature/cache", "api")
    assert await found(ref="feature/cache", folder="api/b") == (feature, "feature/cache", "feature/cache", "api")
    for address in ({"ref": "nothing"}, {"ref": "f" * 40}, {"folder": "nothing"}):
        with pytest.raises(Problem, match="has no"):
            await found(**address)


async def test_a_head_that_names_no_branch_falls_back(tmp_path, mirrors):
    path = make_repository(tmp_path / "shop", {"a": "1"}, bare=True)
    git(path, "symbolic-ref", "HEAD", "refs/heads/master")
    assert (await mirrors.fetch_snapshot(Repo(url=str(path)), Auth())).branch == "main"


async def test_a_shallow_clone_can_be_read(tmp_path, mirrors):
    path = make_repository(tmp_path / "shop", {"a": "1"})
    commit(path, {"a": "2"})
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{path}", "shallow")
    assert await (await mirrors.fetch_snapshot(Repo(url=str(tmp_path / "shallow")), Auth())).read("a") == b"2"


async def test_a_folder_that_is_no_repository_asks_for_no_credential(tmp_path, mirrors):
    with pytest.raises(Problem, match="not a git repository") as refusal:
        await mirrors.fetch_snapshot(Repo(url=str(tmp_path)), Auth())
    assert not isinstance(refusal.value, AccessDenied)


async def test_a_pinned_commit_is_fetched_by_a_replica_that_lacks_it(server, mirrors, tmp_path):
    repo = Repo(url=server.add("acme/shop", {"a": "1"}))
    snapshot = await mirrors.fetch_snapshot(repo, Auth())
    commit(server.path("acme/shop"), {"a": "2"})
    replica = Mirrors(tmp_path / "replica")
    assert await replica.find_cached_snapshot(repo, snapshot.commit) is None
    assert await (await replica.fetch_snapshot(repo, Auth(), commit=snapshot.commit)).read("a") == b"1"
    server.requests.clear()
    assert await mirrors.find_cached_snapshot(repo, snapshot.commit) == snapshot
    assert server.requests == []


async def test_sessions_that_start_together_fetch_once(server, data_dir):
    repo = Repo(url=server.add("acme/shop", {"a": "1"}))
    snapshots = await asyncio.gather(*(Mirrors(data_dir).fetch_snapshot(repo, Auth()) for _ in range(4)))
    assert len(set(snapshots)) == 1
    assert len(list(data_dir.glob("mirrors/*/objects/pack/*.pack"))) == 1


async def test_what_a_crash_left_behind_does_not_stop_the_next_fetch(snapshot_of, mirrors):
    snapshot = await snapshot_of({"a": "1"})
    (snapshot.mirror / "refs" / "incoming.lock").touch()
    commit(Path(snapshot.repo.url), {"a": "2"})
    assert await (await mirrors.fetch_snapshot(snapshot.repo, Auth())).read("a") == b"2"


async def test_a_repository_past_the_size_limit_is_refused_and_not_kept(tmp_path, data_dir, monkeypatch):
    monkeypatch.setattr("bot.repository.clones.mirrors.MAX_CLONE_BYTES", 100_000)
    path = make_repository(tmp_path / "shop", {"noise": os.urandom(200_000)})
    with pytest.raises(Problem, match="larger than"):
        await Mirrors(data_dir).fetch_snapshot(Repo(url=str(path)), Auth())
    assert not list(data_dir.glob("mirrors/*/objects"))


async def test_pruning_is_not_stopped_by_a_very_deep_checkout(data_dir):
    checkout = data_dir / "checkouts" / "deep"
    subprocess.run(["mkdir", "-p", f"{checkout}{'/d' * 1_200}"], check=True)
    os.utime(checkout, (0, 0))
    await prune_cache(data_dir, 10**9)
    assert not checkout.exists()


async def test_pruning_drops_the_least_recently_used_and_nothing_in_use(tmp_path, data_dir, mirrors):
    repos = [Repo(url=str(make_repository(tmp_path / name, {"noise": os.urandom(100_000)}))) for name in "abc"]
    oldest, old, in_use = [await mirrors.fetch_snapshot(repo, Auth()) for repo in repos]
    for snapshot, days in ((oldest, 2), (old, 1)):
        os.utime(snapshot.mirror, (time.time() - days * 86400,) * 2)
    await prune_cache(data_dir, 250_000)
    assert [snapshot.mirror.exists() for snapshot in (oldest, old, in_use)] == [False, True, True]
    await prune_cache(data_dir, 0)
    assert [snapshot.mirror.exists() for snapshot in (old, in_use)] == [False, True]
    assert await mirrors.find_cached_snapshot(old.repo, old.commit) is None
    assert await (await mirrors.fetch_snapshot(old.repo, Auth())).list_files() == ["noise"]


async def test_a_local_repository_is_read_without_running_its_configuration(tmp_path, mirrors, tripwire):
    path = make_repository(tmp_path / "shop", {"src/a": "1", ".gitattributes": "* filter=x"})
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.process", "uploadpack.packObjectsHook"):
        git(path, "config", key, tripwire.program)
    git(path, "config", "filter.x.required", "true")
    (path / ".git" / "hooks").mkdir()
    shutil.copy(tripwire.program, path / ".git" / "hooks" / "post-index-change")
    os.utime(path / "src" / "a", (0, 0))
    if os.getuid() == 0:
        for item in (path, *path.rglob("*")):
            os.chown(item, 12345, 12345)
    assert await (await mirrors.fetch_snapshot(Repo(url=str(path)), Auth())).read("src/a") == b"1"
    assert (await find_repo_root(path / "src"), await find_repo_root(tmp_path)) == (path, None)
    assert not await has_uncommitted_changes(path)
    (path / "src" / "a").write_text("2")
    assert await has_uncommitted_changes(path)
    assert not tripwire.ran.exists()


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("注文の一覧を表示する.txt", "cp932"), ("отчёт о продажах.txt", "cp1251"), ("résumé.txt", "cp1252")],
)
async def test_a_name_that_is_not_utf8_is_read_as_written(snapshot_of, data_dir, name, encoding):
    snapshot = await snapshot_of({os.fsdecode(f"docs/{name}".encode(encoding)): "price = 1\n"})
    checkout, path = await Checkouts(data_dir).open("session", "shop", snapshot, b""), f"docs/{name}"
    for tree in (snapshot, checkout):
        assert await tree.list_files() == [path] and await tree.read(path) == b"price = 1\n"
        assert await tree.search_lines("price") == [Match(path, 1, "price = 1")]
    assert name in await checkout.preview_change(path, old="1", new="2")
    with pytest.raises(Problem) as raised:
        await checkout.edit(path, "absent", "2")
    assert str(raised.value).encode()
    await checkout.edit(path, "1", "2")
    assert await checkout.list_files() == [path] and await checkout.read(path) == b"price = 2\n"


async def test_only_code_counts_towards_a_pack_that_is_surely_too_large(snapshot_of):
    snapshot = await snapshot_of({"a.py": "x = 1\n" * 200, "logo.png": bytes(99_000), "vendor/b.js": "b;" * 50_000})
    assert await is_surely_too_large(snapshot, 100) and not await is_surely_too_large(snapshot, 200)
