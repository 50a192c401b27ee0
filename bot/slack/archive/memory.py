"""`/codeplot memory`: what later sessions in a channel are told, and forgetting it."""

from functools import partial

from bot.errors import Problem
from bot.slack.archive.listing import render_memory, render_page_buttons
from bot.slack.archive.modals import open_loading_modal, replace_view
from bot.slack.archive.registers import RegisterReader
from bot.slack.archive.visibility import may_see_channel
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command
from bot.slack.views.blocks import build_button, build_modal, build_paragraph, build_small_print
from storage import memory
from storage.values import Json

PAGE_SIZE = 25
NOTHING = "Nothing is remembered here. Approved decisions and runs will be, and so is “@Codeplot remember that …”."
INTRO = "Later sessions in this channel, on the same repository, are told this. Only runs are told of episodes."


async def handle_command(slack: Slack, command: Command) -> None:
    """Open the channel's memories in a modal."""
    await open_loading_modal(slack, command, partial(_build_view, slack, command.user, command.channel, 0))


async def turn_page(slack: Slack, click: Click) -> None:
    channel, page = click.arguments
    replace_view(slack, click, partial(_build_view, slack, click.user, channel, int(page)))


async def forget_memory(slack: Slack, click: Click) -> None:
    channel, page, memory_id = click.arguments
    await slack.directory.require_member(click.user, "change a channel's memory")
    replace_view(slack, click, partial(_build_view, slack, click.user, channel, int(page), forgetting=int(memory_id)))


async def _build_view(slack: Slack, user: str, channel: str, page: int, forgetting: int | None = None) -> Json:
    """Build a page of the channel's memories, after deleting the one whose id is `forgetting`, if given."""
    db = slack.services.db
    if not await may_see_channel(slack, user, channel):
        raise Problem(NOTHING)
    if forgetting is not None:
        await db.write(memory.forget, channel, forgetting)
    wanted = (page + 1) * PAGE_SIZE + 1
    # Episodes come last, since there is one for each run.
    found = await db.read(memory.find, [channel], limit=wanted)
    found += await db.read(memory.find, [channel], kind="episode", limit=wanted - len(found))
    page = min(page, max(len(found) - 1, 0) // PAGE_SIZE)
    blocks = [build_small_print(INTRO) if found else build_paragraph(NOTHING)]
    shown = found[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
    statuses = await RegisterReader(slack, await slack.look_up_person(user)).find_decision_statuses(shown)
    for each in shown:
        control = build_button(
            "Forget", "forget", channel, page, each.id, confirm="Later sessions will not be told this."
        )
        blocks += render_memory(slack, each, control, statuses.get(each.id, "approved"))
    return build_modal(
        "Memory", [*blocks, *render_page_buttons(page, len(found) > (page + 1) * PAGE_SIZE, "memory", channel)]
    )
