"""What Codeplot knows of one kind of document."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from bot.documents.adr.content import Adr, Alternative, Position
from bot.documents.conventions.finding import Convention, discover_convention
from bot.documents.conventions.siblings import Sibling
from bot.documents.joined_tree import JoinedTree
from bot.documents.placement import Placement, Rendered
from bot.documents.record import DocumentFacts
from bot.documents.schema import Document
from bot.repository.tree import Files

D = TypeVar("D", bound=Document)


@dataclass
class CheckContext:
    """What a draft is checked against."""

    tree: Files | None
    requirement_ids: Sequence[str] = ()
    """Those of the document that it designs."""
    folder_setting: str | None = None
    within: str | None = None
    code: JoinedTree | None = None
    """All the repositories that its session has read. `tree` is the one that it goes to."""
    _convention: Convention | None = field(default=None, init=False)

    async def find_convention(self, doc: Adr) -> Convention:
        """Find how records are kept where the draft goes. It is looked up once, and only if a check needs it."""
        if self._convention is None:
            self._convention = await discover_convention(
                self.tree, self.folder_setting, self.within, chosen=doc.folder, category=doc.category
            )
        return self._convention


class PlannedStep(NamedTuple):
    """A step of a document's plan."""

    title: str
    files: Sequence[str]
    new_files: Sequence[str]
    done_when: str
    covers: Sequence[str] = ()
    """The ids of the requirements that it meets."""
    description: str = ""


class ListItem(NamedTuple):
    """How a revision speaks of the items of a list."""

    noun: str
    key: str | None = None
    """The field that names an item, if it has fields."""


class Attribution(NamedTuple):
    """Something that Codeplot would take from the log, such as who decided, and that the model gives instead."""

    field: str
    """The field or the section that holds it."""
    subject: str
    """What it is about, in words for people: "who decided"."""
    claim: str
    """What it says, in a sentence for the second reader."""
    names: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Handover:
    """The session that a document can be handed to."""

    button: str
    word: str
    """What chooses it in the terminal."""
    agent: str
    """The command of the kind of session."""
    goal: str
    """The start of that session's goal, which the document's heading completes."""
    instruction: str


@dataclass(frozen=True, kw_only=True)
class DocumentKind(Generic[D]):
    """One kind of document: its content, and how that is checked, written and handed on."""

    name: str
    """Drafts are stored under it, and the model submits one with the tool `submit_NAME`."""
    content: type[D]
    submitting: str
    """The first sentence of that tool's description."""
    gist: Callable[[D], str]
    """The text that says what approving it would agree to."""
    check: Callable[[D, CheckContext], Awaitable[list[str]]]
    """Finds what is missing. Citations and placeholders are checked for every kind alike."""
    write: Callable[[D, DocumentFacts, Files | None, Placement], Awaitable[Rendered]]
    list_blank_fields: Callable[[D, CheckContext], Awaitable[list[str]]] | None = None
    """Finds the places where "N/A" is the form's own way to leave a field blank, and so no placeholder."""
    handover: Handover | None = None
    has_house_style: bool = False
    """Whether it takes the form of the repository's records, about which the model is then told."""
    sibling: Sibling | None = None
    """Where it is kept, if it is no record. The model is then told its path."""
    records_rejection: bool = True
    """Whether a rejected draft says so in its text. If not, there is nothing to write or publish."""
    lists: Mapping[str, ListItem] = field(default_factory=dict)
    check_revision: Callable[[Mapping[str, Any], D, Set[str]], str] = lambda _earlier, _doc, _revised: ""
    """Given the earlier fields, the new document and the names of those revised: what else must be revised, if any."""
    plan: Callable[[D], list[PlannedStep]] = lambda _: []
    requirement_ids: Callable[[D], list[str]] = lambda _: []
    requirements: Callable[[D], list[str]] = lambda _: []
    """Each as a line, with its id and its acceptance criteria."""
    rejection: Callable[[D], str] = lambda _: ""
    """Why it says no to its own proposal, if it does. Approving it then makes it Rejected."""
    positions: Callable[[D], list[Position]] = lambda _: []
    """The quotations in its field `positions`, which are checked against the thread."""
    alternatives: Callable[[D], list[Alternative]] = lambda _: []
    """Those in its field `rejected_alternatives`, whose `said` is checked against the team's words."""
    attributions: Callable[[D], list[Attribution]] = lambda _: []
    """Each stays only if a member wrote its names, and the second reader finds that what was said bears it out."""
    remove_attribution: Callable[[D, Attribution], D] = lambda doc, _: doc
    repository: Callable[[D], str] = lambda _: ""
    """The name in its field `repository`: the inherited repository that it goes to, if not to the session's own."""
    scope: Callable[[D], list[str]] = lambda _: []
    """The globs of the files that it governs."""
    record_titles: Callable[[D], list[str]] = lambda _: []
    """Where it is written as several records, their titles."""

    @property
    def tool(self) -> str:
        return f"submit_{self.name}"


def report_empty_fields(doc: Document, *fields: str) -> Iterator[str]:
    """Yield a problem for each of these fields that is empty."""
    return (f"`{name}` is empty. The document needs it." for name in fields if not getattr(doc, name))
