"""The tables that follow from the log. They are written in the transaction that appends to it."""

from collections.abc import Sequence

import sqlalchemy as sa

from storage import events as ev
from storage import publications, requests, search, sessions, usage


def update_tables(db: sa.Connection, session_id: str, entries: Sequence[ev.Entry]) -> None:
    """Bring the requests, participants, publications, usage and search index up to date with new log entries."""
    for entry in entries:
        match entry.event:
            case ev.Asked(request=request):
                requests.add(db, session_id, request, entry.at)
            case ev.Settled(request_id=request_id):
                requests.settle(db, session_id, request_id, entry.at)
            case ev.Configured(approvers=approvers) if approvers:
                for approver in approvers:
                    sessions.add_participant(db, session_id, approver)
            case ev.Published() as published if published.repo_key:
                publications.add(db, session_id, published, entry.at)
            case ev.ReviewMoved() as moved:
                publications.update_review_state(db, session_id, moved, entry.at)
            # A subagent's report names no model. Its tokens were counted for the day as it spent them.
            case ev.Spent(tokens=tokens, dollars=dollars, model=model) if model:
                usage.add(db, session_id, entry.at, tokens, dollars or 0)
    _index_entries(db, session_id, entries)


def replace_texts(db: sa.Connection, session_id: str, entries: Sequence[ev.Entry]) -> None:
    """Bring the search index and the requests up to date with entries that were rewritten."""
    for entry in entries:
        search.remove_texts(db, session_id, entry.seq)
        if isinstance(entry.event, ev.Asked):
            requests.reword(db, session_id, entry.event.request)
    _index_entries(db, session_id, entries)


def _index_entries(db: sa.Connection, session_id: str, entries: Sequence[ev.Entry]) -> None:
    texts = [(entry.seq, text) for entry in entries for text in _list_searchable_texts(entry.event) if text]
    search.index_texts(db, session_id, texts)


def _list_searchable_texts(event: ev.Event) -> list[str]:
    match event:
        case ev.Started():
            return [event.goal]
        case ev.Heard() | ev.ReasonGiven() | ev.Dissented() | ev.ConcernRaised():
            return [f"{event.person.name}: {event.text}"]
        case ev.VoteCast() | ev.ConcernEnded() | ev.Rejected() if event.reason:
            return [f"{event.person.name}: {event.reason}"]
        case ev.Replied() | ev.Answered():
            return [event.text]
        case ev.Asked(request=request):
            labels = [option.label for option in request.options]
            return [" ".join([request.question, request.context, *labels, *request.read_back])]
        case ev.Settled(how="text" | "corrected") | ev.Settled(ticked=[_, *_]) | ev.AnswerChanged():
            return [event.answer]
        case ev.Drafted():
            return [event.markdown + event.description]
        case ev.Finished():
            return [event.summary]
        case ev.ContextStarted(compression=compression) if compression:
            return compression.archived
    return []
