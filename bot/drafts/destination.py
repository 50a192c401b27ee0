"""What depends on where a draft is going: its form, its style, and whether publishing it must be confirmed."""

from typing import Protocol, runtime_checkable

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.documents.adr.instructions import build_adr_instructions, build_template_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.kinds import KINDS
from bot.documents.placement import Style
from bot.errors import Problem
from bot.repository.git.running import Auth
from bot.repository.pull_requests import host_api
from bot.repository.pull_requests.request_template import find_template
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.access import build_git_need, run_with_git_access
from bot.workspace.checkouts import get_session_repo
from storage import events as ev


@runtime_checkable
class HasPrivateChannels(Protocol):
    """A front end in which some conversations are closed to the rest of the team."""

    async def is_private(self, channel: str) -> bool: ...


async def send_record_instructions(session: Session, tree: Snapshot) -> None:
    """Give an agent that will write a document the form of the repository's records and of its pull requests."""
    kinds = [kind for kind in KINDS.values() if kind.tool in session.role.tools]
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


async def needs_publish_confirmation(session: Session) -> bool:
    """Return whether publishing must be confirmed: the conversation is private, and the repository may be public."""
    front_end = session.services.front_end
    repo = get_session_repo(session)
    if repo is None or not isinstance(front_end, HasPrivateChannels):
        return False
    return await front_end.is_private(session.row.channel) and not await _is_known_to_be_private(session, repo)


async def _is_known_to_be_private(session: Session, repo: Repo) -> bool:
    async def ask_host(target: Repo, auth: Auth) -> bool:
        async with host_api.open_host_api(target, auth.token) as api:
            return await api.is_private()

    if not repo.kind.api:
        return False
    try:
        return await run_with_git_access(session, repo, build_git_need(repo, f"read {repo.name}"), ask_host)
    except (NeedsPerson, Problem):
        return False
