"""Guide's answer. Code checks each thing that it cites, and gives the status of each cited record."""

import re

from pydantic import BaseModel, Field

from bot.agent.roles import ANSWER_READER
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Tool
from bot.documents.citations import Citation, check_citations
from bot.documents.record import NOT_READ
from bot.drafts.second_reading import Reading, hold_second_reading, send_back_objections
from bot.drafts.sources import Source, read_cited_source
from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.names import find_by_name
from bot.register.register import Register, format_full_name, format_short_name
from bot.repository.pull_requests.issues import parse_issue_link
from bot.repository.reading import history
from bot.tools.interview.questions import refuse_if_checks_failed
from bot.wording import clip_to_line
from bot.workspace.checkouts import (
    get_main_checkout_name,
    get_session_repo,
    locate_path,
    open_snapshot,
)
from bot.workspace.decision_status import read_session_register
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import open_cited_tree, open_session_sources
from storage import events as ev
from storage.values import Cited

_COMMIT = re.compile(r"(?:commit )?([0-9a-f]{7,64})")
_COMMIT_IN_PROSE = re.compile(r"(?<![\w/#.-])(?=[a-f]*\d)(?=\d*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})(?![\w/-])")
_RECORD = re.compile(r"ADR[ -]?\d{1,9}|\d{1,6}", re.IGNORECASE)
_RECORD_IN_PROSE = re.compile(r"(?<![\w/-])ADR[ -]?\d{1,9}(?![\w-])")
_URL = re.compile(r"https?://[^\s<>()`]*[^\s<>()`.,;:!?]")


class Answer(BaseModel):
    text: str = Field(min_length=1, max_length=6_000, description="The answer, in Markdown. A few sentences.")
    citations: list[str] = Field(
        [],
        max_length=15,
        description="What it rests on, the main source first: a record's path, path:first-last, a commit id, or the "
        "link of a thread or page that you were shown. Empty only if you found nothing.",
    )
    advice: bool | None = Field(None, description="True for a review of a pull request or a diff.")


class _AnswerSources:
    """Checks citations one by one, and keeps each in the form in which people see it."""

    def __init__(self, session: Session, register: Register, inherited: InheritedSources | None) -> None:
        self._inherited = inherited
        self._session = session
        self._register = register
        self.cited: dict[str, Cited] = {}
        self.records: list[RecordEntry] = []
        self.problems: list[str] = []
        self.texts: list[Source] = []
        """What each citation that exists says, for the second reader."""

    async def add_citation(self, citation: str) -> None:
        """Check and add a citation of any form: a link, a record's number, a commit id or a path."""
        citation = citation.strip().strip("`")
        if _URL.fullmatch(citation):
            self._add_link(citation)
            return
        if _RECORD.fullmatch(citation) or self._is_inherited(citation):
            self._add_record_by_number(citation)
            return
        if entry := find_by_name(self._register.entries, citation):
            self._add_record(entry)
            return
        commit = _COMMIT.fullmatch(citation)
        if commit and await self._add_commit(commit[1]):
            return
        await self._add_path(citation)

    def _is_inherited(self, citation: str) -> bool:
        sources = self._inherited.config.inherits if self._inherited else ()
        return any(citation.startswith(f"{source.name}:") for source in sources)

    async def _add_path(self, citation: str) -> None:
        name = None
        tree = None
        path = citation
        if get_main_checkout_name(self._session):
            name, path = locate_path(self._session, citation)
            tree = await open_snapshot(self._session, name)
        for found in await check_citations([path], "", tree):
            await self.add_place(found, name)

    async def add_place(self, found: Citation, checkout: str | None) -> None:
        """Add a checked citation of a file: as a record if it is one, and as a problem if its check failed."""
        is_main = checkout == get_main_checkout_name(self._session)
        if found.problem or checkout is None:
            self._add_unverified(found.text, found.problem or "This session has no repository.")
        elif is_main and found.path in self._register.by_name:
            self._add_record(self._register.by_name[found.path])
        else:
            label = found.label if is_main else f"@{checkout}/{found.label}"
            self._add_verified(label, self._build_link(checkout, found.path, found.first, found.last))
            tree = await open_snapshot(self._session, checkout)
            self.texts.append(await read_cited_source(tree, found, label))

    def _add_record_by_number(self, citation: str) -> None:
        try:
            self._add_record(self._register.find_record(citation))
        except Problem as problem:
            self._add_unverified(citation, str(problem))

    def _add_record(self, entry: RecordEntry) -> None:
        """Add a record, and the newest record that has replaced it."""
        for each in [entry, *self._register.list_successors(entry)[-1:]]:
            if each not in self.records:
                self.records.append(each)
                label = f"{clip_to_line(format_full_name(each), 100)} ({self._register.describe_status(each)})"
                assert self._inherited
                self._add_verified(label, self._inherited.build_record_link(each))
                names = (format_short_name(each), each.name, each.name.rpartition("/")[2])
                self.texts.append(Source(label, self._register.read_text(each), names, is_exact=True))

    async def _add_commit(self, commit_id: str) -> bool:
        """Add a commit of any of the session's repositories. Returns False if none has it."""
        for name in self._session.state.checkouts:
            snapshot = await open_snapshot(self._session, name)
            repo = get_session_repo(self._session, name)
            if repo and (whole_id := await history.resolve_commit(snapshot, commit_id)):
                commit = await history.read_commit(snapshot, whole_id)
                label = f"{whole_id[:7]} by {commit.author}, {commit.date}"
                self._add_verified(label, repo.build_commit_link(whole_id))
                diff = await history.read_commit_diff(snapshot, whole_id)
                text = f"{commit.subject}\n\n{commit.body}\n\n{diff}"
                self.texts.append(Source(label, text, (whole_id[:7], whole_id[:10], whole_id)))
                return True
        return False

    def _add_link(self, url: str) -> None:
        if self.was_shown(url):
            label = clip_to_line(url.partition("://")[2], 60)
            self._add_verified(label, url)
            self.texts.append(Source(label, self._read_linked_text(url), (url,)))
        else:
            self._add_unverified(url, f"{url} is in nothing that you were shown.")

    def _read_linked_text(self, url: str) -> str:
        """Give the tool results in which the agent read a link's page or thread. Empty if it saw only the address."""
        blocks = [part.block for turn in self._session.context.turns for part in turn.parts]
        reads = {
            block["id"]
            for block in blocks
            if block["type"] == "tool_use" and (block["name"] == "search_threads" or url in str(block["input"]))
        }
        results = [block for block in blocks if block.get("tool_use_id") in reads and not block.get("is_error")]
        return "\n\n".join(str(block["content"]) for block in results)

    def was_shown(self, text: str) -> bool:
        """Whether the model was given these words. A refusal that repeats them does not count."""
        blocks = (part.block for turn in self._session.context.turns if turn.role == "user" for part in turn.parts)
        return any(text in str(block) for block in blocks if not block.get("is_error"))

    def _build_link(
        self, checkout: str | None, path: str, first: int | None = None, last: int | None = None
    ) -> str | None:
        repo = get_session_repo(self._session, checkout)
        if repo is None or checkout is None:
            return None
        return repo.build_file_link(self._session.state.checkouts[checkout].commit, path, first, last)

    def _add_verified(self, label: str, url: str | None) -> None:
        self.cited[label] = Cited(text=label, url=url)

    def _add_unverified(self, citation: str, problem: str) -> None:
        self.cited[citation] = Cited(text=clip_to_line(citation, 200), verified=False)
        self.problems.append(problem)


