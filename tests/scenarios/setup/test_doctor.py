"""What `doctor` and the guided set-up find out from the model, the database and the sandbox."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from bot.cli import doctor_checks, installer_checks, model_checks
from bot.cli.verdicts import Caution
from bot.dotenv_file import read_dotenv
from bot.errors import Problem
from bot.settings.schema import Settings
from tests.command_line import CTRL_D, ENTER, Shell
from tests.fakes.loopback import free_port
from tests.fakes.model import clouds, spend_limit
from tests.fakes.postgres import unprivileged_account
from tests.harness import ENCRYPTION_KEY, eventually
from tests.record_tools import written


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path / "home", tmp_path)
    yield shell
    shell.close()


async def examined(model, **more):
    values = {"ANTHROPIC_API_KEY": model.api_key, "ANTHROPIC_BASE_URL": model.url, **more}
    return await model_checks.check_models(Settings.from_values({name: value or "" for name, value in values.items()}))


async def test_doctor_passes_for_the_terminal_alone_after_one_tiny_request(shell, model):
    ran = await shell.run("doctor", ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    assert ran.code == 0 and "complete for the terminal" in ran.out, ran
    [request] = model.requests
    assert request.tokens < 100 and request.tools == ["web_search"] and request.body["thinking"]


async def test_each_lasting_refusal_is_named_with_its_remedy(model):
    model.search_allowed = False
    with pytest.raises(Caution, match=r"Web search is turned off.*CODEPLOT_WEB_SEARCH=off"):
        await examined(model)
    assert "answered" in await examined(model, CODEPLOT_WEB_SEARCH="off")
    model.search_allowed = True
    model.script(spend_limit(), role="Doctor")
    with pytest.raises(Problem, match=r"monthly spend limit. Raise the limit"):
        await examined(model)
    with pytest.raises(Problem, match="cannot count qwen3"):
        await examined(model, CODEPLOT_MODEL="qwen3", CODEPLOT_DAILY_COST_CAP="5")
    model.unknown_models = {"our-deployment"}
    with pytest.raises(Problem, match="does not list our-deployment"):
        await examined(model, **clouds.settings_for("foundry", model.url), CODEPLOT_FAST_MODEL="our-deployment")
    with pytest.raises(Problem, match="AWS credentials"):
        await examined(model, **clouds.settings_for("bedrock", model.url) | {"AWS_SECRET_ACCESS_KEY": "mistyped"})
    assert "signature" in model.violations.pop()
    model.workspace = "wrkspc_01"
    with pytest.raises(Problem, match="Set ANTHROPIC_WORKSPACE_ID"):
        await examined(model)


async def test_a_compatible_server_that_cuts_the_context_gets_a_warning(model):
    model.has_models_api = False
    assert "32,000 tokens" in await examined(model, CODEPLOT_CONTEXT_WINDOW="32k")
    model.cuts_at = 4_096
    with pytest.raises(Caution, match="cut the context: it read 4,096"):
        await examined(model, CODEPLOT_CONTEXT_WINDOW="32k")


async def test_an_installer_that_cannot_start_in_the_sandbox_is_named(with_sandbox, tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path / "data")
    toolchain = written(tmp_path / "toolchain", {"bin/uv": "#!/bin/sh\nexit 0\n", "bin/npm": "#!/bin/sh\nexit 0\n"})
    for name in ("corepack", "pnpm"):
        shutil.copy(toolchain / "bin/npm", toolchain / "bin" / name)
    for program in toolchain.glob("bin/*"):
        program.chmod(0o755)
    settings = settings.model_copy(update={"sandbox_mounts": [toolchain]})
    assert "npm, pnpm, Yarn" in await installer_checks.check_installers(settings)
    (toolchain / "bin/uv").write_text("#!/bin/sh\nexec /opt/manager/bin/run uv\n")
    with pytest.raises(Caution, match=r"^uv does not start in the sandbox .*/opt/manager.*CODEPLOT_SANDBOX_MOUNTS"):
        await installer_checks.check_installers(settings)


async def test_ubuntus_refusal_of_the_sandbox_is_recognised(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(Caution, match="apparmor_parser"):
        await doctor_checks.check_sandbox(Settings(data_dir=tmp_path / "data"))


@contextlib.asynccontextmanager
async def pgbouncer(database_url, server_port):
    """Gives the URL of the database behind a real PgBouncer, for each pool mode."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    port, modes = free_port(), ("session", "transaction")
    target = f"host=127.0.0.1 port={server_port} user=codeplot dbname={database_url.rpartition('/')[2]}"
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        pools = "".join(f"{mode} = {target} pool_mode={mode}\n" for mode in modes)
        listener = f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        Path(folder, "pool.ini").write_text(f"[databases]\n{pools}[pgbouncer]\n{listener}")
        with subprocess.Popen([program, "-q", "pool.ini"], cwd=folder, **unprivileged_account()) as process:
            try:
                await eventually(lambda: is_listening(port))
                yield {mode: f"postgresql://codeplot@127.0.0.1:{port}/{mode}" for mode in modes}
            finally:
                process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def test_a_pooler_in_transaction_mode_is_recognised(postgres, postgres_url):
    def settings(url):
        return Settings.from_values({"DATABASE_URL": url, "CODEPLOT_ENCRYPTION_KEYS": ENCRYPTION_KEY})

    async with pgbouncer(postgres_url, postgres.port) as urls:
        with pytest.raises(Caution, match="not yet migrated"):
            await doctor_checks.check_database(settings(urls["session"]))
        with pytest.raises(Problem, match="transaction mode"):
            await doctor_checks.check_database(settings(urls["transaction"]))


async def test_the_set_up_offers_a_cloud_and_keeps_its_answers(shell, model):
    pty = shell.open("dev", ANTHROPIC_FOUNDRY_BASE_URL=f"{model.url}/foundry/anthropic")
    await pty.sees("4 Microsoft Foundry")
    pty.type("4")
    await pty.sees("ANTHROPIC_FOUNDRY_RESOURCE:")
    pty.press(ENTER)
    await pty.sees("API_KEY (hidden):")
    pty.type(clouds.AZURE_KEY)
    await pty.sees("[Y/n]")
    assert "Microsoft Foundry answered" in pty.text and clouds.AZURE_KEY.encode() not in pty.raw
    pty.press(ENTER)
    await pty.sees("no repository to read")
    pty.press(CTRL_D)
    assert await pty.exit_code() == 0
    (saved,) = shell.home.rglob(".env")
    assert read_dotenv(saved).values == {
        "CODEPLOT_MODEL_PROVIDER": "foundry",
        "ANTHROPIC_FOUNDRY_API_KEY": clouds.AZURE_KEY,
    }
