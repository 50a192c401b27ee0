"""Running git, in Codeplot's own repositories and against remotes."""

import base64
import logging
import shlex
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from bot.repository.failures import (
    AccessDenied,
    GitProblem,
    RateLimited,
    Redirected,
    UnknownHostKey,
    gist,
    scrub,
)
from bot.repository.git.environment import HARMLESS, git_environment
from bot.repository.git.errors import explain
from bot.repository.git.ssh import ssh_command, unknown_host
from bot.repository.processes import ProgramResult, run_program
from bot.repository.repo import Repo

__all__ = ["AccessDenied", "Auth", "GitProblem", "RateLimited", "UnknownHostKey", "git", "remote_git", "run_git"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Auth:
    token: str | None = field(default=None, repr=False)
    ssh_key: str | None = field(default=None, repr=False)
    known_hosts: str = ""
    credential_id: str | None = None
    """Where in the vault it came from."""

    def basic(self, repo: Repo) -> str:
        """The value of an HTTP Basic header, with the user name that the host expects beside a token."""
        token = self.token or ""
        user = repo.kind.git_user(token)
        return base64.b64encode((token if ":" in token else f"{user}:{token}").encode()).decode()

    def secrets(self, repo: Repo) -> list[str]:
        """Each form in which a remote could echo the token."""
        if not self.token:
            return []
        plain = {self.token, self.token.partition(":")[2]}
        encoded = {self.basic(repo), *(base64.b64encode(text.encode()).decode() for text in plain)}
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
    environment = git_environment(settings or {}, env or {})
    if git_dir is not None:
        environment["GIT_DIR"] = str(git_dir)
    try:
        command = ["git", *arguments]
        return await run_program(command, env=environment, cwd=cwd, stdin=stdin, timeout=timeout, limit=limit)
    except TimeoutError:
        allowed = f"{timeout / 60:g} minutes" if timeout >= 120 else f"{timeout:g} seconds"
        raise GitProblem(f"`git {arguments[0]}` took more than {allowed}, which is its limit, and was ended.") from None


async def git(
    git_dir: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, cwd: Path | str = "/"
) -> bytes:
    """The output of a command, in one of Codeplot's own repositories, that is expected to succeed."""
    finished = await run_git(*arguments, git_dir=git_dir, stdin=stdin, env=env, cwd=cwd)
    if finished.code != 0:
        logger.warning("git %s failed in %s: %s", arguments[0], git_dir, gist(finished.errors))
        raise GitProblem(f"`git {arguments[0]}` failed on the server. Try again; the operator's log has the cause.")
    return finished.output


async def remote_git(
    repo: Repo,
    auth: Auth,
    command: Sequence[str],
    refs: Sequence[str],
    *,
    git_dir: Path | None = None,
    timeout: float = 60,
) -> bytes:
    """Runs ls-remote, fetch or push against the repository, and raises what a failure means."""
    try:
        return await _exchange(repo, auth, command, refs, git_dir, timeout)
    except Redirected:
        if repo.url.endswith(".git"):
            raise
    # A self-hosted GitLab answers an address without the suffix by redirecting to the one with it.
    return await _exchange(repo.model_copy(update={"url": f"{repo.url}.git"}), auth, command, refs, git_dir, timeout)


async def _exchange(
    repo: Repo, auth: Auth, command: Sequence[str], refs: Sequence[str], git_dir: Path | None, timeout: float
) -> bytes:
    if repo.scheme not in ("https", "http", "ssh", "file"):
        raise GitProblem("Codeplot reads repositories over https and ssh only. Give the https or ssh clone URL.")
    pushing = command[0] == "push"
    arguments, settings, env = [*command], {}, {"GIT_ALLOW_PROTOCOL": repo.scheme}
    async with AsyncExitStack() as stack:
        if repo.is_local:
            # git drops settings on its way into another repository, so the far side is given them again.
            program = "receive-pack" if pushing else "upload-pack"
            far_side = ["git", *(word for pair in HARMLESS.items() for word in ("-c", "=".join(pair))), program]
            arguments.append(f"--{program}={shlex.join(far_side)}")
        elif repo.is_ssh:
            env["GIT_SSH_COMMAND"] = await stack.enter_async_context(ssh_command(auth.ssh_key, auth.known_hosts))
        elif auth.token:
            settings[f"http.{repo.url}.extraHeader"] = f"Authorization: Basic {auth.basic(repo)}"
        arguments += ["--", repo.url, *refs]
        finished = await run_git(
            *arguments, git_dir=git_dir, settings=settings, env=env, timeout=timeout, limit=64 * 1024 * 1024
        )
    if finished.code == 0 and not finished.cut:
        return finished.output
    output = scrub(finished.errors, auth.secrets(repo))
    logger.info("git %s failed for %s: %s", command[0], repo.key, gist(output))
    if repo.is_ssh and "host key is known for" in output:
        raise await unknown_host(repo)
    raise explain(repo, output, pushing=pushing)
