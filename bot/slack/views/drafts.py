"""A draft in the thread: its files, what it is, what changed, and its buttons."""

import re
from collections.abc import Sequence

from bot.agent.state.histories import Draft
from bot.agent.state.session_state import State
from bot.agent.state.signing import count_missing_signatures, list_awaited_approvers
from bot.documents.kinds import DOCUMENT_KINDS, parse_document
from bot.drafts.destination import get_destination_name
from bot.register.names import get_record_basename
from bot.repository.repo import Repo
from bot.sessions.start.handover import has_plan_to_hand_off
from bot.slack.text import escape_all_but_code, escape_and_clip
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    build_action_row,
    build_button,
    build_markdown,
    build_menu,
    build_mrkdwn,
    build_option,
    build_paragraph,
    build_paragraphs,
    build_section,
    build_small_print,
    encode_action,
    format_link,
    format_mentions,
)
from bot.slack.views.publishing import build_publish_button
from bot.wording import clip_to_line, format_code_block, format_count, join_with_and, remove_backticks
from storage import events as ev
from storage.values import Json

MAX_GIST_CHARS = 500
MAX_STANCES_SHOWN = 8
MAX_MENTIONS = 50
MAX_INLINE_DIFF_CHARS = 2_500
"""A longer one comes as a file."""
SENTENCE_BREAK = re.compile(r"(?<=[\w`)\]]{2}\.)(?<!\bvs\.)\s+(?=[A-Z])")
NAMING_THE_RECORD = re.compile(r"(?:This adds|Adds) (?:ADR|PRD)[ -]?\d*: +(?=\S)")
"""How a summary may open. The pull request needs that, but in the thread the heading above has just said it."""


def render_draft(session_id: str, state: State, version: int) -> list[Piece]:
    """Render one version of the document: its files, then a message about it. Only the newest has buttons."""
    entry = state.drafts[version - 1]
    is_newest = version == len(state.drafts)
    drafted = entry.drafted
    blocks = [build_markdown(f"**{escape_all_but_code(drafted.heading)}**", 2_000)]
    summary = drafted.summary
    if is_newest and entry.edit:
        summary = "not read by a second reader since the edit"
        blocks.append(build_paragraph(f"Edited on its branch, as shown below. It now opens: {entry.edit.gist}"))
    elif is_newest and (gist := _summarize_decision(drafted)):
        blocks.append(build_markdown(gist, 2_000))
    blocks.append(build_small_print(f"{summary} · version {version}"))
    if is_newest and (place := _describe_place(state, drafted)):
        blocks.append(build_small_print(place))
    if drafted.changes or version > state.following.merged_versions + 1:
        blocks += _render_list("What changed:", drafted.changes or ["Nothing"])[:3]
    if 0 < len(drafted.diff) <= MAX_INLINE_DIFF_CHARS:
        blocks.append(build_markdown(format_code_block(drafted.diff, "diff")))
    if problems := [*drafted.report.get("problems", []), *drafted.report.get("objections", [])]:
        blocks += _render_list("⚠️ Unverified:", problems)[:2]
    for heading, notes in {"Not done:": drafted.remarks, "Other files:": drafted.left_to_tools}.items():
        if notes:
            blocks += _render_list(heading, [remove_backticks(note) for note in notes])[:2]
    blocks += _render_new_positions(state, version)
    if is_newest:
        blocks += [*_render_sign_off(state), _render_status(session_id, entry)]
        blocks.append(build_action_row(*_build_buttons(session_id, state)))
    else:
        blocks.append(build_small_print(_describe_replacement(entry)))
    return [*_build_files(drafted), SlackMessage(f"{remove_backticks(drafted.heading)} · {summary}", blocks)]


def render_approval(event: ev.Approved, signers: Sequence[str]) -> list[Piece]:
    """Render the accepted document's file, and a line that says who approved it."""
    text = f"✓ {join_with_and(signers) or event.person.name} approved version {event.version}. It is Accepted."
    return [render_accepted_file(event), SlackMessage(text, [build_paragraph(text)])]


