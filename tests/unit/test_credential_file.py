import pytest

from bot.credential_file import read_credential_file
from bot.errors import Problem

KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nYWJj\n-----END OPENSSH " + "PRIVATE KEY-----\n"


def read(folder, text):
    (folder / "team.env").write_bytes(text.encode())
    return read_credential_file(folder / "team.env")


def test_each_kind_in_an_untidy_file(tmp_path):
    (tmp_path / "deploy").write_bytes(KEY.strip().replace("\n", "\r\n").encode())
    found = read(
        tmp_path,
        "\ufeffexport github_token='value-one' # ours\r\n"
        "SSH_KEY_PATH=deploy\r\nSSH_KEY_SCOPE=github.com, git.example.com:2222\r\n"
        "DOCKER_REGISTRY_TOKEN=value-two\r\nDOCKER_REGISTRY_SCOPE=ghcr.io\r\n"
        "NPM_TOKEN=value-three\r\nNPM_TOKEN_SCOPE=registry.npmjs.org\r\n"
        "WIKI_API_KEY=“value-four”\r\nWIKI_API_KEY_SCOPE=https://wiki.example.com/api/\r\n",
    )
    assert [(entry.kind, str(entry.scope), entry.value) for entry in found.entries] == [
        ("git_token", "github.com/*", "value-one"),
        ("ssh_key", "github.com/*", KEY),
        ("ssh_key", "git.example.com:2222/*", KEY),
        ("docker", "ghcr.io/*", "value-two"),
        ("npm", "registry.npmjs.org/*", "value-three"),
        ("api_key", "wiki.example.com/api/*", "value-four"),
    ]
    assert found.skipped == []
    assert "value-" not in repr(found)


def test_what_is_skipped_is_named_but_never_shown(tmp_path):
    found = read(tmp_path, "\nhunter2\nhunter2=\nA_TOKEN=hunter2\nSSH_KEY_PATH=hunter2\nB_TOKEN=x\nB_SCOPE=*.hunter2\n")
    assert found.entries == []
    assert [line[:7] for line in found.skipped] == ["Line 2 ", "Line 3 ", "A_TOKEN", "SSH_KEY", "B_TOKEN"]
    assert "hunter2" not in str(found.skipped).lower()


@pytest.mark.parametrize("line", ["GITHUB_TOKEN_SCOPES=github.com/acme", "GITHUB_TOKEN_SCOPE: github.com/acme"])
def test_a_garbled_scope_does_not_widen_the_token(tmp_path, line):
    assert read(tmp_path, f"GITHUB_TOKEN=value-one\n{line}\n").entries == []


@pytest.mark.parametrize("value", ["$GH_TOKEN", '"${GH_TOKEN}"', "$(gh auth token)"])
def test_a_shell_substitution_is_not_stored_as_a_token(tmp_path, value):
    found = read(tmp_path, f"export GITHUB_TOKEN={value}\n")
    assert found.entries == [] and "not run by a shell" in found.skipped[0]


def test_a_missing_file(tmp_path):
    with pytest.raises(Problem, match="could not be read"):
        read_credential_file(tmp_path / "absent")
