"""Running git from the event loop, in Codeplot's own repositories and against remotes."""

import base64
import logging
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from bot.repository.failures import GitProblem, Redirected, mask_secrets, summarize_errors
from bot.repository.git.command import build_git_command
from bot.repository.git.environment import SAFE_SETTINGS
from bot.repository.git.errors import explain_git_failure
from bot.repository.git.ssh import build_unknown_host_error, prepare_ssh_command
from bot.repository.processes import ProgramResult, run_program
from bot.repository.redirects import check_move_allowed
from bot.repository.repo import Repo

logger = logging.getLogger(__name__)

_MAX_REMOTE_OUTPUT_BYTES = 64 * 1024 * 1024
_MAX_REDIRECTS = 4
_TRACED_LOCATION = re.compile(r"<= Recv header: location: *(\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class Auth:
    """The credential for a remote, if any, and the SSH host keys that are approved."""

    token: str | None = field(default=None, repr=False)
    ssh_key: str | None = field(default=None, repr=False)
    known_hosts: str = ""
    credential_id: str | None = None
    """Where in the vault it came from."""

    def encode_basic_auth(self, repo: Repo) -> str:
        """Encodes the token for an HTTP Basic header, with the user name that the host expects beside a token."""
        login = self.token or ""
        if ":" not in login:
            login = f"{repo.kind.git_user(login)}:{login}"
        return base64.b64encode(login.encode()).decode()

    def list_secret_forms(self, repo: Repo) -> list[str]:
        """Lists each form in which a remote could echo the token."""
        if not self.token:
            return []
        plain = {self.token, self.token.partition(":")[2]}
        encoded = {self.encode_basic_auth(repo), *(base64.b64encode(text.encode()).decode() for text in plain)}
        forms = plain | {text.rstrip("=") for text in encoded}
        return [*forms, *(quote(text, safe="") for text in forms)]


async def run_git(
    *arguments: str,
    git_dir: Path | None = None,
    cwd: Path | str = "/",
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    limit: int | None = None,
) -> ProgramResult:
    """Runs git and leaves its exit code to the caller."""
    variables = dict(env or {})
    if git_dir is not None:
        variables["GIT_DIR"] = str(git_dir)
    command = build_git_command(arguments, settings or {}, variables)
    try:
        return await run_program(
            command.words, env=command.environment, cwd=cwd, stdin=stdin, timeout=timeout, limit=limit
        )
    except TimeoutError:
        allowed = f"{timeout:g} seconds"
        if timeout >= 120:
            allowed = f"{timeout / 60:g} minutes"
        raise GitProblem(f"`git {arguments[0]}` took more than {allowed}, which is its limit, and was ended.") from None


async def read_git_output(
    git_dir: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, cwd: Path | str = "/"
) -> bytes:
    """Runs git in one of Codeplot's own repositories and returns its output. Raises GitProblem if it fails."""
    finished = await run_git(*arguments, git_dir=git_dir, stdin=stdin, env=env, cwd=cwd)
    if finished.code != 0:
        logger.warning("git %s failed in %s: %s", arguments[0], git_dir, summarize_errors(finished.errors))
        raise GitProblem(f"`git {arguments[0]}` failed on the server. Try again; the operator's log has the cause.")
    return finished.output


async def run_remote_git(
    repo: Repo,
    auth: Auth,
    command: Sequence[str],
    refs: Sequence[str],
    *,
    git_dir: Path | None = None,
    timeout: float = 60,
) -> bytes:
    """Runs ls-remote, fetch or push against the repository, and raises what a failure means.

    It follows a rename within the same server and the repository's limits. git itself would take the token anywhere.
    """
    for _ in range(_MAX_REDIRECTS + 1):
        try:
            return await _run_against_remote(repo, auth, command, refs, git_dir, timeout)
        except Redirected:
            moved_to = await _find_new_url(repo, auth)
            if moved_to is None:
                raise
        check_move_allowed(repo, moved_to)
        repo = repo.model_copy(update={"url": moved_to})
    raise Redirected(f"{repo.host} redirects in a loop.")


async def _find_new_url(repo: Repo, auth: Auth) -> str | None:
    """Finds the clone URL that the host redirects to. Returns None if that is not a repository on the same server."""
    # git names the target only in its trace. That can hold the token, so it is never logged.
    trace = {"GIT_ALLOW_PROTOCOL": repo.scheme, "GIT_TRACE_CURL": "1", "GIT_TRACE_CURL_NO_DATA": "1"}
    settings = _build_token_settings(repo, auth)
    finished = await run_git(
        "ls-remote", "--", repo.url, "HEAD", settings=settings, env=trace, timeout=60, limit=_MAX_REMOTE_OUTPUT_BYTES
    )
    location = _TRACED_LOCATION.search(finished.errors)
    if location and (moved_to := _parse_location(repo.url, location[1])):
        return moved_to
    # A self-hosted GitLab redirects to the address with the suffix, and behind a proxy may misname its own server.
    if not repo.url.endswith(".git"):
        return f"{repo.url}.git"
    return None


def _parse_location(url: str, location: str) -> str | None:
    """Reads a redirect's target as a clone URL on the same server as `url`. Returns None if it is none."""
    home = urlsplit(url)
    try:
        target = urlsplit(urljoin(f"{url}/info/refs", location))
    except ValueError:
        return None
    if (target.scheme, target.netloc) != (home.scheme, home.netloc) or not target.path.endswith("/info/refs"):
        return None
    return home._replace(path=target.path.removesuffix("/info/refs")).geturl()


def _build_token_settings(repo: Repo, auth: Auth) -> dict[str, str]:
    """Builds the setting that has git send the token, if there is one, to the repository's address alone."""
    if not auth.token:
        return {}
    return {f"http.{repo.url}.extraHeader": f"Authorization: Basic {auth.encode_basic_auth(repo)}"}


async def _run_against_remote(
    repo: Repo, auth: Auth, command: Sequence[str], refs: Sequence[str], git_dir: Path | None, timeout: float
) -> bytes:
    """Runs one command against one address of the remote, with the credential that its protocol takes."""
    if repo.scheme not in ("https", "http", "ssh", "file"):
        raise GitProblem("Codeplot reads repositories over https and ssh only. Give the https or ssh clone URL.")
    pushing = command[0] == "push"
    arguments = list(command)
    settings = {}
    env = {"GIT_ALLOW_PROTOCOL": repo.scheme}
    async with AsyncExitStack() as stack:
        if repo.is_local:
            arguments.append(_build_far_side_option(pushing=pushing))
        elif repo.is_ssh:
            env["GIT_SSH_COMMAND"] = await stack.enter_async_context(
                prepare_ssh_command(auth.ssh_key, auth.known_hosts)
            )
        else:
            settings = _build_token_settings(repo, auth)
        arguments += ["--", repo.url, *refs]
        finished = await run_git(
            *arguments, git_dir=git_dir, settings=settings, env=env, timeout=timeout, limit=_MAX_REMOTE_OUTPUT_BYTES
        )
    if finished.code == 0 and not finished.is_cut:
        return finished.output
    output = mask_secrets(finished.errors, auth.list_secret_forms(repo))
    logger.info("git %s failed for %s: %s", command[0], repo.key, summarize_errors(output))
    if repo.is_ssh and "host key is known for" in output:
        raise await build_unknown_host_error(repo)
    raise explain_git_failure(repo, output, pushing=pushing)


def _build_far_side_option(*, pushing: bool) -> str:
    """Builds the option that starts git with the safe settings in another repository on this machine.

    git drops its settings on the way into that repository, so the far side is given them again.
    """
    program = "receive-pack" if pushing else "upload-pack"
    words = ["git"]
    for key, value in SAFE_SETTINGS.items():
        words += ["-c", f"{key}={value}"]
    return f"--{program}={shlex.join([*words, program])}"
