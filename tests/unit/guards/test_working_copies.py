"""The check sees a repository as the person's own git does."""

import os
import subprocess

import pytest

from bot.errors import Problem
from bot.guards.working_tree import check_folder
from bot.repository.clones.user_directory import WorkingTree
from tests.fakes.git_repos import ENVIRONMENT, commit, git, make_repository
from tests.guard_samples import BREACH, GUARD, GUARDED, OLD
from tests.unit.guards.test_guards import found, put

OTHER_BREACH = "import redis\n\n\ndef queue():\n    return redis.Redis(unix_socket_path=SOCKET, db=4)\n"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_NO_LAZY_FETCH"):
        monkeypatch.delenv(name, raising=False)
    return make_repository(tmp_path / "shop", GUARDED)


def start_merge(repo, *branches):
    subprocess.run(["git", "merge", "--no-commit", "--no-ff", *branches], cwd=repo, env=ENVIRONMENT, check=False)
    assert (repo / git(repo, "rev-parse", "--git-path", "MERGE_HEAD")).exists()


@pytest.mark.parametrize("only_staged", [True, False])
def test_a_merge_is_judged_by_what_no_parent_has(repo, tmp_path, only_staged):
    git(repo, "worktree", "add", "--quiet", "-b", "work", tmp_path / "work")
    work = tmp_path / "work"
    commit(work, {"shop/ours.py": OTHER_BREACH})
    commit(repo, {"shop/third.py": "redis.Redis(third)\n"}, branch="third")
    commit(repo, {"shop/theirs.py": BREACH}, branch="main")
    start_merge(work, "main", "third")
    assert found(work, only_staged=only_staged) == []
    assert found(work, "main", only_staged=only_staged) == ["shop/ours.py:5", "shop/third.py:1"]
    put(work, {"shop/theirs.py": f"{BREACH}\n\nslipped = redis.Redis()\n"})
    git(work, "add", ".")
    assert found(work, only_staged=only_staged) == ["shop/theirs.py:6"]


def test_a_guard_that_the_other_parent_removed_is_no_finding(repo):
    commit(repo, {"shop/ours.py": "pass\n"}, branch="work")
    commit(repo, {GUARD: None, "shop/theirs.py": BREACH}, branch="main")
    git(repo, "switch", "--quiet", "work")
    start_merge(repo, "main")
    assert found(repo, only_staged=True) == []


def test_conflicts_are_read_from_the_disk_and_are_not_taken_for_staged(repo):
    commit(repo, {"shop/views.py": "pass\n"}, branch="work")
    commit(repo, {"shop/views.py": BREACH}, branch="main")
    git(repo, "switch", "--quiet", "work")
    start_merge(repo, "main")
    assert found(repo) == []
    with pytest.raises(Problem, match=r"shop/views\.py has a conflict"):
        found(repo, only_staged=True)


@pytest.mark.parametrize("place", [".gitconfig", ".config/git/config", "shop/.git/config", "included", "default"])
async def test_a_file_that_the_person_ignores_is_neither_checked_nor_listed(repo, tmp_path, place):
    setting = "[core]\nexcludesFile = ~/my ignores\n"
    put(tmp_path, {"my ignores": "scratch*\n", "shop/shop/scratch.py": BREACH, "shop/shop/new.py": BREACH})
    if place == "default":
        put(tmp_path, {".config/git/ignore": "scratch*\n"})
    elif place == "included":
        put(tmp_path, {"work.inc": setting, ".gitconfig": '[includeIf "gitdir:shop/"]\npath = work.inc\n'})
    else:
        put(tmp_path, {place: setting})
    assert found(repo) == ["shop/new.py:3"]
    assert await WorkingTree(repo).list_files() == sorted([*GUARDED, "shop/new.py"])


def test_line_ends_that_the_persons_git_converts_are_no_change(repo, tmp_path):
    put(tmp_path, {".gitconfig": "[core]\nautocrlf = true\n"})
    put(repo, {path: text.replace("\n", "\r\n") for path, text in GUARDED.items()} | {GUARD: None})
    subprocess.run(["git", "add", "."], cwd=repo, check=True, capture_output=True)
    os.utime(repo / ".git/index", (0, 1))  # git now doubts each file, and compares its content.
    report = check_folder(repo, "HEAD")
    assert not report.breaches and report.notes == [f"{GUARD}: the change removes it."]


def test_a_partial_clone_fetches_old_files_together_or_says_that_it_cannot(repo, tmp_path):
    git(repo, "config", "uploadpack.allowFilter", "true")
    commit(repo, {f"shop/old{number}.py": f"{OLD}# {number}\n" for number in range(30)})
    commit(repo, {f"shop/old{number}.py": f"{OLD}# Edited {number}\n" for number in range(30)})
    git(tmp_path, "clone", "--quiet", "--filter=blob:none", f"file://{repo}", "partial")
    clone = tmp_path / "partial"
    repo.rename(tmp_path / "away")
    with pytest.raises(Problem, match="git could not fetch"):
        found(clone, "HEAD^")
    (tmp_path / "away").rename(repo)
    packs = len(list(clone.glob(".git/objects/pack/*.pack")))
    assert found(clone, "HEAD^") == []
    assert len(list(clone.glob(".git/objects/pack/*.pack"))) == packs + 1


def test_a_missing_base_is_to_be_fetched_from_its_own_remote(repo):
    git(repo, "remote", "add", "upstream", "../elsewhere")
    with pytest.raises(Problem, match="git fetch upstream release/2:refs/remotes/upstream/release/2"):
        found(repo, "upstream/release/2")
