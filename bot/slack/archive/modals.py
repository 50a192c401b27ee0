"""Putting a view on the screen. A trigger lasts three seconds, so a modal is opened first and filled afterwards."""

import logging
from collections.abc import Awaitable, Callable

from bot.agent.services import Later
from bot.errors import Problem
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command
from bot.slack.views.blocks import modal, paragraph, render_notice
from storage.values import Json

log = logging.getLogger(__name__)

Build = Callable[[], Awaitable[Json]]


async def open_modal(slack: Slack, source: Command | Click, build: Build) -> None:
    """Open a modal that says “Loading…”, and fill it in the background.

    From within a modal, the new one goes on top, so that closing it leads back.
    """
    loading = modal("Codeplot", [paragraph("Loading…")])
    if isinstance(source, Click) and source.modal_id:
        pushed = await slack.client.call("views.push", patient=False, trigger_id=source.trigger_id, view=loading)
        view_id = pushed["view"]["id"]
    else:
        view_id = await slack.open_form(source.trigger_id, loading)
    slack.later(_fill(slack, view_id, build))


def refill(slack: Slack, click: Click, build: Build) -> None:
    """Replace the modal or the App Home that was clicked in, in the background."""
    if click.modal_id:
        slack.later(_fill(slack, click.modal_id, build))
    else:
        publish_home(slack, click.user, build)


def publish_home(slack: Slack, user: str, build: Build) -> None:
    """Build a person's App Home and show it, in the background."""

    async def build_and_send() -> None:
        view = await _built(build)
        await slack.client.call("views.publish", user_id=user, view={"type": "home", "blocks": view["blocks"]})

    slack.later(build_and_send())


async def _fill(slack: Slack, view_id: str, build: Build) -> None:
    try:
        await slack.client.call("views.update", view_id=view_id, view=await _built(build))
    except SlackRefused as refusal:
        if refusal.error != "not_found":  # The person has closed it.
            raise


async def _built(build: Build) -> Json:
    """Build the view, or one that says why there is none. What was there before never stays."""
    try:
        return await build()
    except Problem as problem:
        why = str(problem)
    except Later:
        why = "Slack did not answer just now. Please try again."
    except SlackRefused as refusal:
        log.error("Slack refused %s", refusal)
        why = f"Slack refused me ({refusal.error}). Ask whoever runs Codeplot to run “codeplot doctor”."
    except Exception:
        log.exception("A view of the archive could not be made")
        why = "I could not read the archive. Please try again; if it keeps happening, Codeplot's log has the details."
    return render_notice(why)
