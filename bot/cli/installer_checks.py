"""`doctor`'s check of the installers that runs use. Each is started in the sandbox, and nothing is downloaded."""

from bot.cli.verdicts import Caution
from bot.repository.disk import make_scratch_folder
from bot.sandbox.bubblewrap import Sandbox, probe_sandbox
from bot.settings.schema import Settings
from bot.wording import clip_to_line

_ON_PATH = "Put it on the server's PATH, or name its folder in CODEPLOT_SANDBOX_MOUNTS."
_TRIALS = {
    "pip": "python3 -c 'import ensurepip' || { python3 --version && uv --version; }",
    "uv": "uv --version",
    "Poetry": "poetry --version",
    "npm": "npm --version",
    "pnpm": "pnpm --version",
    "Yarn": "yarn --version",
}
_DOWNLOADERS = {"Poetry": _TRIALS["pip"], "pnpm": "corepack --version", "Yarn": "corepack --version"}
"""For each installer that a run can take from the registry, the trial of the program that does so."""
_REMEDIES = {
    "pip": "Install Python with its venv module (on Debian, python3-venv).",
    "uv": _ON_PATH,
    "Poetry": "Install Python with its venv module, and runs will take Poetry from the index.",
    "npm": f"Install Node with npm. {_ON_PATH}",
    "pnpm": "Run `npm install --global corepack`, and runs will take pnpm from the registry.",
    "Yarn": "Run `npm install --global corepack`, and runs will take Yarn from the registry.",
}


async def check_installers(settings: Settings) -> str:
    """Start each installer in the sandbox. Raises Caution with what to do for each one that cannot work."""
    if settings.sandbox == "off":
        return "none; runs have no shell"
    sandbox = await probe_sandbox("auto", settings.sandbox_mounts, [settings.data_dir])
    if isinstance(sandbox, str):
        return "not tried, since there is no sandbox"
    working = []
    faults = []
    for name, trial in _TRIALS.items():
        fault = await _run_trial(sandbox, trial)
        if not fault:
            working.append(name)
        elif name in _DOWNLOADERS and not await _run_trial(sandbox, _DOWNLOADERS[name]):
            working.append(f"{name} (when a run has downloaded it)")
        else:
            faults.append(f"{name} does not start in the sandbox ({fault}). {_REMEDIES[name]}")
    if faults:
        raise Caution(" ".join(faults))
    return ", ".join(working)


async def _run_trial(sandbox: Sandbox, command: str) -> str:
    """Run a command in the sandbox. Returns the end of its output if it fails, and "" if it works."""
    async with make_scratch_folder() as folder:
        result = await sandbox.run(command, folder, timeout=30)
    if result.exit_code == 0:
        return ""
    return clip_to_line(result.output.strip().rpartition("\n")[2], 120) or f"exit code {result.exit_code}"
