"""`/codeplot decisions`: the register of a channel's repository, and search across its records and the threads."""

import asyncio
from functools import partial

from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.register import STATUSES, Register, full_name, short_name
from bot.repository.reading.snapshot import Snapshot
from bot.sessions.archive.query import excerpt
from bot.sessions.channel_access import channel_register
from bot.sessions.start.create import repo_for
from bot.sessions.start.sequels import GUARD_THIS
from bot.slack.archive.listing import heading, place, read_page_number, session_lines, turn_pages
from bot.slack.archive.modals import open_modal, refill
from bot.slack.archive.visibility import visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command, carried_by
from bot.slack.views.blocks import (
    action_value,
    actions,
    button,
    choice,
    link,
    modal,
    mrkdwn,
    option,
    paragraph,
    plain,
    small,
)
from bot.wording import clip, count
from bot.workspace.decision_status import awaits_merge, discussing_kinds, trails
from storage import channels, memory, nearest, publications
from storage.values import UNDER_REVIEW, Json

PAGE = 15
UNMERGED = 8
ANY = "any"
MARKS = {"accepted": "✅", "proposed": "📝", "rejected": "⛔", "deprecated": "🕸️", "superseded": "⏭️", "unknown": "📄"}
NO_RECORDS = "It has no decision records yet. Type /codeplot dev to write the first."


async def command(slack: Slack, command: Command) -> None:
    """Open the register in a modal, filtered by the status or searched for the words that were typed."""
    await slack.directory.member(command.user, "read the register")
    await slack.directory.require_channel(command.channel)
    words = slack.services.redactor.redact_typed(command.text)[:300]
    status = ""
    if words.lower() in STATUSES:
        status = words.lower()
        words = ""
    await open_modal(slack, command, partial(_view, slack, command.user, command.channel, words, status, 0))


async def browse(slack: Slack, click: Click) -> None:
    """Open a channel's register in a modal, from Browse on App Home."""
    await open_modal(slack, click, partial(_view, slack, click.user, click.arguments[0], "", "", 0))


async def turn(slack: Slack, click: Click) -> None:
    """Show the register again after its filter was changed, or a page turned."""
    carried = carried_by(click.view or {})
    status = str(click.values.get(action_value("register", "status")) or ANY).replace(ANY, "")
    page = read_page_number(click)
    refill(slack, click, partial(_view, slack, click.user, carried["channel"], carried["words"], status, page))


async def _view(slack: Slack, user: str, channel: str, words: str, status: str, page: int) -> Json:
    """Build one page of the register: records, and threads if words are searched for, then the unmerged drafts."""
    services = slack.services
    visible = await visible_channels(slack, user)
    await slack.directory.member(user, "read the register")
    repo = None
    if channel in visible:
        repo = await repo_for(services, await services.db.read(channels.get, channel))
    if repo is None:
        raise Problem("This channel has no repository. Set one with /codeplot repo.")
    snapshot, register = await channel_register(services, channel, repo)

    found = await _find_records_and_threads(slack, visible, register, words, status)

    blocks = [paragraph(summary(snapshot, register)), actions(_status_filter(status))]
    if words:
        blocks.append(paragraph(f"Best first, for: {words}"))
    for each in found[page * PAGE : (page + 1) * PAGE]:
        if isinstance(each, RecordEntry):
            blocks += record_lines(slack, channel, snapshot, register, each)
        else:
            passage = services.redactor.redact(each.passages[0])
            blocks += session_lines(slack, each.row, excerpt(passage, words))
    if not found and (words or register.entries):
        blocks.append(paragraph("Nothing matches. /codeplot ask also looks in the code and its history."))
    blocks += turn_pages(page, len(found) > (page + 1) * PAGE, "register", "page")
    if not (words or status or page):
        blocks += await _unmerged(slack, visible, snapshot, register)
    return modal("Decisions", blocks, channel=channel, words=words)


