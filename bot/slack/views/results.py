"""What a session delivers, and what it says in its own words: results, notes, failures and the task tree."""

import re

from bot.agent.kinds import ROLES
from bot.agent.roles import ANVIL
from bot.agent.state.session_state import State
from bot.sessions.controls import task_tree
from bot.slack.text import escaped_within
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    actions,
    button,
    link,
    markdown,
    mentions,
    paragraphs,
    prose,
    section,
    small,
)
from bot.wording import code_block, count
from storage import events as ev

OUTCOMES = {"success": "✅ Done: success", "failed": "❌ Done: failed", "escalated": "🙋 Escalated: it needs a person"}


def note(event: ev.Noted) -> SlackMessage:
    if called := mentions(event.mention):
        return SlackMessage(event.text, [section(f"{called} {escaped_within(event.text, 2_500)}")])
    return SlackMessage(
        event.text, [markdown(code_block(event.text))] if event.preformatted else paragraphs(event.text)
    )


def unseen(event: ev.Heard) -> SlackMessage:
    text = f"{event.person.name} says: {event.text}"
    return SlackMessage(text, paragraphs(text))


def halt(session_id: str, event: ev.Halted, *, current: bool) -> SlackMessage:
    label, icon = ("Retry", "⚠️") if event.reason == "failure" else ("Continue", "⏸️")
    blocks = paragraphs(f"{icon} {event.text}")
    if current:
        blocks.append(actions(button(label, "control", session_id, "resume", style="primary")))
    return SlackMessage(event.text, blocks)


def result(session_id: str, state: State, number: int) -> list[Piece]:
    finished = state.results[number - 1]
    speaker = ANVIL if ROLES[state.started.agent].leads_run else None
    *earlier, last = prose(f"**{OUTCOMES[finished.outcome]}**\n\n{finished.summary}", speaker)
    assert isinstance(last, SlackMessage)
    notes = [f"{'✅' if check.passed else '⚠️'} {check.text.replace('`', '')}" for check in finished.checks]
    notes += [f"⚠️ {remark}" for remark in finished.remarks]
    blocks = [*last.blocks, *map(small, notes[:20])]
    if finished.diff:
        files = len(re.findall(r"^diff --git ", finished.diff, re.MULTILINE))
        added, removed = (len(re.findall(rf"^[{s}](?![{s}]{{2}} )", finished.diff, re.MULTILINE)) for s in "+-")
        blocks.append(small(f"{count(files, 'file')} changed, +{added} −{removed}"))
        if number == len(state.results):
            blocks.append(actions(button("Publish", "verdict", session_id, number, "publish", style="primary")))
    diff = [File("changes.diff", "changes.diff", finished.diff)] if finished.diff else []
    return [*diff, *earlier, SlackMessage(last.text, blocks, speaker)]


def published(event: ev.Published) -> SlackMessage:
    text = f"{event.person.name} published the branch {event.branch} to {event.repo}."
    label = {"compare": "Compare it and open a pull request"}.get(event.kind, f"Open the {event.kind}")
    where = f" {link(event.url, label)}" if event.url else ""
    return SlackMessage(f"{text} {event.url or ''}".strip(), [section(f"🚀 {escaped_within(text, 800)}{where}")])


def tasks(state: State) -> SlackMessage:
    header = task_tree.header(state.plan)
    # Leading spaces alone are too faint a sign of depth, and a client may trim them.
    tree = "\n".join(line.replace(task_tree.INDENT, "│\u2003") for line in task_tree.lines(state.plan))
    key = "  ".join(f"{colour} {priority}" for priority, colour in task_tree.PRIORITY_COLOURS.items())
    return SlackMessage(header, [section(f"*{header}*"), *paragraphs(tree), small(f"Priority: {key}")])
