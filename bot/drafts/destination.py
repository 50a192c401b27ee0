"""Where a draft is going, and what depends on that: its form and its style."""

from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.tool import Refused
from bot.documents.adr.instructions import build_adr_instructions, build_template_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.kinds import DOCUMENT_KINDS, get_document_kind, parse_document
from bot.documents.placement import Style
from bot.documents.schema import Document
from bot.documents.sibling_writing import build_sibling_instructions
from bot.repository.pull_requests.request_template import find_template
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo, open_snapshot
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import find_source_checkout
from storage import events as ev

MAX_SOURCES_DESCRIBED = 2


def get_destination_name(state: State, document: Document | None = None) -> str | None:
    """Name the checkout that a document goes to, by default the newest draft. None if there is no repository."""
    if document is None:
        document = parse_document(state.drafts[-1].drafted.kind, state.drafts[-1].drafted.document)
    source = get_document_kind(document).repository(document)
    return find_source_checkout(state, source) or next(iter(state.checkouts), None)


async def open_destination(session: Session, document: Document) -> Snapshot | None:
    """Open the repository that a document goes to, at the session's commit."""
    name = get_destination_name(session.state, document)
    if name is None:
        return None
    return await open_snapshot(session, name)


def check_destination(session: Session, document: Document) -> Document:
    """Return the document with its repository under the config's name. Raises Refused if it cannot go there."""
    state = session.state
    if given := get_document_kind(document).repository(document):
        document = document.model_copy(update={"repository": _find_source_name(state, given)})
    published = state.following.current_record
    if published and not state.has_merged_record:
        earlier = published.published.checkout or get_main_checkout_name(session)
        if earlier != get_destination_name(state, document):
            raise Refused(
                f"This record is published to {published.published.repo}, so `repository` cannot change. "
                "To move it, the team closes that pull request and starts a new session."
            )
    return document


def _find_source_name(state: State, given: str) -> str:
    """Find the name of the source that the model means. It is empty for the session's own repository."""
    main = next(iter(state.checkouts), None)
    sources = [each for each in state.checkouts.values() if each.inherited_as]
    for each in [*sources, *([state.checkouts[main]] if main else [])]:
        if given.strip("`@/ ") in (each.inherited_as, each.name, Repo.model_validate(each.repo).name):
            return each.inherited_as
    known = ", ".join(each.inherited_as for each in sources) or "none"
    raise Refused(f"`repository` is `{given}`. Leave it out, or name an inherited repository that was read: {known}.")


async def send_record_instructions(session: Session, inherited: InheritedSources) -> None:
    """Give an agent that will write a document the form of the repository's records and of its pull requests."""
    tree = inherited.own
    kinds = [kind for kind in DOCUMENT_KINDS.values() if kind.tool in session.role.tools]
    parts = []
    if any(kind.has_house_style for kind in kinds):
        convention = await discover_convention(tree, session.state.started.adr_folder, tree.repo.folder)
        parts.append(build_adr_instructions(convention, choose_draft_style(session)))
    for sibling in filter(None, (kind.sibling for kind in kinds)):
        parts.append(
            await build_sibling_instructions(sibling, tree, session.state.started.adr_folder, tree.repo.folder)
        )
    if kinds and tree.repo.kind.api:
        parts.append(build_template_instructions(await find_template(tree)))
    if any(kind.has_house_style for kind in kinds):
        parts += await _describe_forms_of_sources(session, inherited)
    if text := "\n\n".join(filter(None, parts)):
        briefing = f"[Codeplot] For when you draft:\n<record_form>\n{text}\n</record_form>"
        session.emit(ev.Told(text=briefing, section="retrieved"))


async def _describe_forms_of_sources(session: Session, inherited: InheritedSources) -> list[str]:
    """Describe the form of the first sources' records. For any other, the checks of a draft say what it lacks."""
    parts = []
    for name, opened in [each for each in inherited.opened.items() if not each[1].folder][:MAX_SOURCES_DESCRIBED]:
        convention = await discover_convention(opened.snapshot, None, None)
        form = build_adr_instructions(
            convention, choose_draft_style(session, find_source_checkout(session.state, name))
        )
        parts.append(f"Only with `repository` set to `{name}`, this form applies instead:\n{form}")
    return parts


def choose_draft_style(session: Session, checkout: str | None = None) -> Style:
    """Choose the channel's style, or else `house` where a pull request can take the plan and the log."""
    if chosen := session.state.started.adr_style:
        return chosen
    repo = get_session_repo(session, checkout)
    if repo and repo.kind.api:
        return "house"
    return "full"