def render_accepted_file(event: ev.Approved) -> File:
    name = get_record_basename(event.path)
    return File(name, f"{name} (accepted)", event.markdown)


def render_rejection(event: ev.Rejected) -> list[Piece]:
    """Render the rejected document's file, and a line that says who rejected it and why."""
    text = f"✕ {join_with_and(event.names)} rejected version {event.version}: {event.reason}"
    name = get_record_basename(event.path)
    return [File(name, f"{name} (rejected)", event.markdown), SlackMessage(text, build_paragraphs(text))]


def render_issue(event: ev.IssuePosted) -> SlackMessage:
    """Render the news that a plan was handed off, with a link to its issue."""
    markup = f"📋 {escape_and_clip(event.news, 800)} {format_link(event.url, 'Open the issue')}"
    return SlackMessage(event.news, [build_section(markup)])


def render_issue_file(event: ev.IssueWritten) -> list[Piece]:
    """Render the issue that could not be posted as a file, and a line that says what to do with it."""
    text = f"{event.person.name} handed the plan off as a file. Give it to a coding agent, or paste it into an issue."
    return [File(event.name, event.name, event.text), SlackMessage(text, [build_paragraph(text)])]


def _render_new_positions(state: State, version: int) -> list[Json]:
    """Mention those whose position is new in this version or is put differently, so that they can correct it."""
    positions = state.drafts[version - 1].drafted.report.get("positions", [])
    before = []
    if version > 1:
        before = state.drafts[version - 2].drafted.report.get("positions", [])
    new = [position for position in positions if position not in before]
    if not new:
        return []
    lines = [
        f"{format_mentions([each['user']])} {escape_and_clip(each['stance'], 120)}" for each in new[:MAX_STANCES_SHOWN]
    ]
    lines.append(format_mentions(dict.fromkeys(each["user"] for each in new[MAX_STANCES_SHOWN:MAX_MENTIONS])))
    intro = "This draft quotes you. If it has your position wrong, reply here."
    return [build_section("\n".join([intro, *lines]).strip())]


def _render_sign_off(state: State) -> list[Json]:
    """Render who has signed, who is awaited, and whose concerns are open."""
    entry = state.drafts[-1]
    facts = []
    if entry.conclusion:
        return []
    if entry.signatures:
        facts.append(
            escape_and_clip(f"✓ Signed by {join_with_and(each.name for each in entry.signatures.values())}", 1_000)
        )
    if people := list_awaited_approvers(state):
        how_many = ""
        if count_missing_signatures(state) < len(people):
            how_many = f"{count_missing_signatures(state)} of "
        facts.append(f"Awaiting {how_many}{format_mentions(person.id for person in people)}")
    if concerns := state.sign_off.open_concerns:
        authors = join_with_and(dict.fromkeys(concern.raised.person.name for concern in concerns))
        facts.append(escape_and_clip(f"✋ {format_count(len(concerns), 'open concern')}, from {authors}", 500))
    if not facts:
        return []
    return [build_small_print(build_mrkdwn(" · ".join(facts)))]


def _build_files(drafted: ev.Drafted) -> list[File]:
    name = get_record_basename(drafted.path)
    files = [File(name, name, drafted.markdown)]
    if drafted.description:
        files.append(File("pull-request.txt", "The pull request's description, and notes", drafted.description))
    if len(drafted.diff) > MAX_INLINE_DIFF_CHARS:
        files.append(File("revision.diff", f"Changes since version {drafted.version - 1}", drafted.diff))
    return files


