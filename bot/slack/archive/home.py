"""App Home: what waits for a person, what is going on, and what was decided."""

import asyncio
from functools import partial

from bot.slack.archive.decisions import record_lines, summary
from bot.slack.archive.listing import heading, memory_lines, session_lines
from bot.slack.archive.modals import publish_home
from bot.slack.archive.registers import Read, Registers
from bot.slack.archive.search import FIRST_STEPS, search_form
from bot.slack.archive.visibility import own_channels, visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click
from bot.slack.views.blocks import DIVIDER, actions, button, paragraph, small
from bot.wording import one_line
from storage import archive, memory
from storage.values import Json

WAITING = 15
ACTIVE = 10
DECISIONS = 6
REPOSITORIES = 3
NEWEST_RECORDS = 3
WELCOME = "I read your repository, interview your team one question at a time, and write down what you decide."


async def opened(slack: Slack, event: Json) -> None:
    if event.get("tab") == "home":
        publish_home(slack, event["user"], partial(_home, slack, event["user"]))


async def back(slack: Slack, click: Click) -> None:
    publish_home(slack, click.user, partial(_home, slack, click.user))


async def _home(slack: Slack, user: str) -> Json:
    """Build a person's App Home from the channels that they may see."""
    db = slack.services.db
    channels = await visible_channels(slack, user)
    waiting = await db.read(archive.waiting_for, channels, slack.name, user, WAITING)
    listed = {found.row.id for found in waiting}
    active = [
        row for row in await db.read(archive.active, channels, slack.name, WAITING + ACTIVE) if row.id not in listed
    ]
    decisions = await db.read(memory.find, channels, kind="decision", limit=DECISIONS)
    registers = Registers(slack)
    own_channel_ids = []
    if not (await slack.person(user)).guest:
        own_channel_ids = sorted(await own_channels(slack, user))
    statuses, channel_registers = await asyncio.gather(
        registers.standings(decisions), registers.of_channels(own_channel_ids, REPOSITORIES)
    )

    blocks = []
    if not (waiting or active or decisions):
        blocks.append(paragraph(f"{WELCOME}\n{FIRST_STEPS} Invite me there first, with /invite @Codeplot."))
    # On a phone the filters fill the first screen, so they go below what waits.
    box, filters = search_form(archive.Query(), with_box=True)
    blocks.append(box)
    items = [session_lines(slack, found.row, one_line(found.passage, 300)) for found in waiting]
    blocks += _render_section("Waiting for you", items, when_empty="Nothing waits for you.")
    items = [session_lines(slack, row) for row in active[:ACTIVE]]
    none_active = "No others are under way." if waiting else "None is under way."
    blocks += _render_section("Active sessions", items, when_empty=none_active)
    items = [
        memory_lines(slack, found, button("Open", "read", found.session_id), statuses.get(found.id, "approved"))
        for found in decisions
    ]
    blocks += _render_section("Recent decisions", items, when_empty="Approved ADRs and PRDs appear here.")
    if channel_registers:
        blocks += [DIVIDER, heading("Decision records")]
        for channel_register in channel_registers:
            blocks += _register_lines(slack, channel_register)
    more = actions(button("All sessions", "find", "page", 0), button("Statistics", "stats"))
    return {"blocks": [*blocks, DIVIDER, heading("Browse"), filters, more]}


def _render_section(title: str, items: list[list[Json]], *, when_empty: str) -> list[Json]:
    """Render a heading and its items, each of which is a few blocks."""
    if not items:
        return [DIVIDER, heading(title), small(when_empty)]
    return [DIVIDER, heading(title), *(block for item in items for block in item)]


def _register_lines(slack: Slack, channel_register: Read) -> list[Json]:
    """Render a repository's count of records, and its newest few."""
    channel, snapshot, register = channel_register
    blocks = [paragraph(summary(snapshot, register), button("Browse", "decisions", channel))]
    for entry in reversed(register.entries[-NEWEST_RECORDS:]):
        blocks += record_lines(slack, channel, snapshot, register, entry)
    return blocks
