"""`/codeplot stats`: the figures of the sessions that a person can see."""

from bot.sessions.archive.statistics import compute_statistics, describe_statistics
from bot.slack.archive.listing import build_heading
from bot.slack.archive.modals import open_loading_modal
from bot.slack.archive.visibility import list_visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command
from bot.slack.views.blocks import build_modal, build_paragraph, build_small_print
from storage.values import Json


async def show_statistics(slack: Slack, source: Command | Click) -> None:
    async def build() -> Json:
        figures = await slack.services.db.report(compute_statistics, await list_visible_channels(slack, source.user))
        blocks = [build_small_print("In the channels that you can see.")]
        for title, lines in describe_statistics(figures).items():
            blocks += [build_heading(title), build_paragraph("\n".join(lines) or "None yet.")]
        return build_modal("Statistics", blocks)

    await open_loading_modal(slack, source, build)
