"""A concern's message, and the forms that ask for the reason of a concern, an overruling or a rejection."""

from bot.agent.state.histories import Concern
from bot.slack.views.blocks import (
    SlackMessage,
    build_action_row,
    build_button,
    build_field,
    build_modal,
    build_paragraph,
    build_small_print,
    build_text_box,
)
from bot.wording import clip
from storage.values import Json

MAX_REASON_CHARS = 1_500
_FORMS = {
    "concern": (
        "Raise a concern",
        "Raise",
        "The draft is not Accepted until you withdraw it or the owner overrules it.",
    ),
    "overrule": ("Overrule the concern", "Overrule", "The concern and your reason both stay in the record."),
    "reject": (
        "Reject the proposal",
        "Reject",
        "The record keeps your reason and drops the plan. It can be published.",
    ),
}
"""For each action: the form's title, its button and its hint."""


def render_concern(session_id: str, concern: Concern) -> SlackMessage:
    """Render a concern, with its buttons or how it ended."""
    raised = concern.raised
    ended = concern.ended
    text = f"✋ {raised.person.name} raised a concern: {raised.text}"
    if ended is None:
        withdraw = build_button("Withdraw", "verdict", session_id, concern.number, "withdraw")
        footer = build_action_row(
            withdraw, build_button("Overrule", "reason_form", session_id, concern.number, "overrule")
        )
    elif ended.how == "withdrawn":
        footer = build_small_print(f"✓ Withdrawn by {ended.person.name}")
    else:
        footer = build_small_print(f"✓ Overruled by {ended.person.name}: {ended.reason}")
    return SlackMessage(text, [build_paragraph(text), footer])


def render_reason_form(session_id: str, number: int, action: str, subject: str) -> Json:
    """Render the form that asks for a reason. `number` is the draft's version, or the concern's when overruling."""
    title, submit, hint = _FORMS[action]
    field = build_field("text", "Reason", build_text_box(multiline=True) | {"max_length": MAX_REASON_CHARS}, hint=hint)
    blocks = [build_paragraph(clip(subject, MAX_REASON_CHARS)), field]
    return build_modal(title, blocks, form="reason", submit=submit, session=session_id, number=number, action=action)
