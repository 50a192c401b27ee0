"""Asking the team. An ill-formed question goes back to the model and never reaches the thread."""

import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints, field_validator, model_validator

from bot.agent.clarification import Clarification
from bot.agent.requests import close_open_requests, open_request, skip_queued_calls
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Refused, Tool
from bot.documents.citations import Citation, check_citations
from bot.drafts.late_answers import LateAnswers, record_late_answers
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo
from bot.workspace.organisation.session_sources import open_cited_tree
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

Statement = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=600)]


class Choice(BaseModel):
    label: str = Field(min_length=1, max_length=150, description="A few words that make sense alone.")
    detail: str | None = Field(
        None,
        max_length=600,
        description="For a choice, one short sentence: what it gains and what it costs. For a fact, usually nothing.",
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_label(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"label": value}
        return value


class AskQuestion(BaseModel):
    reply: WordsForTeam = None
    question: str = Field(min_length=1, max_length=1_000, description="One short question.")
    context: str | None = Field(
        None, max_length=2_000, description="Only what people need in order to answer, in a sentence or two."
    )
    options: list[Choice] | None = Field(None, max_length=6, description="Two to six, unless you read back.")
    recommended: int | None = Field(None, description="The number of your option, from 1. A choice needs it.")
    several: bool | None = Field(
        None,
        description="True for a question of fact, which only the team can answer: the cause, what was ruled out, what "
        "may not change. People tick any options and add their own words. Recommend nothing. Word the question so that "
        "it says what a tick means (“Which of these have you ruled out?”), and keep each label under 70 characters.",
    )
    read_back: list[Statement] | None = Field(
        None,
        max_length=20,
        description="In place of options, before you draft: what the record would state that nobody has said, such as "
        "each value or rule, and the reason against each alternative. One short sentence each, in plain text, that "
        "stands alone. Confirm makes them the team's words, so leave out what people have already said.",
    )
    questions_left: int | None = Field(
        None, ge=0, le=20, description="Roughly how many questions will follow this one, not counting the read-back."
    )
    stop_option: int | None = Field(
        None,
        description="If the matter is easy to reverse and has no real trade-off, say so and offer to stop: this is the "
        "number of the choice's option that ends the session with no record.",
    )
    citations: list[str] | None = Field(
        None, max_length=12, description="path, path:line or path:first-last. Those that your text names become links."
    )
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
        options = self.build_options()
        if self.read_back:
            if options or self.several or self.recommended or self.stop_option:
                raise ValueError("a read-back takes no options, several, recommended or stop_option")
            return self
        if len(options) < 2:
            raise ValueError("give at least 2 options, or read_back")
        labels = {option.label.casefold() for option in options}
        if len(labels) < len(options) or "" in labels:
            raise ValueError("each option needs a label of its own")
        numbers = range(1, len(options) + 1)
        if self.several and (self.recommended or self.stop_option):
            raise ValueError("a question of fact recommends nothing, and has no stop_option")
        if not self.several and self.recommended not in numbers:
            raise ValueError(f"recommended must be from 1 to {len(options)}, unless this is a question of fact")
        if self.stop_option and self.stop_option not in numbers:
            raise ValueError(f"stop_option must be from 1 to {len(options)}")
        return self

    def build_statements(self) -> list[str]:
        """Build the statements to read back, each on one line, without any numbers that the model wrote."""
        return [
            re.sub(rf"^{number}[.)]\s+", "", " ".join(statement.split()))
            for number, statement in enumerate(self.read_back or [], 1)
        ]

    def build_options(self) -> list[Option]:
        """Build the options without any numbers or "(recommended)" that the model wrote. Codeplot adds its own."""
        return [
            Option(
                label=re.sub(rf"^{number}[.)]\s+", "", _clean_text(choice.label)),
                detail=_clean_text(choice.detail or ""),
            )
            for number, choice in enumerate(self.options or [], 1)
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
    asked = [each for each in state.asks.all.values() if each.request.kind == "question" and each.request.options]
    answered = [each for each in asked if each.decider or each.is_left_open or (each.suggestion and not again)]
    if state.quotables.is_decided and not state.drafts and len(answered) >= MAX_QUESTIONS_ONCE_DECIDED:
        raise Refused("The team has decided, and has had its two questions. Read back or draft, with the rest open.")


async def ask_question(session: Session, call: Call, arguments: AskQuestion) -> None:
    """Check a question, settle the one before it, and put it to the team."""
    refuse_during_a_vote(session)
    if not arguments.read_back:
        _refuse_past_the_last_question(session, again=bool(arguments.again))
    if arguments.stop_option and session.state.drafts:
        raise Refused("There is a draft already, which people can reject. Ask without `stop_option`.")
    options = arguments.build_options()
    statements = arguments.build_statements()
    context = _RECOMMENDED_MARK.sub("", arguments.context or "").strip()
    citations = await _check_question_citations(session, arguments, context, options)
    refuse_if_checks_failed(
        session, [f"{found.text}: {found.problem}" for found in citations if found.problem], "question"
    )
    cited = [_link_citation(session, found) for found in citations]
    # A question that is put again has had no answer, whether or not the model says so.
    repeated = any(
        each.request.question == _clean_text(arguments.question) and each.request.read_back == statements
        for each in session.state.asks.open.values()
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
        recommended=arguments.recommended or None,
        several=bool(arguments.several),
        read_back=statements,
        stop_option=arguments.stop_option or None,
        questions_left=arguments.questions_left,
        citations=cited,
        phase=_clean_text(arguments.phase or "").capitalize(),
        call_id=call.id,
    )
    open_request(session, request)


async def _check_question_citations(
    session: Session, arguments: AskQuestion, context: str, options: list[Option]
) -> list[Citation]:
    """Check the files and lines that a question cites or mentions against the repository.

    A file that a teammate has named may be one that they propose, so it need not exist.
    """
    prose = "\n".join([arguments.question, context])
    # A question may speak of a file that is yet to be written, so in the options only a cited line is a claim.
    lines = re.findall(r"[\w./-]+\.\w+:\d+(?:-\d+)?", " ".join(f"{option.label} {option.detail}" for option in options))
    if not (arguments.citations or lines or re.search(r"\w[./]\w|\w:\d", prose)):
        return []
    said = " ".join(words.text for words in session.state.list_team_words())
    proposed = [name.rstrip(".") for name in re.findall(r"[\w./-]+", said) if "." in name or "/" in name]
    tree = await open_cited_tree(session)
    return await check_citations(arguments.citations or [], "\n".join([prose, *lines]), tree, new_files=proposed)


def _link_citation(session: Session, found: Citation) -> Cited:
    """Link a citation to its lines at the session's commit, or mark it as unverified."""
    repo = get_session_repo(session)
    name = get_main_checkout_name(session)
    if repo is None or name is None or found.problem:
        return Cited(text=found.text, verified=False)
    if found.is_elsewhere:
        return Cited(text=found.text, url=found.url)
    commit = session.state.checkouts[name].commit
    return Cited(text=found.text, url=repo.build_file_link(commit, found.path, found.first, found.last))


async def request_human_input(session: Session, call: Call, arguments: Clarification) -> None:
    """Ask the team for input, and skip the calls that were queued behind this one."""
    if any(tracked.suggestion for tracked in session.state.asks.open.values()):
        close_open_requests(session, again=True)
    open_request(session, arguments.build_request(session.role.name, call.id))
    skip_queued_calls(session, "it was proposed before the answer. Propose it again if it still holds.")


async def tell_team(session: Session, call: Call, arguments: TellTeam) -> str:
    """Acknowledge the call. Its `reply` is shown to the team as that of any other tool is."""
    return "The team has seen it."


TOOLS = [
    Tool(
        "ask_question",
        "Put one thing to the team: a choice (`options` and `recommended`), a question of fact (`options` and "
        "`several`), or a read-back (`read_back`). Codeplot numbers them, and adds a place for people's own words and "
        "Don't know.",
        AskQuestion,
        SESSION_ONLY,
        ask_question,
        ends_turn=True,
    ),
    Tool(
        "request_human_input",
        Clarification.__doc__ or "",
        AskForInput,
        SESSION_ONLY,
        request_human_input,
        ends_turn=True,
    ),
    Tool(
        "tell_team",
        "Say something to the team in a reply that also calls other tools. Text beside a call may never reach them.",
        TellTeam,
        SESSION_ONLY,
        tell_team,
    ),
]
