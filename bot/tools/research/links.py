"""Reading a linked issue, pull request or page, with the access that the session has."""

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Refused, Tool
from bot.repository.pull_requests.issues import IssueLink, parse_issue_link
from bot.tools.research.remote import WebFetch, web_fetch
from bot.workspace.allowed_repos import require_named_repo
from bot.workspace.checkouts import cut_page, get_session_repo
from bot.workspace.linked_issues import read_linked_issue


class ReadLink(BaseModel):
    url: str = Field(max_length=4_000, description="As a person gave it, or `#12` for an issue of this repository.")
    page: int = Field(1, ge=1, description="For a long text.")


async def read_link(session: Session, call: Call, arguments: ReadLink) -> str:
    """Read an issue or pull request of a named repository, or a page that a member of the team has linked."""
    link = _parse_issue_number(session, arguments.url) or parse_issue_link(arguments.url)
    if link is None:
        # Nobody approves this call, and an address of the model's own making could carry code out.
        if arguments.url.partition("#")[0].rstrip("/") not in session.state.reach.places:
            raise Refused("Only a page that a member of the team has linked can be read, at exactly that address.")
        return await web_fetch(session, call, WebFetch(url=arguments.url, page=arguments.page))
    require_named_repo(session, link.repo)
    return cut_page(session, await read_linked_issue(session, link), arguments.page)


def _parse_issue_number(session: Session, text: str) -> IssueLink | None:
    """Parse `#12`, `12` or `acme/shop#12` as an issue of the session's own repository."""
    name, _, number = text.strip().rpartition("#")
    repo = get_session_repo(session)
    if repo is None or name.lower() not in ("", repo.name.lower()):
        return None
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        return None
    return IssueLink(repo=repo, number=int(number), is_pull_request=False)


TOOLS = [Tool("read_link", "Read an issue, a pull request with its diff, or a page.", ReadLink, READ, read_link)]
