"""Putting a view on the screen. A trigger lasts three seconds, so a modal is opened first and filled afterwards."""

import logging
from collections.abc import Awaitable, Callable

from bot.agent.services import FrontEndUnavailable
from bot.errors import Problem
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command
from bot.slack.views.blocks import build_modal, build_paragraph, render_notice
from storage.values import Json

log = logging.getLogger(__name__)

BuildView = Callable[[], Awaitable[Json]]


async def open_loading_modal(slack: Slack, source: Command | Click, build: BuildView) -> None:
    """Open a modal that says “Loading…”, and fill it in the background.

    From within a modal, the new one goes on top, so that closing it leads back.
    """
    loading = build_modal("Codeplot", [build_paragraph("Loading…")])
    if isinstance(source, Click) and source.modal_id:
        pushed = await slack.client.call(
            "views.push", wait_if_throttled=False, trigger_id=source.trigger_id, view=loading
        )
        view_id = pushed["view"]["id"]
    else:
        view_id = await slack.open_modal(source.trigger_id, loading)
    slack.run_in_background(_fill_modal(slack, view_id, build))


def replace_view(slack: Slack, click: Click, build: BuildView) -> None:
    """Replace the modal or the App Home that was clicked in, in the background."""
    if click.modal_id:
        slack.run_in_background(_fill_modal(slack, click.modal_id, build))
    else:
        update_home(slack, click.user, build)


def update_home(slack: Slack, user: str, build: BuildView) -> None:
    """Build a person's App Home and show it, in the background."""

    async def build_and_send() -> None:
        view = await _build_or_explain(build)
        await slack.client.call("views.publish", user_id=user, view={"type": "home", "blocks": view["blocks"]})

    slack.run_in_background(build_and_send())


async def _fill_modal(slack: Slack, view_id: str, build: BuildView) -> None:
    try:
        await slack.client.call("views.update", view_id=view_id, view=await _build_or_explain(build))
    except SlackRefused as refusal:
        if refusal.error != "not_found":  # The person has closed it.
            raise


async def _build_or_explain(build: BuildView) -> Json:
    """Build the view, or one that says why there is none. What was there before never stays."""
    try:
        return await build()
    except Problem as problem:
        why = str(problem)
    except FrontEndUnavailable:
        why = "Slack did not answer just now. Please try again."
    except SlackRefused as refusal:
        log.error("Slack refused %s", refusal)
        why = f"Slack refused me ({refusal.error}). Ask whoever runs Codeplot to run “codeplot doctor”."
    except Exception:
        log.exception("A view of the archive could not be made")
        why = "I could not read the archive. Please try again; if it keeps happening, Codeplot's log has the details."
    return render_notice(why)
