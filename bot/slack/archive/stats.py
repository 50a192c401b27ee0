"""`/codeplot stats`: the figures of the sessions that a person can see, and their dashboard in a direct message."""

import logging
import re
from dataclasses import replace
from datetime import UTC, datetime

from bot.agent.services import FrontEndUnavailable
from bot.errors import Problem
from bot.heavy_jobs import run_report_in_process
from bot.sessions.archive.dashboard.report import Report, build_report
from bot.sessions.archive.selection import Selection, parse_repo_choice, parse_since
from bot.sessions.archive.statistics import describe_statistics
from bot.slack.archive.listing import build_heading
from bot.slack.archive.modals import open_loading_modal
from bot.slack.archive.visibility import list_visible_channels, name_visible_channels
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command
from bot.slack.views.blocks import DIVIDER, build_modal, build_paragraph, build_small_print
from storage.values import Json

log = logging.getLogger(__name__)

HOW_TO_NARROW = "To narrow it, add a period, a repository or a channel: /codeplot stats 30d acme/shop #payments"
SENT = "I have sent you the dashboard in a direct message. Download it and open it in a browser to see the charts."
NOT_SENT = "I could not send you the dashboard in a direct message."
_OPTION_NAMES = ("--since", "--repo", "--channel", "--html")
"""The command line's. People who know it type them here too."""


async def show_statistics(slack: Slack, source: Command | Click) -> None:
    """Show the figures in a modal, and send the dashboard to the person who asked."""
    services = slack.services
    selection = Selection()
    channel = None
    if isinstance(source, Command):
        selection, channel = _read_request(services.redactor.redact_typed(source.text), source.channel)

    async def build() -> Json:
        narrowed = await _narrow_to_channels(slack, source.user, selection, channel)
        settings = services.settings
        report = await run_report_in_process(
            build_report, settings.database_url, settings.data_dir, narrowed, services.redactor
        )
        # A large archive takes a while to count.
        if not set(narrowed.channels or ()) <= await list_visible_channels(slack, source.user):
            raise Problem("The channels that you can see have changed just now. Please ask again.")
        return _render_report(slack, narrowed, report, await _send_dashboard(slack, source.user, report))

    await open_loading_modal(slack, source, build)


def _read_request(text: str, here: str) -> tuple[Selection, str | None]:
    """Read a period, a repository and a channel's name or id, in any order. Raises Problem."""
    period = []
    repos = []
    channels = []
    for word in text.replace("`", " ").split():
        if word.startswith("#"):
            channels.append(word[1:])
        elif word.lower() == "here":
            channels.append(here)
        elif "/" in word and not re.fullmatch(r"[\d/]+", word):
            repos.append(parse_repo_choice(word))
        elif word not in _OPTION_NAMES:
            period.append(word)
    if len(repos) > 1 or len(channels) > 1:
        raise Problem("Name one repository and one channel at most.")
    try:
        since = parse_since(" ".join(period))
    except Problem as problem:
        raise Problem(f"{problem} A repository goes by owner/name, and a channel by #name.") from None
    return Selection(since=since, repo=next(iter(repos), None)), next(iter(channels), None)


async def _narrow_to_channels(slack: Slack, user: str, selection: Selection, wanted: str | None) -> Selection:
    """Narrow a selection to the channels that a user may see, or to the one of them that has this name or id."""
    visible = await name_visible_channels(slack, user)
    if wanted is None:
        return replace(selection, channels=set(visible), place="in the channels that you can see")
    for channel, name in visible.items():
        if wanted == channel or (name and wanted.lower() == name):
            return replace(selection, channels={channel}, place=f"in #{name}" if name else "in this conversation")
    raise Problem("You and I share no channel of that name.")


async def _send_dashboard(slack: Slack, user: str, report: Report) -> str:
    """Send the dashboard to a person's direct messages, and return a sentence that says whether that worked."""
    name = f"codeplot-dashboard-{datetime.now(UTC):%Y-%m-%d}.html"
    try:
        await slack.send_file(user, name, "Codeplot dashboard", report.html.encode(errors="replace"))
    except (SlackRefused, FrontEndUnavailable) as failure:
        log.warning("A dashboard could not be sent: %s", failure)
        return NOT_SENT
    return SENT


def _render_report(slack: Slack, selection: Selection, report: Report, delivery: str) -> Json:
    redact = slack.services.redactor.redact
    headlines = "\n".join(f"{each.name}: {each.value} ({each.detail})" for each in report.headlines)
    blocks = [build_small_print(selection.describe()), build_paragraph(headlines), build_paragraph(delivery)]
    blocks += [build_small_print(HOW_TO_NARROW), DIVIDER]
    for title, lines in describe_statistics(report.figures).items():
        blocks += [build_heading(title), build_paragraph(redact("\n".join(lines)) or "None yet.")]
    return build_modal("Statistics", blocks)
