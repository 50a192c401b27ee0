"""A second decision in one thread. It becomes a record of its own, and never replaces the one that was merged."""

from bot.agent.session import Session
from bot.agent.state.following import FollowedBranch
from bot.documents.comparing import is_same_decision
from bot.documents.kinds import parse_document
from bot.documents.schema import Document
from storage import events as ev


def leave_merged_record(session: Session, followed: FollowedBranch, document: Document) -> bool:
    """Go on to a new record and a new branch, unless a document only revises the merged one. Returns whether it did."""
    published = followed.published
    merged = session.state.drafts[max(published.version, 1) - 1].drafted
    if followed.is_left_behind or is_same_decision(parse_document(merged.kind, merged.document), document):
        return False
    session.emit(ev.TookIn(repo=published.repo, checkout=published.checkout, was_merged=True))
    return True
