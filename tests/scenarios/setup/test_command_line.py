"""The operator's commands: the guided set-up, `doctor` and `credentials`."""

import json
import sys

import pytest
from cryptography.fernet import Fernet

from bot.dotenv_file import read_dotenv
from bot.repository.git.ssh_keys import make_deploy_key
from tests.command_line import CTRL_C, CTRL_D, ENTER, Shell
from tests.fakes.loopback import free_port
from tests.harness import environment

TOKEN = "tok-7c1d0e5b9a42f6d83b"
# A base URL makes the key optional, and the fake model is reached through one.
KEY_REQUIRED = [
    sys.executable,
    "-c",
    "from bot import cli; from bot.settings import sources; real = sources.list_missing\n"
    "sources.list_missing = lambda s, slack: real(s.model_copy(update={'anthropic_base_url': None}), slack=slack)\n"
    "cli.main()",
]


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path / "home", tmp_path)
    yield shell
    shell.close()


async def listed(shell, **settings):
    return json.loads((await shell.run("credentials", "list", "--json", **settings)).out)


async def test_serve_names_what_is_missing_when_it_cannot_ask(shell):
    ran = await shell.run("serve", SLACK_BOT_TOKEN="xoxb-1")
    assert ran.code == 2 and "SLACK_APP_TOKEN, ANTHROPIC_API_KEY" in ran.err and len(ran.err.splitlines()) == 1


async def test_the_guided_set_up_checks_each_answer_and_starts(shell, slack, model, repo, ana):
    saved = shell.home / ".config/codeplot/.env"
    saved.parent.mkdir(parents=True)
    model.workspace = "wrkspc_01"
    saved.write_text("# Mine\nCODEPLOT_AUTONOMY=3\nSLACK_BOT_TOKEN=")
    fakes = {"SLACK_API_URL": slack.api_url, "ANTHROPIC_BASE_URL": model.url, "CODEPLOT_SLACK_PACE": 0}
    pty = shell.open("serve", command=KEY_REQUIRED, PORT=free_port(), **fakes)
    await pty.sees("Bot token (hidden):")
    assert "https://api.slack.com/apps?new_app=1" in pty.text
    pty.type(slack.app_token)
    await pty.sees("Bot token (hidden):", count=2)
    pty.type(f' "{slack.bot_token}" ')
    await pty.sees("App-level token (hidden):")
    pty.type(slack.app_token)
    await pty.sees("Provider [1]:")
    pty.press(ENTER)
    await pty.sees("API key (hidden):")
    pty.type(model.api_key)
    await pty.sees("Workspace id")
    pty.type("wrkspc_01")
    await pty.sees("Enter for none")
    pty.type("/no/such/folder")
    await pty.sees("There is no repository at")
    pty.type("acme/shop")
    await pty.sees("Codeplot is running")
    await (await ana.start("dev")).wait_for("I have read shop")
    pty.press(CTRL_C)
    assert await pty.exit_code() == 0

    assert saved.stat().st_mode & 0o777 == 0o600 and saved.read_text().startswith("# Mine\n")
    assert read_dotenv(saved).values == {
        "CODEPLOT_AUTONOMY": "3",
        "SLACK_BOT_TOKEN": slack.bot_token,
        "SLACK_APP_TOKEN": slack.app_token,
        "ANTHROPIC_API_KEY": model.api_key,
        "ANTHROPIC_WORKSPACE_ID": "wrkspc_01",
        "CODEPLOT_REPO": str(repo),
    }
    assert not any(secret.encode() in pty.raw for secret in (slack.bot_token, slack.app_token, model.api_key))


