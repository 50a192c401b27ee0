"""All the settings as one value, made from variable names and their text."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from typing import Self
from urllib.parse import unquote

from pydantic import Field, SecretStr, ValidationError

from bot.errors import Problem
from bot.settings.groups.clouds import CloudSettings
from bot.settings.groups.logs import LogSettings
from bot.settings.groups.model import ModelSettings
from bot.settings.groups.people import PeopleSettings
from bot.settings.groups.repositories import RepositorySettings
from bot.settings.groups.server import ServerSettings
from bot.settings.groups.slack import SlackSettings
from bot.settings.groups.storage import StorageSettings
from bot.settings.groups.times import TimeSettings
from bot.settings.groups.tools import ToolSettings


class BadSetting(Problem):
    """Settings cannot be used. The text has one line for each."""


class Settings(
    LogSettings,
    TimeSettings,
    PeopleSettings,
    ToolSettings,
    RepositorySettings,
    ServerSettings,
    StorageSettings,
    CloudSettings,
    ModelSettings,
    SlackSettings,
):
    """Every setting.

    Pydantic lists the fields of the last base first, so the groups are in the manual's order, reversed.
    """

    warnings: list[str] = Field([], description="What was odd about the settings, for the operator. Not a setting.")

    @classmethod
    def from_values(cls, values: Mapping[str, str], *, warnings: Sequence[str] = ()) -> Self:
        """Build the settings from variable names and their text, and from nowhere else."""
        given = {name.strip().upper(): value.strip() for name, value in values.items() if value.strip()}
        notes = [*warnings, *_unswap_slack_tokens(given), *_describe_unknown_names(given)]
        fields = {field: strip_quotes(given[name]) for field, name in NAMES.items() if name in given}
        filled = {field: value for field, value in fields.items() if value}
        faults = {}
        if fields.get("database_url", "").lower().startswith("postgres") and "encryption_keys" not in fields:
            faults["encryption_keys"] = (
                "is required on PostgreSQL, so that every replica can read the credentials; "
                "make a key with: openssl rand -base64 32 | tr '+/' '-_'"
            )
        try:
            settings = cls.model_validate({**filled, "warnings": notes})
        except ValidationError as error:
            for fault in error.errors():
                reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
                faults[str(fault["loc"][0])] = reason.partition(", unable to parse")[0]
        if faults:
            raise BadSetting("\n".join(f"{NAMES[field]} {reason}" for field, reason in faults.items()))
        return settings

    def list_secrets(self) -> list[str]:
        """List every secret among the settings, with the passwords inside URLs."""
        held = [self.slack_bot_token, self.slack_app_token, self.slack_signing_secret, self.anthropic_api_key]
        held += [self.github_app_private_key, self.git_signing_key]
        if self.model_provider != "anthropic":
            cloud_values = [getattr(self, name) for name in CloudSettings.model_fields]
            held += [value for value in cloud_values if isinstance(value, SecretStr)]
        found = [secret.get_secret_value() for secret in (*held, *self.encryption_keys) if secret]
        gateways = (self.anthropic_bedrock_base_url, self.anthropic_vertex_base_url, self.anthropic_foundry_base_url)
        proxies = (os.environ.get("HTTPS_PROXY"), os.environ.get("HTTP_PROXY"))
        for url in (self.database_url, self.repo, self.anthropic_base_url, *gateways, self.slack_api_url, *proxies):
            for pattern in (r"://[^:/@]*:(.+)@", r"[?&](?:ssl)?password=([^&]+)"):
                if match := re.search(pattern, url or ""):
                    found += [match[1], unquote(match[1])]
        return list(dict.fromkeys(found))


# These keep the names that the SDKs and hosting providers use.
_UNPREFIXED = re.compile(r"slack_(?!pace).*|anthropic_.*|aws_.*|cloud.*|google_.*|github_app_.*|database_url|port")


def _name_variable(field: str) -> str:
    if _UNPREFIXED.fullmatch(field):
        return field.upper()
    return f"CODEPLOT_{field.upper()}"


NAMES = {field: _name_variable(field) for field in Settings.model_fields if field != "warnings"}
"""Each setting's environment variable, by the name of its field."""


def strip_quotes(value: str) -> str:
    """Strip a value of the quotes that `docker run --env-file` passes on as part of it."""
    match = re.fullmatch(r"""(["'])([^"']*)\1""", value)
    if match is None:
        return value
    return match[2].strip()


def _unswap_slack_tokens(given: dict[str, str]) -> list[str]:
    """Put Slack's two tokens right in `given` if each is under the other's name, and return a warning of it."""
    bot = strip_quotes(given.get("SLACK_BOT_TOKEN", ""))
    app = strip_quotes(given.get("SLACK_APP_TOKEN", ""))
    if not bot.startswith("xapp-") and not app.startswith("xoxb-"):
        return []
    wrong_kind = "holds the other kind of Slack token; it needs the one that starts with"
    if bot.startswith("xoxb-"):
        raise BadSetting(f"SLACK_APP_TOKEN {wrong_kind} xapp-")
    if app.startswith("xapp-"):
        raise BadSetting(f"SLACK_BOT_TOKEN {wrong_kind} xoxb-")
    given["SLACK_BOT_TOKEN"] = app
    given["SLACK_APP_TOKEN"] = bot
    return ["SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped, and were read the other way round."]


def _describe_unknown_names(given: Mapping[str, str]) -> list[str]:
    known = {name.removeprefix("CODEPLOT_"): name for name in NAMES.values()}
    notes = []
    for name in given:
        if name.startswith("CODEPLOT_") and name not in known.values():
            near = difflib.get_close_matches(name.removeprefix("CODEPLOT_"), known, n=1)
            note = f"{name} is not a setting."
            if near:
                note += f" Did you mean {known[near[0]]}?"
            notes.append(note)
    return notes
