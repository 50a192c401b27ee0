"""The drift watch's message, which stands in a session card's place."""

from bot.agent.state.session_state import State
from bot.slack.text import escaped_within
from bot.slack.views.blocks import (
    SlackMessage,
    actions,
    button,
    field_of,
    link,
    modal,
    mrkdwn,
    paragraph,
    paragraphs,
    section,
    small,
    text_box,
)
from bot.wording import clip, count
from storage.values import SETTLED_AS, Alert, Finding, Json

ICON = "🛡️"


def alert_message(session_id: str, state: State) -> SlackMessage:
    """Render an alert with its findings, and its buttons or how it was resolved."""
    alert = state.alert
    settled = state.alert_settled
    assert alert
    if alert.kind == "notice":
        return SlackMessage(alert.text, paragraphs(f"{ICON} {alert.text}"))
    record = _format_link_or_label(alert.record_url, alert.record_name)
    if alert.kind == "review":
        blocks = [section(f"{ICON} Time to look again at *{record}*"), paragraph(alert.text)]
    else:
        blocks = [section(f"{ICON} New code may go against *{record}*"), *_findings(alert)]
    if settled:
        why = "."
        if settled.reason:
            why = f": {settled.reason}"
        blocks.append(paragraph(f"✓ {settled.person.name} {SETTLED_AS[settled.how]}{why}"))
    else:
        blocks.append(actions(*_buttons(session_id, alert)))
    return SlackMessage(alert.title, blocks)


def _findings(alert: Alert) -> list[Json]:
    blocks = []
    last_message = ""
    for finding in alert.standing:
        if finding.message != last_message:
            last_message = finding.message
            blocks.append(paragraph(finding.message))
        blocks.append(_place(finding))
    notes = []
    if alert.unlisted:
        notes.append(f"{count(alert.unlisted, 'more finding')} not listed")
    if dismissed := len(alert.findings) - len(alert.standing):
        notes.append(f"{dismissed} dismissed on a second look")
    if alert.unreviewed:
        notes.append("The model's second look failed, so this is the rule's word alone")
    if notes:
        blocks.append(small(" · ".join(notes)))
    return blocks


def _place(finding: Finding) -> Json:
    where = finding.path
    if finding.text:
        where += f":{finding.line}"
    commit = _format_link_or_label(finding.commit_url, finding.commit[:7])
    elements: list[str | Json] = [mrkdwn(f"{_format_link_or_label(finding.url, where)} · {commit}")]
    elements.append(f"by {finding.author}: {finding.subject}")
    if finding.text:
        elements.append(clip(finding.text, 150))
    return small(*elements)


def _buttons(session_id: str, alert: Alert) -> list[Json]:
    revisit = button("Revisit", "rule", session_id, "revisit")
    if alert.kind == "review":
        return [revisit, button("It still holds", "rule", session_id, "keep")]
    return [
        button("Fix it", "rule", session_id, "fix", style="primary"),
        button("Waive", "waive", session_id),
        button("Not a breach", "rule", session_id, "not_a_breach"),
        revisit,
    ]


def waiver_form(session_id: str) -> Json:
    box = text_box(multiline=True) | {"max_length": 500}
    reason = field_of("reason", "Reason", box, hint="The channel is told, with your name.")
    return modal("Waive this finding", [reason], form="waive", submit="Waive", session=session_id)


def _format_link_or_label(url: str | None, label: str) -> str:
    if not url:
        return escaped_within(label, 300)
    return link(url, label)
