"""App Home: what waits on whom, what is going on, and what was decided."""

import asyncio
from functools import partial

from bot.sessions.archive.waiting import describe_waits
from bot.slack.archive.decisions import list_newest_first, render_record, summarize_register
from bot.slack.archive.listing import build_heading, render_memory, render_session
from bot.slack.archive.modals import update_home
from bot.slack.archive.registers import ChannelRegister, RegisterReader
from bot.slack.archive.search import FIRST_STEPS, render_search_form
from bot.slack.archive.visibility import list_own_channels, list_visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click
from bot.slack.views.blocks import DIVIDER, build_action_row, build_button, build_paragraph, build_small_print
from bot.wording import clip_to_line
from storage import archive, memory
from storage.values import Json

MAX_WAITING = 15
MAX_ACTIVE = 10
MAX_DECISIONS = 6
MAX_REPOSITORIES = 3
MAX_RECORDS_PER_REPOSITORY = 3
WELCOME = "I read your repository, interview your team one question at a time, and write down what you decide."


async def handle_home_opened(slack: Slack, event: Json) -> None:
    if event.get("tab") == "home":
        update_home(slack, event["user"], partial(_build_home, slack, event["user"]))


async def return_to_home(slack: Slack, click: Click) -> None:
    update_home(slack, click.user, partial(_build_home, slack, click.user))


async def _build_home(slack: Slack, user: str) -> Json:
    """Build a person's App Home from the channels that they may see."""
    db = slack.services.db
    channels = await list_visible_channels(slack, user)
    waiting = await db.read(archive.list_waiting_for, channels, slack.name, user, MAX_WAITING)
    listed = {found.row.id for found in waiting}
    active = [
        row
        for row in await db.read(archive.list_active, channels, slack.name, MAX_WAITING + MAX_ACTIVE)
        if row.id not in listed
    ][:MAX_ACTIVE]
    waits = await db.read(describe_waits, [*listed, *(row.id for row in active)])
    decisions = await db.read(memory.find, channels, kind="decision", limit=MAX_DECISIONS)
    viewer = await slack.look_up_person(user)
    registers = RegisterReader(slack, viewer)
    own_channel_ids = []
    if not viewer.guest:
        own_channel_ids = sorted(await list_own_channels(slack, user))
    statuses, channel_registers = await asyncio.gather(
        registers.find_decision_statuses(decisions), registers.read_channel_registers(own_channel_ids, MAX_REPOSITORIES)
    )

    blocks = []
    if not (waiting or active or decisions):
        blocks.append(build_paragraph(f"{WELCOME}\n{FIRST_STEPS} Invite me there first, with /invite @Codeplot."))
    # On a phone the filters fill the first screen, so they go below what waits.
    box, filters = render_search_form(archive.Query(), with_box=True)
    blocks.append(box)
    items = [
        render_session(slack, found.row, f"{clip_to_line(found.passage, 300)}\n{waits[found.row.id]}".strip())
        for found in waiting
    ]
    blocks += _render_section("Waiting for you", items, when_empty="Nothing waits for you.")
    items = [render_session(slack, row, waits[row.id]) for row in active]
    none_active = "No others are under way." if waiting else "None is under way."
    blocks += _render_section("Active sessions", items, when_empty=none_active)
    items = [
        render_memory(slack, found, build_button("Open", "read", found.session_id), statuses.get(found.id, "approved"))
        for found in decisions
    ]
    blocks += _render_section("Recent decisions", items, when_empty="Approved ADRs and PRDs appear here.")
    if channel_registers:
        blocks += [DIVIDER, build_heading("Decision records")]
        for channel_register in channel_registers:
            blocks += _render_register(slack, channel_register)
    more = build_action_row(build_button("All sessions", "find", "page", 0), build_button("Statistics", "stats"))
    return {"blocks": [*blocks, DIVIDER, build_heading("Browse"), filters, more]}


def _render_section(title: str, items: list[list[Json]], *, when_empty: str) -> list[Json]:
    """Render a heading and its items, each of which is a few blocks."""
    if not items:
        return [DIVIDER, build_heading(title), build_small_print(when_empty)]
    return [DIVIDER, build_heading(title), *(block for item in items for block in item)]


def _render_register(slack: Slack, channel_register: ChannelRegister) -> list[Json]:
    """Render a repository's count of records, and its newest few."""
    channel, inherited, register = channel_register
    blocks = [build_paragraph(summarize_register(inherited, register), build_button("Browse", "decisions", channel))]
    for entry in list_newest_first(register.entries)[:MAX_RECORDS_PER_REPOSITORY]:
        blocks += render_record(slack, channel, inherited, register, entry)
    return blocks
