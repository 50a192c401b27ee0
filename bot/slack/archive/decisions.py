"""`/codeplot decisions`: the register of a channel's repository, and search across its records and the threads."""

from functools import partial
from urllib.parse import quote

from bot.errors import Problem
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.entry import RecordEntry
from bot.register.register import STATUSES, Register, format_full_name, format_short_name
from bot.repository.reading.snapshot import Snapshot
from bot.sessions.archive.query import build_excerpt
from bot.sessions.channel_access import read_channel_register
from bot.sessions.start.create import choose_repo
from bot.sessions.start.sequels import GUARD_THIS
from bot.sessions.watch.compliance import read_governed_compliance
from bot.slack.archive.listing import (
    build_heading,
    read_page_number,
    render_page_buttons,
    render_session,
    render_thread_link,
)
from bot.slack.archive.modals import open_loading_modal, replace_view
from bot.slack.archive.record_filter import RecordFilter, read_chosen_filter, render_filter, split_typed_filter
from bot.slack.archive.record_text import identify_record, render_record_text
from bot.slack.archive.visibility import list_visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command, read_carried_values
from bot.slack.views.blocks import (
    build_action_row,
    build_button,
    build_modal,
    build_mrkdwn,
    build_paragraph,
    build_small_print,
    format_link,
)
from bot.wording import clip, format_count, remove_backticks
from bot.workspace.decision_status import is_awaiting_merge, list_discussion_kinds, read_document_outcomes
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.other_threads import drop_closed_threads
from storage import channels, memory, nearest, publications
from storage.values import UNDER_REVIEW, Json

PAGE_SIZE = 15
MAX_UNMERGED_SHOWN = 8
STATUS_ICONS = {
    "accepted": "✅",
    "proposed": "📝",
    "rejected": "⛔",
    "deprecated": "🕸️",
    "superseded": "⏭️",
    "unknown": "📄",
}
NO_RECORDS = "It has no decision records yet. Type /codeplot survey for past decisions, or /codeplot dev for a new one."


async def handle_command(slack: Slack, command: Command) -> None:
    """Open the register in a modal, filtered by the status and dates or searched for the words that were typed."""
    await slack.directory.require_member(command.user, "read the register")
    await slack.directory.require_channel(command.channel)
    words, chosen = split_typed_filter(slack.services.redactor.redact_typed(command.text)[:300])
    await open_loading_modal(
        slack, command, partial(_build_view, slack, command.user, command.channel, words, chosen, 0)
    )


async def open_register(slack: Slack, click: Click) -> None:
    """Open a channel's register in a modal, from Browse on App Home."""
    build = partial(_build_view, slack, click.user, click.arguments[0], "", RecordFilter(), 0)
    await open_loading_modal(slack, click, build)


async def refresh_register(slack: Slack, click: Click) -> None:
    """Show the register again after its filter was changed, or a page turned."""
    carried = read_carried_values(click.view or {})
    chosen = read_chosen_filter(click)
    page = read_page_number(click)
    replace_view(
        slack, click, partial(_build_view, slack, click.user, carried["channel"], carried["words"], chosen, page)
    )


async def open_record(slack: Slack, click: Click) -> None:
    """Open a record's whole text in a modal, from Read."""
    channel, record_id = click.arguments
    await open_loading_modal(slack, click, partial(_build_record_view, slack, click.user, channel, record_id, 0))


async def turn_record_page(slack: Slack, click: Click) -> None:
    channel, record_id, page = click.arguments
    replace_view(slack, click, partial(_build_record_view, slack, click.user, channel, record_id, int(page)))


async def _read_register(slack: Slack, user: str, visible: set[str], channel: str) -> tuple[InheritedSources, Register]:
    """Read the register of a channel's repository for a person. Raises Problem if they may not see it."""
    services = slack.services
    await slack.directory.require_member(user, "read the register")
    repo = None
    if channel in visible:
        repo = await choose_repo(services, await services.db.read(channels.get, channel))
    if repo is None:
        raise Problem("This channel has no repository. Set one with /codeplot repo.")
    return await read_channel_register(services, channel, repo)


