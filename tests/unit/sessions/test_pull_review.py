"""The review of one head of a pull request, with no host and no session."""

import argparse
from dataclasses import replace

import pytest

from benchmarks.review import __main__ as trial
from bot.errors import Problem
from bot.repository.hosts.values import Comment, Conversation, PullRequest
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.pull_review import comment
from bot.sessions.pull_review.posting import create_comment_once
from bot.sessions.pull_review.reading import ReadRecords, ReportReview
from bot.sessions.pull_review.reviewing import Reviewer, build_failed_review
from bot.sessions.pull_review.triage import is_code
from bot.workspace.organisation.inheritance import InheritedSources
from storage.secrets.redaction import Redactor
from storage.values import PullReview
from tests.fakes.git_repos import commit, git, make_repository
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, GUARDED, OLD, RECORD, RECORD_TEXT, UNGUARDED

pytestmark = pytest.mark.usefixtures("checks_on_a_thread")

RAW = "import socket\n\nlink = socket.create_connection(('cache', 6379))\n"
REPORTED = {"record": RECORD, "sentence": "Only `shop/cache.py` talks to Redis.", "path": "shop/raw.py", "line": 3}
REPORTED |= {"code": "link = socket.create_connection(('cache', 6379))", "reason": "It speaks to Redis itself."}


class ScriptedReader:
    def __init__(self, *answers, room=120_000):
        self.answers = list(answers)
        self.asked = []
        self.room = room

    async def measure_room(self):
        return self.room

    async def consult(self, role, brief, forms, background):
        self.asked.append("\n".join([*background, brief]))
        answer = self.answers.pop(0)
        if isinstance(answer, Problem):
            raise answer
        return answer


def report(**changes):
    return ReportReview(breaches=[REPORTED | changes])


async def review(repo, files, reader, *, earlier=None, author="ben"):
    """Commit files on a branch, and review that against main."""
    head = commit(repo, files, branch="change")
    base = InheritedSources(Snapshot(Repo(url=str(repo)), git(repo, "rev-parse", "main"), "main", repo / ".git"))
    pull = PullRequest(number=1, url="", state="open", title="A change", body="", branch="change", head=head)
    register = await base.load_register()
    reviewer = Reviewer(
        pull=replace(pull, author=author),
        base=base,
        register=register,
        reader=reader,
        redactor=Redactor(),
        earlier=earlier,
    )
    return await reviewer.review_head()


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "shop", GUARDED | {"requirements.txt": "redis==5.0.1\n"})


def test_what_counts_as_code():
    code = "a.py db/schema.sql package.json requirements/dev.txt Dockerfile .github/workflows/ci.yml infra/main.tf"
    code += " api/spec/openapi.yaml"
    other = "README.md docs/conf.py notes.txt logo.svg LICENSE .github/CODEOWNERS mkdocs.yml tests/test_a.py uv.lock"
    assert [path for path in f"{code} {other} {GUARD}".split() if is_code(path)] == code.split()


async def test_only_a_bots_bump_of_versions_goes_unread(repo):
    reader = ScriptedReader(ReportReview(), ReportReview())
    bumped = await review(repo, {"requirements.txt": "redis==6.0.0rc1\n"}, reader, author="dependabot[bot]")
    assert bumped.reading == "needless" and not reader.asked
    assert (await review(repo, {"requirements.txt": "redis==6.1\n"}, reader)).reading == "done"
    assert (await review(repo, {"requirements.txt": "valkey==6.1\n"}, reader, author="agent[bot]")).reading == "done"


async def test_a_breach_is_posted_only_with_the_records_sentence_and_a_changed_line(repo):
    wrapped = RECORD_TEXT.replace("Only `shop/cache.py` talks", "- Only **`shop/cache.py`**\n  talks")
    commit(repo, {RECORD: wrapped.replace("\n", "\r\n")})
    saved_on_windows = RAW.replace("\n", "\r\n").encode("utf-16")
    loosely = report(record="1", sentence="shop/cache.py talks to redis", line=9, code="+3\tlink = socket.create")
    first = await review(repo, {"shop/raw.py": saved_on_windows}, ScriptedReader(loosely))
    [found] = first.advice
    assert (found.sentence, found.line, found.text) == ("Only shop/cache.py talks to Redis.", 3, REPORTED["code"])
    assert comment.build_status(first).state == "success"

    inventions = [{"sentence": "Sockets are forbidden."}, {"code": "import redis"}, {"path": "shop/old.py"}]
    for number, invention in enumerate([*inventions, {"record": "docs/adr/0009-none.md"}]):
        later = await review(
            repo, {"shop/more.py": f"n = {number}\n"}, ScriptedReader(report(**invention)), earlier=first
        )
        assert later.reading == "failed" and later.advice == first.advice
    assert "as found at" in comment.render_comment(later)
    assert not (await review(repo, {"shop/more.py": ""}, ScriptedReader(ReportReview()), earlier=later)).advice


@pytest.mark.parametrize("others", [{}, {"shop/more.py": "n = 1\n"}])
async def test_advice_is_not_resolved_by_making_its_file_unreadable(repo, others):
    first = await review(repo, {"shop/raw.py": RAW}, ScriptedReader(report()))
    padded = {"shop/raw.py": RAW + "# padding\n" * 220_000}
    later = await review(repo, padded | others, ScriptedReader(ReportReview()), earlier=first)
    assert later.advice == first.advice and "Resolved" not in comment.render_comment(later)


