"""`/codeplot memory`: what later sessions in a channel are told, and forgetting it."""

from functools import partial

from bot.errors import Problem
from bot.slack.archive.listing import memory_lines, turn_pages
from bot.slack.archive.modals import open_modal, refill
from bot.slack.archive.registers import Registers
from bot.slack.archive.visibility import can_see
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command
from bot.slack.views.blocks import button, modal, paragraph, small
from storage import memory
from storage.values import Json

PAGE = 25
NOTHING = "Nothing is remembered here. Approved decisions, and facts that you tell a session to remember, will be."
INTRO = "Later sessions in this channel, on the same repository, are told this."


async def command(slack: Slack, command: Command) -> None:
    """Open the channel's memories in a modal."""
    await open_modal(slack, command, partial(_view, slack, command.user, command.channel, 0))


async def turn(slack: Slack, click: Click) -> None:
    channel, page = click.arguments
    refill(slack, click, partial(_view, slack, click.user, channel, int(page)))


async def forget(slack: Slack, click: Click) -> None:
    channel, page, memory_id = click.arguments
    await slack.directory.member(click.user, "change a channel's memory")
    refill(slack, click, partial(_view, slack, click.user, channel, int(page), forgetting=int(memory_id)))


async def _view(slack: Slack, user: str, channel: str, page: int, forgetting: int | None = None) -> Json:
    """Build a page of the channel's memories, after deleting the one whose id is `forgetting`, if given."""
    db = slack.services.db
    if not await can_see(slack, user, channel):
        raise Problem(NOTHING)
    if forgetting is not None:
        await db.write(memory.forget, channel, forgetting)
    found = await db.read(memory.find, [channel], limit=(page + 1) * PAGE + 1)
    page = min(page, max(len(found) - 1, 0) // PAGE)
    blocks = [small(INTRO) if found else paragraph(NOTHING)]
    shown = found[page * PAGE : (page + 1) * PAGE]
    statuses = await Registers(slack).standings(shown)
    for each in shown:
        control = button("Forget", "forget", channel, page, each.id, confirm="Later sessions will not be told this.")
        blocks += memory_lines(slack, each, control, statuses.get(each.id, "approved"))
    return modal("Memory", [*blocks, *turn_pages(page, len(found) > (page + 1) * PAGE, "memory", channel)])
