"""What an interview, a survey and a run cost, on the fake model's bill."""

import io
import subprocess
import tarfile
from functools import partial
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.rig import PATIENCE, Rig, Side
from tests.fakes.model import call, reply
from tests.harness import ROOT, SHOP, git, make_repo
from tests.scenarios.steps import adr, agreeable, finish, planned, question

RELEASED = "e32ec20"
LINES = 14_000
QUESTIONS, STEPS = 7, 10
CITATIONS = 10
RECORDS = 10
MAX_INTERVIEW_DOLLARS = 0.338
"""1.3 times the $0.26 that it costs with no read-back and no second reading."""
ANSWERS_APART = 20 * 60
THINKING = 500
"""Output tokens for each of the agent's replies, on both sides."""
DECISION = "We will keep each page. " * 140


async def interview(rig: Rig) -> list[Figure]:
    """Dollars for seven questions answered 20 minutes apart, a read-back, a draft and its second reading."""
    repo, files = _repository(rig, _unpack_release(rig))
    side = await _side(rig, ROOT, repo)
    side.model.recording = True
    dollars = await _interview(side, files)
    return [
        Figure(f"An interview of {QUESTIONS} questions", dollars, "$", at_most=MAX_INTERVIEW_DOLLARS),
        Figure("Model calls for the second reading", len(side.model.requests_of("Reader")), "", at_most=1, at_least=1),
    ]


async def survey(rig: Rig) -> list[Figure]:
    """Dollars for a survey of ten records, each with a question answered 20 minutes later, against an interview."""
    repo, files = _repository(rig, _unpack_release(rig))
    ours, theirs = [
        await script(await _side(rig, ROOT, repo), files) for script in (partial(_survey, repo), _interview)
    ]
    return [Figure(f"A survey of {RECORDS} records, against an interview", ours, "$", theirs, at_most=3)]


async def run(rig: Rig) -> list[Figure]:
    """Dollars for ten reviewed steps, against the first release."""
    released = _unpack_release(rig)
    large, files = _repository(rig, released)
    small = make_repo(rig.folder / "small", {**SHOP, **{path: (released / path).read_text() for path in files[:STEPS]}})
    figures = []
    for what, repo, target in (
        (f"on {LINES:,} lines", large, 0.6),
        ("on a repository that both pack whole", small, None),
    ):
        ours, theirs = [await _run(await _side(rig, code, repo), files) for code in (ROOT, released)]
        figures.append(Figure(f"A run of {STEPS} steps {what}", ours, "$", theirs, target))
    return figures


async def _interview(side: Side, files: list[str]) -> float:
    for number in range(QUESTIONS):
        reads = [call("read_file", path=path) for path in files[2 * number : 2 * number + 2]]
        side.model.script(_thought(*reads), _thought(question(f"Which way for part {number}?")))
    statements = [f"Pages of kind {number} are kept for five minutes, and dropped on a change." for number in range(4)]
    side.model.script(_thought(call("ask_question", question="May the record say this?", read_back=statements)))
    citations = [f"{path}:1-40" for path in files[:CITATIONS]]
    side.model.script(reply(adr(decision=DECISION, citations=citations), output_tokens=3_000))
    side.model.script(_thought(call("report_problems", problems=[])), role="Reader")
    thread = await side.slack.ana.start("dev Add a cache")
    for number in range(QUESTIONS):
        asked = await thread.wait_for(f"Which way for part {number}?", timeout=PATIENCE)
        side.model.skip(ANSWERS_APART)
        await side.slack.ana.click(asked, "1 ")
    read_back = await thread.wait_for("May the record say this?", timeout=PATIENCE)
    side.model.skip(ANSWERS_APART)
    await side.slack.ana.click(read_back, "Confirm")
    await thread.wait_for("version 1", timeout=PATIENCE)
    return _bill(side, thread)


async def _survey(repo: Path, side: Side, files: list[str]) -> float:
    """Read a file and search once for each pick, read each one's history, and ask for every reason."""
    commit = git(repo, "rev-parse", "HEAD")
    paths = {f"Keep part {number} in a module of its own": path for number, path in enumerate(files[:RECORDS], 1)}
    searches = [call("search_code", pattern=f"import .*{Path(path).stem}") for path in paths.values()]
    side.model.script(_thought(*searches), _thought(*(call("read_file", path=path) for path in paths.values())))
    side.model.script(_thought(call("offer_picks", picks=[{"title": title, "commit": commit} for title in paths])))
    side.model.script(_thought(*(call("git_log", path=path) for path in paths.values())))
    why = "It changed every week, and took the rest with it."
    records = []
    for number, (title, path) in enumerate(paths.items(), 1):
        side.model.script(_thought(call("ask_reason", pick=number, commit=commit, question=f"Why part {number}?")))
        words = {"title": title, "context": "The part does one job. " * 10, "decision": "It has one module. " * 25}
        places = {"commits": [commit], "applies_to": [path], "citations": [f"{path}:1-40"]}
        records.append(words | places | {"reasons": [{"text": why, "said": why}]})
    side.model.script(reply(call("submit_survey", records=records), output_tokens=5_000))
    side.model.script(_thought(call("report_problems", problems=[])), role="Reader")
    thread = await side.slack.ana.start("survey")
    await thread.wait_for("should be recorded?", timeout=PATIENCE)
    side.model.skip(ANSWERS_APART)
    await side.slack.ana.say(thread, "all")
    for number in range(1, RECORDS + 1):
        asked = await thread.wait_for(f"Why part {number}?", timeout=PATIENCE)
        side.model.skip(ANSWERS_APART)
        await side.slack.ana.click(asked, "Send", {"Your words": why})
    await thread.wait_for("version 1", timeout=PATIENCE)
    return _bill(side, thread)


async def _run(side: Side, files: list[str]) -> float:
    agreeable(side.model)
    side.model.script(_thought(planned()), role="Forge")
    for number, path in enumerate(files[:STEPS]):
        note = call("write_file", path=f"notes/{number}.md", content="What this module does, in a line.\n" * 30)
        side.model.script(_thought(call("read_file", path=path)), _thought(note), role="Forge")
    side.model.script(_thought(finish()), role="Forge")
    thread = await side.slack.ana.start("run Write a note on each module")
    await thread.wait_for("Done: success", timeout=PATIENCE)
    return _bill(side, thread)


def _thought(*calls):
    return reply(*calls, output_tokens=THINKING)


def _bill(side: Side, thread) -> float:
    assert not (side.model.violations or side.model.unused or thread.saying("could not pack")), thread.transcript()
    return side.model.dollars


async def _side(rig: Rig, code: Path, repo: Path) -> Side:
    settings = {"PYTHONPATH": code, "CODEPLOT_REPO": repo, "CODEPLOT_REPOMIX_COMMAND": None, "CODEPLOT_AUTONOMY": 9}
    side = await rig.codeplot(strict=True, **settings)
    side.model.window = 1_000_000
    return side


def _unpack_release(rig: Rig) -> Path:
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(rig.folder / "released", filter="data")
    return rig.folder / "released"


def _repository(rig: Rig, released: Path) -> tuple[Path, list[str]]:
    """The small shop and the release's own modules, up to LINES in all, and the paths of those worth reading."""
    files = dict(SHOP)
    for path in sorted((released / "bot").rglob("*.py")):
        if sum(text.count("\n") for text in files.values()) < LINES:
            files[path.relative_to(released).as_posix()] = path.read_text()
    worth_reading = [path for path, text in files.items() if path.startswith("bot/") and text.count("\n") > 80]
    return make_repo(rig.folder / "large", files), worth_reading
