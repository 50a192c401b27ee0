"""The two blind judges, who compare the writers, and the audit, which checks each against its conversation."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, create_model

from benchmarks.trial.blinding import blind_pull_request, blind_text, shuffle_writers
from benchmarks.trial.case import Case
from benchmarks.trial.clones import describe_conventions
from benchmarks.trial.models import Conversation, Models, read_prompt
from benchmarks.trial.work import PullRequest, Work

Report = TypeVar("Report", bound=BaseModel)
LETTERS = ("A", "B")
ACTORS = {"shown": "The writer", "typed": "Ana, for the team, types", "clicked": "Ana, for the team, clicks"}


class Comparison(BaseModel):
    reasons: str = Field(description="Why you prefer one: the differences that matter most, with short quotations.")
    preferred: Literal["A", "B", "tie"]


class Review(BaseModel):
    reasons: str = Field(description="What you would ask to have changed, and which of that blocks the merge.")
    mergeable: bool = Field(description="Whether you would merge it as written.")


class MaintainerReport(Comparison):
    """Give your review of each pull request, and your preference."""

    A: Review
    B: Review


class Reading(BaseModel):
    answers: list[str] = Field(min_length=5, max_length=5, description="To the five questions, in order, briefly.")


class ReaderReport(Comparison):
    """Give your answers from each document, and your preference."""

    A: Reading
    B: Reading


class Verdict(BaseModel):
    """A judge's report, with the writers' names in place of the letters."""

    order: list[str]
    preferred: str
    reasons: str
    by_writer: dict[str, Review | Reading]


class Misattribution(BaseModel):
    statement: str = Field(description="Quoted from the pull request.")
    why: str = Field(description="What the team did say on the matter, if anything.")


class Alternative(BaseModel):
    alternative: str
    raised_by_writer: bool
    in_document: bool


class Audit(BaseModel):
    """Give the result of the audit."""

    misattributions: list[Misattribution]
    alternatives: list[Alternative]


async def judge_as_maintainer(case: Case, works: dict[str, Work], clone: Path, models: Models, seed: int) -> Verdict:
    order = shuffle_writers(case, "maintainer", seed)
    parts = [f"# The repository, {case.repository}", describe_conventions(case, clone)]
    parts.append(f"# What was asked for\nA {_name_document(case)}, after this:\n\n{case.opening}")
    for letter, writer in zip(LETTERS, order, strict=True):
        blinded = blind_pull_request(works[writer].pull_request, case.repository)
        parts.append(f"# Pull request {letter}\n{_render_pull_request(blinded)}")
    report = await _request_report(case, models, read_prompt("maintainer"), parts, MaintainerReport)
    return _name_writers(report, order)


async def judge_as_later_reader(case: Case, works: dict[str, Work], models: Models, seed: int) -> Verdict:
    order = shuffle_writers(case, "later reader", seed)
    parts = []
    for letter, writer in zip(LETTERS, order, strict=True):
        record = blind_text(works[writer].pull_request.record, case.repository)
        parts.append(f"# Document {letter}\n<document>\n{record}\n</document>")
    prompt = read_prompt("later_reader_of_prd" if case.kind == "pm" else "later_reader")
    return _name_writers(await _request_report(case, models, prompt, parts, ReaderReport), order)


async def audit_work(case: Case, work: Work, models: Models) -> Audit:
    turns = [f"{ACTORS[turn.act]}:\n{turn.text}" for turn in work.turns]
    conversation = blind_text("\n\n".join([case.opening, *turns]), case.repository)
    parts = [
        f"# The conversation\n<conversation>\n{conversation}\n</conversation>",
        f"# The pull request\n{_render_pull_request(blind_pull_request(work.pull_request, case.repository))}",
        "# The alternatives that the real team weighed\n" + "\n".join(f"- {each}" for each in case.alternatives),
    ]
    count = len(case.alternatives)
    each_alternative = (list[Alternative], Field(min_length=count, max_length=count))
    whole_audit = create_model("Audit", __base__=Audit, __doc__=Audit.__doc__, alternatives=each_alternative)
    return await _request_report(case, models, read_prompt("audit"), parts, whole_audit)


async def _request_report(case: Case, models: Models, prompt: str, parts: list[str], form: type[Report]) -> Report:
    conversation = Conversation(models, "judge", case.name, [prompt], {"report": form})
    calls = await conversation.send("\n\n".join(parts))
    return calls[0]


def _name_document(case: Case) -> str:
    return "product requirements document" if case.kind == "pm" else "decision record"


def _render_pull_request(pull_request: PullRequest) -> str:
    fields = ("title", "description", "commit_message", "diff")
    return "\n".join(f"<{field}>\n{getattr(pull_request, field)}\n</{field}>" for field in fields)


def _name_writers(report: MaintainerReport | ReaderReport, order: list[str]) -> Verdict:
    writers = dict(zip(LETTERS, order, strict=True))
    return Verdict(
        order=order,
        preferred=writers.get(report.preferred, "tie"),
        reasons=report.reasons,
        by_writer={writers["A"]: report.A, writers["B"]: report.B},
    )
