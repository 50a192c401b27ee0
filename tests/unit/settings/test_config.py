import os
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from cryptography.fernet import Fernet

from bot.dotenv_file import parse_dotenv, read_dotenv
from bot.errors import Problem
from bot.settings import sources
from bot.settings.forms import parse_duration
from bot.settings.schema import NAMES, BadSetting, Settings
from bot.settings.sources import list_missing, load
from bot.slack.manifest import build_create_app_link, build_manifest, list_bot_scopes, render_manifest_yaml

ROOT = Path(__file__).parents[3]
BOT, APP = "xoxb" + "-1-abcdef", "xapp" + "-1-abcdef"
KEY = Fernet.generate_key().decode()


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name in NAMES.values() or name.startswith("CODEPLOT_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "find_config_file", lambda: tmp_path / "user.env")
    return tmp_path


def test_the_environment_wins_then_the_folder_then_the_user(home, monkeypatch):
    (home / "user.env").write_text("PORT=1\nCODEPLOT_MODEL=user\nCODEPLOT_AUTONOMY=2\n")
    (home / ".env").write_text("PORT=2\nCODEPLOT_MODEL=folder\nCODEPLOT_AUTONOMY=\n\nnonsense here\n")
    monkeypatch.setenv("PORT", "3")
    monkeypatch.setenv("CODEPLOT_MODEL", "")
    settings = load()
    assert (settings.port, settings.model, settings.autonomy) == (3, "folder", 2)
    assert settings.warnings == ["Line 5 of .env is not NAME=value, and was skipped."]


def test_the_terminal_leaves_the_projects_own_settings_alone(home, monkeypatch):
    (home / ".env").write_text("CODEPLOT_MODEL=theirs\n")
    monkeypatch.setenv("DATABASE_URL", "mysql://theirs")
    settings = load(terminal=True)
    assert (settings.model, settings.database_url) == (Settings().model, None)


def test_values_are_read_in_their_usual_forms():
    settings = Settings.from_values(
        {
            "SLACK_API_URL": "http://127.0.0.1:9/api",
            "CODEPLOT_ADMINS": "U1, U2,",
            "CODEPLOT_CACHE_LIMIT": "1.5 GB",
            "CODEPLOT_DAILY_TOKEN_CAP": "2,000,000",
            "CODEPLOT_CONTEXT_WINDOW": "200k",
            "CODEPLOT_RETENTION": '"30d"',
            "CODEPLOT_LOG_LEVEL": "DEBUG",
            "CODEPLOT_GITLAB_HOSTS": "https://Code.example.com/",
        }
    )
    assert settings.slack_api_url == "http://127.0.0.1:9/api/"
    assert (settings.admins, settings.gitlab_hosts) == (["U1", "U2"], ["code.example.com"])
    assert (settings.cache_limit, settings.daily_token_cap, settings.context_window) == (1.5e9, 2e6, 2e5)
    assert (settings.retention, settings.log_level) == (30 * 86400, "debug")


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("5 Min", 300), ("1h30m", 5400), ("0.5", 0.5)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_each_bad_setting_gets_a_line_and_no_value_is_shown():
    values = {
        "PORT": "hunter2",
        "DATABASE_URL": "mysql://u:hunter2@db/x",
        "CODEPLOT_ENCRYPTION_KEYS": f"{KEY},hunter2",
        "CODEPLOT_AUTONOMY": "11",
        "CODEPLOT_INPUT_TIMEOUT": "5 moons",
        "CODEPLOT_RETENTION": "0",
        "ANTHROPIC_API_KEY": "hunter2 x",
    }
    with pytest.raises(BadSetting) as raised:
        Settings.from_values(values)
    assert sorted(line.split()[0] for line in str(raised.value).splitlines()) == sorted(values)
    assert "hunter2" not in str(raised.value)


def test_postgres_needs_a_key_and_its_password_is_a_secret():
    values = {"DATABASE_URL": "postgres://app:p%40ssword@db/app?sslmode=require", "SLACK_BOT_TOKEN": BOT}
    with pytest.raises(BadSetting, match="CODEPLOT_ENCRYPTION_KEYS is required"):
        Settings.from_values(values)
    settings = Settings.from_values({**values, "CODEPLOT_ENCRYPTION_KEYS": KEY})
    assert settings.database_url == "postgresql+psycopg://app:p%40ssword@db/app?sslmode=require"
    assert settings.list_secrets() == [BOT, KEY, "p%40ssword", "p@ssword"]
    assert not any(secret in repr(settings) for secret in settings.list_secrets())


def test_slips_are_named():
    settings = Settings.from_values({"SLACK_BOT_TOKEN": APP, "SLACK_APP_TOKEN": BOT, "CODEPLOT_MODLE": "x"})
    assert settings.slack_bot_token.get_secret_value() == BOT
    assert "swapped" in settings.warnings[0]
    assert settings.warnings[1] == "CODEPLOT_MODLE is not a setting. Did you mean CODEPLOT_MODEL?"
    with pytest.raises(BadSetting, match="SLACK_APP_TOKEN holds the other kind"):
        Settings.from_values({"SLACK_BOT_TOKEN": BOT, "SLACK_APP_TOKEN": BOT})


def test_what_is_missing():
    assert list_missing(Settings(), slack=True) == ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "ANTHROPIC_API_KEY"]
    assert list_missing(Settings(), slack=False) == ["ANTHROPIC_API_KEY"]
    values = {"SLACK_BOT_TOKEN": BOT, "SLACK_SIGNING_SECRET": "s", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    assert list_missing(Settings.from_values(values), slack=True) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_an_untidy_file_reads_like_a_clean_one(tmp_path, encoding):
    text = "# café\r\nexport a = “one two” # note\r\n\r\n  B='$x${HOME}'\r\nc=a#b  \r\n"
    (tmp_path / "file").write_bytes(text.encode(encoding))
    dotenv = read_dotenv(tmp_path / "file")
    assert dotenv.values == {"A": "one two", "B": "$x${HOME}", "C": "a#b"}
    assert (dotenv.lines, dotenv.unreadable) == ({"A": 2, "B": 4, "C": 5}, [])


def test_the_example_file_holds_each_setting_at_its_default():
    values = parse_dotenv(re.sub(r"(?m)^# (?=[A-Z_]+=)", "", (ROOT / ".env.example").read_text("utf-8"))).values
    assert list(values) == list(NAMES.values())
    assert Settings.from_values(values) == Settings()


def test_the_settings_page_is_true():
    rows = re.findall(r"(?m)^\| `([A-Z_]+)` \| (.*?) \| (.*) \|$", (ROOT / "docs/settings.md").read_text("utf-8"))
    described = [(name, Settings.model_fields[field].description) for field, name in NAMES.items()]
    assert [(name, meaning) for name, _, meaning in rows] == described
    defaults = {name: default.strip("`") for name, default, _ in rows if re.fullmatch("`[^`]+`", default)}
    assert Settings.from_values(defaults) == Settings()


@pytest.mark.parametrize("url", ["https://bot.example.com/", "bot.example.com", "https://bot.example.com/slack/events"])
def test_the_manifest_for_http_mode(url):
    app = yaml.safe_load(render_manifest_yaml(url))
    assert not app["settings"]["socket_mode_enabled"]
    assert {
        app["settings"]["event_subscriptions"]["request_url"],
        app["settings"]["interactivity"]["request_url"],
        app["features"]["slash_commands"][0]["url"],
    } == {"https://bot.example.com/slack/events"}


def test_the_manifest_for_socket_mode():
    assert yaml.safe_load(parse_qs(urlsplit(build_create_app_link()).query)["manifest_json"][0]) == build_manifest()
    assert build_manifest()["settings"]["socket_mode_enabled"]
    assert "chat:write" in list_bot_scopes()
    with pytest.raises(Problem, match="https"):
        build_manifest("http://bot.example.com")
