"""Runs the real Claude Code and Codex headless, against a scripted model.

Each runs with an empty environment, a scratch home and a made-up key, in a network namespace that has only loopback.
Of this machine it sees the system's programs and Codeplot, and nobody's settings.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from tests.harness import ROOT

FOLDER = Path(tempfile.gettempdir(), "codeplot-agents")
"""Where `.ci/run` installs them. No other copy is ever run."""
MODEL = Path(__file__).with_name("scripted_model.py")
KEY = "made-up-key"
PORT = 8765
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd", "/etc/ld.so.cache")
CLAUDE_VARIABLES = {
    "ANTHROPIC_API_KEY": KEY,
    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
}
CODEX_SETTINGS = """\
model_provider = "scripted"
check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "danger-full-access"  # It is inside a sandbox already.
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:{port}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{repo}"]
trust_level = "trusted"
"""


def read(path):
    return {"do": "read", "path": path}


def write(path, text):
    return {"do": "write", "path": path, "text": text}


def shell(command):
    return {"do": "shell", "command": command}


def together(*steps):
    """Several calls in one answer of the model."""
    return {"do": "together", "steps": steps}


def say(text):
    return {"do": "say", "text": text}


@dataclass(frozen=True)
class Request:
    """One request to the model, and the repository's files at the moment that it was made."""

    body: dict
    files: dict[str, str]

    @property
    def conversation(self):
        return json.dumps(self.body.get("messages") or self.body["input"], ensure_ascii=False)


class RealAgent:
    """Claude Code or Codex, in one repository. A second run can resume the session of the first."""

    def __init__(self, name, repo, home, bytecode):
        self.name = name
        self.repo = repo
        self.home = home
        self.bytecode = bytecode  # Without a folder to write to, each hook would compile Codeplot anew.
        bytecode.mkdir(exist_ok=True)
        self.program = _find_program(name)
        (home / ".codex").mkdir(parents=True)
        (home / ".codex/config.toml").write_text(CODEX_SETTINGS.format(port=PORT, repo=repo))
        (home / "bin").mkdir()
        (home / "bin/codeplot").symlink_to(Path(sys.executable).with_name("codeplot"))

    def run(self, *steps, resume=False, prompt="Do the work."):
        """Give the agent a task, in which the model takes these steps, one for each request. Return the requests."""
        exchange = self.home / "exchange.json"
        script = {"port": PORT, "steps": steps, "command": self._build_command(resume, prompt)}
        exchange.write_text(json.dumps(script))
        variables = {"HOME": str(self.home), "PATH": f"{self.home}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        variables["PYTHONPYCACHEPREFIX"] = str(self.bytecode)
        variables |= {"claude": CLAUDE_VARIABLES, "codex": {"SCRIPTED_KEY": KEY}}[self.name]
        command = [*self._build_sandbox(), sys.executable, "-I", str(MODEL), str(exchange)]
        ended = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
        )
        self.output = ended.stdout + ended.stderr
        assert ended.returncode == 0, self.output
        return [Request(**request) for request in json.loads(exchange.read_text())]

    def compact(self):
        """Have the last session's conversation replaced by a summary."""
        if self.name == "claude":
            self.run(say("A summary."), resume=True, prompt="/compact")
            return
        # Headless, Codex has no command for it, but compacts when the model says that the context is full.
        self.run(shell("true") | {"tokens": 10_000_000}, say("A summary."), say("Done."), resume=True)

    def _build_command(self, resume, prompt):
        if self.name == "claude":
            options = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
            return [str(self.program), "--print", prompt, *options, *["--continue"] * resume]
        options = ["--dangerously-bypass-hook-trust", *["resume", "--last"] * resume]
        return [str(self.program), "exec", *options, prompt]

    def _build_sandbox(self):
        words = [shutil.which("bwrap"), "--unshare-all", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"]
        words += ["--tmpfs", "/tmp"]
        for folder in (*SYSTEM_FOLDERS, sys.base_prefix, sys.prefix, ROOT, FOLDER):
            words += ["--ro-bind-try", folder, folder]
        for folder in (self.repo, self.home, self.bytecode):
            words += ["--bind", folder, folder]
        return [os.fspath(word) for word in (*words, "--chdir", self.repo)]


def _find_program(name):
    """Find the program itself, in its maker's package for this platform. Skip the test if it cannot be run."""
    patterns = {"claude": "@anthropic-ai/claude-code-linux-*/claude", "codex": "@openai/codex-linux-*/vendor/*/*/codex"}
    program = next((FOLDER / "node_modules").glob(patterns[name]), None)
    if program is None:
        pytest.skip(f"{name} is not in {FOLDER}, where .ci/run installs it")
    if not _can_unshare():
        pytest.skip("this machine cannot run the sandbox")
    return program


@cache
def _can_unshare():
    probe = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(probe, capture_output=True).returncode == 0
