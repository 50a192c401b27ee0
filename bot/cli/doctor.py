"""`codeplot doctor`."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import print_text
from bot.errors import Problem

if TYPE_CHECKING:
    from bot.settings.schema import Settings
    from storage.secrets.redaction import Redactor

Check = Callable[["Settings"], Awaitable[str]]
COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def doctor(
    rehearse: Annotated[
        str | None,
        typer.Option(metavar="CHANNEL", help="Also try each kind of Slack call, in one new thread of this channel."),
    ] = None,
) -> None:
    """Check the set-up, and say how to mend it."""
    import asyncio

    from bot.settings import sources
    from bot.settings.schema import BadSetting

    try:
        settings = sources.load()
    except BadSetting as bad:
        for fault in str(bad).splitlines():
            _print_verdict("FAIL", "settings", fault)
        print_text("The other checks need readable settings.")
        raise typer.Exit(1) from None
    if not asyncio.run(_run_all_checks(settings, rehearse)):
        raise typer.Exit(1)


async def _run_all_checks(settings: "Settings", channel: str | None) -> bool:
    """Run each check that applies, print its verdict, and return whether none failed."""
    import logging

    from bot.settings import sources
    from storage.secrets.redaction import Redactor

    logging.disable()  # The libraries would repeat each failure, unredacted.
    redactor = Redactor(settings.list_secrets())
    uses_slack = channel is not None or bool(
        settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret
    )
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
        is_healthy &= await _report_check(name, partial(check, settings), redactor)
    if channel is not None and settings.slack_bot_token:
        is_healthy &= await _rehearse(settings, channel, redactor)
    return is_healthy


async def _rehearse(settings: "Settings", channel: str, redactor: "Redactor") -> bool:
    """Make the bot's calls to Slack and to the git host, print each verdict, and return whether none failed."""
    import platform
    from importlib.metadata import version

    from bot.cli.host_check import check_host_api
    from bot.slack.rehearsal.steps import open_rehearsal, run_step

    versions = ", ".join(f"{package} {version(package)}" for package in ("codeplot-slack", "slack-sdk"))
    print_text(f"\nRehearsal with {versions} and Python {platform.python_version()}")
    is_healthy = True
    async with open_rehearsal(settings, channel) as rehearsal:
        for name, step in rehearsal.list_steps():
            is_healthy &= await _report_check(name, partial(run_step, step), redactor)
    is_healthy &= await _report_check(
        "git host", partial(check_host_api, settings, redactor, rehearsal.channel), redactor
    )
    print_text("Not tried: receiving events and clicks, opening forms and App Home, and direct messages.")
    return is_healthy


async def _report_check(name: str, check: Callable[[], Awaitable[str]], redactor: "Redactor") -> bool:
    """Run one check, print what it found with no secret in it, and return whether it did not fail."""
    verdict, text = await _run_check(check)
    for line in redactor.redact(text).split("\n"):
        _print_verdict(verdict, name, line)
    return verdict != "FAIL"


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


async def _run_check(check: Callable[[], Awaitable[str]]) -> tuple[str, str]:
    """Run one check, and return its verdict ("ok", "warn" or "FAIL") and what it found."""
    from bot.cli.verdicts import Caution

    try:
        return "ok", await check()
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
