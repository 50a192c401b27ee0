"""Where settings are read from, and which of them a command cannot do without."""

import os
from pathlib import Path

import platformdirs

from bot.dotenv_file import read_dotenv
from bot.errors import Problem
from bot.settings.indirect import CLOUD_SECRETS, INDIRECT, SECRETS, SLACK_SECRETS, STORAGE_SECRETS, read_secret
from bot.settings.network import export_network_variables
from bot.settings.schema import NAMES, BadSetting, Settings, strip_quotes


def find_config_file() -> Path:
    return platformdirs.user_config_path("codeplot", appauthor=False) / ".env"


def load(*, terminal: bool = False, storage_only: bool = False) -> Settings:
    """Read the settings from the environment, `.env` and the user's config file.

    The variables for proxies and certificates are exported, since libraries and child processes read them there.
    With `terminal`, `.env` and `DATABASE_URL` are ignored: they belong to the project that the person is working in.
    With `storage_only`, no file is read and no command is run for a secret that the database does not need.
    """
    warnings: list[str] = []
    sources = [_read_file(find_config_file(), warnings)]
    local = Path(".env")
    if not terminal and os.path.realpath(local) != os.path.realpath(find_config_file()):
        sources.append(_refuse_indirect(_read_file(local, warnings)))
    warnings += export_network_variables(sources)
    sources.append(_read_environment())
    values = _merge_sources(sources)
    unused: list[str] = []
    if terminal:
        values.pop("DATABASE_URL", None)
        unused += ["DATABASE_URL", *SLACK_SECRETS]
    if storage_only:
        unused += [name for name in SECRETS if name not in STORAGE_SECRETS]
    if strip_quotes(values.get("CODEPLOT_MODEL_PROVIDER", "anthropic").strip()).lower() == "anthropic":
        unused += CLOUD_SECRETS  # They may be set for another program.
    return Settings.from_values(_read_indirect_secrets(values, unused, warnings), warnings=warnings)


def _merge_sources(sources: list[dict[str, str]]) -> dict[str, str]:
    """Merge the sources, of which the later wins. A secret given in any way replaces one given earlier in any other."""
    values: dict[str, str] = {}
    for source in sources:
        replaced = {INDIRECT.get(name, name) for name in source}
        values = {name: value for name, value in values.items() if INDIRECT.get(name, name) not in replaced}
        values.update(source)
    return values


def _read_file(path: Path, warnings: list[str]) -> dict[str, str]:
    # A folder named .env is usually a virtual environment.
    if not path.exists() or path.is_dir():
        return {}
    try:
        dotenv = read_dotenv(path)
    except Problem as problem:
        raise BadSetting(str(problem)) from None
    warnings += [f"Line {line} of {path} is not NAME=value, and was skipped." for line in dotenv.unreadable]
    return {name: value for name, value in dotenv.values.items() if value}


def _read_environment() -> dict[str, str]:
    ours = {*NAMES.values(), *INDIRECT}
    given = {name: value for name, value in os.environ.items() if value.strip()}
    return {name: value for name, value in given.items() if name in ours or name.startswith("CODEPLOT_")}


def _refuse_indirect(values: dict[str, str]) -> dict[str, str]:
    """Raise BadSetting if any of the values points at a file or a command, and otherwise return them."""
    why = (
        "is refused in the working directory's .env, since a folder that someone else wrote could then run a "
        f"command or read a file as you. Set it in the environment or in {find_config_file()}"
    )
    if refused := [name for name in values if name in INDIRECT]:
        raise BadSetting("\n".join(f"{name} {why}" for name in refused))
    return values


def _read_indirect_secrets(values: dict[str, str], unused: list[str], warnings: list[str]) -> dict[str, str]:
    """Replace each `X_FILE` and `X_COMMAND` by the secret that it gives, unless `X` is unused or is set."""
    plain = {name: value for name, value in values.items() if name not in INDIRECT}
    for name, setting in INDIRECT.items():
        if name not in values or setting in unused:
            continue
        if setting in values:
            warnings.append(f"{name} is not used, since {setting} is set.")
        elif f"{setting}_FILE" in values and f"{setting}_COMMAND" in values:
            raise BadSetting(f"{setting}_FILE and {setting}_COMMAND are both set; keep one")
        else:
            plain[setting] = read_secret(name, strip_quotes(values[name].strip()))
    return plain


def list_missing(settings: Settings, *, slack: bool) -> list[str]:
    """List the settings that are not set, and that `serve` (with `slack`) or the terminal cannot start without."""
    names = []
    if slack and not settings.slack_bot_token:
        names.append("SLACK_BOT_TOKEN")
    if slack and not (settings.slack_app_token or settings.slack_signing_secret):
        names.append("SLACK_APP_TOKEN")
    if settings.model_provider == "anthropic" and not (settings.anthropic_api_key or settings.anthropic_base_url):
        names.append("ANTHROPIC_API_KEY")
    return names
