"""The part of the guided set-up that chooses a model provider and asks for what it needs."""

import getpass
from collections.abc import Callable

import typer
from pydantic import SecretStr

from bot.agent.models.catalogue import PROVIDERS
from bot.agent.models.errors import ModelProblem
from bot.agent.models.provider import Provider
from bot.agent.models.sdk import start_loading_sdk
from bot.cli.model_checks import KEY_PLACE
from bot.cli.running import print_text
from bot.cli.verdicts import Caution, UnlistedModel
from bot.errors import Problem
from bot.settings.schema import NAMES, Settings
from storage.secrets.redaction import clean_token

ACCOUNT_FAILURES = ("spend limit", "model billing", "model effort")
"""Causes of failure that other credentials would not mend."""


def ask_model_settings(settings: Settings, check: Callable[[Settings], str]) -> tuple[Settings, dict[str, str]]:
    """Ask for a provider and its credentials until they pass `check`.

    Returns the settings with the answers in them, and the answers by their settings' names.
    """
    start_loading_sdk()
    while True:
        try:
            answers = _ask_provider(settings)
            while not _try_credentials(_apply_answers(settings, answers), check):
                answers["anthropic_workspace_id"] = _ask_workspace()
        except EOFError:
            raise typer.Abort from None
        except (ValueError, Problem) as problem:
            print_text(f"  ✗ {problem}")
        else:
            return _apply_answers(settings, answers), {NAMES[field]: value for field, value in answers.items()}


def _ask_provider(settings: Settings) -> dict[str, str]:
    """Ask which provider serves the models, and for its settings. Return the answers by their fields."""
    provider = _choose_provider()
    if provider.name == "anthropic":
        print_text(f"Make a key at {KEY_PLACE}")
        return {"anthropic_api_key": clean_token(getpass.getpass("Anthropic API key (hidden): "))}
    print_text("Enter skips a setting. Without a key, the cloud's usual sign-in on this machine is used.")
    answers = {"model_provider": provider.name}
    for field in provider.asks:
        if _is_secret(field):
            typed = getpass.getpass(f"{NAMES[field]} (hidden): ").strip()
            if typed:
                typed = clean_token(typed)
        else:
            present = getattr(settings, field) or ""
            typed = str(typer.prompt(NAMES[field], default=present, show_default=bool(present))).strip()
        if typed:
            answers[field] = typed
    return answers


def _choose_provider() -> Provider:
    numbered = {str(number): provider for number, provider in enumerate(PROVIDERS.values(), 1)}
    print_text("\nWho serves the models? " + ", ".join(f"{number} {each.label}" for number, each in numbered.items()))
    typed = str(typer.prompt("Provider", default="1")).strip().lower()
    if (provider := numbered.get(typed) or PROVIDERS.get(typed)) is None:
        raise Problem(f"Type a number from 1 to {len(numbered)}.")
    return provider


def _ask_workspace() -> str:
    if not (typed := str(typer.prompt("Workspace id (Enter to start over)", default="", show_default=False)).strip()):
        raise Problem("A key that is tied to one workspace needs no id.")
    return typed


def _try_credentials(trial: Settings, check: Callable[[Settings], str]) -> bool:
    """Run the check and print its result. False if a workspace id is wanted; raises Problem if the credentials fail."""
    try:
        print_text(f"  ✓ {check(trial)}")
    except (Caution, UnlistedModel) as remark:
        print_text(f"  ! {remark}")
    except ModelProblem as problem:
        if problem.cause not in (*ACCOUNT_FAILURES, "model workspace"):
            raise
        print_text(f"  ! {problem}")
        return problem.cause != "model workspace"
    return True


def _apply_answers(settings: Settings, answers: dict[str, str]) -> Settings:
    values: dict[str, str | SecretStr] = {}
    for field, value in answers.items():
        if _is_secret(field):
            values[field] = SecretStr(value)
        else:
            values[field] = value
    return settings.model_copy(update=values)


def _is_secret(field: str) -> bool:
    return field.endswith("_key") or "_token" in field