async def answer(session: Session, call: Call, arguments: Answer) -> None:
    """Check everything that an answer cites or names, and give the answer to the team."""
    sources = _AnswerSources(session, await read_session_register(session), await open_session_sources(session))
    for citation in arguments.citations:
        await sources.add_citation(citation)
    # The text may name what is gone, or what a pull request adds, as long as the model has seen it somewhere.
    for named in [*_COMMIT_IN_PROSE.findall(arguments.text), *_RECORD_IN_PROSE.findall(arguments.text)]:
        if not sources.was_shown(named):
            await sources.add_citation(named)
    for url in _URL.findall(arguments.text):
        if not sources.was_shown(url):
            await sources.add_citation(url)
    for found in await check_citations([], arguments.text, await open_cited_tree(session)):
        if found.problem and not sources.was_shown(found.path):
            await sources.add_place(found, get_main_checkout_name(session))
    refuse_if_checks_failed(session, sources.problems, "answer")
    brief = f"# The subject\n\n{clip_to_line(session.state.goal, 2_000)}\n\n# The answer\n\n{arguments.text}"
    reading = Reading(is_complete=True)  # "I found nothing" has no source to be held against.
    if sources.texts:
        reading = await hold_second_reading(session, ANSWER_READER, brief, sources.texts)
    send_back_objections(session, reading, "answer")

    subject = _find_subject_record(sources.records)
    reviews = any(link and link.is_pull_request for link in map(parse_issue_link, session.state.reach.places))
    session.emit(
        ev.CallEnded(call_id=call.id, text="The team has your answer.", wake=False),
        ev.Answered(
            text=arguments.text.strip(),
            citations=[
                cited.model_copy(update={"checked": label in reading.confirmed})
                for label, cited in sources.cited.items()
            ],
            cautions=list(reading.objections) if reading.is_complete else [NOT_READ],
            record=subject.name if subject else None,
            record_name=format_full_name(subject) if subject else "",
            in_force=bool(subject and subject.in_force),
            advice=bool(arguments.advice) or reviews,
        ),
    )


def _find_subject_record(records: list[RecordEntry]) -> RecordEntry | None:
    """Find the record that "Revisit this" is about: the first cited that nothing has replaced."""
    return next((entry for entry in records if entry.status != "superseded"), None)


TOOLS = [
    Tool("answer", "Give your answer. Codeplot checks its citations.", Answer, SESSION_ONLY, answer, ends_turn=True)
]
