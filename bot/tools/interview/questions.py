"""Asking the team. An ill-formed question goes back to the model and never reaches the thread."""

import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from bot.agent.clarification import Clarification
from bot.agent.requests import close_open_requests, open_request, skip_queued_calls
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import NOTE, Refused, Tool
from bot.documents.citations import Citation, check_citations
from bot.drafts.late_answers import LateAnswers, record_late_answers
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo, open_main_snapshot
from storage import events as ev
from storage.values import Cited, Option, Request

MAX_FAILED_CHECKS = 2
MAX_QUESTIONS_ONCE_DECIDED = 2

_RECOMMENDED_MARK = re.compile(r"\s*[(\[]recommended[)\]]", re.IGNORECASE)
_QUESTION_END = re.compile(r"[?？](?=\s|$)")
_CODE = re.compile(r"`[^`]*`")

WordsForTeam = Annotated[
    str | None,
    Field(
        description="Words to the team, shown first: your answer to what they asked, or a warning. "
        "They are shown even if this call is sent back, so never repeat them."
    ),
]
"""The type of a tool's `reply` field. `Replied.text` reads it, so the tool itself need do nothing to show it."""


class Choice(BaseModel):
    label: str = Field(min_length=1, max_length=150, description="Two to five words. It goes on a button.")
    detail: str | None = Field(None, max_length=600, description="One sentence: what it gains and what it costs.")

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_label(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"label": value}
        return value


class AskQuestion(BaseModel):
    reply: WordsForTeam = None
    question: str = Field(min_length=1, max_length=1_000, description="One short question.")
    context: str | None = Field(None, max_length=2_000, description="What the code shows, in a sentence or two.")
    options: list[Choice] = Field(min_length=2, max_length=6)
    recommended: int = Field(description="The number of the option that you recommend, from 1.")
    citations: list[str] | None = Field(None, max_length=12, description="path, path:line or path:first-last")
    phase: str | None = Field(None, max_length=40)
    again: bool | None = Field(None, description="True if the last reply was no answer, so it is no decision.")
    settles: LateAnswers = None

    @field_validator("question")
    @classmethod
    def _check_single_question(cls, question: str) -> str:
        if len(_QUESTION_END.findall(_CODE.sub("", question))) > 1 or not question.strip():
            raise ValueError("ask exactly one question")
        return question

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if not 1 <= self.recommended <= len(self.options):
            raise ValueError(f"recommended must be from 1 to {len(self.options)}")
        labels = {option.label.casefold() for option in self.build_options()}
        if len(labels) < len(self.options) or "" in labels:
            raise ValueError("each option needs a label of its own")
        return self

    def build_options(self) -> list[Option]:
        """Build the options without any numbers or "(recommended)" that the model wrote. Codeplot adds its own."""
        return [
            Option(
                label=re.sub(rf"^{number}[.)]\s+", "", _clean_text(choice.label)),
                detail=_clean_text(choice.detail or ""),
            )
            for number, choice in enumerate(self.options, 1)
        ]


class AskForInput(Clarification):
    reply: WordsForTeam = None


class TellTeam(BaseModel):
    reply: str = Field(min_length=1, description="The words, in Markdown.")


def _clean_text(text: str) -> str:
    """Remove "(recommended)" from a text, and put it on one line."""
    return " ".join(_RECOMMENDED_MARK.sub("", text).split())


def refuse_if_checks_failed(session: Session, problems: list[str], what: str) -> None:
    """Send a question, draft or answer that has problems back to the model, by raising Refused.

    The third try passes, with its faults marked unverified.
    """
    if problems and session.state.conversation.failed_checks < MAX_FAILED_CHECKS:
        session.emit(ev.ChecksFailed(problems=problems))
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise Refused(f"The team has not seen this {what}. Mend these and send it again:{listed}")


def refuse_during_a_vote(session: Session) -> None:
    """Raise Refused while the team is voting on a question."""
    if session.state.asks.open_vote:
        raise Refused("The team is voting on your question. Call no tool: you hear the result when the vote is closed.")