async def _build_record_view(slack: Slack, user: str, channel: str, record_id: str, page: int) -> Json:
    """Build one page of a record's text, as it is in the repository now."""
    inherited, register = await _read_register(slack, user, await list_visible_channels(slack, user), channel)
    redact = slack.services.redactor.redact

    def render() -> Json:
        entry = next((entry for entry in register.entries if identify_record(entry) == record_id), None)
        if entry is None:
            raise Problem("That record is no longer in the register. It may have been renamed.")
        head = [build_heading(redact(format_full_name(entry))), _render_facts(slack, inherited, register, entry)]
        head += _render_guard_row(channel, inherited, entry)
        return render_record_text(head, redact(entry.problem or register.read_text(entry)), channel, record_id, page)

    return await run_on_heavy_thread(render)


async def _build_view(slack: Slack, user: str, channel: str, words: str, chosen: RecordFilter, page: int) -> Json:
    """Build one page of the register: records, and threads if words are searched for, then the unmerged drafts."""
    services = slack.services
    visible = await list_visible_channels(slack, user)
    inherited, register = await _read_register(slack, user, visible, channel)
    snapshot = inherited.own
    compliance = await read_governed_compliance(services, channel, snapshot)
    threads = []
    if words and not chosen.is_set:  # A thread has neither a status nor a record's date.
        threads = await _find_threads(slack, visible, channel, inherited, words)
    found = await _rank_records_and_threads(register, threads, words, chosen)

    blocks = [build_paragraph(summarize_register(inherited, register))]
    if compliance:
        blocks.append(build_paragraph(compliance.describe_overall()))
    blocks += render_filter(chosen, register.entries)
    if words:
        blocks.append(build_paragraph(f"Best first, for: {words}"))
    for each in found[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]:
        if isinstance(each, RecordEntry):
            blocks += render_record(slack, channel, inherited, register, each)
            if compliance and (where := compliance.describe_record(each.name)):
                blocks.append(build_small_print(where))
            blocks += _render_guard_row(channel, inherited, each)
        else:
            passage = services.redactor.redact(each.passages[0])
            blocks += render_session(slack, each.row, build_excerpt(passage, words))
    if not found and (words or register.entries):
        blocks.append(build_paragraph("Nothing matches. /codeplot ask also looks in the code and its history."))
    blocks += render_page_buttons(page, len(found) > (page + 1) * PAGE_SIZE, "register", "page")
    if not (words or chosen.is_set or page):
        blocks += await _render_unmerged_drafts(slack, visible, snapshot, register)
    return build_modal("Decisions", blocks, channel=channel, words=words)


def list_newest_first(entries: list[RecordEntry]) -> list[RecordEntry]:
    """List a repository's own records, newest first, and then the inherited ones."""
    newest_first = entries[::-1]
    return sorted(newest_first, key=lambda entry: entry.source or "")


async def _find_threads(
    slack: Slack, visible: set[str], channel: str, inherited: InheritedSources, words: str
) -> list[nearest.NearSession]:
    """Find the threads that bear on the words of a search."""
    db = slack.services.db
    threads = await db.read(nearest.find_nearest_sessions, visible, list_discussion_kinds(), words, PAGE_SIZE)
    return await db.read(drop_closed_threads, threads, channel, inherited)


async def _rank_records_and_threads(
    register: Register, threads: list[nearest.NearSession], words: str, chosen: RecordFilter
) -> list[RecordEntry | nearest.NearSession]:
    """List the records, newest first, or rank them for `words`, with the threads among them."""
    if not words:
        return [*list_newest_first(chosen.keep_matching(register.entries))]
    if not threads:
        return [*chosen.keep_matching(await run_on_heavy_thread(register.list_records, words))]
    texts = [(thread.row.title, " ".join(thread.passages)) for thread in threads]
    ranked = await run_on_heavy_thread(register.rank_with_other_texts, words, texts)
    # A number stands for the text at that index.
    return [threads[each] if isinstance(each, int) else each for each in ranked]


def summarize_register(inherited: InheritedSources, register: Register) -> str:
    """Name the repository and its commit, count its records by status, and say what it inherits or is missing."""
    sources = [
        f"It inherits `{name}` from {opened.folder or opened.snapshot.repo.name} @ {opened.snapshot.commit[:7]}."
        for name, opened in inherited.opened.items()
    ]
    return clip("\n".join([_count_records(inherited.own, register), *inherited.describe_problems(), *sources]), 2_900)


