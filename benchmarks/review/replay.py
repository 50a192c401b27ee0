"""Reviewing one change with the product's own code, and having a judge read what would be posted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from benchmarks.review.changes import Change, read_git
from benchmarks.trial.case import TrialError
from benchmarks.trial.models import Conversation, Models
from bot.agent.consulting import MAX_BRIEF_BYTES, cut_to_bytes
from bot.agent.roles import Role
from bot.errors import Problem
from bot.register.register import Register
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.pull_review import briefing, comment
from bot.sessions.pull_review.reviewing import Reviewer
from bot.workspace.organisation.inheritance import open_sources
from storage.secrets.redaction import Redactor
from storage.values import PullReview

REVIEWER = "codeplot"
JUDGE = "judge"
MAX_JUDGED_DIFF_BYTES = 60_000
JUDGE_PROMPT = (Path(__file__).parent / "judge.md").read_text(encoding="utf-8").strip()


class Verdict(BaseModel):
    """Say whether a maintainer would want this comment on this pull request."""

    reason: str = Field(description="In two or three sentences.")
    is_wanted: bool


class Result(BaseModel):
    repository: str
    change: Change
    review: PullReview
    answers: list[dict] = []
    """What the model answered, before code checked it."""
    comment: str = ""
    verdict: Verdict | None = None

    @property
    def has_found_the_plant(self) -> bool:
        return any(finding.record == self.change.planted_against for finding in self.review.advice)


class TrialReader:
    """The reviewing model. The records go into the system prompt, of which the relay shows each part only once."""

    def __init__(self, models: Models, case: str) -> None:
        self._models = models
        self._case = case
        self.answers: list[dict] = []

    async def measure_room(self) -> int:
        return MAX_BRIEF_BYTES

    async def consult(self, role: Role, brief: str, forms: Mapping[str, type[BaseModel]], background: Sequence[str]):
        tools = {name: forms[name] for name in role.tools}
        answer, *_ = await Conversation(self._models, REVIEWER, self._case, [role.prompt, *background], tools).send(
            brief
        )
        self.answers.append(answer.model_dump())
        return answer


async def _refuse_source(*_):
    raise Problem("The trial fetches no inherited repository.")


@dataclass(frozen=True)
class Replay:
    """The changes of one repository. Its name is also the relay's case."""

    name: str
    git_dir: Path
    models: Models
    output: Path

    async def review_change(self, change: Change) -> Result:
        """Review a change and judge its comment, as far as the output folder does not have that already."""
        path = self.output / self.name / f"{change.name}.json"
        base = await open_sources(
            Snapshot(Repo(url=str(self.git_dir)), change.base, None, self.git_dir), _refuse_source
        )
        register = await base.load_register()
        if change.planted_against and change.planted_against not in register.by_name:
            raise TrialError(f"{change.name}: {self.name} has no record {change.planted_against}.")
        if path.exists():
            return Result.model_validate_json(path.read_bytes())
        reader = TrialReader(self.models, self.name)
        pull = change.build_pull_request()
        review = await Reviewer(
            pull=pull, base=base, register=register, reader=reader, redactor=Redactor()
        ).review_head()
        result = Result(repository=self.name, change=change, review=review, answers=reader.answers)
        if comment.has_something_to_say(review):
            result.comment = comment.render_comment(review)
            path.with_suffix(".md").write_text(await self._describe_for_judge(result, register), encoding="utf-8")
        self._store(result)
        return result

    async def judge_comment(self, result: Result) -> None:
        """Have the judge read a real change's comment, unless that is done."""
        if result.comment and not (result.verdict or result.change.planted_against):
            page = (self.output / self.name / f"{result.change.name}.md").read_text(encoding="utf-8")
            judging = Conversation(self.models, JUDGE, self.name, [JUDGE_PROMPT], {"verdict": Verdict})
            result.verdict, *_ = await judging.send(page)
            self._store(result)

    def _store(self, result: Result) -> None:
        (self.output / self.name / f"{result.change.name}.json").write_text(result.model_dump_json(indent=1), "utf-8")

    async def _describe_for_judge(self, result: Result, register: Register) -> str:
        change = result.change
        named = dict.fromkeys(finding.record for finding in [*result.review.guard_findings, *result.review.advice])
        records = [briefing.format_whole_record(register, register.by_name[name]) for name in named]
        titles = "\n".join(f"- {entry.title} ({entry.status})" for entry in register.entries)
        diff = cut_to_bytes(await read_git(self.git_dir, "diff", change.base, change.head), MAX_JUDGED_DIFF_BYTES)
        parts = [f"<comment>\n{result.comment}\n</comment>", f"All the team's records:\n{titles}", *records]
        return "\n\n".join([*parts, f"<pull_request>\n{change.title}\n\n{change.body}\n\n{diff}\n</pull_request>\n"])
