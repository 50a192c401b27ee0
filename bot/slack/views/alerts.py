"""The drift watch's message, which stands in a session card's place."""

from bot.agent.state.session_state import State
from bot.sessions.start.sequels import WRITE_DOWN
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import (
    SlackMessage,
    build_action_row,
    build_button,
    build_field,
    build_modal,
    build_mrkdwn,
    build_paragraph,
    build_paragraphs,
    build_section,
    build_small_print,
    build_text_box,
    format_link,
)
from bot.wording import clip, format_count
from storage.values import PULL_ALERT_WORDS, RESOLUTION_WORDS, Alert, Finding, Json

ICON = "🛡️"


def render_alert(session_id: str, state: State) -> SlackMessage:
    """Render an alert with its findings, and its buttons or how it was resolved."""
    alert = state.alert
    settled = state.alert_settled
    assert alert
    if alert.kind == "notice":
        return SlackMessage(alert.text, build_paragraphs(f"{ICON} {alert.text}"))
    record = _format_link_or_label(alert.record_url, alert.record_name)
    if alert.pull:
        heading = f"{ICON} *{format_link(alert.pull.url, alert.pull.name)}* {PULL_ALERT_WORDS[alert.kind]}"
        blocks = [build_section(heading), build_paragraph(alert.text)]
    elif alert.kind == "review":
        blocks = [build_section(f"{ICON} Time to look again at *{record}*"), build_paragraph(alert.text)]
    else:
        blocks = [
            build_section(f"{ICON} New code may go against *{record}*{escape_and_clip(alert.place, 300)}"),
            *_render_findings(alert),
        ]
    if settled:
        why = "."
        if settled.reason:
            why = f": {settled.reason}"
        blocks.append(build_paragraph(f"✓ {settled.person.name} {RESOLUTION_WORDS[settled.how]}{why}"))
    else:
        blocks.append(build_action_row(*_build_buttons(session_id, alert)))
    return SlackMessage(alert.title, blocks)


def _render_findings(alert: Alert) -> list[Json]:
    blocks = []
    last_message = ""
    for finding in alert.undismissed_findings:
        if finding.message != last_message:
            last_message = finding.message
            blocks.append(build_paragraph(finding.message))
        blocks.append(_render_finding_location(finding))
    notes = []
    if alert.unlisted:
        notes.append(f"{format_count(alert.unlisted, 'more finding')} not listed")
    if dismissed := len(alert.findings) - len(alert.undismissed_findings):
        notes.append(f"{dismissed} dismissed on a second look")
    if alert.unreviewed:
        notes.append("The model's second look failed, so this is the rule's word alone")
    if notes:
        blocks.append(build_small_print(" · ".join(notes)))
    return blocks


def _render_finding_location(finding: Finding) -> Json:
    where = finding.path
    if finding.text:
        where += f":{finding.line}"
    commit = _format_link_or_label(finding.commit_url, finding.commit[:7])
    elements: list[str | Json] = [build_mrkdwn(f"{_format_link_or_label(finding.url, where)} · {commit}")]
    elements.append(f"by {finding.author}: {finding.subject}")
    if finding.text:
        elements.append(clip(finding.text, 150))
    return build_small_print(*elements)


def _build_buttons(session_id: str, alert: Alert) -> list[Json]:
    if alert.kind == "new_decision":
        return [build_button(WRITE_DOWN, "rule", session_id, "write_down", style="primary")]
    if alert.kind == "outsider":
        return [build_button("Review it", "rule", session_id, "read", style="primary")]
    revisit = build_button("Revisit", "rule", session_id, "revisit")
    if alert.kind == "review":
        return [revisit, build_button("It still holds", "rule", session_id, "keep")]
    return [
        build_button("Fix it", "rule", session_id, "fix", style="primary"),
        build_button("Waive", "waive", session_id),
        build_button("Not a breach", "rule", session_id, "not_a_breach"),
        revisit,
    ]


def render_waiver_form(session_id: str) -> Json:
    box = build_text_box(multiline=True) | {"max_length": 500}
    reason = build_field("reason", "Reason", box, hint="The channel is told, with your name.")
    return build_modal("Waive this finding", [reason], form="waive", submit="Waive", session=session_id)


def _format_link_or_label(url: str | None, label: str) -> str:
    if not url:
        return escape_and_clip(label, 300)
    return format_link(url, label)
