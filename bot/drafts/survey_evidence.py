"""Holding a survey against its evidence. A commit must be in the history, and a reason must rest on real words."""

import re
from typing import NamedTuple

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.documents.prose import escape_markdown, format_code
from bot.documents.reading import read_text
from bot.documents.survey.content import MAX_COMMITS, Change, PastDecision, Reason, Survey
from bot.documents.survey.writing import link_commit
from bot.drafts.quoting import find_missing_passage, gives_a_reason, remove_quoted_lines
from bot.drafts.sources import Source
from bot.errors import Problem
from bot.repository.pull_requests.issues import DIFF_HEADING, IssueLink
from bot.repository.reading.history import Commit
from bot.repository.reading.snapshot import Snapshot
from bot.wording import clip, clip_to_line
from bot.workspace.checkouts import get_session_repo
from bot.workspace.linked_issues import read_linked_issue
from bot.workspace.survey.commits import COMMIT_ID, describe_change, find_past_commit, open_surveyed_repository

MAX_SOURCE_CHARS = 2_000
_ISSUE_NUMBER = re.compile(r"#([0-9]{1,9})")


class CheckedSurvey(NamedTuple):
    survey: Survey
    """With its commits as git has them, and with only those reasons that passed."""
    problems: list[str]
    sources: list[Source]
    """For the second reader: the commits' messages, and the words behind each reason."""


class _Origin(NamedTuple):
    """A place in which the words of a reason may stand."""

    attribution: str
    text: str


async def check_survey_evidence(session: Session, survey: Survey) -> CheckedSurvey:
    """Look up each record's commits and the words behind each of its reasons. What is not found is left out."""
    checker = _Checker(session, await open_surveyed_repository(session))
    records = [await checker.check_record(record) for record in survey.records]
    return CheckedSurvey(survey.model_copy(update={"records": records}), checker.problems, checker.sources)


class _Checker:
    def __init__(self, session: Session, snapshot: Snapshot) -> None:
        self._session = session
        self._snapshot = snapshot
        self._redact = session.services.redactor.redact
        self.problems: list[str] = []
        self.sources: list[Source] = []

    async def check_record(self, record: PastDecision) -> PastDecision:
        changes = []
        for commit_id in record.commits[:MAX_COMMITS]:
            try:
                changes.append(await self._read_change(commit_id))
            except Problem as problem:
                self.problems.append(f"In “{record.title}”, {problem}")
        reasons = []
        for reason in record.reasons:
            try:
                reasons.append(await self._check_reason(record, reason))
            except Problem as problem:
                self.problems.append(f"A reason for “{record.title}” is left out. {problem}")
        return record.model_copy(update={"changes": list(dict.fromkeys(changes)), "reasons": reasons})

    async def _read_change(self, commit_id: str) -> Change:
        commit = await find_past_commit(self._snapshot, commit_id)
        change = await describe_change(self._session, self._snapshot, commit)
        source = Source(f"commit {change.short_id}", clip(self._read_message(commit), MAX_SOURCE_CHARS))
        if source not in self.sources:
            self.sources.append(source)
        return change

    def _read_message(self, commit: Commit) -> str:
        return self._redact(f"{commit.subject}\n\n{commit.body}".strip())

    async def _check_reason(self, record: PastDecision, reason: Reason) -> Reason:
        """Return a reason with who or what gave it. Raises Problem unless one source holds all of its words."""
        if not reason.text or not gives_a_reason(reason.said, record.title):
            raise Problem("It needs a `text`, and in `said` the words that give it.")
        for origin in await self._list_origins(reason.source.strip("` ")):
            if find_missing_passage(reason.said, [origin.text]) is None:
                label = f"reason {record.reasons.index(reason) + 1} of “{record.title}”"
                shown = f"It rests on these words:\n{reason.said}"
                if reason.source:
                    shown += f"\n\nThey stand in {reason.source}:\n{_cut_around(reason.said, origin.text)}"
                self.sources.append(Source(label, shown, is_exact=True))
                return reason.model_copy(update={"attribution": origin.attribution})
        where = f"stand in {reason.source}" if reason.source else "come from one teammate in this conversation"
        raise Problem(f"The words “{clip_to_line(reason.said, 300)}” do not {where}. Copy them exactly, or give none.")

    async def _list_origins(self, source: str) -> list[_Origin]:
        if not source:
            return self._list_teammates()
        if number := _ISSUE_NUMBER.fullmatch(source):
            return [await self._read_issue(int(number[1]))]
        if COMMIT_ID.fullmatch(source):
            commit = await find_past_commit(self._snapshot, source)
            change = await describe_change(self._session, self._snapshot, commit)
            link = link_commit(change, get_session_repo(self._session))
            return [_Origin(f"From commit {link}.", self._read_message(commit))]
        path = source.partition(":")[0]
        if text := await read_text(self._snapshot, path):
            return [_Origin(f"From {format_code(path)}.", self._redact(text))]
        raise Problem(f"Its source `{source}` is no commit's id, no `#12` and no file.")

    def _list_teammates(self) -> list[_Origin]:
        """List what each person wrote. A tick keeps a pick or says that no reason is known, so it gives none."""
        by_name: dict[str, list[str]] = {}
        for words in self._session.state.list_team_words():
            if words.kind != "ticked":
                by_name.setdefault(words.person.name, []).append(remove_quoted_lines(words.text))
        return [
            _Origin(f"As {escape_markdown(name)} recalled it for this record.", "\0".join(texts))
            for name, texts in by_name.items()
        ]

    async def _read_issue(self, number: int) -> _Origin:
        link = IssueLink(repo=self._snapshot.repo, number=number, is_pull_request=False)
        try:
            text = await read_linked_issue(self._session, link)
        except NeedsPerson:
            raise Problem(f"#{number} cannot be read without a token.") from None
        address = re.search(r"^https?://\S+$", text, re.MULTILINE)
        name = f"[#{number}]({address[0]})" if address else f"#{number}"
        return _Origin(f"From {name}.", text.partition(DIFF_HEADING)[0])


def _cut_around(said: str, text: str) -> str:
    """Cut a long text down to the part in which the quoted words begin."""
    opening = r"\W+".join(re.findall(r"\w+", said)[:5])
    found = re.search(opening, text, re.IGNORECASE)
    start = max(found.start() - MAX_SOURCE_CHARS // 3, 0) if found else 0
    return clip(text[start:], MAX_SOURCE_CHARS)
