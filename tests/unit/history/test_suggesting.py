"""`codeplot decisions suggest`, on small histories in real repositories."""

import json
import os
import subprocess
import sys
import time

import pytest

from bot.cli import suggestions as command
from bot.heavy_jobs import run_in_process
from bot.history import walking
from bot.history.suggesting import suggest_decisions
from tests.harness import git


class History:
    """A repository whose commits are a day apart, unless they are given a day."""

    def __init__(self, path):
        self.path = path
        self.day = 0
        path.mkdir()
        git(path, "init", "--quiet", "--initial-branch=main")

    def commit(self, subject, files, author="Ana", day=None):
        """A file whose text is None is deleted."""
        self.day = day or self.day + 1
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            else:
                file.write_text(text)
        git(self.path, "add", "--all")
        when = f"--date={1_704_110_400 + (self.day - 1) * 86_400} +0000"
        git(self.path, "commit", "--quiet", f"--author={author} <someone@example.org>", when, "--message", subject)
        return git(self.path, "rev-parse", "HEAD").strip()

    def suggest(self):
        return {each.title: each for each in suggest_decisions(self.path, None, 40).found}


@pytest.fixture
def history(tmp_path):
    made = History(tmp_path / "shop")
    made.commit("Begin", {"README.md": "A shop"})
    return made


def package_json(*names, name="web"):
    return json.dumps({"name": name, "dependencies": dict.fromkeys(names, "1")})


def modules(folder, count):
    return {f"{folder}/part{number}.py": f"# {folder} {number}" for number in range(count)}


def run_codeplot(folder, *arguments):
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    words = [sys.executable, "-m", "bot", "decisions", *arguments]
    return subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)


def test_a_newcomer_is_led_to_the_suggestions_and_needs_no_settings(history):
    redis = history.commit("Keep carts in Redis\x1b[2J", {"requirements.txt": "redis==5"}, "Zoë")
    history.commit("Ship as an image", {"Dockerfile": "FROM scratch"})
    assert "`codeplot decisions suggest`" in run_codeplot(history.path, "list").stdout
    text = run_codeplot(history.path, "suggest").stdout
    assert "Add redis as a dependency\n    2024-01-02, by Zoë\n    - Added redis to requirements.txt\n" in text
    assert "Build a container image with Docker" in text and "\x1b" not in text
    assert "`codeplot survey`" in text
    for arguments in (["suggest", "--json", "--repo", "shop"], ["--json", "--repo", "shop", "suggest"]):
        (found,) = json.loads(run_codeplot(history.path.parent, *arguments, "--limit", "1").stdout)
        assert list(found) == ["title", "date", "authors", "evidence", "commits"]
        assert found["commits"] == [redis]


def test_what_a_later_change_undid_is_left_out(history, monkeypatch):
    monkeypatch.setattr(walking, "COMMITS_PER_PAGE", 2)
    history.commit("Try Redis", {"requirements.txt": "redis"})
    history.commit("Try more", {"requirements.txt": "redis\npymongo", ".travis.yml": "a", **modules("search", 4)})
    history.commit("Give up", {"requirements.txt": "", ".travis.yml": None, **dict.fromkeys(modules("search", 4))})
    again = history.commit("Use Redis after all", {"requirements.txt": "redis"})
    history.commit("Bump", {"requirements.txt": "redis==6"})
    history.commit("Bump", {"requirements.txt": "redis==6\nsix"}, "dependabot[bot]")
    history.commit("Decide", {f"docs/adr/000{number}-a.md": "# A" for number in range(9)})
    assert {title: each.commits for title, each in history.suggest().items()} == {"Add Redis as a dependency": [again]}