def _describe_place(state: State, drafted: ev.Drafted) -> str:
    """Say where the document goes, which record it takes after, and which code it governs."""
    sentences = []
    destination = get_destination_name(state, parse_document(drafted.kind, drafted.document))
    if destination and state.checkouts[destination].inherited_as:
        repo = Repo.model_validate(state.checkouts[destination].repo)
        sentences.append(f"It is the organisation's decision, so Publish sends it to {repo.name}.")
    if drafted.form:
        sentences.append(f"{drafted.path}, {drafted.form}.")
    if len(DOCUMENT_KINDS[drafted.kind].record_titles(parse_document(drafted.kind, drafted.document))) > 1:
        sentences.append(f"The file above holds them all. Publish adds each as its own record, from {drafted.path} on.")
    if globs := DOCUMENT_KINDS[drafted.kind].scope(parse_document(drafted.kind, drafted.document)):
        sentences.append(f"Applies to {clip_to_line(', '.join(globs), 500)}.")
    return " ".join(sentences)


def _describe_replacement(entry: Draft) -> str:
    replaced = f"Replaced by version {entry.drafted.version + 1}"
    if entry.signatures:
        return f"{replaced}, which needs approving again"
    return replaced


def _render_status(session_id: str, entry: Draft) -> Json:
    """Render the status with Approve beside it, so that an approval changes this line and moves no other button."""
    approve = None
    if not entry.conclusion:
        approve = build_button("Approve", "verdict", session_id, entry.drafted.version, "approve", style="primary")
    return build_paragraph(_describe_status(entry), approve)


def _describe_status(entry: Draft) -> str:
    if entry.rejection:
        return f"Rejected by {join_with_and(entry.rejection.names)}"
    if entry.approvals:
        return f"Accepted · approved by {', '.join(person.name for person in entry.signatures.values())}"
    return "Proposed"


def _summarize_decision(drafted: ev.Drafted) -> str:
    """Say what Approve would agree to, for someone who has not opened the file."""
    kind = DOCUMENT_KINDS[drafted.kind]
    document = parse_document(drafted.kind, drafted.document)
    if reason := kind.rejection(document):
        text = f"Approving records this as Rejected: {reason}"
    else:
        # The rest of the summary is for the pull request's reviewers.
        first_sentence = SENTENCE_BREAK.split(document.summary)[0]
        text = _drop_record_name(first_sentence) or kind.gist(document)
    first_paragraph, _, _ = text.strip().partition("\n\n")
    return clip_to_line(first_paragraph, MAX_GIST_CHARS)


def _drop_record_name(summary: str) -> str:
    """Take an opening such as "Adds ADR 2:" off a summary. A plain word that then comes first gets a capital."""
    opening = NAMING_THE_RECORD.match(summary)
    if opening is None:
        return summary
    return re.sub(r"^[a-z-]+(?=,? )", lambda word: word[0].capitalize(), summary[opening.end() :])


def _render_list(heading: str, lines: list[str]) -> list[Json]:
    return build_paragraphs("\n".join([heading, *(f"• {line}" for line in lines)]))


def _build_buttons(session_id: str, state: State) -> list[Json]:
    entry = state.drafts[-1]
    drafted = entry.drafted
    ids = session_id, drafted.version
    buttons = []
    more = []
    if not entry.rejection:
        more.append(build_option("Raise a concern", encode_action("reason_form", *ids, "concern")))
        more.append(build_option("Reject", encode_action("reason_form", *ids, "reject")))
    buttons.append(build_button("Revise", "revise", *ids))
    if state.checkouts:
        style = "primary" if entry.conclusion else None
        buttons.append(build_publish_button(session_id, state, drafted.version, style=style))
    if (handover := DOCUMENT_KINDS[drafted.kind].handover) and not entry.is_turned_down:
        buttons.append(build_button(handover.button, "follow_up", *ids))
    if has_plan_to_hand_off(entry):
        buttons.append(build_publish_button(session_id, state, drafted.version, action="hand_off"))
    return [*buttons, build_menu(*more, build_option("Export as PDF", encode_action("pdf", session_id)))]
