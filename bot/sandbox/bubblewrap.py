"""Shell commands inside bubblewrap: no network, no secrets, and no files but the system's programs and one checkout."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bot.errors import Problem
from bot.sandbox import gateway_proxy
from bot.sandbox.etc_files import list_installer_settings, list_shown_etc_paths, open_substitute_files
from bot.sandbox.limits import Excess, Limits
from bot.sandbox.programs import Program, find_installer_programs

MAX_OUTPUT_BYTES = 1_000_000
WORKSPACE = Path("/workspace")
PROGRAMS = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")]
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
OWN_TOOLS = Path("/run/codeplot/bin")
NO_NESTING = ("--unshare-user", "--disable-userns")

Ending = Literal["time", "output"] | Excess


@dataclass(frozen=True)
class CommandResult:
    """How a command ended. `ended_by` names the limit at which it was killed, if it was."""

    exit_code: int
    output: str
    ended_by: Ending | None = None


@dataclass(frozen=True, kw_only=True)
class Provisions:
    """What one command is given besides its checkout. Places are relative to the checkout."""

    folders: Mapping[str, Path] = field(default_factory=dict)
    """Each is shown, read-only, at its place."""
    scratch: Sequence[str] = ()
    """Places within those folders that are writable, and empty for each command."""
    programs: Sequence[str] = ()
    """Places that come first on the path."""
    variables: Mapping[str, str] = field(default_factory=dict)
    door: gateway_proxy.ProxyLink | None = None


@dataclass(frozen=True)
class Sandbox:
    """A bubblewrap setup that works on this machine, with the toolchains that it shows and the paths that it hides."""

    program: str
    mounts: tuple[Path, ...]
    hidden: tuple[Path, ...]
    limits: Limits
    hardening: tuple[str, ...] = ()
    bounds_scratch: bool = False
    installers: tuple[Program, ...] = ()

    async def run(
        self,
        command: str,
        work_tree: Path,
        *,
        timeout: float = 600,
        writable: bool = True,
        given: Provisions | None = None,
    ) -> CommandResult:
        """Run a command in the checkout. Nothing that it starts outlives this call."""
        given = given or Provisions()
        certificate = {}
        descriptors = []
        program = [shutil.which("bash", path=SYSTEM_PATH) or "/bin/sh", "-c", command]
        if door := given.door:
            certificate[gateway_proxy.CERTIFICATE] = door.certificate
            descriptors.append(door.descriptor)
            program = [_find_python(), "-I", "-S", "-c", gateway_proxy.OPEN_PORT_SCRIPT, str(door.descriptor), *program]
        try:
            with open_substitute_files(certificate) as files:
                process = await asyncio.create_subprocess_exec(
                    *self.limits.build_launcher(),
                    self.program,
                    *self._build_arguments(work_tree.resolve(), writable, files, given),
                    *("--", *program),
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.STDOUT,
                    pass_fds=[*files.values(), *descriptors],
                    # Given to bubblewrap itself, whose own environment is readable from inside, in /proc.
                    env=self._build_environment(given),
                    # Leaves our terminal behind, and puts the sandbox's first process in a group that we can kill.
                    start_new_session=True,
                )
        except ValueError:
            raise Problem("A command may not hold a NUL character.") from None
        except OSError as error:
            raise Problem(f"The command could not be started: {error.strerror}.") from error
        return await _collect_result(process, timeout, self.limits, work_tree)

    def _build_environment(self, given: Provisions) -> dict[str, str]:
        bins = [mount if mount.name == "bin" else mount / "bin" for mount in self.mounts]
        first = [*(WORKSPACE / place for place in given.programs), *filter(Path.is_dir, bins)]
        path = ":".join(map(str, [*first, OWN_TOOLS, SYSTEM_PATH]))
        usual = {"PATH": path, "HOME": "/tmp", "USER": "sandbox", "LANG": "C.UTF-8", "TERM": "dumb", "CI": "1"}
        usual["PYTHONDONTWRITEBYTECODE"] = "1"  # Where git does not ignore it, bytecode would end up in the diff.
        # Or .NET starts by making a sparse file of 2 TB, which the limit on a file's size refuses.
        usual["DOTNET_EnableWriteXorExecute"] = "0"
        if given.door:
            usual |= gateway_proxy.VARIABLES
        return {**usual, **given.variables}

    def _build_scratch_mount(self, folder: str, size: int) -> list[str]:
        if self.bounds_scratch:
            return ["--size", str(size), "--tmpfs", folder]
        return ["--tmpfs", folder]

    def _build_arguments(
        self, work_tree: Path, writable: bool, files: dict[str, int], given: Provisions
    ) -> list[str | Path]:
        """Build bubblewrap's arguments. The order matters, as a later mount covers an earlier one."""
        arguments: list[str | Path] = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        arguments += ["--hostname", "sandbox", *self.hardening, *self._build_scratch_mount("/tmp", self.limits.scratch)]
        shown = [path for path in (*PROGRAMS, *list_shown_etc_paths()) if path.exists()]
        shown += [mount for mount in self.mounts if not any(mount.is_relative_to(path) for path in PROGRAMS)]
        if given.door and not shutil.which("python3", path=SYSTEM_PATH):
            shown.append(Path(sys.base_prefix).resolve())
        for path in [path for installer in self.installers for path in installer.needs]:
            if not any(map(path.is_relative_to, shown)):
                shown.append(path)
        for path in shown:
            arguments += ["--ro-bind", path, path]
        for installer in self.installers:
            arguments += ["--symlink", installer.file, OWN_TOOLS / installer.name]
        for name, descriptor in files.items():
            arguments += ["--ro-bind-data", str(descriptor), name]
        arguments += self._build_checkout_mounts(work_tree, writable, given)
        binds = [(path.resolve(), path) for path in shown]
        for place, is_folder in self._find_places_to_hide([*binds, (work_tree, WORKSPACE)]):
            if is_folder:
                arguments += ["--tmpfs", place, "--remount-ro", place]
            else:
                # It reads as empty, since npm and Yarn stop at a file that they cannot open.
                arguments += ["--dev-bind", os.devnull, place]
        # /dev lives in memory too, and has no bound.
        arguments += [
            "--dev",
            "/dev",
            *self._build_scratch_mount("/dev/shm", self.limits.scratch // 4),
            "--remount-ro",
            "/dev",
        ]
        arguments += ["--proc", "/proc", "--remount-ro", "/proc", "--remount-ro", "/"]
        return [*arguments, "--chdir", WORKSPACE]

    def _build_checkout_mounts(self, work_tree: Path, writable: bool, given: Provisions) -> list[str | Path]:
        """Build the arguments that mount the checkout, and within it the given folders and their scratch space."""
        arguments: list[str | Path] = ["--bind" if writable else "--ro-bind", work_tree, WORKSPACE]
        # git reads hooks and settings from here, and it runs outside the sandbox.
        if (work_tree / ".git").exists() and not (work_tree / ".git").is_symlink():
            arguments += ["--ro-bind", work_tree / ".git", WORKSPACE / ".git"]
        folders = {place: folder for place, folder in given.folders.items() if _make_mount_point(work_tree, place)}
        for name, folder in folders.items():
            arguments += ["--ro-bind", folder, WORKSPACE / name]
        for name in given.scratch:
            if str(Path(name).parent) in folders:
                arguments += self._build_scratch_mount(str(WORKSPACE / name), self.limits.scratch // 4)
        return arguments

    def _find_places_to_hide(self, binds: list[tuple[Path, Path]]) -> Iterator[tuple[Path, bool]]:
        """Yield each place inside the sandbox where a hidden path would show, and whether it is a folder."""
        for hidden in self.hidden:
            above = set(hidden.parents)
            hidden_above = above.intersection(self.hidden)
            for source, target in binds:
                covered = any(source in other.parents for other in hidden_above)
                if source in above and hidden.exists() and not covered:
                    yield target / hidden.relative_to(source), hidden.is_dir()


def _find_python() -> str:
    return shutil.which("python3", path=SYSTEM_PATH) or os.path.realpath(sys.executable)


def _make_mount_point(work_tree: Path, place: str) -> bool:
    """Make a folder in the checkout to mount on. Returns False if a file or a link is in the way.

    bubblewrap would follow a link while it can still see the machine.
    """
    folder = work_tree / place
    if os.path.realpath(folder) != str(folder):
        return False
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return True


async def _collect_result(
    process: asyncio.subprocess.Process, timeout: float, limits: Limits, tree: Path
) -> CommandResult:
    """Read a process's output until it ends or passes a limit, and then kill whatever is left of it."""
    output = bytearray()

    async def read() -> Ending | None:
        assert process.stdout
        while chunk := await process.stdout.read(1 << 16):
            output.extend(chunk)
            if len(output) > MAX_OUTPUT_BYTES:
                return "output"
        await process.wait()
        return None

    watchers = [asyncio.create_task(read()), asyncio.create_task(limits.wait_until_exceeded(process.pid, tree))]
    try:
        done, _ = await asyncio.wait(watchers, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        ended_by: Ending | None = next((watcher.result() for watcher in watchers if watcher in done), "time")
    finally:
        if process.returncode is None:
            # The kernel ends every process of a namespace together with its first.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for watcher in watchers:
            watcher.cancel()
        await asyncio.wait(watchers)
        await process.communicate()
    code = await process.wait()
    if code < 0:
        code = 128 - code  # A signal ended it, and this is how a shell reports that.
    text = output[:MAX_OUTPUT_BYTES].decode(errors="replace").replace("\0", "\ufffd")
    return CommandResult(code, text, ended_by)


def _check_mount(mount: Path, hidden: Sequence[Path]) -> Path:
    """Return a toolchain's folder as an absolute path. Raises Problem if it is missing, or must not be seen."""
    mount = mount.expanduser().absolute()
    if not mount.is_dir():
        raise Problem(f"CODEPLOT_SANDBOX_MOUNTS names {mount}, which is not a folder.")
    if mount.resolve() == Path("/") or any(mount.resolve().is_relative_to(folder) for folder in hidden):
        raise Problem(f"CODEPLOT_SANDBOX_MOUNTS names {mount}, which commands must not see. Name a toolchain's folder.")
    return mount


async def _find_working_sandbox(mounts: Sequence[Path], hidden: Sequence[Path]) -> Sandbox | str:
    """Try bubblewrap's setups, the strictest first. Returns the first that works, or why none does."""
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is not installed (on Linux, install the bubblewrap package)"
    resolved = tuple(sorted({path.resolve() for path in [*hidden, *list_installer_settings(mounts)]}))
    checked = tuple(_check_mount(mount, resolved) for mount in mounts)
    installers = await find_installer_programs()
    with tempfile.TemporaryDirectory() as folder:
        # An old bubblewrap has neither, and a container may refuse the first.
        for hardening, bounds_scratch in ((NO_NESTING, True), ((), True), ((), False)):
            sandbox = Sandbox(
                program, checked, resolved, Limits.fit_to_machine(), hardening, bounds_scratch, installers
            )
            trial = await sandbox.run("true", Path(folder), timeout=20)
            if trial.exit_code == 0:
                return sandbox
    return f"bubblewrap cannot make a sandbox on this machine ({trial.output.strip()[-200:] or 'it gave no reason'})"


async def probe_sandbox(mode: str, mounts: Sequence[Path], hidden: Sequence[Path]) -> Sandbox | str:
    """Return a sandbox that has run a trial command, or the reason why there is none."""
    if mode == "off":
        return "the sandbox is turned off (CODEPLOT_SANDBOX=off)"
    if mode not in ("auto", "bubblewrap"):
        raise Problem("CODEPLOT_SANDBOX must be auto, bubblewrap or off.")
    found = await _find_working_sandbox(mounts, hidden)
    if isinstance(found, str) and mode == "bubblewrap":
        raise Problem(f"CODEPLOT_SANDBOX is bubblewrap, but {found}. Mend that, or set it to auto or off.")
    return found
