import asyncio
import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.errors import Problem
from bot.repository.clones import checkout_files
from bot.repository.clones.checkout_files import Worktree
from bot.repository.clones.checkout_store import Checkouts
from bot.repository.git.running import Auth, read_git_output
from bot.repository.repo import Repo
from bot.repository.tree import Match, NoSuchFile
from tests.fakes.git_repos import git, make_repository

FILES = {
    "app.py": "a = 1\nb = 1\n",
    "docs/old café.txt": "café\r\nthé\r\n".encode("latin-1"),
    "gone.txt": "gone\n",
    ".gitignore": "*.log\nbuild/\n",
    "link": Path("app.py"),
}


@pytest.fixture
async def snapshot(snapshot_of):
    return await snapshot_of(FILES)


@pytest.fixture
def checkouts(data_dir):
    return Checkouts(data_dir)


@pytest.fixture
async def checkout(checkouts, snapshot):
    return await checkouts.open("s1", "main", snapshot, b"")


async def test_changes_survive_the_loss_of_the_folder(checkouts, checkout, snapshot):
    await checkout.edit("app.py", "b = 1", "b = 2")
    await checkout.edit("docs/old café.txt", "café\nthé", "café\nmaté")
    await checkout.write("new/kept.log", "written on purpose")
    await checkout.delete("gone.txt")
    (checkout.path / ":logo.png").write_bytes(b"\0\1\2")
    (checkout.path / "app.py").chmod(0o755)
    (checkout.path / "build").mkdir()
    (checkout.path / "build" / "out").write_text("b = 2")
    changed = [":logo.png", "app.py", "docs/old café.txt", "gone.txt", "new/kept.log"]
    assert await checkout.list_changed_paths() == changed
    assert await checkout.search_lines("b = 2") == [Match("app.py", 2, "b = 2")]
    assert "+maté" in await checkout.render_diff()
    patch, files = await checkout.build_patch(), await checkout.list_files()
    await checkouts.remove_for_session("s1")
    assert not checkout.path.exists()
    again = await checkouts.open("s1", "main", snapshot, patch)
    assert (await again.list_changed_paths(), await again.list_files(), await again.build_patch()) == (
        changed,
        files,
        patch,
    )
    assert await again.read("docs/old café.txt") == "café\r\nmaté\r\n".encode("latin-1")
    assert os.access(again.path / "app.py", os.X_OK)


async def test_a_matching_folder_is_reused_and_a_dirty_one_is_rebuilt(checkouts, checkout, snapshot, data_dir):
    await checkout.write("app.py", "saved")
    (checkout.path / "run.log").touch()
    patch = await checkout.build_patch()
    for opener in (checkouts, Checkouts(data_dir)):
        assert ((await opener.open("s1", "main", snapshot, patch)).path / "run.log").exists()
    (checkout.path / "app.py").write_text("crash")
    assert await (await checkouts.open("s1", "main", snapshot, patch)).read("app.py") == b"saved"
    shutil.rmtree(checkout.path)
    assert await (await checkouts.open("s1", "main", snapshot, patch)).read("app.py") == b"saved"
    assert await (await checkouts.open("s1", "main", snapshot, b"")).list_changed_paths() == []


async def test_a_checkout_outlives_its_mirror(checkout, snapshot):
    shutil.rmtree(snapshot.mirror)
    assert not snapshot.mirror.exists()
    await checkout.edit("app.py", "a = 1", "a = 2")
    assert "-a = 1\n+a = 2" in await checkout.render_diff()


async def test_an_empty_repository_can_be_written_to(snapshot_of, checkouts):
    snapshot = await snapshot_of(None)
    checkout = await checkouts.open("s1", "main", snapshot, b"")
    await checkout.write("a.py", "a = 1\n")
    assert await (await checkouts.open("s2", "main", snapshot, await checkout.build_patch())).list_files() == ["a.py"]


async def test_attributes_do_not_change_what_is_checked_out(snapshot_of, checkouts):
    snapshot = await snapshot_of({".gitattributes": "*.txt text eol=crlf ident", "a.txt": "$Id$\n"})
    checkout = await checkouts.open("s1", "main", snapshot, b"")
    assert (await checkout.read("a.txt"), await checkout.list_changed_paths()) == (b"$Id$\n", [])


