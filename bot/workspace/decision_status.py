"""Finding the current status of a decision that was made in a thread. The repository says it, and memory does not."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.agent.kinds import SESSION_KINDS as SESSION_KINDS
from bot.agent.session import Session
from bot.documents.kinds import DOCUMENT_KINDS as DOCUMENT_KINDS
from bot.register.entry import RecordEntry
from bot.register.inheritance.joining import JoinedRegister
from bot.register.register import Register
from bot.repository.repo import Repo
from bot.workspace.organisation.session_sources import open_session_sources
from storage import events as ev
from storage import log, publications
from storage.database import Connection
from storage.memory import Memory
from storage.publications import Publication

_NOT_IN_THE_REGISTER = {
    "closed": "not adopted: its pull request was closed",
    "merged": "merged, but not among the records at this commit",
}


@dataclass(frozen=True)
class DocumentOutcome:
    """What became of a session's document, as far as Codeplot's own rows show."""

    repo: Repo | None
    title: str
    path: str
    is_a_record: bool
    publication: Publication | None
    is_rejected: bool = False
    is_approved: bool = False
    """Its latest words were approved in its thread. A document can be merged without that."""
    was_published: bool = False
    """Whether the log says that it was published. What the first release published has no `publication`."""
    other_paths: frozenset[str | None] = frozenset()
    """The session's other records, which may have the same title."""
    source: str | None = None
    """The inherited repository that it was written for."""

    def find_record(self, register: Register) -> RecordEntry | None:
        """Find its record by path once it is merged, and otherwise by title. A reviewer may have changed either."""
        published = self.publication
        if published and published.state == "merged":
            name = ":".join(filter(None, [self.source, published.path]))
            if name in register.by_name:
                return register.by_name[name]
        titled = [entry for entry in register.entries if normalize_title(entry.title) == normalize_title(self.title)]
        titled = [entry for entry in titled if entry.source == self.source and entry.name not in self.other_paths]
        return max(reversed(titled), key=lambda entry: entry.name == self.path, default=None)

    def describe_status(self, register: Register | None) -> str:
        """Give the document's status in a few words. `register` is None where the repository could not be read."""
        if isinstance(register, JoinedRegister) and self.source in register.missing:
            register = None
        if register and self.repo and self.is_a_record and (entry := self.find_record(register)):
            return register.describe_status(entry)
        if self.is_rejected:
            return "rejected in its thread, and not among the merged records"
        if not self.is_approved:
            return "merged, in words that nobody approved in its thread"
        if self.repo is None or not self.is_a_record:
            return "approved"
        return self._describe_missing_record(is_register_known=register is not None)

    def _describe_missing_record(self, *, is_register_known: bool) -> str:
        """Say what became of an approved record that was not found in the register."""
        state = self.publication.state if self.publication else None
        if not is_register_known and state in (None, "merged"):
            return "approved at the time; its status today could not be read"
        if state is None and self.was_published:
            return "not merged: it was published, and is not among the records at this commit"
        if state is None:
            return "not merged: it was approved in its thread only"
        return _NOT_IN_THE_REGISTER.get(state, "not merged: it is still under review")


def is_awaiting_merge(publication: Publication, register: Register) -> bool:
    """Return whether a publication is a record that the repository lacks.

    The register decides, since the poll may not yet have seen a merge that git shows.
    """
    return bool(publication.path) and publication.path not in register.by_name


def read_document_outcomes(db: Connection, memories: Sequence[Memory]) -> dict[int, DocumentOutcome]:
    """Read what became of the document of each remembered decision, by the memory's id."""
    decisions = [found for found in memories if found.kind == "decision"]
    listed = publications.list_for_sessions(db, [found.session_id for found in decisions])
    published = {(each.session_id, each.branch): each for each in listed}
    outcomes = {}
    for found in decisions:
        kinds = (ev.Started, ev.Drafted, ev.Approved, ev.Rejected, ev.RecordEdited, ev.Published, ev.TookIn)
        entries = log.read_kinds(db, found.session_id, kinds)
        events = _select_events_of_record(entries, found.created_at)
        verdicts = [event for event in events if not isinstance(event, ev.Started | ev.Published)]
        draft = next((event for event in reversed(events) if isinstance(event, ev.Drafted)), None)
        branch = next((event.branch for event in reversed(events) if isinstance(event, ev.Published)), "")
        if draft and isinstance(started := entries[0].event, ev.Started):
            outcomes[found.id] = DocumentOutcome(
                repo=Repo.model_validate(started.repo) if started.repo else None,
                title=str(draft.document.get("title", "")),
                path=draft.path,
                is_a_record=DOCUMENT_KINDS[draft.kind].has_house_style,
                publication=published.get((found.session_id, branch)),
                is_rejected=isinstance(verdicts[-1], ev.Rejected),
                is_approved=isinstance(verdicts[-1], ev.Approved),
                was_published=bool(branch),
                source=draft.document.get("repository") or None,
                other_paths=frozenset(
                    each.path for each in listed if each.session_id == found.session_id and each.branch != branch
                ),
            )
    return outcomes


def _select_events_of_record(entries: Sequence[ev.Entry], at: float) -> list[ev.Event]:
    """Select the events of the record that a session was working on at this time. `TookIn` begins another."""
    events: list[ev.Event] = []
    for entry in entries:
        if not isinstance(entry.event, ev.TookIn):
            events.append(entry.event)
        elif entry.at > at:
            break
        else:
            events = []
    return events


def normalize_title(title: str) -> str:
    """Reduce a title to its letters and digits, for comparing."""
    return "".join(filter(str.isalnum, title.casefold()))


async def read_session_register(session: Session) -> Register:
    """Read the decision records at the session's commit, and the inherited ones. With no repository, none."""
    inherited = await open_session_sources(session)
    if inherited is None:
        return Register([], {})
    return await inherited.load_register(session.state.started.adr_folder)


def list_discussion_kinds() -> list[str]:
    """List the kinds of session in which a team decides or works. Guide's own answers are no evidence."""
    return [name for name, kind in SESSION_KINDS.items() if not kind.role.about_records]
