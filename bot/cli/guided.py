"""Asking on a terminal for the settings that are missing, checking each, and keeping them."""

import asyncio
import getpass
import logging
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import typer
from pydantic import SecretStr

from bot.cli.running import print_text
from bot.cli.verdicts import Caution
from bot.decoding import read_text
from bot.errors import Problem
from bot.settings import sources
from bot.settings.schema import BadSetting, Settings
from storage.secrets.redaction import clean_token

Check = Callable[[Settings], Awaitable[str]]


def complete_server_settings(settings: Settings) -> Settings:
    """Ask for the settings that `serve` needs and lacks, and return the settings with them.

    Each answer is saved at once, so an interrupted set-up goes on where it was.
    """
    if not (absent := _find_missing_settings(settings, slack=True)):
        return settings
    from bot.slack import checks as slack
    from bot.slack.manifest import build_create_app_link

    file = sources.find_config_file()
    print_text(f"Setting up Codeplot. Each answer is checked, and saved in {file}.")
    if "SLACK_BOT_TOKEN" in absent:
        print_text(
            f"\nCreate the Slack app with this link, and install it in your workspace:\n\n{build_create_app_link()}"
        )
    questions: dict[str, tuple[str, str, Check]] = {
        "SLACK_BOT_TOKEN": ("Bot token", f"In the app's settings: {slack.BOT_TOKEN_PLACE}", slack.check_bot_token),
        "SLACK_APP_TOKEN": ("App-level token", f"Generate one: {slack.APP_TOKEN_PLACE}", slack.check_app_token),
    }
    for name in [name for name in absent if name in questions]:
        label, where, check = questions[name]
        print_text(f"\n{where}")
        settings, value = _ask_secret(settings, name, label, check)
        _save_setting(file, name, value)
    if "ANTHROPIC_API_KEY" in absent:
        settings, answers = _ask_model(settings)
        for name, value in answers.items():
            _save_setting(file, name, value)
    if not settings.repo and (repo := _ask_repository(settings)):
        _save_setting(file, "CODEPLOT_REPO", repo)
        settings = settings.model_copy(update={"repo": repo})
    print_text(f"\nSaved in {file}, where `codeplot serve` finds it from any folder. Starting.")
    print_text("In Slack, type `/invite @Codeplot` in a channel, and then `/codeplot dev`.\n")
    return settings


def complete_model_settings(settings: Settings) -> Settings:
    """Ask for the model's credentials if they are missing, offer to save them, and return the settings with them."""
    if not _find_missing_settings(settings, slack=False):
        return settings
    settings, answers = _ask_model(settings)
    if typer.confirm(f"Save it in {sources.find_config_file()}, for you alone to read?", default=True):
        for name, value in answers.items():
            _save_setting(sources.find_config_file(), name, value)
    return settings


def _find_missing_settings(settings: Settings, *, slack: bool) -> list[str]:
    """List the settings that are missing. Raises BadSetting if there are some, and no terminal to ask on."""
    absent = sources.list_missing(settings, slack=slack)
    if absent and not (os.isatty(0) and os.isatty(1)):
        file = ".env" if slack else sources.find_config_file()
        raise BadSetting(
            f"Missing settings: {', '.join(absent)}. Give them in the environment or in {file}, "
            "or run this in a terminal to be guided."
        )
    return absent


def _ask_secret(settings: Settings, name: str, label: str, check: Check) -> tuple[Settings, str]:
    """Ask for a secret until it passes its check. Return the settings with it, and the secret itself."""
    while True:
        try:
            value = clean_token(getpass.getpass(f"{label} (hidden): "))
            trial = settings.model_copy(update={name.lower(): SecretStr(value)})
            print_text(f"  ✓ {_run_check_quietly(check, trial)}")
        except EOFError:
            raise typer.Abort from None
        except (ValueError, Problem) as problem:
            print_text(f"  ✗ {problem}")
        else:
            return trial, value


def _ask_repository(settings: Settings) -> str:
    """Ask for the default repository until the answer can be used. Empty if none is wanted."""
    from bot.cli import doctor_checks

    print_text("\nThe default repository: owner/name, a URL or a path. Every member can read what is committed in it.")
    while typed := str(typer.prompt("Repository (Enter for none)", default="", show_default=False)).strip():
        try:
            typed = _make_path_absolute(typed)
            print_text(
                f"  ✓ {_run_check_quietly(doctor_checks.check_repository, settings.model_copy(update={'repo': typed}))}"
            )
        except Caution as caution:
            print_text(f"  ! {caution}")
        except Problem as problem:
            print_text(f"  ✗ {problem}")
            continue
        break
    return typed


def _make_path_absolute(typed: str) -> str:
    """Write a local repository's path in full, since the server may be started from elsewhere. A URL stays as it is."""
    from bot.repository.address import parse_repo

    address = typed
    if os.path.isdir(typed):
        address = os.path.abspath(typed)
    repo = parse_repo(address)
    if not repo.is_local:
        return typed
    if repo.ref:
        return f"{repo.url}@{repo.ref}"
    return repo.url


def _ask_model(settings: Settings) -> tuple[Settings, dict[str, str]]:
    """Ask who serves the models, and for what that provider needs, until a real model request gets through."""
    from bot.cli import guided_model, model_checks

    return guided_model.ask_model_settings(settings, partial(_run_check_quietly, model_checks.check_models))


def _run_check_quietly(check: Check, settings: Settings) -> str:
    """Run a check with logging turned off, and return what it found."""

    async def run() -> str:
        return await check(settings)

    logging.disable()  # The libraries would repeat a failure, unredacted.
    try:
        return asyncio.run(run())
    finally:
        logging.disable(logging.NOTSET)


def _save_setting(file: Path, name: str, value: str) -> None:
    """Append a setting to a dotenv file. The last line of a name wins, and everything else in the file stays."""
    from bot.repository.disk import write_atomically

    if any(mark in value for mark in " #'\"\\"):
        value = '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        before = ""
        if file.exists():
            before = read_text(file)
        if before and not before.endswith("\n"):
            before += "\n"
        write_atomically(file.resolve(), f"{before}{name}={value}\n")  # A fresh temporary file has mode 0600.
    except OSError as error:
        raise Problem(f"{file} could not be written: {error.strerror}.") from None