def test_what_only_moved_keeps_its_first_commit(history):
    redis = history.commit("Cache", {"requirements.txt": "redis"})
    billing = history.commit("Bill", modules("billing", 4))
    moved = {f"src/{path}": text for path, text in modules("billing", 4).items()}
    project = {"requirements.txt": None, "pyproject.toml": '[project]\ndependencies = ["Redis>=5"]'}
    history.commit("Tidy", project | moved | dict.fromkeys(modules("billing", 4)))
    assert {title: each.commits for title, each in history.suggest().items()} == {
        "Add redis as a dependency": [redis],
        "Create the module src/billing": [billing],
    }


def test_code_that_much_was_built_on_is_suggested_without_a_package_or_a_folder(history):
    history.commit("Import", modules("shop", 2))
    ledger = history.commit("Book every payment twice", {"shop/ledger.py": "0"})
    history.commit("Format prices", {"shop/prices.py": "0"})
    for number in range(1, 11):
        history.commit("Work", {"shop/ledger.py": str(number)}, day=100)
    commits = [commit for each in history.suggest().values() for commit in each.commits]
    assert ledger in commits and len(commits) == 2


def test_a_monorepo_has_each_choice_once_and_none_of_its_own_packages(history):
    kafka = history.commit("Events", {"apps/api/package.json": package_json("kafkajs", name="api")})
    history.commit("Share", {"libs/ui/package.json": package_json(name="ui")})
    history.commit("Web", {"apps/web/package.json": package_json("kafkajs", "ui")})
    history.commit("Worker", {"apps/worker/go.mod": "require github.com/lib/pq v1"})
    history.commit("Copy", {"vendor/a/package.json": package_json("redis"), **modules("vendor/a", 9)})
    found = history.suggest()
    assert set(found) == {"Add kafkajs as a dependency", "Add lib/pq as a dependency"}
    assert found["Add kafkajs as a dependency"].commits == [kafka]


def test_a_merge_is_credited_to_those_who_wrote_the_branch(history):
    git(history.path, "switch", "--quiet", "--create", "jobs")
    history.commit("wip", {"Gemfile": "gem 'sidekiq'"}, "Ben")
    git(history.path, "switch", "--quiet", "main")
    git(
        history.path, "merge", "--no-ff", "jobs", "-m", "Merge pull request #7 from shop/jobs\n\nSend mail with Sidekiq"
    )
    merge = git(history.path, "rev-parse", "HEAD").strip()
    found = history.suggest()["Add Sidekiq as a dependency"]
    assert (found.authors, found.commits) == (["Ben"], [merge])
    assert found.evidence[-1] == f"Commit {merge[:8]}: Send mail with Sidekiq (#7)"


def test_follow_ups_of_the_same_weeks_join_a_suggestion_up_to_five_commits(history):
    gems = ["sidekiq", *(f"sidekiq-{letter}" for letter in "abcdef")]
    commits = []
    for count in range(1, 7):
        commits.append(history.commit("Jobs", {"Gemfile": "\n".join(f"gem '{gem}'" for gem in gems[:count])}))
    late = history.commit("Jobs", {"Gemfile": "\n".join(f"gem '{gem}'" for gem in gems)}, day=400)
    assert [each.commits for each in history.suggest().values()] == [commits[:5], commits[5:], [late]]


def test_broken_and_huge_files_are_named_and_hide_nothing_else(history):
    first = history.commit("Web", {"package.json": package_json("express")})
    typo = history.commit("Queue", {"package.json": package_json("express", "bullmq") + ","})
    history.commit("Mend", {"package.json": package_json("express", "bullmq")})
    history.commit("Spoil", {"package.json": "<<<<<<<"})
    last = history.commit("Cache", {"package.json": package_json("express", "bullmq", "redis")})
    history.commit("Spoil again", {"package.json": "{", "requirements.txt": "flask\n" * 100_000})
    result = suggest_decisions(history.path, None, 40)
    assert {each.title.split()[1]: each.commits for each in result.found} == {
        "express": [first],
        "bullmq": [typo],
        "redis": [last],
    }
    assert "package.json (malformed), requirements.txt (over 500 kB)" in result.notes[0]


