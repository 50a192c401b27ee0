"""Slips at the command line that would store a credential which never works."""

import pytest
from typer.testing import CliRunner

from bot.cli.commands import app


@pytest.fixture
def add(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CODEPLOT_DATA_DIR", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return lambda *options: CliRunner().invoke(app, ["credentials", "add", *options], input="a-token-1")


def test_a_scope_without_its_host_is_pointed_out(add):
    assert "github.com/acme/shop/*" in add("--scope", "acme/shop").stderr
    assert "Note" not in add("--scope", "github.com/acme").stderr


def test_an_expiry_needs_a_unit(add):
    refused = add("--scope", "github.com", "--expires", "30")
    assert refused.exit_code == 1 and "30d" in refused.stderr


def test_the_github_app_is_allowed_without_a_value(add):
    options = "--kind", "github_app", "--scope", "github.com/acme"
    assert "Stored" in add(*options).stdout and "Already stored" in add(*options).stdout
    assert "GitHub App  github.com/acme/*  active" in CliRunner().invoke(app, ["credentials", "list"]).stdout
