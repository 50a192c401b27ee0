"""What a session delivers, and what it says in its own words: results, notes, failures and the task tree."""

import re

from bot.agent.kinds import ROLES
from bot.agent.roles import ANVIL
from bot.agent.state.session_state import State
from bot.sessions.controls import task_tree
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    build_action_row,
    build_button,
    build_markdown,
    build_paragraphs,
    build_section,
    build_small_print,
    format_link,
    format_mentions,
    render_prose,
)
from bot.slack.views.publishing import build_publish_button
from bot.wording import format_code_block, format_count
from storage import events as ev

OUTCOMES = {"success": "✅ Done: success", "failed": "❌ Done: failed", "escalated": "🙋 Escalated: it needs a person"}
UNCONFIRMED_SUCCESS = "⚠️ Done: success, as the agent sees it. The checks below do not confirm that"


def render_note(event: ev.Noted) -> SlackMessage:
    """Render a note from the session to everyone in the thread."""
    if called := format_mentions(event.mention):
        return SlackMessage(event.text, [build_section(f"{called} {escape_and_clip(event.text, 2_500)}")])
    if event.preformatted:
        return SlackMessage(event.text, [build_markdown(format_code_block(event.text))])
    return SlackMessage(event.text, build_paragraphs(event.text))


def render_relayed_message(event: ev.Heard) -> SlackMessage:
    """Render what a person typed into a form, so that the others in the thread see it too."""
    text = f"{event.person.name} says: {event.text}"
    return SlackMessage(text, build_paragraphs(text))


def render_halt(session_id: str, event: ev.Halted, *, is_current: bool) -> SlackMessage:
    """Render why the session halted, with Retry or Continue while it still is."""
    if event.reason == "failure":
        label = "Retry"
        icon = "⚠️"
    else:
        label = "Continue"
        icon = "⏸️"
    blocks = build_paragraphs(f"{icon} {event.text}")
    if is_current:
        blocks.append(build_action_row(build_button(label, "control", session_id, "resume", style="primary")))
    return SlackMessage(event.text, blocks)


def render_result(session_id: str, state: State, number: int) -> list[Piece]:
    """Render a run's result of this number, from 1: its diff, summary and checks. Only the newest has Publish."""
    finished = state.results[number - 1]
    speaker = ANVIL if ROLES[state.started.agent].leads_run else None
    heading = OUTCOMES[finished.outcome]
    if finished.outcome == "success" and not all(check.passed for check in finished.checks):
        heading = UNCONFIRMED_SUCCESS
    *earlier, last = render_prose(f"**{heading}**\n\n{finished.summary}", speaker)
    assert isinstance(last, SlackMessage)
    notes = [f"{'✅' if check.passed else '⚠️'} {check.text.replace('`', '')}" for check in finished.checks]
    notes += [f"⚠️ {remark}" for remark in finished.remarks]
    blocks = [*last.blocks, *map(build_small_print, notes[:20])]
    files = []
    if finished.diff:
        files.append(File("changes.diff", "changes.diff", finished.diff))
        blocks.append(build_small_print(_describe_diff(finished.diff)))
        if number == len(state.results):
            blocks.append(build_action_row(build_publish_button(session_id, state, number, style="primary")))
    return [*files, *earlier, SlackMessage(last.text, blocks, speaker)]


def _describe_diff(diff: str) -> str:
    """Say how many files a diff changes, and how many lines it adds and removes."""
    files = len(re.findall(r"^diff --git ", diff, re.MULTILINE))
    added = len(re.findall(r"^\+(?!\+\+ )", diff, re.MULTILINE))
    removed = len(re.findall(r"^-(?!-- )", diff, re.MULTILINE))
    return f"{format_count(files, 'file')} changed, +{added} −{removed}"


def render_publication(state: State, event: ev.Published) -> SlackMessage:
    """Render the news of a publication: a link to its pull request, or the branch's name if it has none."""
    if event.number and event.url:
        return _render_published_pull_request(state, event, event.url)
    text = f"{event.person.name} published the branch {event.branch} to {event.repo}."
    markup = f"🚀 {escape_and_clip(text, 800)}"
    if not event.url:
        return SlackMessage(text, [build_section(markup)])
    label = f"Open the {event.kind}"
    if event.kind == "compare":
        label = "Compare it and open a pull request"
    return SlackMessage(f"{text} {event.url}", [build_section(f"{markup} {format_link(event.url, label)}")])


def _render_published_pull_request(state: State, event: ev.Published, url: str) -> SlackMessage:
    """Render who published which pull request. Its repository is named unless it is the one on the card."""
    name = f"{event.kind} {event.number}"
    markup = f"🚀 {escape_and_clip(event.person.name, 200)} published {format_link(url, name)}"
    if event.checkout != next(iter(state.checkouts), None):
        markup += f" in {escape_and_clip(event.repo, 200)}"
    return SlackMessage(f"{event.person.name} published {name} in {event.repo}. {url}", [build_section(markup)])


def render_task_tree(state: State) -> SlackMessage:
    header = task_tree.format_header(state.plan)
    # Leading spaces alone are too faint a sign of depth, and a client may trim them.
    tree = "\n".join(line.replace(task_tree.INDENT, "│\u2003") for line in task_tree.render_lines(state.plan))
    legend = "  ".join(f"{colour} {priority}" for priority, colour in task_tree.PRIORITY_COLOURS.items())
    return SlackMessage(
        header, [build_section(f"*{header}*"), *build_paragraphs(tree), build_small_print(f"Priority: {legend}")]
    )
