"""`codeplot doctor`."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import typer

from bot.cli.running import print_text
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
            _print_verdict("FAIL", "settings", fault)
        print_text("The other checks need readable settings.")
        raise typer.Exit(1) from None
    if not asyncio.run(_run_all_checks(settings)):
        raise typer.Exit(1)


async def _run_all_checks(settings: "Settings") -> bool:
    """Run each check that applies, print its verdict, and return whether none failed."""
    import logging

    from bot.settings import sources
    from storage.secrets.redaction import Redactor

    logging.disable()  # The libraries would repeat each failure, unredacted.
    redactor = Redactor(settings.list_secrets())
    uses_slack = bool(settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret)
    absent = sources.list_missing(settings, slack=uses_slack)
    for warning in settings.warnings:
        _print_verdict("warn", "settings", warning)
    if absent:
        _print_verdict(
            "FAIL", "settings", f"Missing: {', '.join(absent)}. `codeplot serve` or `codeplot dev` asks for them."
        )
    elif uses_slack:
        _print_verdict("ok", "settings", "complete")
    else:
        _print_verdict("ok", "settings", "complete for the terminal; `codeplot serve` sets up Slack")
    is_healthy = not absent
    for name, check in _select_checks(settings, absent).items():
        verdict, text = await _run_check(check, settings)
        _print_verdict(verdict, name, redactor.redact(text))
        if verdict == "FAIL":
            is_healthy = False
    return is_healthy


def _select_checks(settings: "Settings", absent: list[str]) -> dict[str, Check]:
    """Return the checks to run, by their names. A token or key that is not set is not checked."""
    from bot.cli import doctor_checks, installer_checks, model_checks
    from bot.slack.checks import check_app_token, check_bot_token

    selected: dict[str, Check] = {}
    if settings.slack_bot_token:
        selected["Slack bot token"] = check_bot_token
    if settings.slack_app_token:
        selected["Slack app token"] = check_app_token
    if "ANTHROPIC_API_KEY" not in absent:
        selected["model"] = model_checks.check_models
    return selected | {
        "data folder": doctor_checks.check_data_folder,
        "database": doctor_checks.check_database,
        "encryption key": doctor_checks.check_encryption_key,
        "git": doctor_checks.check_git,
        "repository": doctor_checks.check_repository,
        "repomix": doctor_checks.check_repomix,
        "sandbox": doctor_checks.check_sandbox,
        "installers": installer_checks.check_installers,
        "MCP config": doctor_checks.check_mcp_config,
    }


async def _run_check(check: Check, settings: "Settings") -> tuple[str, str]:
    """Run one check, and return its verdict ("ok", "warn" or "FAIL") and what it found."""
    from bot.cli.verdicts import Caution

    try:
        return "ok", await check(settings)
    except Caution as caution:
        return "warn", str(caution)
    except Problem as problem:
        return "FAIL", str(problem)
    except Exception as error:  # One check that breaks must not hide the others.
        first_line = str(error).partition("\n")[0]
        return "FAIL", f"{type(error).__name__}: {first_line}"


def _print_verdict(verdict: str, name: str, text: str) -> None:
    import os

    typer.secho(f"{verdict:<5}", fg=None if os.environ.get("NO_COLOR") else COLOURS[verdict], nl=False)
    print_text(f"{name:<16} {text}")
