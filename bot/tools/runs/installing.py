"""The tool that installs a project's dependencies."""

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import EXTERNAL, WRITE, Refused, Tool
from bot.sandbox.bubblewrap import Sandbox
from bot.sandbox.installs.scripts import TOOLS
from bot.wording import clip_to_line
from bot.workspace.checkouts import resolve_checkout_name
from bot.workspace.dependencies import Dependencies, InstallFailure, InstallResult
from storage import events as ev

DESCRIPTION = (
    "Install the project's Python or npm dependencies, for later commands. Call the installer itself, "
    "not a script or make: packages are fetched with only the manifests present, and install scripts then run "
    "with no network. pip, uv and Poetry get a `.venv`; install the project itself with `-e`. A later "
    "call adds to what is installed. One made before any edit is cached for other sessions."
)


class InstallDependencies(BaseModel):
    command: str = Field(
        min_length=1,
        max_length=2_000,
        description="Such as `uv sync --frozen`, `pip install -r requirements.txt -e .`, `poetry install`, `npm ci`, "
        "`pnpm install` or `yarn install`.",
    )
    keep_changes: bool = Field(
        False, description="True only to add or change a dependency: the manifests and lock files that it writes stay."
    )
    checkout: str | None = Field(None, description="`@name`, for a repository that git_clone added.")


def build_install_tool(sandbox: Sandbox) -> Tool[InstallDependencies]:
    async def run(session: Session, _: Call, arguments: InstallDependencies) -> str:
        return await _install_dependencies(
            Dependencies(session, sandbox, resolve_checkout_name(session, arguments.checkout)), arguments
        )

    return Tool("install_dependencies", DESCRIPTION, InstallDependencies, EXTERNAL, run, _assess_install)


async def _install_dependencies(dependencies: Dependencies, arguments: InstallDependencies) -> str:
    """Add a command to the checkout's install, log the outcome, and say what later commands get from it."""
    session = dependencies.session
    name = dependencies.name
    command = arguments.command.strip()
    installed = session.state.work.installs.get(name)
    earlier = installed.commands if installed else []
    commands = [*(each for each in earlier if each != command), command]
    try:
        outcome = await _find_or_make_install(dependencies, commands, keep_changes=arguments.keep_changes)
    except InstallFailure as failure:
        session.emit(ev.InstallFailed(checkout=name, command=command, reason=clip_to_line(failure.reason, 300)))
        raise
    contents = outcome.install.contents
    session.emit(
        ev.Installed(
            checkout=name, commands=commands, key=outcome.key, refusals=contents.refusals, has_copy=contents.has_copy
        )
    )
    places = ", ".join([place for place in contents.folders if place != TOOLS][:10])
    if not places:
        return f"{outcome.report}\n\nIt made no `.venv` and no `node_modules`, so commands get nothing from it."
    return f"{outcome.report}\n\nCommands now have {places}, and its programs are on their path."


async def _find_or_make_install(
    dependencies: Dependencies, commands: list[str], *, keep_changes: bool
) -> InstallResult:
    """Use a cached install of these commands if one may serve, and otherwise run the last on top of the others."""
    if not keep_changes and (cached := await dependencies.find_cached_install(commands)):
        return cached
    earlier = None
    if len(commands) > 1:
        earlier = await dependencies.load_current_install()
    return await dependencies.make_install(commands, earlier, keep_changes=keep_changes)


async def _assess_install(session: Session, arguments: InstallDependencies) -> Assessment:
    resolve_checkout_name(session, arguments.checkout)
    lines = []
    if arguments.checkout:
        lines.append(f"# In {arguments.checkout}")
    if not arguments.keep_changes:
        return Assessment(EXTERNAL, "\n".join([*lines, arguments.command]), "sh")
    if session.state.plan.running_agents:
        raise Refused("A subagent may be writing the same files. Call wait_agent first.")
    lines.append("# Its changes to manifests and lock files are kept.")
    return Assessment(EXTERNAL | WRITE, "\n".join([*lines, arguments.command]), "sh")
