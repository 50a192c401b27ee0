"""`codeplot doctor`."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import typer

from bot.cli.running import say
from bot.errors import Problem

if TYPE_CHECKING:
    from bot.settings import Settings

Check = Callable[["Settings"], Awaitable[str]]
COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def doctor() -> None:
    """Check the set-up, and say how to mend it. Changes nothing."""
    import asyncio

    from bot.settings import BadSetting, sources

    try:
        settings = sources.load()
    except BadSetting as bad:
        for fault in str(bad).splitlines():
            _report("FAIL", "settings", fault)
        say("The other checks need readable settings.")
        raise typer.Exit(1) from None
    if not asyncio.run(_examine(settings)):
        raise typer.Exit(1)


async def _examine(settings: "Settings") -> bool:
    import logging

    from bot.cli import checks, model_checks
    from bot.cli.verdicts import Caution
    from bot.settings import sources
    from bot.slack.checks import check_app_token, check_bot_token
    from storage.secrets.redaction import Redactor

    logging.disable()  # The libraries would repeat each failure, unredacted.
    uses_slack = bool(settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret)
    redactor, absent = Redactor(settings.secrets()), sources.missing(settings, slack=uses_slack)
    for warning in settings.warnings:
        _report("warn", "settings", warning)
    if absent:
        _report("FAIL", "settings", f"Missing: {', '.join(absent)}. `codeplot serve` or `codeplot dev` asks for them.")
    elif uses_slack:
        _report("ok", "settings", "complete")
    else:
        _report("ok", "settings", "complete for the terminal; `codeplot serve` sets up Slack")
    wanted: dict[str, Check | None] = {
        "Slack bot token": check_bot_token if settings.slack_bot_token else None,
        "Slack app token": check_app_token if settings.slack_app_token else None,
        "model": None if "ANTHROPIC_API_KEY" in absent else model_checks.model,
        "data folder": checks.data_folder,
        "database": checks.database,
        "encryption key": checks.encryption_key,
        "git": checks.git,
        "repository": checks.repository,
        "repomix": checks.repomix,
        "sandbox": checks.sandbox,
        "MCP config": checks.mcp,
    }
    healthy = not absent
    for name, check in wanted.items():
        if check is None:
            continue
        try:
            verdict, text = "ok", await check(settings)
        except Problem as problem:
            verdict, text = "warn" if isinstance(problem, Caution) else "FAIL", str(problem)
        except Exception as error:  # One check that breaks must not hide the others.
            verdict, text = "FAIL", f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        _report(verdict, name, redactor.redact(text))
        healthy &= verdict != "FAIL"
    return healthy


def _report(verdict: str, name: str, text: str) -> None:
    import os

    typer.secho(f"{verdict:<5}", fg=None if os.environ.get("NO_COLOR") else COLOURS[verdict], nl=False)
    say(f"{name:<16} {text}")