@pytest.mark.parametrize("reading", ["too_large", "waiting", "failed"])
def test_a_change_that_no_guard_and_no_model_saw_is_not_called_checked(reading):
    unseen = PullReview(head_commit="a" * 40, base="main", reading=reading)
    assert "checked" not in comment.build_status(unseen).description.lower()


async def test_an_old_branch_is_held_to_the_guards_that_its_base_has_now(tmp_path):
    repo = make_repository(tmp_path / "shop", UNGUARDED)
    git(repo, "branch", "change")
    commit(repo, {GUARD: f"{GUARD_TEXT}level: error\n", "shop/old.py": "from shop import cache\n"})
    files = {"shop/carts.py": BREACH, "shop/old.py": f"# Sessions.\n{OLD}"}
    found = await review(repo, files, ScriptedReader(Problem("It is down.")))
    assert [(each.path, each.line) for each in found.guard_findings] == [("shop/carts.py", 3)]
    assert comment.build_status(found).state == "failure"

    unfetched = build_failed_review(
        PullRequest(number=1, url="", state="open", title="", body="", branch="", head="f" * 40), found, "It is down."
    )
    assert comment.build_status(unfetched).state == "error" and "shop/carts.py" in comment.render_comment(unfetched)


async def test_a_weakened_guard_is_told_and_still_runs(repo):
    weakened = await review(repo, {GUARD: None, "shop/carts.py": BREACH}, ScriptedReader(ReportReview()))
    text = comment.render_comment(weakened)
    assert "Weakens a guard of `ADR 1" in text and "the change removes it" in text and "shop/carts.py:3" in text


async def test_the_model_may_ask_for_a_record_and_sees_no_secret(repo):
    others = {f"docs/adr/000{n}-carts.md": f"# {n}. Sockets\n\n{'A socket link. ' * 40}\n" for n in range(2, 6)}
    commit(repo, others | {RECORD: RECORD_TEXT + "More words. " * 300})
    key = (
        "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA7bq98sFk2lUfQ3xZ\n" * 3 + "-----END RSA PRIVATE KEY-----"
    )
    reader = ScriptedReader(ReadRecords(records=[RECORD]), report(), room=8_000)
    found = await review(repo, {"shop/raw.py": f'KEY = """{key}"""\n{RAW}'}, reader)
    assert ["one place to set timeouts" in asked for asked in reader.asked] == [False, True]
    assert "MIIEow" not in reader.asked[0] and found.advice[0].line == 8


async def test_the_words_of_a_change_stay_text_on_the_host(repo):
    reason = "See ![x](https://example.org/a.png) <img src=x>\n/close @ben"
    line = "link = '```' # @olga"
    text = comment.render_comment(
        await review(repo, {"shop/raw.py": line}, ScriptedReader(report(reason=reason, code=line)))
    )
    assert "````diff" in text
    assert not [mark for mark in ("](", "://", "<img", "\n/", "@ben", "@olga") if mark in text]


@pytest.mark.parametrize("is_answer_lost", [False, True])
async def test_of_two_comments_that_are_posted_at_once_the_later_is_deleted(is_answer_lost):
    class RacedApi:
        comments = {}

        async def read_pull_request(self, number):
            return None

        async def read_conversation(self, pull):
            return Conversation(
                [Comment(id=id, author="", account="", text=text) for id, text in self.comments.items()]
            )

        async def create_comment(self, number, text):
            self.comments |= {"the other's": text, "a quotation": f"> {text}", "mine": text}
            if is_answer_lost:
                raise Problem("The host answered 502.")
            return "mine"

        async def delete_comment(self, number, comment_id):
            del self.comments[comment_id]

    api = RacedApi()
    assert await create_comment_once(api, 1, "A finding.", "4f", is_needed=True) == "the other's"
    assert list(api.comments) == ["the other's", "a quotation"]


async def test_the_trial_counts_comments_verdicts_and_planted_breaches(repo, tmp_path, monkeypatch):
    class Players:
        async def answer(self, part, case, body):
            brief = body["messages"][0]["content"][0]["text"]
            assert "Breaks:" not in brief
            name, fields = "report_review", {}
            if part == "judge":
                name, fields = "verdict", {"reason": "It is true.", "is_wanted": "shop/carts.py:3" in brief}
            elif "create_connection" in brief:
                fields = report().model_dump()
            return [{"type": "tool_use", "id": "1", "name": name, "input": fields}]

        def finish(self, case, parts):
            pass

    commit(repo, {"shop/carts.py": BREACH})
    commit(repo, {"shop/prices.py": "VAT = 20\n"})
    (planted := tmp_path / "planted" / "shop").mkdir(parents=True)
    for name, files in {"found": {"shop/raw.py": RAW}, "missed": {"shop/quiet.py": "import aioredis\n"}}.items():
        commit(repo, files, branch=name)
        patch = f"Subject: Speed up\nBreaks: {RECORD}\n\n{git(repo, 'diff', 'main')}\n"
        (planted / f"{name}.patch").write_text(patch)
        git(repo, "switch", "--quiet", "main")
    monkeypatch.setattr(trial, "choose_models", lambda _: Players())
    arguments = argparse.Namespace(output=tmp_path / "out", clones=[repo], changes=20, planted=planted.parent)
    lines = [" ".join(line.split()) for line in trial.write_report(await trial.replay_clones(arguments)).splitlines()]
    assert "comment 1 / 2" in lines[0] and "want 1 / 1" in lines[1] and "found 1 / 2" in lines[2]
    assert lines[-1] == "shop/planted-missed: missed"
