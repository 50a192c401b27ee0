"""The forms for starting a session and for answering in one's own words."""

from collections.abc import Sequence

from bot.agent.kinds import KINDS
from bot.agent.state.records import Asking
from bot.slack.views.blocks import choice, field_of, modal, option, paragraph, text_box
from storage.values import Json

AGENTS = {kind.command: kind.picker_label for kind in KINDS.values()}


def picker(channel: str, thread: str | None, goal: str, templates: Sequence[str]) -> Json:
    """Render the form that starts a session: an agent or a template, a goal and a repository."""
    agents = choice([option(label, name) for name, label in AGENTS.items()], kind="radio_buttons")
    blocks = [
        field_of("agent", "What do you need?", agents),
        field_of("goal", "Goal", text_box(goal[:3_000], multiline=True), optional=True),
        field_of("repo", "Repository", text_box(), optional=True, hint="owner/name or a URL. Empty: this channel's."),
    ]
    if templates:
        named = choice([option(name, name) for name in templates], None)
        hint = "It chooses the agent, and its opening text goes before your goal."
        blocks.insert(1, field_of("template", "Template", named, optional=True, hint=hint))
    return modal("Start Codeplot", blocks, form="start", submit="Start", channel=channel, thread=thread)


def response_form(session_id: str, asking: Asking, action: str) -> Json:
    """Render the form for a request's `action`: an answer in one's own words, dissent, a referral or a change."""
    request = asking.request
    words = text_box(multiline=True)
    title = "Your answer"
    fields = [field_of("text", "Your answer", words)]
    match action:
        case "custom":
            hint = "The agent hears this. It approves nothing, and it is no place for a token."
            title = "Custom response"
            fields = [field_of("text", "Your response", words, hint=hint)]
        case "disagree":
            hint = "It goes into the document under your name."
            title = "Disagree"
            fields = [field_of("text", "Why do you disagree?", words, hint=hint)]
        case "refer":
            title = "Ask a colleague"
            fields = [
                field_of("colleague", "Who", {"type": "users_select"}),
                field_of("text", "Note", words, optional=True),
            ]
        case "change":
            options = [option(f"{number} {each.label}", str(number)) for number, each in enumerate(request.options, 1)]
            title = "Change answer"
            fields = [
                field_of("option", "New answer", choice(options, None, "radio_buttons"), optional=True),
                field_of("text", "Or in your own words", words, optional=True),
            ]
    blocks = [paragraph(request.question), *fields]
    return modal(title, blocks, form="response", submit="Send", session=session_id, request=request.id, action=action)


def revision_form(session_id: str) -> Json:
    """Render the form that asks what should change in a draft."""
    field = field_of("text", "What should change?", text_box(multiline=True), hint="A reply in the thread works too.")
    return modal("Revise", [field], form="response", submit="Send", session=session_id, request="", action="custom")
