"""The forms for starting a session and for answering in one's own words."""

from collections.abc import Sequence

from bot.agent.kinds import SESSION_KINDS
from bot.agent.state.histories import TrackedRequest
from bot.slack.views.blocks import (
    build_choice,
    build_field,
    build_modal,
    build_option,
    build_paragraph,
    build_paragraphs,
    build_text_box,
)
from storage.values import Json, Request

AGENT_LABELS = {kind.command: kind.picker_label for kind in SESSION_KINDS.values()}


def render_start_form(channel: str, thread: str | None, goal: str, templates: Sequence[str]) -> Json:
    """Render the form that starts a session: an agent or a template, a goal and a repository."""
    agents = build_choice([build_option(label, name) for name, label in AGENT_LABELS.items()], kind="radio_buttons")
    blocks = [
        build_field("agent", "What do you need?", agents),
        build_field("goal", "Goal", build_text_box(goal[:3_000], multiline=True), optional=True),
        build_field(
            "repo", "Repository", build_text_box(), optional=True, hint="owner/name or a URL. Empty: this channel's."
        ),
    ]
    if templates:
        named = build_choice([build_option(name, name) for name in templates], None)
        hint = "It chooses the agent, and its opening text goes before your goal."
        blocks.insert(1, build_field("template", "Template", named, optional=True, hint=hint))
    return build_modal("Start Codeplot", blocks, form="start", submit="Start", channel=channel, thread=thread)


def render_response_form(session_id: str, tracked: TrackedRequest, action: str) -> Json:
    """Render the form for a request's `action`: an answer in one's own words, dissent, a referral or a change."""
    request = tracked.request
    words = build_text_box(multiline=True)
    title = "Your answer"
    fields = [build_field("text", "Your answer", words)]
    match action:
        case "custom":
            hint = "The agent hears this. It approves nothing, and it is no place for a token."
            title = "Custom response"
            fields = [build_field("text", "Your response", words, hint=hint)]
        case "disagree":
            hint = "It goes into the document under your name."
            title = "Disagree"
            fields = [build_field("text", "Why do you disagree?", words, hint=hint)]
        case "why":
            title = "Add why"
            fields = [build_field("text", "Why?", words, hint="It goes on record as your reason.")]
        case "other" | "change" if request.read_back:
            title = "Correct"
            statements = build_paragraphs("\n".join(request.numbered_statements))
            fields = [*statements, build_field("text", "What is wrong?", words)]
        case "refer":
            title = "Ask a colleague"
            fields = [
                build_field("colleague", "Who", {"type": "users_select"}),
                build_field("text", "Note", words, optional=True),
            ]
        case "change":
            title = "Change answer"
            fields = _build_change_fields(request)
    blocks = [build_paragraph(request.question), *fields]
    return build_modal(
        title, blocks, form="response", submit="Send", session=session_id, request=request.id, action=action
    )


def _build_change_fields(request: Request) -> list[Json]:
    options = [build_option(f"{number} {each.label}", str(number)) for number, each in enumerate(request.options, 1)]
    words = build_text_box(multiline=True)
    if request.several:
        return [
            build_field("ticked", "Tick any", build_choice(options, None, "checkboxes"), optional=True),
            build_field("text", "Your words", words, optional=True),
        ]
    return [
        build_field("option", "New answer", build_choice(options, None, "radio_buttons"), optional=True),
        build_field("text", "Or in your own words", words, optional=True),
    ]


def render_revision_form(session_id: str) -> Json:
    """Render the form that asks what should change in a draft."""
    field = build_field(
        "text", "What should change?", build_text_box(multiline=True), hint="A reply in the thread works too."
    )
    return build_modal(
        "Revise", [field], form="response", submit="Send", session=session_id, request="", action="custom"
    )
