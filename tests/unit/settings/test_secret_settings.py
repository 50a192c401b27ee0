"""Secret settings from files and commands."""

import pytest
from cryptography.fernet import Fernet

from bot.settings import indirect, sources
from bot.settings.schema import NAMES, BadSetting, Settings
from bot.settings.sources import load


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "find_config_file", lambda: tmp_path / "user.env")
    return tmp_path


def test_every_secret_setting_can_be_pointed_at():
    secret = {name for field, name in NAMES.items() if "SecretStr" in repr(Settings.model_fields[field].annotation)}
    assert set(indirect.SECRETS) == secret | {"DATABASE_URL"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["", "\n", "\r\n", " \n\n"])
def test_a_file_however_it_was_saved(home, monkeypatch, encoding, end):
    keys = [Fernet.generate_key().decode() for _ in range(2)]
    (home / "a key").write_bytes(f"the-model-key{end}".encode(encoding))
    (home / "keys").write_bytes((end or ",").join(keys).encode(encoding))
    monkeypatch.setenv("ANTHROPIC_API_KEY_FILE", f'"{home}/a key"')
    monkeypatch.setenv("CODEPLOT_ENCRYPTION_KEYS_FILE", "keys")
    settings = load()
    assert settings.list_secrets() == ["the-model-key", *keys] and not settings.warnings


def test_the_nearest_source_wins_in_whatever_way_it_gives_the_secret(home, monkeypatch):
    (home / "user.env").write_text("ANTHROPIC_API_KEY=older\nSLACK_SIGNING_SECRET_COMMAND=exit 1\n")
    (home / ".env").write_text("SLACK_SIGNING_SECRET=nearer\n")
    monkeypatch.setenv("ANTHROPIC_API_KEY_COMMAND", "echo NEWER | tr A-Z a-z")
    assert load().list_secrets() == ["nearer", "newer"]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "plain")
    assert load().warnings == ["ANTHROPIC_API_KEY_COMMAND is not used, since ANTHROPIC_API_KEY is set."]


def test_the_working_directory_cannot_run_a_command(home):
    (home / ".env").write_text("ANTHROPIC_API_KEY_COMMAND=touch ran\n")
    with pytest.raises(BadSetting, match="ANTHROPIC_API_KEY_COMMAND is refused in the working directory"):
        load()
    assert load(terminal=True).anthropic_api_key is None and not (home / "ran").exists()


def test_secrets_that_are_not_needed_are_not_fetched(monkeypatch):
    for name in ("DATABASE_URL", "SLACK_BOT_TOKEN", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(f"{name}_COMMAND", "exit 1")
    assert load(terminal=True).list_secrets() == []


def test_a_command_may_leave_an_agent_running_and_give_a_whole_setting(monkeypatch):
    monkeypatch.setattr(indirect, "COMMAND_SECONDS", 2)
    agent = "(while sleep 0.2; do echo; done) &"  # It ends when the pipe is closed.
    monkeypatch.setenv("ANTHROPIC_API_KEY_COMMAND", f"{agent} echo ANTHROPIC_API_KEY=the-key")
    assert load().list_secrets() == ["the-key"]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"FILE": "absent"}, "cannot be read: No such file"),
        ({"FILE": "."}, "Is a directory"),
        ({"COMMAND": "seq 100000"}, "more than 64 kB"),
        ({"COMMAND": "yes"}, "more than 64 kB"),
        ({"COMMAND": "echo hunter2; echo login: ana"}, "several lines"),
        ({"COMMAND": "echo"}, "gives nothing"),
        ({"COMMAND": "echo hunter2; exit 3"}, "exit code 3"),
        ({"COMMAND": "exec sleep 60"}, "did not finish"),
        ({"COMMAND": "echo a", "FILE": "a"}, "both set"),
    ],
)
def test_a_failure_names_the_setting_and_no_secret(monkeypatch, given, complaint):
    monkeypatch.setattr(indirect, "COMMAND_SECONDS", 2)
    for suffix, value in given.items():
        monkeypatch.setenv(f"ANTHROPIC_API_KEY_{suffix}", value)
    with pytest.raises(BadSetting, match=f"^ANTHROPIC_API_KEY_.*{complaint}") as raised:
        load()
    assert "hunter2" not in str(raised.value)
