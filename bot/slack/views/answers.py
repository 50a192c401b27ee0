"""Guide's answer, with its checked sources and what can follow from it."""

from bot.agent.state.session_state import State
from bot.sessions.start import sequels
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import (
    Piece,
    SlackMessage,
    build_action_row,
    build_button,
    build_mrkdwn,
    build_small_print,
    format_link,
    render_prose,
)
from storage.values import Cited

MAX_CAUTIONS_SHOWN = 10


def render_answer(session_id: str, state: State, number: int) -> list[Piece]:
    """Render Guide's answer of this number, from 1, with its sources. Only the newest has buttons."""
    answered = state.answers[number - 1].answered
    *earlier, last = render_prose(answered.text)
    assert isinstance(last, SlackMessage)
    blocks = list(last.blocks)
    sources = [_format_source(cited) for cited in answered.citations]
    for start in range(0, len(sources), 4):
        blocks.append(build_small_print(build_mrkdwn("\n".join(sources[start : start + 4]))))
    blocks += [build_small_print(f"⚠️ {caution}") for caution in answered.cautions[:MAX_CAUTIONS_SHOWN]]
    if answered.advice:
        blocks.append(build_small_print(sequels.ADVICE))
    if number == len(state.answers) and (answered.record or not answered.advice):
        buttons = [build_button(sequels.choose_sequel_label(state, number), "sequel", session_id, number)]
        if answered.in_force:
            buttons.append(build_button(sequels.GUARD_THIS, "guard", session_id, answered.record))
        blocks.append(build_action_row(*buttons))
    return [*earlier, SlackMessage(last.text, blocks)]


def _format_source(cited: Cited) -> str:
    if not cited.verified:
        return f"⚠️ {escape_and_clip(cited.text, 200)} (unverified)"
    mark = "✓" if cited.checked else "•"
    if cited.url and len(cited.url) < 400:
        return f"{mark} {format_link(cited.url, cited.text)}"
    return f"{mark} {escape_and_clip(cited.text, 200)}"