async def test_the_terminal_asks_for_a_model_key_and_keeps_it(shell, model):
    pty = shell.open("dev", command=KEY_REQUIRED, ANTHROPIC_BASE_URL=model.url)
    await pty.sees("Provider [1]:")
    pty.press(ENTER)
    await pty.sees("(hidden):")
    pty.type("sk-ant-wrong")
    await pty.sees("Provider [1]:", count=2)
    pty.press(ENTER)
    await pty.sees("(hidden):", count=2)
    assert "rejected the key" in pty.text
    model.violations.clear()
    pty.type(model.api_key)
    await pty.sees("[Y/n]")
    pty.press(ENTER)
    await pty.sees("no repository to read")
    pty.press(CTRL_D)
    assert await pty.exit_code() == 0
    (saved,) = shell.home.rglob(".env")
    assert saved.stat().st_mode & 0o777 == 0o600 and read_dotenv(saved).values == {"ANTHROPIC_API_KEY": model.api_key}


async def test_doctor_changes_nothing_and_says_how_to_mend(shell, slack, model, repo):
    shell.env |= environment(slack, model, shell.data_dir, repo)
    well = await shell.run("doctor")
    assert well.code == 0 and "FAIL" not in well.out and not shell.data_dir.exists(), well

    slack.scopes.discard("files:write")
    ill = await shell.run("doctor", CODEPLOT_REPOMIX_COMMAND="no-repomix", CODEPLOT_MCP_CONFIG="absent.json")
    failed = [row for row in ill.out.splitlines() if row.startswith("FAIL")]
    assert ill.code == 1 and len(failed) == 3, ill
    assert "files:write" in failed[0] and "npm install" in failed[1] and "absent.json" in failed[2]


async def test_doctor_fails_a_database_that_takes_no_writes(shell, slack, model, postgres_url):
    shell.env |= environment(slack, model, shell.data_dir, DATABASE_URL=postgres_url)
    assert (await shell.run("migrate")).code == 0
    ill = await shell.run("doctor", DATABASE_URL=f"{postgres_url}?options=-cdefault_transaction_read_only%3Don")
    (failed,) = [row for row in ill.out.splitlines() if row.startswith("FAIL")]
    assert ill.code == 1 and "database" in failed and "read-only" in failed, ill


async def test_credentials_are_added_imported_once_and_revoked_and_never_printed(shell):
    (shell.cwd / "key").write_text(make_deploy_key()[0])
    (shell.cwd / "team.env").write_text(
        f"GITHUB_TOKEN={TOKEN}\nSSH_KEY_PATH=key\nSSH_KEY_SCOPE=a.test\nX_TOKEN={TOKEN}"
    )
    add = ["credentials", "add", "--scope", "gitlab.com/acme"]
    runs = [
        await shell.run(*add, "--channel", "C0123", "--expires", "30d", stdin=f"Bearer {TOKEN}\n"),
        await shell.run(*add, TOKEN),
        await shell.run("credentials", "import", "team.env"),
        await shell.run("credentials", "import", "team.env"),
    ]
    assert [ran.code for ran in runs] == [0, 1, 0, 0] and "X_TOKEN" in runs[2].err
    key, github, gitlab = await listed(shell)
    assert (key["kind"], github["scope"], github["reach"]) == ("ssh_key", "github.com/*", "workspace")
    assert gitlab["channel"] == "C0123" and gitlab["expires_at"]
    runs += [await shell.run("credentials", "revoke", github["id"]), await shell.run("credentials", "list")]
    assert "github.com/* revoked" in runs[-1].words
    assert not any(TOKEN in ran.words for ran in runs)


async def test_rotation_needs_the_old_key_and_then_frees_it(shell):
    old, new = (Fernet.generate_key().decode() for _ in range(2))
    await shell.run("credentials", "add", "--scope", "github.com", stdin=TOKEN, CODEPLOT_ENCRYPTION_KEYS=old)
    lost = await shell.run("credentials", "rotate", CODEPLOT_ENCRYPTION_KEYS=new)
    assert lost.code == 1 and "add the earlier key" in lost.err
    assert (await shell.run("credentials", "rotate", CODEPLOT_ENCRYPTION_KEYS=f"{new},{old}")).code == 0
    assert [row["status"] for row in await listed(shell, CODEPLOT_ENCRYPTION_KEYS=new)] == ["active"]
