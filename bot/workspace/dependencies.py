"""A checkout's dependencies: finding an install that fits, or making one in a copy of the checkout."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import PurePosixPath

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.repository.clones.checkout import Checkout
from bot.repository.clones.history_view import history_view
from bot.repository.disk import name_for, remove
from bot.sandbox.bubblewrap import Sandbox
from bot.sandbox.installs.installers import CACHE, MANIFESTS, MAX_INSTALL_BYTES, NO_REGISTRY, run_installer
from bot.sandbox.installs.registries import Registry, registries
from bot.sandbox.installs.registry_client import RegistryDenied, RegistryToken, Trial
from bot.sandbox.installs.store import (
    Install,
    InstallContents,
    holds_copy_of_project,
    store_install,
    stored_installs,
    take_stock,
)
from bot.sandbox.limits import size
from bot.workspace.access import WEB_KINDS, Need, needs_consent, with_access
from bot.workspace.checkouts import checkout_of, save, snapshot_of
from bot.workspace.command_reports import report_of
from storage.secrets import credentials
from storage.secrets.credentials import Credential
from storage.secrets.scope import Scope

INSTALLED_AS_COPY_WARNING = (
    "The project itself is installed as a copy, so its tests may not see your edits. "
    "Install it again with `-e`, which links to the checkout."
)
_NPM_NOISE = re.compile(r"npm (error (code|errno)|warn)")
_SAME_FOR_EACH_COMMIT = re.compile(r"\.egg-info/|version\.(py|txt)$|(^|/)\.husky/|\.lock$|lock\.json$")


class InstallFailure(Problem):
    """An install failed. The message is the whole report for the agent, and `reason` is one line for the team."""

    def __init__(self, report: str, reason: str) -> None:
        super().__init__(report)
        self.reason = reason


@dataclass(frozen=True)
class InstallResult:
    """An install that is ready, the key that it is stored under, and what to tell the agent."""

    install: Install
    key: str
    report: str


@dataclass(frozen=True)
class Dependencies:
    """Finds and installs the dependencies of the session's checkout called `name`."""

    session: Session
    sandbox: Sandbox
    name: str

    async def current(self) -> Install | None:
        """Return what the session has installed. If this server does not have it, its commands are run again."""
        installed = self.session.state.work.installs.get(self.name)
        if installed is None:
            return None
        if found := await self._find_stored_install(installed.key, is_own=True):
            return found
        install = None
        for count in range(1, len(installed.commands) + 1):
            commands = installed.commands[:count]
            outcome = await self.cached(commands) or await self.make(commands, install)
            install = outcome.install
        self.session.emit(installed.model_copy(update={"key": outcome.key}))
        return install

    async def cached(self, commands: Sequence[str]) -> InstallResult | None:
        """Find a stored install of the same commands and manifests that this session may use."""
        key = await self._compute_key(commands, await checkout_of(self.session, self.name))
        found = await self._find_stored_install(key)
        if found is None:
            return None
        return InstallResult(found, key, "These dependencies were installed before, and are ready.")

    async def make(
        self, commands: Sequence[str], earlier: Install | None, *, keep_changes: bool = False
    ) -> InstallResult:
        """Run the last command on top of what the others installed, in a copy of the checkout, and store the result.

        Raises InstallFailure or NeedsPerson.
        """
        session = self.session
        checkouts = session.services.checkouts
        holder = f"{session.id}/install"
        own = await checkout_of(session, self.name)
        patch = await own.patch()
        await checkouts.free(holder)
        try:
            copy = await checkouts.open(holder, self.name, await snapshot_of(session, self.name), patch)
            project_files = set(await copy.files())
            if earlier:
                await asyncio.to_thread(earlier.copy_into, copy.path)
            report, used = await self._run_installer(commands[-1], copy)
            await remove(copy.path / CACHE)
            folders, files = await asyncio.to_thread(take_stock, copy.path, project_files)
            built = sorted(await own.ignores(files))
            is_a_copy = await asyncio.to_thread(holds_copy_of_project, copy.path, folders)
            fits_one_commit = is_a_copy or not all(map(_SAME_FOR_EACH_COMMIT.search, built))
            contents = InstallContents(
                folders=folders, files=built, credentials=sorted(set(used)), is_shared=not (patch or keep_changes)
            )
            if fits_one_commit:
                contents.commit = copy.commit
            if earlier:
                _inherit_restrictions(contents, earlier.contents, copy.commit)
            key = await self._compute_key(commands, own)
            if not contents.is_shared:
                key = name_for(key, session.id, str(session.state.seq))
            install = await asyncio.to_thread(
                store_install, session.services.settings.data_dir, key, copy.path, contents
            )
            if keep_changes:
                await own.take(copy, list(filter(_is_manifest, await copy.changed())))
                await save(session, self.name, own)
        finally:
            await checkouts.free(holder)
        if is_a_copy:
            report += f"\n\n{INSTALLED_AS_COPY_WARNING}"
        return InstallResult(install, key, report)

    async def _run_installer(self, command: str, copy: Checkout) -> tuple[str, list[str]]:
        """Run an installer in a copy of the checkout. Returns its report, and the ids of the credentials used."""
        session = self.session
        settings = session.services.settings
        listed = await registries(settings.python_index, settings.npm_registry)
        if not listed:
            raise InstallFailure(NO_REGISTRY, NO_REGISTRY)
        access = _RegistryAccess(session)
        history = await history_view(settings.data_dir, await snapshot_of(session, self.name))
        limits = replace(self.sandbox.limits, tree_size=MAX_INSTALL_BYTES, spares_a_core=False)
        result, refusals = await run_installer(
            replace(self.sandbox, limits=limits),
            command,
            copy.path,
            history,
            listed,
            settings.fetch_hosts,
            access.token_for,
        )
        report = "\n".join([await report_of(session, result, limits), *(f"The gateway: {why}" for why in refusals)])
        if result.exit_code == 0 and not result.ended_by:
            return report, access.used
        if access.obstacle:
            raise access.obstacle
        if result.ended_by == "size":
            reason = f"It is larger than {size(MAX_INSTALL_BYTES)}."
        elif refusals:
            reason = refusals[0]
        else:
            reason = _summarize_failure(report)
        raise InstallFailure(report, reason)

    async def _compute_key(self, commands: Sequence[str], checkout: Checkout) -> str:
        """Hash the channel, the repository, the commands, and the files that say what they install."""
        session = self.session
        settings = session.services.settings
        named = {word.removeprefix("./") for command in commands for word in re.findall(r"[\w./@+-]+", command)}
        inputs = [path for path in await checkout.files() if _is_manifest(path) or path in named]
        mirror = (await snapshot_of(session, self.name)).mirror.name
        sources = f"{settings.python_index} {settings.npm_registry}"
        return name_for(session.row.channel, mirror, sources, await checkout.digest(inputs), *commands)

    async def _find_stored_install(self, key: str, *, is_own: bool = False) -> Install | None:
        """Find a stored install for a key that fits the session's commit.

        An install may be used only while the session could use each credential that it took.
        """
        session = self.session
        row = session.row
        found = await asyncio.to_thread(list, stored_installs(session.services.settings.data_dir, key))
        in_reach = await session.services.db.read(credentials.in_reach, row.channel, row.parent_id or row.id)
        if not is_own:
            in_reach = [each for each in in_reach if not needs_consent(session, each)]
        usable = {each.id for each in in_reach if not each.expired}
        for install in found:
            fits = is_own or install.contents.commit in ("", session.state.checkouts[self.name].commit)
            if fits and usable.issuperset(install.contents.credentials):
                return install
        return None


