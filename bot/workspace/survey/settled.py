"""What a survey must not propose: decisions that have a record, and those that the channel has turned down."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.documents.survey.content import SHORT_ID_LENGTH, Survey
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.register import Register
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.decision_status import normalize_title, read_session_register
from bot.workspace.survey.commits import is_first_commit
from storage import log, sessions
from storage.database import Connection
from storage.sessions import SessionRow

PICKS_PHASE = "Picks"
"""Marks the question that offers the picks. Its citations are their commits, in the order of its options."""
_SHORT_ID = re.compile(rf"`([0-9a-f]{{{SHORT_ID_LENGTH}}})`")
_NONE = re.compile(r"\s*(?:none|neither)(?: of (?:them|these|those|the above))?(?:,? thanks)?[.!\s]*", re.IGNORECASE)


class EarlierPick(NamedTuple):
    title: str
    short_id: str


@dataclass(frozen=True)
class SettledDecisions:
    earlier_picks: list[EarlierPick]
    """Those that were turned down, or whose records were published."""
    titles: set[str]
    """Theirs and the records', normalized."""
    short_ids: set[str]
    """Their commits, and those that records name."""

    async def has_commit(self, snapshot: Snapshot, commit_id: str) -> bool:
        """Whether the decision that this commit brought in is settled. A repository's first commit never is."""
        return commit_id[:SHORT_ID_LENGTH] in self.short_ids and not await is_first_commit(snapshot, commit_id)


async def read_settled_decisions(session: Session, snapshot: Snapshot) -> SettledDecisions:
    """Read what the repository's records cover, and what the channel's other surveys of it have settled."""
    picks = await session.services.db.read(_read_earlier_picks, session.row, snapshot.repo.key)
    return await run_on_heavy_thread(_collect_settled, picks, await read_session_register(session))


def _collect_settled(picks: list[EarlierPick], register: Register) -> SettledDecisions:
    short_ids = {pick.short_id for pick in picks}
    for entry in register.entries:
        if not entry.source:
            short_ids.update(_SHORT_ID.findall(register.read_text(entry)))
    titles = [*(pick.title for pick in picks), *(entry.title for entry in register.entries)]
    return SettledDecisions(picks, set(map(normalize_title, titles)), short_ids)


def _read_earlier_picks(db: Connection, own: SessionRow, repo_key: str) -> list[EarlierPick]:
    picks: list[EarlierPick] = []
    for session_id in sessions.list_ids_of_kind(db, own.channel, own.agent):
        entries = log.read_visible(db, session_id)
        if session_id == own.id or not entries:
            continue
        state = State()
        for entry in entries:
            state.apply(entry)
        if state.started.repo and Repo.model_validate(state.started.repo).key == repo_key:
            picks += _list_settled_picks(state)
    return list(dict.fromkeys(picks))


def _list_settled_picks(state: State) -> Iterator[EarlierPick]:
    """List a survey's picks, but for those that the team still wants and that no pull request holds."""
    published = state.following.current_record
    is_over = bool(published and published.state != "closed") or bool(state.drafts and state.drafts[-1].rejection)
    for tracked in state.asks.all.values():
        request = tracked.request
        if request.phase != PICKS_PHASE:
            continue
        wants_none = _is_answered_with_none(tracked) and not state.drafts
        if not tracked.decider and not wants_none:
            continue
        for number, (option, cited) in enumerate(zip(request.options, request.citations, strict=True), 1):
            if wants_none or is_over or not _is_wanted(state, tracked, number, cited.text):
                yield EarlierPick(option.label, cited.text)


def _is_answered_with_none(tracked: TrackedRequest) -> bool:
    """Whether the answer is "none". A typed one leaves the question open, since the agent has nothing to go on to."""
    if tracked.decider:
        return bool(_NONE.fullmatch(tracked.answer))
    return bool(tracked.suggestion and not tracked.settlement and _NONE.fullmatch(tracked.suggestion.text))


def _is_wanted(state: State, tracked: TrackedRequest, number: int, short_id: str) -> bool:
    """Whether the team may want a pick. Other words with no tick turn it down only once a draft leaves it out."""
    assert tracked.settlement
    ticked = tracked.settlement.ticked
    if ticked and number not in ticked:
        return False
    if not state.drafts:
        return True
    records = Survey.model_validate(state.drafts[-1].drafted.document).records
    return any(change.short_id == short_id for record in records for change in record.changes)
