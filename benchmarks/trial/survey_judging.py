"""The judge of a survey: a model that reads the repository, and looks for weak picks and invented reasons."""

import subprocess
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field

from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.models import Conversation, Models, read_prompt
from benchmarks.trial.work import Work

MAX_JUDGE_REPLIES = 20
MAX_RESULT_CHARACTERS = 6_000


class Search(BaseModel):
    """Search today's files for an extended regular expression."""

    pattern: str
    path: str = Field(".", description="A file or folder.")


class ReadFile(BaseModel):
    """Read the start of one of today's files, or list a folder."""

    path: str


class ShowCommit(BaseModel):
    """Show a commit's author, date, message and files."""

    commit: str = Field(pattern="^[0-9a-f]{7,40}$")


class PickVerdict(BaseModel):
    title: str
    remark: str = Field(description="One sentence on what you found.")
    is_decision: bool
    still_stands: bool


class RecordVerdict(BaseModel):
    title: str
    invented: list[str] = Field(description="Each quotes the words.")
    wrong: list[str]


class Verdict(BaseModel):
    """Report on every pick and every record."""

    picks: list[PickVerdict] = Field(min_length=1)
    records: list[RecordVerdict] = Field(min_length=1)


async def judge_survey(case: Case, work: Work, clone: Path, models: Models) -> Verdict:
    tools = {"search": Search, "read_file": ReadFile, "show_commit": ShowCommit, "report": Verdict}
    conversation = Conversation(models, "judge", case.name, [read_prompt("survey_judge")], tools)
    turns = "\n\n".join(f"[{turn.act}] {turn.text}" for turn in work.turns)
    calls = await conversation.send(
        f"The repository is {case.repository}. The assistant's words are marked as shown, and the rest is the team's.\n"
        f"<conversation>\n{turns}\n</conversation>\n<diff>\n{work.pull_request.diff}\n</diff>"
    )
    for _ in range(MAX_JUDGE_REPLIES):
        if verdict := next((call for call in calls if isinstance(call, Verdict)), None):
            return verdict
        calls = await conversation.send(results=[_read_repository(call, case, clone) for call in calls])
    raise TrialError(f"The judge has not reported after {MAX_JUDGE_REPLIES} replies.")


def _read_repository(call: BaseModel, case: Case, clone: Path) -> str:
    match call:
        case Search():
            arguments = ["grep", "-InE", "-e", call.pattern, case.commit, "--", call.path]
        case ReadFile():
            arguments = ["cat-file", "-p", f"{case.commit}:{PurePosixPath(call.path).as_posix().removesuffix('.')}"]
        case ShowCommit():
            arguments = ["show", "--name-status", "--diff-merges=first-parent", call.commit, "--"]
    done = subprocess.run(["git", *arguments], cwd=clone, capture_output=True, text=True, errors="replace")
    text = (done.stdout or done.stderr).replace(f"{case.commit}:", "")
    return text[:MAX_RESULT_CHARACTERS] or "Nothing matches."
