"""Who can read what a session publishes. Publish asks first, unless the host says that the repository is private."""

from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.tool import NeedsPerson
from bot.drafts.destination import get_destination_name
from bot.drafts.exposure import list_exposures
from bot.drafts.facts import read_latest_draft
from bot.errors import Problem
from bot.repository.git.running import Auth
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.repo import Repo
from bot.workspace.access import build_git_need, run_with_git_access
from bot.workspace.checkouts import get_session_repo, list_edited_checkouts, open_checkout
from bot.workspace.organisation.private_words import explain_private_words
from storage import events as ev

WARNING = "The repository is not known to be private, so anyone may be able to read {what}. It cannot be taken back."
OF_A_DOCUMENT = (
    "the document and its pull request: the questions, people's names, answers, reasons and quoted words, "
    "any replies to the review, and a link to this thread"
)
OF_A_RUN = (
    "the changed files and their pull request: the summary, tasks from this thread, test results, "
    "any replies to the review, your name, and a link to this thread"
)
OF_AN_ISSUE = (
    "the issue: the whole record with its names and quoted words, the requirements, the plan, the guards, "
    "and a link to this thread"
)
MAY_BE_PUBLIC = (
    "The host no longer says that the repository is private, so nothing was pushed or posted, "
    "and the button now asks first."
)


def describe_exposure(state: State, action: str = "publish") -> str | None:
    """Say what Publish or Hand off may make public. None if the repository is known to be private."""
    if state.reach.publishes_in_private:
        return None
    if action == "hand_off":
        if all(Repo.model_validate(each.repo).is_local for each in state.checkouts.values()):
            return None  # It gives a file.
        return WARNING.format(what=OF_AN_ISSUE)
    return WARNING.format(what=OF_A_DOCUMENT if state.drafts else OF_A_RUN)


async def list_checkouts_to_publish(session: Session) -> list[str]:
    """Name the checkout that a document goes to, or each edited one for a run."""
    if session.state.drafts:
        return list(filter(None, [get_destination_name(session.state)]))
    return await list_edited_checkouts(session)


async def require_no_private_words(session: Session, checkout: str) -> None:
    """Raise Problem if the newest draft, result or replies would take a private record's words to the public."""
    state = session.state
    if state.drafts:
        causes = await list_exposures(session, read_latest_draft(session)[0])
    else:
        result = state.results[-1]
        diff = await (await open_checkout(session, checkout)).render_diff()
        added = [line for line in diff.split("\n") if line.startswith("+")]
        words = [result.summary, result.title, result.branch, result.commit_message, *result.remarks, *added]
        causes = list(filter(None, [await explain_private_words(session, checkout, "\n".join(words))]))
    if replies := "\n".join(state.following.replies.values()):
        causes += filter(None, [await explain_private_words(session, checkout, replies)])
    if causes:
        raise Problem(f"Nothing was pushed. {causes[0]} Ask for a version without them.")


async def check_audience(session: Session) -> None:
    """Ask the hosts whether every repository of the session is private, and log the answer if it is new.

    An inherited one counts only if something is published to it.
    """
    state = session.state
    is_private = bool(state.checkouts)
    targets = await list_checkouts_to_publish(session)
    for name in [name for name, each in state.checkouts.items() if name in targets or not each.inherited_as]:
        is_private = is_private and await _is_known_to_be_private(session, get_session_repo(session, name))
    if is_private != state.reach.publishes_in_private:
        session.emit(ev.AudienceChecked(is_private=is_private))


async def require_same_audience(session: Session) -> None:
    """Raise Problem if Publish did not ask since the repository was private, and it is no longer known to be."""
    if session.state.reach.publishes_in_private:
        await check_audience(session)
        if not session.state.reach.publishes_in_private:
            raise Problem(MAY_BE_PUBLIC)


async def _is_known_to_be_private(session: Session, repo: Repo | None) -> bool:
    async def ask_host(target: Repo, auth: Auth) -> bool:
        async with open_host_api(target, auth.token) as api:
            return await api.is_private()

    if repo is None or not repo.kind.api:
        return False
    try:
        return await run_with_git_access(session, repo, build_git_need(repo, f"read {repo.name}"), ask_host)
    except (NeedsPerson, Problem):
        return False
