"""The buttons that put work on a host. All are built here, so each asks first where others may read the result."""

from bot.agent.state.session_state import State
from bot.sessions.pull_requests.audience import describe_exposure
from bot.slack.views.blocks import build_button
from storage.values import Json


def build_publish_button(
    session_id: str, state: State, version: int, *, action: str = "publish", style: str | None = None
) -> Json:
    """Build Publish, Renumber or Hand off. It says what becomes public, unless the repository is known as private."""
    confirm = describe_exposure(state, action)
    label = action.replace("_", " ").capitalize()
    return build_button(label, "verdict", session_id, version, action, style=style, confirm=confirm)
