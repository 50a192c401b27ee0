"""Settings: what they are, and where they are read from."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot import setting_values as form
from bot.dotenv_file import read_dotenv
from bot.errors import Problem
from bot.setting_values import parse_duration

__all__ = ["NAMES", "BadSetting", "Settings", "config_file", "load", "missing", "parse_duration"]


class BadSetting(Problem):
    """One line for each setting that cannot be used."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    slack_bot_token: form.Token | None = Field(None, description="The bot token (xoxb-…). Required by `serve`.")
    slack_app_token: form.Token | None = Field(None, description="The app-level token (xapp-…), for Socket Mode.")
    slack_signing_secret: form.Token | None = Field(None, description="For HTTP mode, used with no app token.")
    slack_api_url: form.ApiRoot = Field("https://slack.com/api/", description="Slack's Web API, GovSlack or a proxy.")
    slack_pace: float = Field(1.0, ge=0, description="Multiplies the spacing of Slack calls; 0 turns it off.")
    anthropic_api_key: form.Token | None = Field(None, description="The model key. Optional with a base URL.")
    anthropic_base_url: form.WebUrl | None = Field(None, description="Any server that speaks the Messages API.")
    model: str = Field("claude-sonnet-5-6", description="The model that interviews and builds.")
    fast_model: str = Field("claude-haiku-5-5", description="The model that summarises and serves Scout and Loom.")
    context_window: form.Count | None = Field(None, gt=0, description="The model's window, in tokens.")
    session_token_cap: form.Count = Field(2_000_000, gt=0, description="Tokens for a session, cache reads aside.")
    daily_token_cap: form.Count | None = Field(None, gt=0, description="Tokens for a day, cache reads aside.")
    database_url: form.DatabaseUrl | None = Field(None, repr=False, description="A postgres:// or sqlite:// URL.")
    data_dir: form.FullPath = Field(
        default_factory=lambda: platformdirs.user_data_path("codeplot", appauthor=False),
        description="The folder for the database, the key and clones.",
    )
    encryption_keys: Annotated[list[form.FernetKey], form.Commas] = Field(
        [], description="Fernet keys for credentials; the first encrypts. Required on PostgreSQL."
    )
    cache_limit: form.Size = Field(20 * 10**9, gt=0, description="Disk space for clones, packs and checkouts.")
    port: int = Field(3000, ge=0, le=65535, description="The port of the HTTP listener.")
    host: str = Field("127.0.0.1", description="The address of the HTTP listener.")
    max_turns: form.Count = Field(256, gt=0, description="How many sessions one server works on at once.")
    shutdown_grace: form.Duration = Field(15.0, gt=0, description="How long a stopping server lets its steps finish.")
    takeover_after: form.Duration = Field(20.0, gt=0, description="When a silent replica's work goes to another.")
    repo: str | None = Field(
        None, repr=False, description="The default repository, a URL or a path. Every member can read it."
    )
    allowed_repos: Annotated[list[str], form.Commas] = Field(
        ["github.com", "gitlab.com", "bitbucket.org"],
        description="Hosts, URL prefixes or folders that people may name. Plain http:// only when listed so.",
    )
    github_hosts: form.Hosts = Field([], description="GitHub Enterprise servers whose name does not say so.")
    gitlab_hosts: form.Hosts = Field([], description="GitLab servers whose name does not say so.")
    repomix_command: str | None = Field(None, description="How to start repomix; `off` uses git's file list alone.")
    mcp_config: form.FullPath | None = Field(None, description="A file of MCP servers, in the `mcpServers` format.")
    sandbox: Annotated[Literal["auto", "bubblewrap", "off"], form.Lower] = Field(
        "auto", description="The sandbox for shell commands: `auto`, `bubblewrap` or `off`."
    )
    sandbox_mounts: Annotated[list[form.FullPath], form.Commas] = Field(
        [], description="More read-only folders for the sandbox: toolchains, dependencies."
    )
    fetch_hosts: form.Hosts = Field([], description="Hosts on private addresses that web fetch may reach.")
    shared_channels: form.SlackIds = Field([], description="Ids of externally shared channels open to sessions.")
    admins: form.SlackIds = Field([], description="User ids of admins, besides Slack's workspace admins.")
    autonomy: int = Field(5, ge=1, le=10, description="How much a run does without asking, from 1 to 10.")
    input_timeout: form.Duration = Field(300.0, gt=0, description="How long a run waits before it goes on, if it may.")
    remind_after: form.Duration = Field(4 * 3600.0, gt=0, description="When an unanswered question gets a reminder.")
    archive_after: form.Duration = Field(7 * 86400.0, gt=0, description="When an idle session is archived.")
    retention: form.Duration | None = Field(None, gt=0, description="How long sessions are kept.")
    log_level: Annotated[Literal["debug", "info", "warning", "error", "critical"], form.Lower] = Field(
        "info", description="`debug`, `info`, `warning`, `error` or `critical`."
    )
    log_format: Annotated[Literal["text", "json"], form.Lower] = Field("text", description="`text` or `json`.")

    warnings: list[str] = Field([], description="What was odd about the settings, for the operator. Not a setting.")

    @classmethod
    def from_values(cls, values: Mapping[str, str], *, warnings: Sequence[str] = ()) -> Self:
        """Settings from variable names and their text, and from nowhere else."""
        given = {name.strip().upper(): value.strip() for name, value in values.items() if value.strip()}
        notes = [*warnings, *_unswap_slack_tokens(given), *_unknown_names(given)]
        fields = {field: _unquoted(given[name]) for field, name in NAMES.items() if name in given}
        faults = {}
        if fields.get("database_url", "").lower().startswith("postgres") and "encryption_keys" not in fields:
            faults["encryption_keys"] = (
                "is required on PostgreSQL, so that every replica can read the credentials; "
                "make a key with: openssl rand -base64 32 | tr '+/' '-_'"
            )
        try:
            settings = cls.model_validate({**{k: v for k, v in fields.items() if v}, "warnings": notes})
        except ValidationError as error:
            for fault in error.errors():
                reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
                faults[str(fault["loc"][0])] = reason.partition(", unable to parse")[0]
        if faults:
            raise BadSetting("\n".join(f"{NAMES[field]} {reason}" for field, reason in faults.items()))
        return settings

    def secrets(self) -> list[str]:
        """Every secret among the settings, with the passwords inside URLs."""
        held = [self.slack_bot_token, self.slack_app_token, self.slack_signing_secret, self.anthropic_api_key]
        found = [secret.get_secret_value() for secret in (*held, *self.encryption_keys) if secret]
        for url in (self.database_url, self.repo, self.anthropic_base_url, self.slack_api_url):
            for pattern in (r"://[^:/@]*:(.+)@", r"[?&](?:ssl)?password=([^&]+)"):
                if match := re.search(pattern, url or ""):
                    found += [match[1], unquote(match[1])]
        return list(dict.fromkeys(found))


