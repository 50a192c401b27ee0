"""A draft in the thread: its files, what it is, what changed, and its buttons."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.agent.state.records import Draft
from bot.agent.state.session_state import State
from bot.agent.state.signing import awaited, missing
from bot.documents.kinds import KINDS, parse_document
from bot.slack.text import escaped_within, literal
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    action_value,
    actions,
    button,
    markdown,
    mentions,
    menu,
    mrkdwn,
    option,
    paragraph,
    paragraphs,
    section,
    small,
)
from bot.wording import all_of, code_block, count, one_line
from storage import events as ev
from storage.values import Json

GIST = 300
STANCES_SHOWN = 8
MOST_MENTIONED = 50
LONGEST_DIFF = 2_500
"""A longer one comes as a file."""
FROM_A_PRIVATE_CHANNEL = (
    "This conversation is private, and the repository may not be. Publishing shows the draft, with its names and "
    "answers, to everyone who can read the repository."
)


def draft(session_id: str, state: State, version: int) -> list[Piece]:
    """Render one version of the document: its files, then a message about it. Only the newest has buttons."""
    entry = state.drafts[version - 1]
    is_newest = version == len(state.drafts)
    drafted = entry.drafted
    blocks = [markdown(f"**{literal(drafted.heading)}**", 2_000)]
    if is_newest and (gist := _gist(drafted)):
        blocks.append(markdown(gist, 2_000))
    blocks.append(small(f"{drafted.summary} · version {version} · {_status(entry, is_newest=is_newest)}"))
    if drafted.form:
        about_files = f"{drafted.path}, {drafted.form}."
        if drafted.description:
            about_files += " The second file goes into the pull request's description."
        blocks.append(small(about_files))
    if version > 1:
        blocks += _listed("What changed:", drafted.changes or ["Nothing"])[:3]
    if 0 < len(drafted.diff) <= LONGEST_DIFF:
        blocks.append(markdown(code_block(drafted.diff, "diff")))
    if problems := drafted.report.get("problems"):
        blocks += _listed("⚠️ Unverified:", problems)[:2]
    if drafted.remarks:
        blocks += _listed("Not done:", [remark.replace("`", "") for remark in drafted.remarks])[:2]
    blocks += _new_positions(state, version)
    if is_newest:
        blocks += _sign_off(state)
        blocks.append(actions(*_buttons(session_id, entry, can_publish=bool(state.checkouts))))
    return [*_files(drafted), SlackMessage(f"{drafted.heading} · {drafted.summary}", blocks)]


def approved(event: ev.Approved, signers: Sequence[str]) -> list[Piece]:
    """Render the accepted document's file, and a line that says who approved it."""
    text = f"✓ {all_of(signers) or event.person.name} approved version {event.version}. It is Accepted."
    name = PurePosixPath(event.path).name
    return [File(name, f"{name} (accepted)", event.markdown), SlackMessage(text, [paragraph(text)])]


def rejected(event: ev.Rejected) -> list[Piece]:
    """Render the rejected document's file, and a line that says who rejected it and why."""
    text = f"✕ {all_of(event.names)} rejected version {event.version}: {event.reason}"
    name = PurePosixPath(event.path).name
    return [File(name, f"{name} (rejected)", event.markdown), SlackMessage(text, paragraphs(text))]


def _new_positions(state: State, version: int) -> list[Json]:
    """Mention those whose position is new in this version or is put differently, so that they can correct it."""
    positions = state.drafts[version - 1].drafted.report.get("positions", [])
    before = []
    if version > 1:
        before = state.drafts[version - 2].drafted.report.get("positions", [])
    new = [position for position in positions if position not in before]
    if not new:
        return []
    lines = [f"{mentions([each['user']])} {escaped_within(each['stance'], 120)}" for each in new[:STANCES_SHOWN]]
    lines.append(mentions(dict.fromkeys(each["user"] for each in new[STANCES_SHOWN:MOST_MENTIONED])))
    intro = "This draft quotes you. If it has your position wrong, reply here."
    return [section("\n".join([intro, *lines]).strip())]


def _sign_off(state: State) -> list[Json]:
    """Render who has signed, who is awaited, and whose concerns are open."""
    entry = state.drafts[-1]
    facts = []
    if entry.conclusion:
        return []
    if entry.signatures:
        facts.append(escaped_within(f"✓ Signed by {all_of(each.name for each in entry.signatures.values())}", 1_000))
    if people := awaited(state):
        how_many = ""
        if missing(state) < len(people):
            how_many = f"{missing(state)} of "
        facts.append(f"Awaiting {how_many}{mentions(person.id for person in people)}")
    if concerns := state.open_concerns:
        authors = all_of(dict.fromkeys(concern.raised.person.name for concern in concerns))
        facts.append(escaped_within(f"✋ {count(len(concerns), 'open concern')}, from {authors}", 500))
    if not facts:
        return []
    return [small(mrkdwn(" · ".join(facts)))]


def _files(drafted: ev.Drafted) -> list[File]:
    name = PurePosixPath(drafted.path).name
    files = [File(name, name, drafted.markdown)]
    if drafted.description:
        files.append(File("pull-request.txt", "For the pull request's description", drafted.description))
    if len(drafted.diff) > LONGEST_DIFF:
        files.append(File("revision.diff", f"Changes since version {drafted.version - 1}", drafted.diff))
    return files


def _status(entry: Draft, *, is_newest: bool) -> str:
    if not is_newest:
        replaced = f"Replaced by version {entry.drafted.version + 1}"
        if entry.signatures:
            return f"{replaced}, which needs approving again"
        return replaced
    if entry.rejection:
        return f"Rejected by {all_of(entry.rejection.names)}"
    if entry.approvals:
        return f"Accepted · approved by {', '.join(person.name for person in entry.signatures.values())}"
    return "Proposed"


def _gist(drafted: ev.Drafted) -> str:
    """Say what Approve would agree to, for someone who has not opened the file."""
    kind = KINDS[drafted.kind]
    document = parse_document(drafted.kind, drafted.document)
    if reason := kind.rejection(document):
        text = f"Approving records this as Rejected: {reason}"
    else:
        text = kind.gist(document)
    first_paragraph, _, _ = text.strip().partition("\n\n")
    return one_line(first_paragraph, GIST)


def _listed(heading: str, lines: list[str]) -> list[Json]:
    return paragraphs("\n".join([heading, *(f"• {line}" for line in lines)]))


def _buttons(session_id: str, entry: Draft, *, can_publish: bool) -> list[Json]:
    drafted = entry.drafted
    ids = session_id, drafted.version
    buttons = []
    more = []
    if not entry.rejection:
        buttons.append(button("Approve", "verdict", *ids, "approve", style=None if entry.approvals else "primary"))
        more.append(option("Raise a concern", action_value("reason_form", *ids, "concern")))
        more.append(option("Reject", action_value("reason_form", *ids, "reject")))
    buttons.append(button("Revise", "revise", *ids))
    if can_publish:
        style = "primary" if entry.conclusion else None
        confirm = FROM_A_PRIVATE_CHANNEL if drafted.confirm_publish else None
        buttons.append(button("Publish", "verdict", *ids, "publish", style=style, confirm=confirm))
    if (handover := KINDS[drafted.kind].handover) and not entry.is_turned_down:
        buttons.append(button(handover.button, "follow_up", *ids))
    return [*buttons, menu(*more, option("Export as PDF", action_value("pdf", session_id)))]