@pytest.mark.parametrize(("old", "reason"), [(" = 1", "2 times"), ("c = 1", "is not in"), ("", "empty")])
async def test_an_edit_must_match_once(checkout, old, reason):
    with pytest.raises(Problem, match=reason):
        await checkout.edit("app.py", old, "x")
    assert await checkout.list_changed_paths() == []


async def test_a_preview_shows_the_change_without_making_it(checkout):
    assert (await checkout.preview_change("app.py", old="b = 1", new="b = 2")).endswith(" a = 1\n-b = 1\n+b = 2\n")
    assert await checkout.preview_change("n.py", content="n\n") == "--- /dev/null\n+++ b/n.py\n@@ -0,0 +1 @@\n+n\n"
    assert await checkout.preview_change("gone.txt") == "--- a/gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n"
    assert await checkout.list_changed_paths() == []


async def test_a_digest_follows_its_own_files(checkout):
    async def digests():
        return [await checkout.compute_digest(paths) for paths in (["app.py"], ["new.py"], None)]

    before = await digests()
    await checkout.write("new.py", "")
    assert [old == new for old, new in zip(before, await digests(), strict=True)] == [True, False, False]


async def test_a_subagents_files_alone_are_taken(checkouts, checkout, snapshot):
    child = await checkouts.open("s2", "main", snapshot, b"")
    await child.write("tests/test_app.py", "pass\n")
    await child.write("app.py", "not its file\n")
    await child.delete("gone.txt")
    await checkout.copy_files_from(child, ["tests", "gone.txt"])
    assert await checkout.list_changed_paths() == ["gone.txt", "tests/test_app.py"]
    assert await checkout.build_patch() == await child.build_patch(["tests", "gone.txt"])


async def test_no_path_leaves_the_checkout(checkout, tmp_path):
    secret = tmp_path / "outside" / "secret"
    secret.parent.mkdir()
    secret.write_text("outside")
    (checkout.path / "folder").symlink_to(secret.parent)
    (checkout.path / "file").symlink_to(secret)
    (checkout.path / "own").symlink_to("../git")
    for path in ("folder/secret", "file", "own/config", "../git/config", str(secret), ".git/config", "."):
        for action in (checkout.read(path), checkout.write(path, "x"), checkout.preview_change(path, old="o", new="x")):
            with pytest.raises(Problem):
                await action
    with pytest.raises(Problem):
        await checkout.delete("folder/secret")
    await checkout.delete("file")
    assert secret.read_text() == "outside"
    assert await checkout.search_lines("^outside") == []
    assert await checkout.read("link") == await checkout.read("app.py")


async def test_what_a_command_leaves_behind_cannot_run_or_hang_git(checkouts, checkout, snapshot, tripwire):
    git(checkout.path, "init", "--quiet")
    nested = make_repository(checkout.path / "nested", {"inner.py": "x\n"})
    for repository in (checkout.path, nested):
        for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv"):
            git(repository, "config", key, tripwire.program)
    (checkout.path / ".gitattributes").write_text("* filter=x diff=x\n")
    (checkout.path / ".gitmodules").symlink_to("/dev/zero")
    (checkout.path / "gone.txt").unlink()
    for name in ("nested/.gitignore", "nested/.gitattributes", "gone.txt"):
        os.mkfifo(checkout.path / name)
    with pytest.raises(NoSuchFile):
        await checkout.read("gone.txt")
    assert "+x" in await checkout.render_diff()
    rebuilt = await checkouts.open("s2", "main", snapshot, await checkout.build_patch())
    assert await rebuilt.list_changed_paths() == [".gitattributes", "gone.txt", "nested/inner.py"]
    assert not tripwire.ran.exists()


async def test_a_patch_is_bounded_and_names_what_to_delete(checkout):
    with (checkout.path / "dump.bin").open("wb") as dump:
        dump.truncate(300 * 1024 * 1024)
    with pytest.raises(Problem, match=r"dump\.bin"):
        await checkout.build_patch()
    assert await checkout.search_lines("gone") == [Match("gone.txt", 1, "gone")]
    await checkout.delete("dump.bin")
    assert await checkout.build_patch() == b""


