"""The second reading: a model with a fresh context reads a draft or an answer beside its sources, before people do."""

import asyncio
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from bot.agent.budget import check_caps
from bot.agent.consulting import compute_max_brief_bytes, consult_role
from bot.agent.models.errors import ModelProblem
from bot.agent.roles import Role
from bot.agent.session import Session
from bot.agent.tool import Refused
from bot.drafts.sources import Source, choose_sources, merge_excerpts
from bot.wording import clip_to_line
from storage import events as ev

log = logging.getLogger(__name__)

TIME_LIMIT_SECONDS = 180
MAX_SOURCE_BYTES = 48_000
"""About 12,000 tokens, which keeps a reading to a few cents."""
MAX_OBJECTION_CHARS = 500


class ReportProblems(BaseModel):
    """Report what must be mended. Give an empty list when all is well."""

    problems: list[str] = Field(
        description="One or two sentences for each problem. Name the citation that it is about, if any, exactly as "
        "its source is labelled."
    )


class ReportProblemsAndClaims(ReportProblems):
    """Report what must be mended, with an empty list when all is well, and say which numbered claims hold."""

    borne_out: list[int] = Field(description="The numbers of the claims that a member's words clearly bear out.")


@dataclass(frozen=True)
class Reading:
    """What came of a second reading. One that failed is not complete, and confirms nothing."""

    is_complete: bool = False
    objections: tuple[str, ...] = ()
    confirmed: frozenset[str] = frozenset()
    """The labels of the sources that were shown whole and not objected to. Only these earn a tick."""
    borne_out: frozenset[str] = frozenset()
    """The claims that the reader vouched for. Its silence on one is not enough."""


async def hold_second_reading(
    session: Session, role: Role, text: str, sources: list[Source], claims: Sequence[str] = ()
) -> Reading:
    """Have a text read beside its sources, in one model call. A reader that fails gives an incomplete reading.

    `claims` are sentences on which the reader must give a verdict, from what people said.
    """
    form: type[ReportProblems] = ReportProblems
    if claims:
        form = ReportProblemsAndClaims
        text += "\n\n" + _describe_claims(claims)
    await check_caps(session)
    session.emit(ev.ReadingStarted())
    await session.commit()  # So that the card says what is going on.
    try:
        async with asyncio.timeout(TIME_LIMIT_SECONDS):
            room_bytes = await compute_max_brief_bytes(session, role) - len(text.encode())
            shown = choose_sources(sources, min(room_bytes, MAX_SOURCE_BYTES))
            brief = _write_brief(text, sources, shown)
            report = await consult_role(session, role, brief, {"report_problems": form})
    except (ModelProblem, TimeoutError) as problem:
        log.warning("The second reading failed: %r", problem)
        return Reading()
    objections = tuple(clip_to_line(each, MAX_OBJECTION_CHARS) for each in report.problems if each.strip())
    confirmed = {source.label for source in shown} - find_disputed_labels(objections, sources)
    borne_out = frozenset(claim for number, claim in enumerate(claims, 1) if number in report.borne_out)
    return Reading(is_complete=True, objections=objections, confirmed=frozenset(confirmed), borne_out=borne_out)


def send_back_objections(session: Session, reading: Reading, what: str) -> None:
    """Send a draft or an answer back to its writer with the reader's objections, by raising Refused. Only once."""
    if not reading.objections or session.state.conversation.was_sent_back_by_reader:
        return
    session.emit(ev.ChecksFailed(problems=list(reading.objections), by_reader=True))
    listed = "".join(f"\n- {objection}" for objection in reading.objections)
    raise Refused(
        f"The team has not seen this {what}. A second reader, who saw only it, its sources and what people said, "
        f"found:{listed}\nMend what is right, invent nothing to do so, and send it again. If a claim is true, cite the "
        "lines that show it. What the reader finds then is shown to the team."
    )


def find_disputed_labels(objections: tuple[str, ...], sources: list[Source]) -> set[str]:
    """Find the sources that objections are about. An objection that names none could be about any."""
    disputed: set[str] = set()
    for objection in objections:
        disputed |= _find_named_labels(objection, sources) or {source.label for source in sources}
    return disputed


def _find_named_labels(objection: str, sources: list[Source]) -> set[str]:
    """Find the sources that a sentence names: by their label, or else by a shorter name, which may fit several."""
    named = set()
    rest = objection
    for source in sorted(sources, key=lambda source: -len(source.label)):
        if source.is_exact and _match_name(source.label).search(rest):
            named.add(source.label)
            rest = _match_name(source.label).sub(" ", rest)
    for source in sources:
        if any(_match_name(name).search(rest) for name in (source.label, *source.names) if name):
            named.add(source.label)
    return named


def _match_name(name: str) -> re.Pattern[str]:
    """Build a pattern for a name that is not part of a longer one, so that `a.py:1` is not found in `a.py:12`."""
    return re.compile(rf"(?<![\w/.-]){re.escape(name)}(?![\w-])")


def _describe_claims(claims: Sequence[str]) -> str:
    listed = "\n".join(f"{number}. {' '.join(claim.split())}" for number, claim in enumerate(claims, 1))
    return (
        f"# Claims to check\n\nThe writer, and not Codeplot, put these into the draft:\n\n{listed}\n\n"
        "Give a claim's number in `borne_out` only if a member, and not a guest, said or confirmed just that, of every "
        "name in it, and nobody took it back. Someone who objected, proposed, was asked or was merely mentioned did "
        f"not decide. A day may have been named as “yesterday” or the like: today is {datetime.now(UTC).date()}. "
        "Report each other claim as a problem."
    )


def _write_brief(text: str, sources: list[Source], shown: list[Source]) -> str:
    parts = [text, "# The sources"]
    parts += [f'<source label="{source.label}">\n{source.text}\n</source>' for source in merge_excerpts(shown)]
    if left_out := [source.label for source in sources if source not in shown]:
        parts.append(f"These are too long to show whole, so judge only their lines above: {', '.join(left_out)}")
    if not sources:
        parts.append("Nothing is cited.")
    return "\n\n".join(parts)