class _RegistryAccess:
    """Finds a token when a registry refuses. If a person is needed, that is kept until the installer has given up."""

    def __init__(self, session: Session) -> None:
        self.used: list[str] = []
        self.obstacle: NeedsPerson | None = None
        self._session = session

    async def token_for(self, registry: Registry, trial: Trial) -> RegistryToken | None:
        """Find a token that passes the trial, or return None and keep the request for a person in `obstacle`."""

        async def attempt(credential: Credential | None, value: str) -> RegistryToken:
            assert credential
            token = RegistryToken(value, Scope.parse(credential.scope))
            await trial(token)
            self.used.append(credential.id)
            return token

        url = str(registry.url)
        purpose = f"install packages from {registry.url.host}"
        need = Need(url, purpose, dict.fromkeys(WEB_KINDS, url), anonymous=False, is_operators=True)
        try:
            return await with_access(self._session, need, attempt, RegistryDenied)
        except NeedsPerson as obstacle:
            if self.obstacle is None:
                self.obstacle = obstacle
            return None


def _inherit_restrictions(contents: InstallContents, earlier: InstallContents, commit: str) -> None:
    """Restrict an install as the one that it was added to is restricted: by credentials, commit and session."""
    contents.credentials = sorted({*contents.credentials, *earlier.credentials})
    if earlier.commit:
        contents.commit = commit
    if not earlier.is_shared:
        contents.is_shared = False


def _is_manifest(path: str) -> bool:
    file = PurePosixPath(path)
    in_requirements = file.parent.name == "requirements" and file.suffix in (".txt", ".in")
    return in_requirements or any(fnmatch(file.name, pattern) for pattern in MANIFESTS)


def _summarize_failure(report: str) -> str:
    """Return a report's first line, with the line of output that is likeliest to say what went wrong."""
    first, *output = report.splitlines()
    for line in output:
        if re.search(r"(?i)error|not found|×", line) and not _NPM_NOISE.match(line):
            return f"{first} {line.strip()}"
    return first
