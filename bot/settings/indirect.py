"""Secret settings that come from a file (`X_FILE`) or from a command's output (`X_COMMAND`)."""

import select
import subprocess
import time
from pathlib import Path
from typing import IO

from bot.decoding import SETTINGS_ENCODINGS, decode
from bot.settings.schema import BadSetting

CLOUD_SECRETS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
)
SLACK_SECRETS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET")
STORAGE_SECRETS = ("DATABASE_URL", "CODEPLOT_ENCRYPTION_KEYS")
PRIVATE_KEYS = ("GITHUB_APP_PRIVATE_KEY", "CODEPLOT_GIT_SIGNING_KEY")
SECRETS = (*SLACK_SECRETS, *CLOUD_SECRETS, "ANTHROPIC_API_KEY", *STORAGE_SECRETS, *PRIVATE_KEYS)
INDIRECT = {f"{name}{suffix}": name for name in SECRETS for suffix in ("_FILE", "_COMMAND")}
"""Each name that points at a secret, with the setting that it stands for."""

MAX_SECRET_BYTES = 64 * 1024
COMMAND_SECONDS = 30


def read_secret(name: str, pointer: str) -> str:
    """Read the secret that `name`, one of `INDIRECT`, points at. An error never repeats it, nor the pointer."""
    data = _read_source(name, pointer)
    if len(data) > MAX_SECRET_BYTES:
        raise BadSetting(f"{name} gives more than {MAX_SECRET_BYTES // 1024} kB, which is too much for a secret")
    text = decode(data, SETTINGS_ENCODINGS)
    if text is None:
        raise BadSetting(f"{name} gives something that is not text")
    setting = INDIRECT[name]
    secret = text.strip().removeprefix(f"{setting}=").strip()  # People copy the whole line of a .env file.
    if not secret:
        raise BadSetting(f"{name} gives nothing")
    if setting == "CODEPLOT_ENCRYPTION_KEYS":
        return ",".join(secret.split())  # A key file has one key a line.
    if "\n" in secret and setting not in PRIVATE_KEYS:
        raise BadSetting(f"{name} gives several lines, and must give only the secret")
    return secret


def _read_source(name: str, pointer: str) -> bytes:
    if name.endswith("_FILE"):
        return _read_file(name, pointer)
    return _run_command(name, pointer)


def _read_file(name: str, path: str) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise BadSetting(f"{name} names a file that cannot be read: {error.strerror}") from None
    except RuntimeError:
        raise BadSetting(f"{name} starts with a home folder that does not exist") from None


def _run_command(name: str, command: str) -> bytes:
    """Run a command in a shell, and return its output.

    Its standard error is left to it, for a keychain's prompt or its own reasons.
    """
    deadline = time.monotonic() + COMMAND_SECONDS
    output = b""
    with subprocess.Popen(command, shell=True, bufsize=0, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            # The command's exit ends this, not the pipe's: an agent that it starts may hold the pipe open for good.
            while time.monotonic() < deadline:
                code = process.poll()
                output += _read_available(process.stdout)
                if len(output) > MAX_SECRET_BYTES or code == 0:
                    return output
                if code is not None:
                    raise BadSetting(f"{name} failed with exit code {code}")
                time.sleep(0.01)
        finally:
            process.kill()
    raise BadSetting(f"{name} did not finish within {COMMAND_SECONDS} seconds")


def _read_available(pipe: IO[bytes]) -> bytes:
    """Read what is in the pipe now, without waiting for more."""
    readable, _, _ = select.select([pipe], [], [], 0)
    if not readable:
        return b""
    return pipe.read(MAX_SECRET_BYTES + 1)
