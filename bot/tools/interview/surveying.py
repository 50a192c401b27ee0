"""A survey's two questions: which decisions to record, and why each one was made."""

from pydantic import BaseModel, Field

from bot.agent.requests import close_open_requests, open_request
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Refused, Tool
from bot.documents.prose import escape_markdown
from bot.documents.survey.content import MAX_RECORDS, NOT_RECORDED, Change
from bot.documents.survey.writing import link_commit
from bot.errors import Problem
from bot.repository.reading.snapshot import Snapshot
from bot.tools.interview.questions import WordsForTeam
from bot.wording import clip_to_line
from bot.workspace.checkouts import get_session_repo
from bot.workspace.decision_status import normalize_title
from bot.workspace.survey.commits import describe_change, find_past_commit, open_surveyed_repository
from bot.workspace.survey.settled import PICKS_PHASE, SettledDecisions, read_settled_decisions
from storage.values import Cited, Option, Request

WHICH_TO_RECORD = "Which of these decisions still stand, and should be recorded?"
_AGAIN = "True if the last reply was no answer, so that you put the same question again."


class Pick(BaseModel):
    title: str = Field(
        min_length=1,
        max_length=70,
        description='The decision as a short imperative in plain text: "Keep carts in Redis".',
    )
    commit: str = Field(description="The id of the commit that brought it in.")


class OfferPicks(BaseModel):
    reply: WordsForTeam = None
    picks: list[Pick] = Field(min_length=1, max_length=MAX_RECORDS, description="The weightiest first.")
    again: bool | None = Field(None, description=_AGAIN)


class AskReason(BaseModel):
    reply: WordsForTeam = None
    pick: int = Field(ge=1, description="The pick's number. Decisions that the team added follow the last pick.")
    commit: str = Field(description="The id of the commit that brought it in.")
    question: str = Field(
        min_length=1,
        max_length=300,
        description="One open question that names the decision, and what it replaced if you know. Suggest no answer.",
    )
    questions_left: int | None = Field(None, ge=0, le=MAX_RECORDS, description="How many more you will ask.")
    again: bool | None = Field(None, description=_AGAIN)


async def offer_picks(session: Session, call: Call, arguments: OfferPicks) -> None:
    """Check the picks against the history and what is settled, and ask the team to tick those to record."""
    _refuse_if_answered(session, PICKS_PHASE, again=bool(arguments.again))
    snapshot = await open_surveyed_repository(session)
    settled = await read_settled_decisions(session, snapshot)
    if len({normalize_title(pick.title) for pick in arguments.picks}) < len(arguments.picks):
        raise Refused("Each pick needs a title of its own.")
    options = []
    commits = []
    problems = []
    for pick in arguments.picks:
        try:
            change = await _check_pick(session, snapshot, settled, pick)
        except Problem as problem:
            problems.append(f"- “{pick.title}”: {problem}")
            continue
        detail = f"{change.date}, by {clip_to_line(change.author, 40)}, in {change.short_id}"
        if change.is_first_commit:
            detail = f"{change.date} or earlier, by someone whom the history does not show"
        options.append(Option(label=" ".join(pick.title.split()), detail=detail))
        commits.append(Cited(text=change.short_id))
    if problems:
        raise Refused("\n".join(["The team has not seen the picks. Mend these or leave them out:", *problems]))
    close_open_requests(session, again=bool(arguments.again))
    request = _build_request(session, call, WHICH_TO_RECORD, options, PICKS_PHASE)
    context = "Those that you leave unticked are not proposed again. Name any that is missing, or say “none”."
    open_request(session, request.model_copy(update={"context": context, "citations": commits}))


async def _check_pick(session: Session, snapshot: Snapshot, settled: SettledDecisions, pick: Pick) -> Change:
    commit = await find_past_commit(snapshot, pick.commit)
    if normalize_title(pick.title) in settled.titles or await settled.has_commit(snapshot, commit.id):
        raise Problem("It has a record, or the team has turned it down.")
    return await describe_change(session, snapshot, commit)


async def ask_reason(session: Session, call: Call, arguments: AskReason) -> None:
    """Ask why one decision was made, naming who made the change. No guess is offered, since a tick would adopt it."""
    phase = f"Reason for pick {arguments.pick}"
    _refuse_if_answered(session, phase, again=bool(arguments.again))
    snapshot = await open_surveyed_repository(session)
    try:
        change = await describe_change(session, snapshot, await find_past_commit(snapshot, arguments.commit))
    except Problem as problem:
        raise Refused(str(problem)) from None
    context = f"{_describe_origin(session, change)} Write what you know, or tick the box."
    close_open_requests(session, again=bool(arguments.again))
    request = _build_request(session, call, " ".join(arguments.question.split()), [Option(label=NOT_RECORDED)], phase)
    open_request(session, request.model_copy(update={"context": context, "questions_left": arguments.questions_left}))


def _describe_origin(session: Session, change: Change) -> str:
    if change.is_first_commit:
        return f"It was there already on {change.date}, and the history does not show who made the change."
    link = link_commit(change, get_session_repo(session))
    return f"{escape_markdown(change.author)} made the change on {change.date}, in {link}."


def _build_request(session: Session, call: Call, question: str, options: list[Option], phase: str) -> Request:
    return Request(
        id="",
        kind="question",
        agent=session.role.name,
        question=question,
        options=options,
        several=True,
        phase=phase,
        call_id=call.id,
    )


def _refuse_if_answered(session: Session, phase: str, *, again: bool) -> None:
    """Raise Refused if the team has answered this question. It is asked once for the picks, and once for each."""
    for tracked in session.state.asks.all.values():
        has_typed_answer = tracked.suggestion and not tracked.settlement and not again
        if tracked.request.phase == phase and (tracked.decider or tracked.is_left_open or has_typed_answer):
            raise Refused("The team has answered that, and is not asked twice. Go on with what it said.")


TOOLS = [
    Tool(
        "offer_picks",
        "Show the team the decisions that you picked, to tick those that it wants recorded. Codeplot numbers them, "
        "and adds each one's date and author.",
        OfferPicks,
        SESSION_ONLY,
        offer_picks,
        ends_turn=True,
    ),
    Tool(
        "ask_reason",
        "Ask the team why one decision was made, once. Codeplot adds who made the change and when, a place for "
        f"people's words, and the answer “{NOT_RECORDED}”.",
        AskReason,
        SESSION_ONLY,
        ask_reason,
        ends_turn=True,
    ),
]
