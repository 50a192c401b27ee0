"""A record is parsed once for its content, and no state of the cache changes an answer."""

import os
import re
from pathlib import Path
from unittest import mock

import pytest
from markdown_it import MarkdownIt

from bot.mcp_server.server import Tools
from bot.register import parse_cache
from bot.register.lint.linting import lint_register
from bot.register.local import LocalRepository
from bot.register.named_records import read_named_records
from bot.register.outline import Outline
from bot.register.register import Register, read_commit_register
from bot.register.scope.inference import subjects
from bot.repository.reading import working_files
from bot.repository.reading.personal_git import open_work_tree
from bot.repository.reading.versions import FilesBefore, compare_commits, list_committed_files, open_local_git
from tests.harness import git, make_repo
from tests.unit.register.test_lint import LOG, ONE, TWO, write_record

FILES = {
    ONE: write_record("Use Redis", "Accepted\n\nDate: 2024-03-01\nDeciders: Ana, Bo", "See `shop/cache.py` and lib/x."),
    TWO: write_record("Use Valkey", "Accepted\n\nSupersedes 0003").replace(
        "## Status", "Applies to: shop/\n\n## Status"
    ),
    "rfcs/0001-a.md": write_record("A"),
    "rfcs/0002-b.md": write_record("B"),
    "DECISIONS.md": LOG.format(2, "Supersedes D-001.").replace("Use", "Try"),
    "keps/sig-a/12-b/README.md": "# KEP-12: B\n\n## Summary\n\nWe do so.\n",
    "keps/sig-a/12-b/kep.yaml": "status: implemented\n",
    "shop/cache.py": "",
}


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", FILES)


@pytest.fixture
def parses():
    with mock.patch.object(Outline, "__init__", autospec=True, side_effect=Outline.__init__) as spy:
        yield spy


def commit(repo: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (repo / path).parent.mkdir(exist_ok=True)
        (repo / path).write_text(text)
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", "A change")


def read_entries(repo: Path) -> dict:
    return read_commit_register(repo, "HEAD", None).by_name


def test_a_commit_that_touches_no_record_has_nothing_parsed_again(repo, parses):
    tools = Tools(str(repo))

    def ask() -> tuple:
        return read_entries(repo), tools.search_decisions([], "Redis"), tools.decisions_for([], "shop/cache.py")

    first = ask()
    assert len(first[0]) == 7
    assert parses.call_count >= 7
    commit(repo, {"other.py": ""})
    parses.reset_mock()
    assert ask() == first
    assert parses.call_count == 0


def test_what_depends_on_other_files_follows_them(repo):
    assert read_entries(repo)[ONE].cites == ("shop/cache.py",)
    commit(repo, {"lib/x": "", "keps/sig-a/12-b/kep.yaml": "status: rejected\n"})
    entries = read_entries(repo)
    assert entries[ONE].cites == ("shop/cache.py", "lib/x")
    assert entries["keps/sig-a/12-b/README.md"].status == "rejected"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"accepted", b"rejected"), bytes.swapcase],
)
def test_a_damaged_cache_changes_no_answer(repo, damage):
    first = read_entries(repo)
    files = list(Path(parse_cache.find_cache_folder()).iterdir())
    assert len(files) > 5
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    assert read_entries(repo) == first


def test_a_cache_that_cannot_be_written_changes_no_answer(repo, monkeypatch):
    first = read_entries(repo)
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert read_entries(repo) == first


def test_the_cache_is_private_and_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr(parse_cache, "MAX_BLOCKS", 10)
    for number in range(50):
        assert parse_cache.recall([str(number)], lambda: "parsed") == "parsed"
    folder = Path(parse_cache.find_cache_folder())
    assert folder.stat().st_mode & 0o077 == 0
    assert 2 < len(list(folder.iterdir())) <= 11