async def test_a_checkout_says_what_was_not_fetched(tmp_path, mirrors, data_dir):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    path = make_repository(tmp_path / "shop", {"prices.csv": pointer, "lfs.md": f"{pointer}is a pointer.\n"})
    git(path, "update-index", "--add", "--cacheinfo", f"160000,{'b' * 40},pay")
    git(path, "commit", "--quiet", "--message", "Add a submodule")
    checkout = await Checkouts(data_dir).open(
        "s1", "main", await mirrors.fetch_snapshot(Repo(url=str(path)), Auth()), b""
    )
    with pytest.raises(Problem, match="Git LFS"):
        await checkout.read("prices.csv")
    with pytest.raises(Problem, match="is a submodule"):
        await checkout.read("pay/api.py")
    with pytest.raises(Problem, match="is a submodule"):
        await checkout.write("pay/api.py", "pass\n")
    assert (
        await checkout.read("lfs.md")
        and await checkout.list_submodules() == ["pay"]
        and not await checkout.build_patch()
    )


async def test_a_patch_is_that_of_the_whole_trees(tmp_path, mirrors, checkouts):
    path = make_repository(tmp_path / "shop", {"a": "file\n", "b/c": "folder\n", "kept.py": "kept\n"})
    for submodule in ("vendor/pay", "themes/dark"):
        git(path, "update-index", "--add", "--cacheinfo", f"160000,{'b' * 40},{submodule}")
    git(path, "commit", "--quiet", "--message", "Add submodules")
    snapshot = await mirrors.fetch_snapshot(Repo(url=str(path)), Auth())
    checkout = await checkouts.open("s1", "main", snapshot, b"")
    await checkout.delete("a")
    await checkout.write("a/inner", "file\n")
    for folder in ("b", "vendor"):
        shutil.rmtree(checkout.path / folder)
        (checkout.path / folder).write_text("now a file\n")
    git_dir, old, new = await checkout.store_trees()
    whole = await read_git_output(git_dir, "diff-tree", "-r", "--binary", "--full-index", "--no-renames", old, new)
    assert await checkout.build_patch() == whole and b"vendor/pay" in whole
    assert "rename from a\nrename to a/inner" in await checkout.render_diff()


@pytest.fixture
def reads(monkeypatch):
    """The paths of the files that checkouts read. Their clock is ahead, as if writing the files had taken long."""
    paths = []
    load_content = Worktree.load_content

    def note_and_load(worktree, path, *limit):
        paths.append(path)
        return load_content(worktree, path, *limit)

    monkeypatch.setattr(Worktree, "load_content", note_and_load)
    monkeypatch.setattr(checkout_files, "time", SimpleNamespace(time_ns=lambda: time.time_ns() + 2 * 10**9))
    return paths


async def test_a_new_checkout_reads_only_the_files_of_its_patch(reads, checkouts, checkout, snapshot):
    assert (await checkout.list_changed_paths(), reads) == ([], [])
    await checkout.write("app.py", "a = 2\nb = 1\n")
    patch = await checkout.build_patch()
    reads.clear()
    other = await checkouts.open("s2", "main", snapshot, patch)
    assert (await other.list_changed_paths(), reads) == (["app.py"], ["app.py"])


async def test_changes_that_keep_sizes_and_times_are_seen_in_files_never_read(reads, snapshot_of, checkouts):
    snapshot = await snapshot_of({"a/x": "1", "b/x": "2", "c": "3", "d": "4"})
    checkout = await checkouts.open("s1", "main", snapshot, b"")
    await asyncio.sleep(0.02)  # The file system's clock moves in steps.
    for old, new in (("a", "swap"), ("b", "a"), ("swap", "b")):
        (checkout.path / old).rename(checkout.path / new)
    before = (checkout.path / "c").stat()
    (checkout.path / "c").write_text("5")
    os.utime(checkout.path / "c", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert await checkout.list_changed_paths() == ["a/x", "b/x", "c"]
    assert "d" not in reads


async def test_a_file_that_was_exported_a_moment_ago_is_read(reads, checkouts, snapshot, monkeypatch):
    began_ns = time.time_ns()
    monkeypatch.setattr(checkout_files, "time", SimpleNamespace(time_ns=lambda: began_ns))
    checkout = await checkouts.open("s1", "main", snapshot, b"")
    assert await checkout.list_changed_paths() == []
    assert sorted(reads) == sorted(FILES)