def _count_records(snapshot: Snapshot, register: Register) -> str:
    where = f"{snapshot.repo.name} @ {snapshot.commit[:7] or 'no commit'}"
    if not register.entries:
        return f"{where}. {NO_RECORDS}"
    counts = {status: len(register.list_records(status=status)) for status in STATUSES}
    return f"{where}: " + ", ".join(f"{number:,} {status}" for status, number in counts.items() if number)


def render_record(
    slack: Slack, channel: str, inherited: InheritedSources, register: Register, entry: RecordEntry
) -> list[Json]:
    """Render a decision record as an item of a list, with Read."""
    text = slack.services.redactor.redact(
        f"{STATUS_ICONS[entry.status]} {clip(format_full_name(entry), 200)}\n{entry.gist}".rstrip()
    )
    read = build_button("Read", "record", channel, identify_record(entry))
    return [build_paragraph(text, read), _render_facts(slack, inherited, register, entry)]


def _render_facts(slack: Slack, inherited: InheritedSources, register: Register, entry: RecordEntry) -> Json:
    """Render a record's status, date, deciders, relations and link, as a line of small print."""
    facts = [register.describe_status(entry), str(entry.date or ""), clip(", ".join(entry.deciders), 150)]
    for relation, paths in (
        ("supersedes", entry.supersedes),
        ("amends", entry.amends),
        ("amended by", entry.amended_by),
    ):
        if paths:
            facts.append(f"{relation} {', '.join(format_short_name(register.by_name[path]) for path in paths[:5])}")
    url = inherited.build_record_link(entry)
    source: str | Json = entry.name
    if url:
        source = build_mrkdwn(format_link(url, entry.name))
    return build_small_print(slack.services.redactor.redact(" · ".join(filter(None, facts))), source)


def _render_guard_row(channel: str, inherited: InheritedSources, entry: RecordEntry) -> list[Json]:
    """Render Guard this, for a record that is in force."""
    if not entry.in_force:
        return []
    return [build_action_row(_build_guard_button(channel, inherited, entry))]


def _build_guard_button(channel: str, inherited: InheritedSources, entry: RecordEntry) -> Json:
    """Build Guard this. An inherited record is guarded in its own repository, for all that inherit it."""
    snapshot, _ = inherited.locate_record(entry)
    repo, name = inherited.locate_record_name(entry.name)
    if snapshot is inherited.own:
        return build_button(GUARD_THIS, "guard_record", channel, snapshot.commit[:12], name)
    address = quote(repo.url), quote(repo.ref or "")
    return build_button(GUARD_THIS, "guard_source", channel, snapshot.commit[:12], *address, name)


async def _render_unmerged_drafts(
    slack: Slack, visible: set[str], snapshot: Snapshot, register: Register
) -> list[Json]:
    """Render Codeplot's drafts that were published or approved, and are not in the repository."""
    db = slack.services.db
    key = snapshot.repo.key
    drafts: dict[str, list[Json]] = {}
    for each in await db.read(publications.list_for_repo, key, UNDER_REVIEW):
        if each.channel in visible and is_awaiting_merge(each, register):
            links = render_thread_link(slack, each.channel, each.thread)
            if each.url:
                links.insert(0, build_mrkdwn(format_link(each.url, "Pull request")))
            facts = build_small_print(f"Under review: {each.state}", *links)
            drafts[each.session_id] = [build_paragraph(remove_backticks(each.title)), facts]
    approved = await db.read(memory.find, visible, repo=key, kind="decision")
    found = await db.read(read_document_outcomes, approved)
    for remembered in approved:
        trail = found.get(remembered.id)
        if trail and trail.is_a_record and trail.find_record(register) is None:
            facts = build_small_print(
                trail.describe_status(register), *render_thread_link(slack, remembered.channel, remembered.thread)
            )
            drafts.setdefault(remembered.session_id, [build_paragraph(remove_backticks(trail.title)), facts])
    if not drafts:
        return []
    blocks = [
        build_heading("Not merged"),
        *(block for lines in list(drafts.values())[:MAX_UNMERGED_SHOWN] for block in lines),
    ]
    if len(drafts) > MAX_UNMERGED_SHOWN:
        blocks.append(build_small_print(f"And {format_count(len(drafts) - MAX_UNMERGED_SHOWN, 'older one')}."))
    return blocks