@pytest.mark.parametrize("clock_step", [0, 10**12])
def test_a_neighbour_that_retires_a_named_record_is_seen_at_once(repo, monkeypatch, clock_step):
    monkeypatch.setattr(working_files, "_CLOCK_STEP_NANOSECONDS", clock_step)

    def read_status() -> str:
        with open_work_tree(repo) as personal:
            return read_named_records([ONE], working_files.WorkingFiles(personal))[ONE].status

    assert [read_status(), read_status()] == ["accepted", "accepted"]
    before = (repo / TWO).stat()
    (repo / TWO).write_text(re.sub("0003", "0001", FILES[TWO]))
    os.utime(repo / TWO, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read_status() == "superseded"
    (repo / TWO).unlink()
    assert read_status() == "accepted"


@pytest.mark.parametrize("path", [TWO, "docs/adr/0004-new.md"])
def test_the_base_of_a_change_keeps_its_own_answer(repo, path):
    commit(repo, {path: write_record("New", "Accepted\n\nSupersedes 0001")})
    with open_local_git(repo) as local:
        after = list_committed_files(local, "HEAD")
        before = FilesBefore(after, compare_commits(local, "HEAD^", "HEAD"))
        statuses = [read_named_records([ONE], version)[ONE].status for version in (after, before, after, before)]
    assert statuses == ["superseded", "accepted"] * 2


@pytest.mark.parametrize(
    ("statement", "encoding", "status"),
    [
        ("Supersedes 7", "utf-8", "superseded"),
        ("SUPERSEDES ADR-0007", "utf-16", "superseded"),
        ("Replaces:\n\n- ADR 90\n- [the old way](0007-caf%C3%A9.md)", "utf-8", "superseded"),
        ("Supersedes [it](0007-café.md)", "cp1252", "superseded"),
        ("Supersedes [ADR-7](0080-choice.md)", "utf-8", "accepted"),
        ("Supersedes ADR-70", "utf-8", "accepted"),
        ("Amends ADR 7", "utf-8", "accepted"),
    ],
)
def test_in_a_large_folder_only_what_bears_on_a_named_record_is_parsed(tmp_path, statement, encoding, status):
    named = "docs/adr/0007-café.md"
    texts = {f"docs/adr/{number:04}-choice.md": write_record("Other", "Accepted") for number in range(8, 120)}
    repo = make_repo(tmp_path / "large", texts | {named: write_record("Old", "Accepted")})
    (repo / "docs/adr/0200-new.md").write_text(write_record("New", f"Accepted\n\n{statement}"), encoding=encoding)
    with open_work_tree(repo) as personal:
        version = working_files.WorkingFiles(personal)
        with mock.patch.object(Outline, "__init__", autospec=True, side_effect=Outline.__init__) as parse:
            entry = read_named_records([named], version)[named]
        assert entry == Register.read(version).by_name[named]
    assert entry.status == status and parse.call_count < 20


def test_the_words_of_a_record_are_counted_once(repo):
    tools = Tools(str(repo))
    with mock.patch.object(subjects, "split_terms", side_effect=subjects.split_terms) as split:
        first = tools.decisions_for([], "shop/cache.py")
        assert any("shop/cache.py" in call.args[0] for call in split.call_args_list)
        split.reset_mock()
        assert tools.decisions_for([], "shop/cache.py") == first
    titles = {entry.title for entry in read_entries(repo).values()}
    assert {call.args[0] for call in split.call_args_list} <= titles


def test_records_that_are_read_together_keep_their_own_texts(tmp_path):
    files = {f"docs/adr/{number:04}-a.md": write_record(f"Choice {number}") for number in range(1, 121)}
    files["docs/adr/0060-a.md"] = "x" * 3_000_000
    register = read_commit_register(make_repo(tmp_path / "many", files), "HEAD", None)
    assert [entry.number for entry in register.entries if entry.problem] == [60]
    texts = {entry.path: register.read_text(entry) for entry in register.entries}
    assert texts == files | {"docs/adr/0060-a.md": ""}


def test_a_record_that_the_clone_lacks_leaves_the_others_readable(repo):
    blob = git(repo, "rev-parse", f"HEAD:{ONE}")
    (repo / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    entries = read_entries(repo)
    assert [name for name, entry in entries.items() if entry.problem] == [ONE]
    assert entries[TWO].title == "Use Valkey"


def test_a_second_lint_parses_no_page_and_still_leaves_out_code_blocks(repo):
    commit(repo, {"rfcs/0002-b.md": write_record("B") + "\n```\n[shown](sample.md)\n```\n\n[real](gone.md)\n"})

    def list_dead_links() -> list[str]:
        with LocalRepository(repo).open_decisions() as opened:
            findings = lint_register(opened.register, opened.files)
        return [each.message for each in findings if each.path == "rfcs/0002-b.md" and each.kind == "link"]

    [message] = list_dead_links()
    assert "gone.md" in message
    with mock.patch.object(MarkdownIt, "parse", side_effect=AssertionError):
        assert list_dead_links() == [message]
