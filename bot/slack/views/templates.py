"""A channel's templates: their list, and the form that makes or changes one."""

from collections.abc import Iterable

from bot.agent.kinds import SESSION_KINDS
from bot.agent.state.signing import describe_rule
from bot.slack.views.blocks import (
    build_action_row,
    build_button,
    build_choice,
    build_field,
    build_menu,
    build_modal,
    build_option,
    build_paragraph,
    build_text_box,
    encode_action,
)
from bot.wording import clip_to_line
from storage.templates import Template
from storage.values import Json, SignOff


def render_template_list(channel: str, templates: Iterable[Template]) -> list[Json]:
    rows = [
        build_paragraph(describe_template(template), _build_template_menu(channel, template.name))
        for template in templates
    ]
    intro = "Start one with /codeplot template NAME and your goal, or pick it under /codeplot."
    if not rows:
        intro = "This channel has no templates. A template is a named start: an agent, a repository and opening words."
    return [
        build_paragraph(intro),
        *rows,
        build_action_row(build_button("New template", "template", "edit", channel, "")),
    ]


def describe_template(template: Template) -> str:
    facts = [template.agent, template.repo]
    if template.autonomy:
        facts.append(f"autonomy {template.autonomy}")
    lines = [f"{template.name}: {' · '.join(filter(None, facts))}", clip_to_line(template.text, 200)]
    if template.sign_off:
        lines.append(describe_rule(template.sign_off, "the owner"))
    return "\n".join(filter(None, lines))


def render_template_form(channel: str, template: Template | None, *, for_admin: bool) -> Json:
    """Render the form that changes a template, or makes one if none is given. Only an admin's has approvers."""
    shown = template or Template(name="", agent=next(iter(SESSION_KINDS)))
    agents = [build_option(kind.picker_label, command) for command, kind in SESSION_KINDS.items()]
    level = build_text_box(str(shown.autonomy or ""))
    blocks = [
        build_field("name", "Name", build_text_box(shown.name), hint="One word, such as api-change."),
        build_field("agent", "Agent", build_choice(agents, list(SESSION_KINDS).index(shown.agent), "radio_buttons")),
        build_field("repo", "Repository", build_text_box(shown.repo), optional=True, hint="Empty: this channel's."),
        build_field("text", "Opening text", build_text_box(shown.text[:3_000], multiline=True), optional=True),
        build_field(
            "autonomy", "Autonomy", level, optional=True, hint="From 1 to 10, for a run. Empty: this channel's."
        ),
    ]
    if for_admin:
        blocks += build_sign_off_fields(shown.sign_off or SignOff(), when_empty="this channel's")
    return build_modal("Template", blocks, form="template", submit="Save", channel=channel, name=shown.name)


def build_sign_off_fields(rule: SignOff, *, when_empty: str) -> list[Json]:
    """Build a form's fields for the approvers, and for how many of them must sign."""
    people: Json = {"type": "multi_users_select"}
    if rule.approvers:
        people["initial_users"] = [approver.id for approver in rule.approvers]
    hint = "“all” or a number. Empty: one approval is enough."
    return [
        build_field("approvers", "Approvers", people, optional=True, hint=f"Empty: {when_empty}."),
        build_field("quorum", "How many must sign", build_text_box(str(rule.quorum or "")), optional=True, hint=hint),
    ]


def _build_template_menu(channel: str, name: str) -> Json:
    labels = ("Start", "Edit", "Delete")
    return build_menu(
        *(build_option(label, encode_action("template", label.lower(), channel, name)) for label in labels)
    )