# These keep the names that the SDKs and hosting providers use.
_UNPREFIXED = re.compile(r"slack_(?!pace).*|anthropic_.*|database_url|port")

NAMES = {
    field: field.upper() if _UNPREFIXED.fullmatch(field) else f"CODEPLOT_{field.upper()}"
    for field in Settings.model_fields
    if field != "warnings"
}


def config_file() -> Path:
    return platformdirs.user_config_path("codeplot", appauthor=False) / ".env"


def load(*, terminal: bool = False) -> Settings:
    """The terminal starts inside someone else's project, whose `.env` and database are not Codeplot's."""
    values: dict[str, str] = {}
    warnings: list[str] = []
    for path in [config_file()] if terminal else [config_file(), Path(".env")]:
        # A folder named .env is usually a virtual environment.
        if path.exists() and not path.is_dir():
            try:
                dotenv = read_dotenv(path)
            except Problem as problem:
                raise BadSetting(str(problem)) from None
            values |= {name: value for name, value in dotenv.values.items() if value}
            warnings += [f"Line {line} of {path} is not NAME=value, and was skipped." for line in dotenv.unreadable]
    ours = set(NAMES.values())
    values |= {k: v for k, v in os.environ.items() if v.strip() and (k in ours or k.startswith("CODEPLOT_"))}
    if terminal:
        values.pop("DATABASE_URL", None)
    return Settings.from_values(values, warnings=warnings)


def missing(settings: Settings, *, slack: bool) -> list[str]:
    """The names that `serve` (with `slack`) or the terminal cannot start without."""
    present = {
        "SLACK_BOT_TOKEN": not slack or settings.slack_bot_token,
        "SLACK_APP_TOKEN": not slack or settings.slack_app_token or settings.slack_signing_secret,
        "ANTHROPIC_API_KEY": settings.anthropic_api_key or settings.anthropic_base_url,
    }
    return [name for name, value in present.items() if not value]


def _unquoted(value: str) -> str:
    """`docker run --env-file` passes quotes on as part of the value."""
    match = re.fullmatch(r"""(["'])([^"']*)\1""", value)
    return match[2].strip() if match else value


def _unswap_slack_tokens(given: dict[str, str]) -> list[str]:
    bot, app = (_unquoted(given.get(name, "")) for name in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"))
    if not bot.startswith("xapp-") and not app.startswith("xoxb-"):
        return []
    if bot.startswith("xoxb-") or app.startswith("xapp-"):
        wrong, kind = ("SLACK_APP_TOKEN", "xapp-") if bot.startswith("xoxb-") else ("SLACK_BOT_TOKEN", "xoxb-")
        raise BadSetting(f"{wrong} holds the other kind of Slack token; it needs the one that starts with {kind}")
    given["SLACK_BOT_TOKEN"], given["SLACK_APP_TOKEN"] = app, bot
    return ["SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped, and were read the other way round."]


def _unknown_names(given: Mapping[str, str]) -> list[str]:
    known = {name.removeprefix("CODEPLOT_"): name for name in NAMES.values()}
    notes = []
    for name in given:
        if name.startswith("CODEPLOT_") and name not in known.values():
            near = difflib.get_close_matches(name.removeprefix("CODEPLOT_"), known, n=1)
            notes.append(f"{name} is not a setting." + (f" Did you mean {known[near[0]]}?" if near else ""))
    return notes
