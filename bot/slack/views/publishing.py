"""The buttons that push to a repository. All are built here, so each asks first where others may read the result."""

from bot.agent.state.session_state import State
from bot.sessions.pull_requests.audience import describe_exposure
from bot.slack.views.blocks import build_button
from storage.values import Json


def build_publish_button(
    session_id: str, state: State, version: int, *, action: str = "publish", style: str | None = None
) -> Json:
    """Build Publish or Renumber. It says what becomes public, unless the repository is known to be private."""
    confirm = describe_exposure(state)
    return build_button(action.capitalize(), "verdict", session_id, version, action, style=style, confirm=confirm)