async def _find_records_and_threads(
    slack: Slack, visible: set[str], register: Register, words: str, status: str
) -> list[RecordEntry | nearest.Near]:
    """List the records, newest first, or rank them for `words`. With no status, threads are ranked among them."""
    if not words:
        return [*reversed(register.listed(status=status))]
    threads = []
    if not status:
        threads = await slack.services.db.read(nearest.nearest, visible, discussing_kinds(), words, PAGE)
    if not threads:
        return [*await asyncio.to_thread(register.listed, words, status)]
    texts = [(thread.row.title, " ".join(thread.passages)) for thread in threads]
    ranked = await asyncio.to_thread(register.search_with, words, texts)
    # A number stands for the text at that index.
    return [threads[each] if isinstance(each, int) else each for each in ranked]


def summary(snapshot: Snapshot, register: Register) -> str:
    """Name the repository and its commit, and count its records by status."""
    where = f"{snapshot.repo.name} @ {snapshot.commit[:7] or 'no commit'}"
    if not register.entries:
        return f"{where}. {NO_RECORDS}"
    counts = {status: len(register.listed(status=status)) for status in STATUSES}
    return f"{where}: " + ", ".join(f"{number:,} {status}" for status, number in counts.items() if number)


def record_lines(slack: Slack, channel: str, snapshot: Snapshot, register: Register, entry: RecordEntry) -> list[Json]:
    """Render a decision record as an item of a list, with Guard this if it is in force."""
    guard = None
    if entry.in_force:
        guard = button(GUARD_THIS, "guard_record", channel, snapshot.commit[:12], entry.path)
    text = slack.services.redactor.redact(f"{MARKS[entry.status]} {clip(full_name(entry), 200)}\n{entry.gist}".rstrip())
    facts = [register.standing(entry), str(entry.date or ""), clip(", ".join(entry.deciders), 150)]
    for relation, paths in (
        ("supersedes", entry.supersedes),
        ("amends", entry.amends),
        ("amended by", entry.amended_by),
    ):
        if paths:
            facts.append(f"{relation} {', '.join(short_name(register.by_path[path]) for path in paths[:5])}")
    url = snapshot.repo.link(snapshot.commit, entry.path)
    source: str | Json = entry.path
    if url:
        source = mrkdwn(link(url, entry.path))
    return [paragraph(text, guard), small(" · ".join(filter(None, facts)), source)]


def _status_filter(chosen: str) -> Json:
    options = [option("Any status", ANY), *(option(status, status) for status in STATUSES)]
    element = choice(options, [ANY, *STATUSES].index(chosen or ANY))
    return element | {"action_id": action_value("register", "status"), "placeholder": plain("Status")}


async def _unmerged(slack: Slack, visible: set[str], snapshot: Snapshot, register: Register) -> list[Json]:
    """Render Codeplot's drafts that were published or approved, and are not in the repository."""
    db = slack.services.db
    key = snapshot.repo.key
    drafts: dict[str, list[Json]] = {}
    for each in await db.read(publications.of_repo, key, UNDER_REVIEW):
        if each.channel in visible and awaits_merge(each, register):
            links = place(slack, each.channel, each.thread)
            if each.url:
                links.insert(0, mrkdwn(link(each.url, "Pull request")))
            facts = small(f"Under review: {each.state}", *links)
            drafts[each.session_id] = [paragraph(each.title), facts]
    approved = await db.read(memory.find, visible, repo=key, kind="decision")
    found = await db.read(trails, approved)
    for remembered in approved:
        trail = found.get(remembered.session_id)
        if trail and trail.is_a_record and trail.record_in(register) is None:
            facts = small(trail.standing(register), *place(slack, remembered.channel, remembered.thread))
            drafts.setdefault(remembered.session_id, [paragraph(trail.title), facts])
    if not drafts:
        return []
    blocks = [heading("Not merged"), *(block for lines in list(drafts.values())[:UNMERGED] for block in lines)]
    if len(drafts) > UNMERGED:
        blocks.append(small(f"And {count(len(drafts) - UNMERGED, 'older one')}."))
    return blocks
