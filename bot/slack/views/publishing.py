"""The buttons that push to a repository. All are built here, so each asks first where others may read the result."""

from bot.agent.state.session_state import State
from bot.slack.views.blocks import build_button
from storage.values import Json

WARNING = "The repository is not known to be private, so anyone may be able to read {what}. It cannot be taken back."
OF_A_DOCUMENT = (
    "the document and its pull request: the questions, people's names, answers, reasons and quoted words, "
    "any replies to the review, and a link to this thread"
)
OF_A_RUN = (
    "the changed files and their pull request: the summary, tasks from this thread, test results, "
    "any replies to the review, your name, and a link to this thread"
)


def build_publish_button(
    session_id: str, state: State, version: int, *, action: str = "publish", style: str | None = None
) -> Json:
    """Build Publish or Renumber. It says what becomes public, unless the repository is known to be private."""
    confirm = None
    if not state.reach.publishes_in_private:
        confirm = WARNING.format(what=OF_A_DOCUMENT if state.drafts else OF_A_RUN)
    return build_button(action.capitalize(), "verdict", session_id, version, action, style=style, confirm=confirm)
