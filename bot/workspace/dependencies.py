"""A checkout's dependencies: finding an install that fits, or making one in a copy of the checkout."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.repository.clones.checkout import Checkout
from bot.repository.clones.history_view import prepare_history_view
from bot.repository.disk import hash_to_name, remove_path
from bot.sandbox.bubblewrap import Sandbox
from bot.sandbox.installs.installers import MAX_INSTALL_BYTES, NO_REGISTRY_MESSAGE, Installer
from bot.sandbox.installs.manifests import is_manifest
from bot.sandbox.installs.registries import Registry, find_registries
from bot.sandbox.installs.registry_client import RegistryDenied, RegistryToken, Trial
from bot.sandbox.installs.scripts import CACHE
from bot.sandbox.installs.store import (
    Install,
    InstallContents,
    find_stored_installs,
    has_copy_of_project,
    list_installed_paths,
    store_install,
)
from bot.sandbox.limits import format_size
from bot.workspace.access import WEB_KINDS, AccessNeed, needs_consent, run_with_access
from bot.workspace.checkouts import open_checkout, open_snapshot, save_checkout
from bot.workspace.command_reports import build_command_report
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


class _InstallerRun(NamedTuple):
    report: str
    credential_ids: list[str]
    refusals: list[str]


@dataclass(frozen=True)
class Dependencies:
    """Finds and installs the dependencies of the session's checkout called `name`."""

    session: Session
    sandbox: Sandbox
    name: str

    async def load_current_install(self) -> Install | None:
        """Return what the session has installed. If this server does not have it, its commands are run again."""
        installed = self.session.state.work.installs.get(self.name)
        if installed is None:
            return None
        if found := await self._find_stored_install(installed.key, is_own=True):
            return found
        install = None
        for count in range(1, len(installed.commands) + 1):
            commands = installed.commands[:count]
            outcome = await self.find_cached_install(commands) or await self.make_install(commands, install)
            install = outcome.install
        self.session.emit(installed.model_copy(update={"key": outcome.key}))
        return install

    async def find_cached_install(self, commands: Sequence[str]) -> InstallResult | None:
        """Find a stored install of the same commands and manifests that this session may use."""
        key = await self._compute_key(commands, await open_checkout(self.session, self.name))
        found = await self._find_stored_install(key)
        if found is None:
            return None
        return InstallResult(found, key, "These dependencies were installed before, and are ready.")

    async def make_install(
        self, commands: Sequence[str], earlier: Install | None, *, keep_changes: bool = False
    ) -> InstallResult:
        """Run the last command on top of what the others installed, in a copy of the checkout, and store the result.

        Raises InstallFailure or NeedsPerson.
        """
        session = self.session
        checkouts = session.services.checkouts
        holder = f"{session.id}/install"
        own = await open_checkout(session, self.name)
        patch = await own.build_patch()
        await checkouts.remove_for_session(holder)
        try:
            copy = await checkouts.open(holder, self.name, await open_snapshot(session, self.name), patch)
            project_files = set(await copy.list_files())
            if earlier:
                await asyncio.to_thread(earlier.copy_into, copy.path)
            report, used, refusals = await self._run_installer(commands, copy, project_files)
            await remove_path(copy.path / CACHE)
            folders, files = await asyncio.to_thread(list_installed_paths, copy.path, project_files)
            built = sorted(await own.find_ignored(files))
            is_a_copy = await asyncio.to_thread(has_copy_of_project, copy.path, folders)
            fits_one_commit = is_a_copy or not all(map(_SAME_FOR_EACH_COMMIT.search, built))
            contents = InstallContents(
                folders=folders, files=built, credentials=sorted(set(used)), is_shared=not (patch or keep_changes)
            )
            contents.refusals = refusals
            contents.has_copy = is_a_copy
            if fits_one_commit:
                contents.commit = copy.commit
            if earlier:
                _inherit_restrictions(contents, earlier.contents, copy.commit)
            key = await self._compute_key(commands, own)
            if not contents.is_shared:
                key = hash_to_name(key, session.id, str(session.state.seq))
            install = await asyncio.to_thread(
                store_install, session.services.settings.data_dir, key, copy.path, contents
            )
            if keep_changes:
                await own.copy_files_from(copy, list(filter(is_manifest, await copy.list_changed_paths())))
                await save_checkout(session, self.name, own)
        finally:
            await checkouts.remove_for_session(holder)
        if is_a_copy:
            report += f"\n\n{INSTALLED_AS_COPY_WARNING}"
        return InstallResult(install, key, report)

    async def _run_installer(self, commands: Sequence[str], copy: Checkout, project_files: set[str]) -> _InstallerRun:
        """Run an installer in a copy of the checkout."""
        session = self.session
        settings = session.services.settings
        listed = await find_registries(settings.python_index, settings.npm_registry)
        if not listed:
            raise InstallFailure(NO_REGISTRY_MESSAGE, NO_REGISTRY_MESSAGE)
        access = _RegistryAccess(session)
        history = await prepare_history_view(settings.data_dir, await open_snapshot(session, self.name))
        limits = replace(self.sandbox.limits, tree_size=MAX_INSTALL_BYTES, spares_a_core=False)
        installer = Installer(replace(self.sandbox, limits=limits), listed, settings.fetch_hosts, access.find_token)
        result, refusals = await installer.install(commands, copy.path, project_files, history)
        refusals = [session.redactor.redact(why) for why in refusals]
        report = "\n".join(
            [await build_command_report(session, result, limits), *(f"The gateway: {why}" for why in refusals)]
        )
        if result.exit_code == 0 and not result.ended_by:
            return _InstallerRun(report, access.used, refusals)
        if access.obstacle:
            raise access.obstacle
        if result.ended_by == "size":
            reason = f"It is larger than {format_size(MAX_INSTALL_BYTES)}."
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
        inputs = [path for path in await checkout.list_files() if is_manifest(path) or path in named]
        mirror = (await open_snapshot(session, self.name)).mirror.name
        sources = f"{settings.python_index} {settings.npm_registry}"
        return hash_to_name(session.row.channel, mirror, sources, await checkout.compute_digest(inputs), *commands)

    async def _find_stored_install(self, key: str, *, is_own: bool = False) -> Install | None:
        """Find a stored install for a key that fits the session's commit.

        An install may be used only while the session could use each credential that it took.
        """
        session = self.session
        row = session.row
        found = await asyncio.to_thread(list, find_stored_installs(session.services.settings.data_dir, key))
        in_reach = await session.services.db.read(credentials.list_in_reach, row.channel, row.parent_id or row.id)
        if not is_own:
            in_reach = [each for each in in_reach if not needs_consent(session, each)]
        usable = {each.id for each in in_reach if not each.is_expired}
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

    async def find_token(self, registry: Registry, trial: Trial) -> RegistryToken | None:
        """Find a token that passes the trial, or return None and keep the request for a person in `obstacle`."""

        async def attempt(credential: Credential | None, value: str) -> RegistryToken:
            assert credential
            token = RegistryToken(value, Scope.parse(credential.scope))
            await trial(token)
            self.used.append(credential.id)
            return token

        url = str(registry.url)
        purpose = f"install packages from {registry.url.host}"
        need = AccessNeed(url, purpose, dict.fromkeys(WEB_KINDS, url), anonymous=False, is_operators=True)
        try:
            return await run_with_access(self._session, need, attempt, RegistryDenied)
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


def _summarize_failure(report: str) -> str:
    """Return a report's first line, with the line of output that is likeliest to say what went wrong."""
    first, *output = report.splitlines()
    for line in output:
        if re.search(r"(?i)error|not found|×", line) and not _NPM_NOISE.match(line):
            return f"{first} {line.strip()}"
    return first