def _refuse_past_the_last_question(session: Session, *, again: bool) -> None:
    """Raise Refused if the team came with its decision made, and has answered as many questions as that allows."""
    state = session.state
    asked = [each for each in state.asks.all.values() if each.request.kind == "question"]
    answered = [each for each in asked if each.decider or each.is_left_open or (each.suggestion and not again)]
    if state.quotables.is_decided and not state.drafts and len(answered) >= MAX_QUESTIONS_ONCE_DECIDED:
        raise Refused("The team has decided, and has had its two questions. Submit the draft, with the rest as open.")


async def ask_question(session: Session, call: Call, arguments: AskQuestion) -> None:
    """Check a question, settle the one before it, and put it to the team."""
    refuse_during_a_vote(session)
    _refuse_past_the_last_question(session, again=bool(arguments.again))
    options = arguments.build_options()
    context = _RECOMMENDED_MARK.sub("", arguments.context or "").strip()
    citations = await _check_question_citations(session, arguments, context, options)
    refuse_if_checks_failed(
        session, [f"{found.text}: {found.problem}" for found in citations if found.problem], "question"
    )
    cited = [_link_citation(session, found) for found in citations]
    # A question that is put again has had no answer, whether or not the model says so.
    repeated = any(
        each.request.question == _clean_text(arguments.question) for each in session.state.asks.open.values()
    )
    if arguments.settles and session.state.is_signed:
        raise Refused("The draft is signed, so only a revised draft can settle a question. Ask without `settles`.")
    answered_another = record_late_answers(session, arguments.settles or [])
    close_open_requests(session, again=bool(arguments.again) or repeated or answered_another)
    request = Request(
        id="",
        kind="question",
        agent=session.role.name,
        question=_clean_text(arguments.question),
        context=context,
        options=options,
        recommended=arguments.recommended,
        citations=cited,
        phase=_clean_text(arguments.phase or "").capitalize(),
        call_id=call.id,
    )
    open_request(session, request)


async def _check_question_citations(
    session: Session, arguments: AskQuestion, context: str, options: list[Option]
) -> list[Citation]:
    """Check the files and lines that a question cites or mentions against the repository."""
    prose = "\n".join([arguments.question, context])
    # A question may speak of a file that is yet to be written, so in the options only a cited line is a claim.
    lines = re.findall(r"[\w./-]+\.\w+:\d+(?:-\d+)?", " ".join(f"{option.label} {option.detail}" for option in options))
    if not (arguments.citations or lines or re.search(r"\w[./]\w", prose)):
        return []
    return await check_citations(
        arguments.citations or [], "\n".join([prose, *lines]), await open_main_snapshot(session)
    )


def _link_citation(session: Session, found: Citation) -> Cited:
    """Link a citation to its lines at the session's commit, or mark it as unverified."""
    repo = get_session_repo(session)
    name = get_main_checkout_name(session)
    if repo is None or name is None or found.problem:
        return Cited(text=found.text, verified=False)
    commit = session.state.checkouts[name].commit
    return Cited(text=found.text, url=repo.build_file_link(commit, found.path, found.first, found.last))


async def request_human_input(session: Session, call: Call, arguments: Clarification) -> None:
    """Ask the team for input, and skip the calls that were queued behind this one."""
    if any(asking.suggestion for asking in session.state.asks.open.values()):
        close_open_requests(session, again=True)
    open_request(session, arguments.build_request(session.role.name, call.id))
    skip_queued_calls(session, "it was proposed before the answer. Propose it again if it still holds.")


async def tell_team(session: Session, call: Call, arguments: TellTeam) -> str:
    """Acknowledge the call. Its `reply` is shown to the team as that of any other tool is."""
    return "The team has seen it."


TOOLS = [
    Tool(
        "ask_question",
        "Ask the team one question. Codeplot numbers the options, marks yours, and adds Other and Don't know.",
        AskQuestion,
        NOTE,
        ask_question,
        ends_turn=True,
    ),
    Tool("request_human_input", Clarification.__doc__ or "", AskForInput, NOTE, request_human_input, ends_turn=True),
    Tool(
        "tell_team",
        "Say something to the team in a reply that also calls other tools. Text beside a call may never reach them.",
        TellTeam,
        NOTE,
        tell_team,
    ),
]