def test_an_empty_repository_an_import_and_no_repository(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        code = command.run_suggest(arguments)
        return code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    assert run() == (1, f"{tmp_path} is not in a git repository.\n")
    history = History(tmp_path / "shop")
    monkeypatch.chdir(history.path)
    assert "has no commits yet" in run()[1]
    assert run("--json") == (0, "[]\n")
    history.commit("Import", {"requirements.txt": "django\nredis", **modules("shop", 30), **modules("jobs", 5)})
    (found,) = history.suggest().values()
    assert found.title == "Start the project with django and redis"
    assert "does not say who chose it" in found.evidence[0]


def test_a_shallow_clone_says_how_far_it_saw_and_credits_its_oldest_commit_with_nothing(history, tmp_path):
    history.commit("Web", {"requirements.txt": "flask"})
    history.commit("Words", {"README.md": "The shop"})
    history.commit("Cache", {"requirements.txt": "flask\nredis"})
    git(tmp_path, "clone", "--quiet", "--depth=2", history.path.as_uri(), "shallow")
    result = suggest_decisions(tmp_path / "shallow", None, 40)
    assert [each.title for each in result.found] == ["Add redis as a dependency"]
    assert "shallow, so I could see only 2 commits, back to 2024-01-03" in result.notes[0]


def test_a_partial_clone_fetches_old_dependency_files_or_says_that_it_lacks_them(history, tmp_path):
    history.commit("Web", {"requirements.txt": "flask"})
    history.commit("Cache", {"requirements.txt": "flask\nredis"})
    git(history.path, "config", "uploadpack.allowFilter", "true")
    for name in ("online", "offline"):
        git(tmp_path, "clone", "--quiet", "--filter=blob:none", history.path.as_uri(), name)
    assert suggest_decisions(tmp_path / "online", None, 40).found == list(history.suggest().values())
    history.path.rename(tmp_path / "gone")
    result = suggest_decisions(tmp_path / "offline", None, 40)
    assert result.found == []
    assert "requirements.txt (not in this partial clone)" in result.notes[0]


async def test_the_server_reads_a_bare_clone_at_a_commit(history, tmp_path):
    pinned = history.commit("Cache", {"requirements.txt": "redis"})
    history.commit("Undo", {"requirements.txt": ""})
    git(tmp_path, "clone", "--quiet", "--bare", str(history.path), "mirror")
    result = await run_in_process(suggest_decisions, tmp_path / "mirror", pinned, 40)
    assert [(each.title, each.paths) for each in result.found] == [("Add redis as a dependency", ["requirements.txt"])]


def test_a_persons_git_settings_and_odd_names_change_nothing(history):
    history.commit("Odd", {os.fsdecode(b"caf\xe9\n:/a.py"): "a", "requirements.txt": "redis"})
    git(history.path, "commit", "--quiet", "--allow-empty", "--allow-empty-message", "--message=")
    before = history.suggest()
    (history.path / "order").write_text("requirements.txt")
    settings = {"log.showRoot": "false", "color.ui": "always", "i18n.logOutputEncoding": "UTF-16"}
    for key, value in (settings | {"diff.orderFile": "order", "log.showSignature": "true"}).items():
        git(history.path, "config", key, value)
    assert history.suggest() == before
    assert "caf\ufffd" in before["Add redis as a dependency"].evidence[1]


def test_slow_work_shows_its_progress(history, monkeypatch, capsys):
    def suggest_slowly(*arguments):
        result = suggest_decisions(*arguments)
        while "Reading the history… 1 commit so far" not in capsys.readouterr().err:
            time.sleep(0.01)
        return result

    monkeypatch.chdir(history.path)
    monkeypatch.setattr(command, "PROGRESS_AFTER_SECONDS", 0.01)
    monkeypatch.setattr(command, "suggest_decisions", suggest_slowly)
    assert command.run_suggest(["--json"]) == 0
    assert capsys.readouterr().out == "[]\n"
