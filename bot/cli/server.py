"""The commands that run and prepare the Slack bot."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import exit_on_problem, print_text, run_with_store
from bot.errors import Problem

if TYPE_CHECKING:
    from bot.settings.schema import Settings
    from bot.wiring import Store

LAST_SECONDS = 9
"""How long a shutdown may outlast its grace period before the process is ended by force."""


def serve() -> None:
    """Run the Slack bot, with a guided set-up the first time."""
    import asyncio

    from bot.cli.guided import complete_server_settings
    from bot.settings import sources

    with exit_on_problem():
        asyncio.run(_run_server(complete_server_settings(sources.load())))


async def _run_server(settings: "Settings") -> None:
    """Run the server until a signal stops it."""
    import asyncio
    import contextlib
    import logging
    import os
    import signal
    import sys
    import threading

    from bot import logs
    from bot.agent.models.sdk import start_loading_sdk
    from bot.app import run_server
    from storage.secrets.redaction import Redactor

    redactor = Redactor(settings.list_secrets())
    log = logging.getLogger("bot")
    logs.configure(redactor, settings.log_level, settings.log_format)
    for warning in settings.warnings:
        log.warning("%s", warning)
    sys.setswitchinterval(0.001)  # A database thread waits this long for a busy event loop after each statement.
    started = asyncio.Event()
    stopping = asyncio.Event()

    async def run() -> None:
        async with run_server(settings, redactor):
            started.set()
            start_loading_sdk()
            await stopping.wait()
            log.info("Shutting down")

    def stop() -> None:
        # A start that hangs is abandoned, and so is an orderly shutdown at the second signal.
        if stopping.is_set() or not started.is_set():
            server.cancel()
        stopping.set()
        # A query that hangs would hold its thread, and so the process. Ending there is a crash, and as harmless.
        forced_exit = threading.Timer(settings.shutdown_grace + LAST_SECONDS, os._exit, [1])
        forced_exit.daemon = True
        forced_exit.start()

    server = asyncio.create_task(run())
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        with contextlib.suppress(asyncio.CancelledError):
            await server
    except Problem:
        raise
    except Exception:
        log.exception("The server stopped unexpectedly")  # Through the log, so that the traceback is redacted.
        raise typer.Exit(1) from None


def manifest(
    url: Annotated[str | None, typer.Option(help="The server's public https:// address, for HTTP mode.")] = None,
) -> None:
    """Print the Slack app's manifest."""
    from bot.slack.manifest import render_manifest_yaml

    with exit_on_problem():
        typer.echo(render_manifest_yaml(url), nl=False)


def migrate(
    check: Annotated[bool, typer.Option("--check", help="Change nothing, and say what an upgrade would do.")] = False,
) -> None:
    """Upgrade the database."""
    if check:
        from bot.cli.upgrade_check import describe_upgrade

        with exit_on_problem():
            print_text(describe_upgrade())
        return

    async def print_version(_: "Settings", store: "Store") -> None:
        from storage import schema

        print_text(f"The database is up to date (schema {await store.db.read(schema.read_version)}).")

    run_with_store(print_version, migrate=True)
