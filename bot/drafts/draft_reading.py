"""The second reading of a draft: what its reader is shown, and how the result enters the draft's report."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.agent.consulting import compute_max_brief_bytes
from bot.agent.roles import DRAFT_READER, SURVEY_READER
from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.documents.kinds import get_document_kind
from bot.documents.placement import Rendered
from bot.documents.record import Report
from bot.documents.schema import Document
from bot.drafts.second_reading import Reading, hold_second_reading, send_back_objections
from bot.drafts.sources import Source, read_cited_source
from bot.repository.tree import Files
from bot.wording import clip

MAX_CHARS_PER_MESSAGE = 6_000
HOW_IT_WAS_SAID = {"typed": "wrote", "reason": "gave as a reason", "ticked": "ticked", "confirmed": "confirmed"}


class ReviewedDraft(NamedTuple):
    """A draft after its second reading."""

    document: Document
    """Without the attributions that the reader did not bear out."""
    report: Report
    omissions: list[str]
    """A sentence for each of those, which the report has among its problems too."""


async def review_draft(
    session: Session,
    document: Document,
    rendered: Rendered,
    report: Report,
    *,
    reply: str | None,
    code: Files | None,
    survey_sources: list[Source] | None,
) -> ReviewedDraft:
    """Have a draft read, and return it with the result. Raises Refused to send it back to its writer.

    A survey comes with the sources of its reasons. It has a reader of its own, who asks for nothing that is unknown.
    """
    sources = []
    if code:
        found = [citation for citation in report.citations if citation.problem is None]
        sources = [await read_cited_source(code, citation, citation.label) for citation in found]
    text = _describe_draft(rendered, _list_replies(session.state, reply))
    room_bytes = await compute_max_brief_bytes(session, DRAFT_READER) // 2
    text += "\n\n" + _describe_conversation(session.state, room_bytes)
    if survey_sources is not None:
        reading = await hold_second_reading(session, SURVEY_READER, text, [*sources, *survey_sources])
    else:
        claims = [each.claim for each in get_document_kind(document).attributions(document)]
        reading = await hold_second_reading(session, DRAFT_READER, text, sources, claims)
    send_back_objections(session, reading, "draft")
    document, omissions = _remove_doubtful_attributions(document, reading)
    return ReviewedDraft(document, _add_reading(report, reading, omissions), omissions)


def _remove_doubtful_attributions(document: Document, reading: Reading) -> tuple[Document, list[str]]:
    """Take out the names and the day that a reading did not bear out. Returns the document, and what it lost."""
    kind = get_document_kind(document)
    omissions = []
    for attribution in kind.attributions(document):
        if attribution.claim not in reading.borne_out:
            document = kind.remove_attribution(document, attribution)
            omissions.append(f"What the draft said of {attribution.subject} is left out: no second reader bore it out.")
    return document, omissions


def _add_reading(report: Report, reading: Reading, omissions: list[str]) -> Report:
    result = {
        "problems": [*report.problems, *omissions],
        "was_read": reading.is_complete,
        "objections": list(reading.objections),
        "confirmed": sorted(reading.confirmed & {citation.label for citation in report.citations}),
    }
    return report.model_copy(update=result)


def _list_replies(state: State, reply: str | None) -> list[str]:
    """List what the writer told the team with this draft. A reply is not repeated after the draft went back."""
    replies = [*(each.get("reply") for each in state.conversation.returned_submissions), reply]
    return [clip(text, MAX_CHARS_PER_MESSAGE) for text in replies if text and isinstance(text, str)]


def _describe_draft(rendered: Rendered, replies: list[str]) -> str:
    parts = [f'# The draft\n\n<document path="{rendered.path}">\n{rendered.markdown}\n</document>']
    if rendered.description:
        parts.append(
            "Its pull request will say this. A later reader will not see it.\n\n"
            f"<description>\n{rendered.description}\n</description>"
        )
    if replies:
        said = "\n\n".join(replies)
        parts.append(
            "Its writer said this to the team with it, in the thread alone. Check its claims too, unless it goes on to "
            f"correct them. It is no teammate's word.\n\n<reply>\n{said}\n</reply>"
        )
    return "\n\n".join(parts)


def _describe_options(tracked: TrackedRequest) -> Iterator[str]:
    """Give the option of a choice that was clicked, or the facts that were offered and not ticked."""
    request = tracked.request
    settled = tracked.settlement
    if settled is None or settled.person is None or settled.how == "unknown":
        return
    options = {number: option.full_text for number, option in enumerate(request.options, 1)}
    if request.several:
        if unticked := [text for number, text in options.items() if number not in settled.ticked]:
            yield f"- {settled.person.name} left unticked, under “{request.question}”: {' | '.join(unticked)}"
    elif settled.option is not None:
        yield f"- {settled.person.name} clicked, under “{request.question}”: {options[settled.option]}"


def _describe_conversation(state: State, room_bytes: int) -> str:
    """Give the goal, the options chosen and passed over, and what people said: the latest, if not all fits."""
    lines = [line for tracked in state.asks.all.values() for line in _describe_options(tracked)]
    for words in state.list_team_words():
        under = f", under “{words.question}”" if words.question else ""
        lines.append(
            f"- {words.person.name} {HOW_IT_WAS_SAID[words.kind]}{under}: {clip(words.text, MAX_CHARS_PER_MESSAGE)}"
        )
    kept: list[str] = []
    for line in reversed(lines):
        room_bytes -= len(line.encode())
        if room_bytes < 0:
            kept.append("(Earlier messages are left out, so the draft may rest on words that you do not see.)")
            break
        kept.append(line)
    goal = f"{state.started.owner.name} gave the goal: {clip(state.goal, MAX_CHARS_PER_MESSAGE)}"
    return "\n".join(["# What people said", "", goal, *reversed(kept)])
