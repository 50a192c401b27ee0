"""What a session delivers, and what it says in its own words: drafts, results, notes, failures and the task tree."""

import re
from pathlib import PurePosixPath

from bot.agent.roles import ANVIL
from bot.agent.state.standing import State
from bot.sessions import task_tree
from bot.slack.text import escaped_within, literal
from bot.slack.views.blocks import (
    File,
    Message,
    Piece,
    actions,
    button,
    link,
    markdown,
    paragraph,
    paragraphs,
    prose,
    section,
    small,
)
from bot.wording import code_block, count, one_line
from storage import events as ev

OUTCOMES = {"success": "✅ Done: success", "failed": "❌ Done: failed", "escalated": "🙋 Escalated: it needs a person"}
GIST = 300


def note(event: ev.Noted) -> Message:
    mentions = " ".join(f"<@{user}>" for user in event.mention if re.fullmatch(r"\w+", user))
    if mentions:
        return Message(event.text, [section(f"{mentions} {escaped_within(event.text, 2_500)}")])
    return Message(event.text, [markdown(code_block(event.text))] if event.preformatted else paragraphs(event.text))


def unseen(event: ev.Heard) -> Message:
    text = f"{event.person.name} says: {event.text}"
    return Message(text, paragraphs(text))


def halt(session_id: str, event: ev.Halted, *, current: bool) -> Message:
    label, icon = ("Retry", "⚠️") if event.reason == "failure" else ("Continue", "⏸️")
    buttons = [actions(button(label, "control", session_id, "resume", style="primary"))]
    return Message(event.text, [*paragraphs(f"{icon} {event.text}"), *buttons * current])


def draft(session_id: str, state: State, version: int) -> list[Piece]:
    entry, newest = state.drafts[version - 1], version == len(state.drafts)
    drafted, names = entry.drafted, ", ".join(approval.person.name for approval in entry.approvals)
    status = f"Accepted · approved by {names}" if names else "Proposed"
    if not newest:
        status = f"Replaced by version {version + 1}{', which needs approving again' * bool(names)}"
    blocks = [
        markdown(f"**{literal(drafted.heading)}**", 2_000),
        *[markdown(gist, 2_000) for gist in [_gist(drafted)] if gist and newest],
        small(f"{drafted.summary} · version {version} · {status}"),
    ]
    if version > 1:
        blocks += paragraphs("\n".join(["What changed:", *(f"• {line}" for line in drafted.changes or ["Nothing"])]))[
            :3
        ]
    if problems := drafted.report.get("problems"):
        blocks += paragraphs("\n".join(["⚠️ Unverified:", *(f"• {problem}" for problem in problems)]))[:2]
    if newest:
        ids = session_id, version
        buttons = [
            button("Approve", "verdict", *ids, "approve", style=None if names else "primary"),
            button("Revise", "revise", *ids),
            *[button("Publish", "verdict", *ids, "publish", style="primary" if names else None)]
            * bool(state.checkouts),
            button("Build this plan" if drafted.kind == "adr" else "Design this", "follow_up", *ids),
        ]
        blocks.append(actions(*buttons))
    file = File(PurePosixPath(drafted.path).name, PurePosixPath(drafted.path).name, drafted.markdown)
    return [file, Message(f"{drafted.heading} · {drafted.summary}", blocks)]


def _gist(drafted: ev.Drafted) -> str:
    """What Approve would agree to, for someone who has not opened the file."""
    text = str(drafted.document.get("decision" if drafted.kind == "adr" else "problem", ""))
    return one_line(text.strip().partition("\n\n")[0], GIST)


def approved(event: ev.Approved) -> list[Piece]:
    text, name = (
        f"✓ {event.person.name} approved version {event.version}. It is Accepted.",
        PurePosixPath(event.path).name,
    )
    return [File(name, f"{name} (accepted)", event.markdown), Message(text, [paragraph(text)])]


def result(session_id: str, state: State, number: int) -> list[Piece]:
    finished = state.results[number - 1]
    *earlier, last = prose(f"**{OUTCOMES[finished.outcome]}**\n\n{finished.summary}", ANVIL)
    assert isinstance(last, Message)
    blocks = [*last.blocks, *(small(f"⚠️ {remark}") for remark in finished.remarks[:20])]
    if finished.diff:
        files = len(re.findall(r"^diff --git ", finished.diff, re.MULTILINE))
        added, removed = (len(re.findall(rf"^[{s}](?![{s}]{{2}} )", finished.diff, re.MULTILINE)) for s in "+-")
        blocks.append(small(f"{count(files, 'file')} changed, +{added} −{removed}"))
        if number == len(state.results):
            blocks.append(actions(button("Publish", "verdict", session_id, number, "publish", style="primary")))
    diff = [File("changes.diff", "changes.diff", finished.diff)] * bool(finished.diff)
    return [*diff, *earlier, Message(last.text, blocks, ANVIL)]


def published(event: ev.Published) -> Message:
    text = f"{event.person.name} published the branch {event.branch} to {event.repo}."
    label = {"compare": "Compare it and open a pull request"}.get(event.kind, f"Open the {event.kind}")
    where = f" {link(event.url, label)}" if event.url else ""
    return Message(f"{text} {event.url or ''}".strip(), [section(f"🚀 {escaped_within(text, 800)}{where}")])


def tasks(state: State) -> Message:
    header = task_tree.header(state.plan)
    # Leading spaces alone are too faint a sign of depth, and a client may trim them.
    tree = "\n".join(line.replace(task_tree.INDENT, "│\u2003") for line in task_tree.lines(state.plan))
    key = "  ".join(f"{colour} {priority}" for priority, colour in task_tree.PRIORITY_COLOURS.items())
    return Message(header, [section(f"*{header}*"), *paragraphs(tree), small(f"Priority: {key}")])
