"""What depends on where a draft is going: its form and its style."""

from bot.agent.session import Session
from bot.documents.adr.instructions import build_adr_instructions, build_template_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.kinds import DOCUMENT_KINDS
from bot.documents.placement import Style
from bot.repository.pull_requests.request_template import find_template
from bot.repository.reading.snapshot import Snapshot
from bot.workspace.checkouts import get_session_repo
from storage import events as ev


async def send_record_instructions(session: Session, tree: Snapshot) -> None:
    """Give an agent that will write a document the form of the repository's records and of its pull requests."""
    kinds = [kind for kind in DOCUMENT_KINDS.values() if kind.tool in session.role.tools]
    parts = []
    if any(kind.has_house_style for kind in kinds):
        convention = await discover_convention(tree, session.state.started.adr_folder, tree.repo.folder)
        parts.append(build_adr_instructions(convention, choose_draft_style(session)))
    if kinds and tree.repo.kind.api:
        parts.append(build_template_instructions(await find_template(tree)))
    if text := "\n\n".join(filter(None, parts)):
        briefing = f"[Codeplot] For when you draft:\n<record_form>\n{text}\n</record_form>"
        session.emit(ev.Told(text=briefing, section="retrieved"))


def choose_draft_style(session: Session) -> Style:
    """Choose the channel's style, or else `house` where a pull request can take the plan and the log."""
    if chosen := session.state.started.adr_style:
        return chosen
    repo = get_session_repo(session)
    if repo and repo.kind.api:
        return "house"
    return "full"
