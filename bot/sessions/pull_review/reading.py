"""Asking the model about a change, and holding what it reports against the records and the diff."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, Field

from bot.agent.roles import PICKET, Role
from bot.drafts.quoting import find_whole_sentences
from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.markups import find_markup
from bot.register.register import Register
from bot.sessions.pull_review.briefing import format_whole_record
from bot.sessions.pull_review.change import ChangedLine, FileDiff

MAX_RECORDS_ASKED_FOR = 3
_MIN_QUOTED_CHARACTERS = 8
_BLOCK_START = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+]|\d+\.|#+|=+)\s)")
_BLOCK_MARK = re.compile(r"^\s*(?:[-*+>]|\d+\.|#+|=+)\s+")
_LINE_PREFIX = re.compile(r"^[+-]?\d*\t|^[+-]")


class Reader(Protocol):
    """The model that reads a change. Both methods raise Problem if it cannot be asked."""

    async def measure_room(self) -> int:
        """Measure how many bytes of records and diff it can be given."""

    async def consult(
        self, role: Role, brief: str, forms: Mapping[str, type[BaseModel]], background: Sequence[str]
    ) -> Any:
        """Put a brief to a role, after some background, and return the input of the one tool that it calls."""


class ReportedBreach(BaseModel):
    record: str = Field(description="The record's path, as you were given it.")
    sentence: str = Field(description="The one sentence of the record that the change goes against, copied exactly.")
    path: str = Field(description="The changed file.")
    line: int = Field(description="The number of the added or removed line.")
    code: str = Field(description="That line, copied exactly, without its sign and number.")
    reason: str = Field(description="For the author, in one or two plain sentences: how the line goes against it.")


class ReportReview(BaseModel):
    """Report what the change does to the team's decisions. As a rule both fields are empty."""

    breaches: list[ReportedBreach] = []
    new_decision: str = Field("", description="The decision in one sentence, such as “Queue emails in RabbitMQ.”")


class ReadRecords(BaseModel):
    """Read in full up to three records that you were given only in brief. You can do this once."""

    records: list[str] = Field(description="Their paths.")


class CheckedBreach(NamedTuple):
    """A breach whose sentence is in the record, and whose line is in the change."""

    record: RecordEntry
    sentence: str
    diff: FileDiff
    line: ChangedLine
    reason: str


async def ask_for_review(reader: Reader, register: Register, background: Sequence[str], brief: str) -> ReportReview:
    """Ask the model for its report, and give it once the records that it asks for."""
    forms: dict[str, type[BaseModel]] = {"report_review": ReportReview, "read_records": ReadRecords}
    answer: ReportReview | ReadRecords = await reader.consult(PICKET, brief, forms, background)
    if isinstance(answer, ReportReview):
        return answer
    wanted = filter(None, (_find_record_in_force(register, name) for name in answer.records[:MAX_RECORDS_ASKED_FOR]))
    background = [*background, *(format_whole_record(register, entry) for entry in wanted)]
    report: ReportReview = await reader.consult(replace(PICKET, tools=("report_review",)), brief, forms, background)
    return report


def check_breach(reported: ReportedBreach, register: Register, diffs: Sequence[FileDiff]) -> CheckedBreach | None:
    """Look up a reported breach's record, sentence and line. None if any of them is not there."""
    record = _find_record_in_force(register, reported.record)
    diff = next((each for each in diffs if reported.path in (each.path, each.old_path)), None)
    if record is None or diff is None:
        return None
    sentence = _find_sentence(reported.sentence, record, register)
    line = _find_line(reported, diff)
    if sentence is None or line is None:
        return None
    return CheckedBreach(record, sentence, diff, line, reported.reason)


def _find_record_in_force(register: Register, name: str) -> RecordEntry | None:
    with suppress(Problem):
        if (entry := register.find_record(name)).in_force:
            return entry
    return None


def _find_sentence(quote: str, record: RecordEntry, register: Register) -> str | None:
    """Find the record's own whole sentences that hold a quotation, whatever its markup and line breaks."""
    markup = find_markup(record.path)
    quote = markup.extract_text(_BLOCK_MARK.sub("", quote))
    if len(quote) < _MIN_QUOTED_CHARACTERS:
        return None
    blocks = _BLOCK_START.split(register.read_text(record))
    return find_whole_sentences(quote, "\n".join(markup.extract_text(_BLOCK_MARK.sub("", block)) for block in blocks))


def _find_line(reported: ReportedBreach, diff: FileDiff) -> ChangedLine | None:
    """Find the changed line that holds the quoted code. Of several, it is the nearest to the number given."""
    first_line = reported.code.strip().partition("\n")[0]
    for quote in (first_line, _LINE_PREFIX.sub("", first_line)):
        code = " ".join(quote.split())
        if code and (fitting := [line for line in diff.lines if code in " ".join(line.text.split())]):
            return min(fitting, key=lambda line: (abs(line.number - reported.line), line.is_removed))
    return None
