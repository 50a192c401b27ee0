"""Where settings are read from, and which of them a command cannot do without."""

import os
from pathlib import Path

import platformdirs

from bot.dotenv_file import read_dotenv
from bot.errors import Problem
from bot.settings.indirect import CLOUD_SECRETS, INDIRECT, SECRETS, SLACK_SECRETS, STORAGE_SECRETS, read_secret
from bot.settings.schema import NAMES, BadSetting, Settings, unquoted


def config_file() -> Path:
    return platformdirs.user_config_path("codeplot", appauthor=False) / ".env"


def load(*, terminal: bool = False, storage_only: bool = False) -> Settings:
    """Read the settings from the environment, `.env` and the user's config file.

    With `terminal`, `.env` and `DATABASE_URL` are ignored: they belong to the project that the person is working in.
    With `storage_only`, no file is read and no command is run for a secret that the database does not need.
    """
    warnings: list[str] = []
    sources = [_from_file(config_file(), warnings)]
    local = Path(".env")
    if not terminal and os.path.realpath(local) != os.path.realpath(config_file()):
        sources.append(_refuse_indirect(_from_file(local, warnings)))
    sources.append(_from_environment())
    values: dict[str, str] = {}
    for source in sources:
        # A secret that is given here in any way replaces what an earlier source gave in any other.
        replaced = {INDIRECT.get(name, name) for name in source}
        values = {name: value for name, value in values.items() if INDIRECT.get(name, name) not in replaced} | source
    unused: list[str] = []
    if terminal:
        values.pop("DATABASE_URL", None)
        unused += ["DATABASE_URL", *SLACK_SECRETS]
    if storage_only:
        unused += [name for name in SECRETS if name not in STORAGE_SECRETS]
    if unquoted(values.get("CODEPLOT_MODEL_PROVIDER", "anthropic").strip()).lower() == "anthropic":
        unused += CLOUD_SECRETS  # They may be set for another program.
    return Settings.from_values(_with_secrets_read(values, unused, warnings), warnings=warnings)


def _from_file(path: Path, warnings: list[str]) -> dict[str, str]:
    # A folder named .env is usually a virtual environment.
    if not path.exists() or path.is_dir():
        return {}
    try:
        dotenv = read_dotenv(path)
    except Problem as problem:
        raise BadSetting(str(problem)) from None
    warnings += [f"Line {line} of {path} is not NAME=value, and was skipped." for line in dotenv.unreadable]
    return {name: value for name, value in dotenv.values.items() if value}


def _from_environment() -> dict[str, str]:
    ours = {*NAMES.values(), *INDIRECT}
    given = {name: value for name, value in os.environ.items() if value.strip()}
    return {name: value for name, value in given.items() if name in ours or name.startswith("CODEPLOT_")}


def _refuse_indirect(values: dict[str, str]) -> dict[str, str]:
    why = (
        "is refused in the working directory's .env, since a folder that someone else wrote could then run a "
        f"command or read a file as you. Set it in the environment or in {config_file()}"
    )
    if refused := [name for name in values if name in INDIRECT]:
        raise BadSetting("\n".join(f"{name} {why}" for name in refused))
    return values


def _with_secrets_read(values: dict[str, str], unused: list[str], warnings: list[str]) -> dict[str, str]:
    plain = {name: value for name, value in values.items() if name not in INDIRECT}
    for name, setting in INDIRECT.items():
        if name not in values or setting in unused:
            continue
        if setting in values:
            warnings.append(f"{name} is not used, since {setting} is set.")
        elif f"{setting}_FILE" in values and f"{setting}_COMMAND" in values:
            raise BadSetting(f"{setting}_FILE and {setting}_COMMAND are both set; keep one")
        else:
            plain[setting] = read_secret(name, unquoted(values[name].strip()))
    return plain


def missing(settings: Settings, *, slack: bool) -> list[str]:
    """The names that `serve` (with `slack`) or the terminal cannot start without."""
    on_a_cloud = settings.model_provider != "anthropic"
    present = {
        "SLACK_BOT_TOKEN": not slack or settings.slack_bot_token,
        "SLACK_APP_TOKEN": not slack or settings.slack_app_token or settings.slack_signing_secret,
        "ANTHROPIC_API_KEY": on_a_cloud or settings.anthropic_api_key or settings.anthropic_base_url,
    }
    return [name for name, value in present.items() if not value]
