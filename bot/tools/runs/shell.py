"""Shell commands, which run only inside the sandbox."""

import asyncio
from dataclasses import replace

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment
from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import READ, WRITE, Refused, Tool
from bot.errors import Problem
from bot.repository.clones.checkout_store import Checkout
from bot.repository.clones.history_view import history_view
from bot.sandbox.bubblewrap import CommandResult, Provisions, Sandbox
from bot.sandbox.command_risk import rate
from bot.sandbox.suite_commands import hides_status, runs_tests, why_none_ran
from bot.tools.runs.editing import DELETE, why_not_mine
from bot.wording import one_line
from bot.workspace.checkouts import checkout_named, checkout_of, save, snapshot_of
from bot.workspace.command_reports import report_of
from bot.workspace.dependencies import Dependencies, InstallFailure
from storage import events as ev

DESCRIPTION = (
    "Run a shell command at the root of the checkout, in a sandbox with no network. What you have installed "
    "is on the path, read-only. git log, diff, blame and status work. The command's changes are kept, "
    "unless it touches a file that is not yours. The last test command and its exit status go into the result."
)
HIDDEN_STATUS = (
    "Not run: what follows the tests would hide their exit status, which goes into the result. "
    "Put the tests last, or join what follows with `&&` or a pipe."
)


class RunCommand(BaseModel):
    command: str = Field(min_length=1, max_length=20_000)
    checkout: str | None = Field(None, description="`@name`, to run in a repository that git_clone added.")
    is_test: bool = Field(False, description="True if it runs the tests by a script. Usual runners are known.")


def shell_tool(sandbox: Sandbox) -> Tool[RunCommand]:
    async def run(session: Session, _: Call, arguments: RunCommand) -> str:
        return await _run(sandbox, session, arguments)

    return Tool("run_command", DESCRIPTION, RunCommand, WRITE, run, _assess)


async def _run(sandbox: Sandbox, session: Session, arguments: RunCommand) -> str:
    name, is_test = checkout_named(session, arguments.checkout), arguments.is_test or runs_tests(arguments.command)
    checkout = await checkout_of(session, name)
    given, notes = await _provide(Dependencies(session, sandbox, name), checkout)
    before = await _others_files(session, name, checkout)
    # Without it, `pytest | tail` would pass whatever the tests did.
    script = f"set -o pipefail; {arguments.command}" if is_test else arguments.command
    result = await sandbox.run(script, checkout.path, writable=_writable(session), given=given)
    report = "\n\n".join([await report_of(session, result, sandbox.limits), *notes])
    try:
        if result.ended_by == "disk":
            await session.services.checkouts.free(session.id)  # Ignored files too. The next call rebuilds it.
            raise Problem("")
        if links := await checkout.drop_links_that_lead_out():
            report += f"\n\nRemoved, since a symbolic link may not lead out of the checkout: {', '.join(links[:10])}"
        if touched := before ^ await _others_files(session, name, checkout):
            raise Problem(why_not_mine(session, name, min(touched)[0]))
        await save(session, name, checkout)
    except Problem as problem:
        if is_test:
            _record_tests(session, name, arguments.command, result, digest="")
        raise Problem(f"{report}\n\nThe command's changes to files were undone. {problem}".strip()) from None
    if is_test:
        _record_tests(session, name, arguments.command, result, await checkout.digest(None))
    if result.ended_by:
        raise Problem(report)
    return report


async def _provide(dependencies: Dependencies, checkout: Checkout) -> tuple[Provisions, list[str]]:
    """The history and the installed dependencies, and what the agent must know if those could not be had."""
    session, name = dependencies.session, dependencies.name
    given, notes = Provisions(), []
    try:
        if install := await dependencies.current():
            await asyncio.to_thread(install.add_built_files, checkout.path)
            given = install.provisions
    except InstallFailure as failure:
        notes.append(f"The dependencies had to be installed again, and that failed. {failure.reason}")
    history = await history_view(session.services.settings.data_dir, await snapshot_of(session, name))
    variables = {**given.variables, "GIT_OPTIONAL_LOCKS": "0", "GIT_PAGER": "cat"}
    return replace(given, folders={**given.folders, ".git": history}, variables=variables), notes


def _record_tests(session: Session, name: str, command: str, result: CommandResult, digest: str) -> None:
    not_started = one_line(why_none_ran(result.exit_code, session.redactor.redact(result.output[-10_000:])), 200)
    session.emit(
        ev.SuiteRan(checkout=name, command=command, exit_code=result.exit_code, digest=digest, not_started=not_started)
    )


async def _assess(session: Session, arguments: RunCommand) -> Assessment:
    checkout = await checkout_of(session, checkout_named(session, arguments.checkout))
    if hides_status(arguments.command):
        raise Refused(HIDDEN_STATUS)
    risk = rate(arguments.command)
    effects = WRITE if _writable(session) else READ
    if risk != "medium":
        effects = DELETE
    shown = f"# In {arguments.checkout}\n{arguments.command}" if arguments.checkout else arguments.command
    return Assessment(effects, shown, "sh", await checkout.digest(None), high_risk=risk == "high")


async def _others_files(session: Session, name: str, checkout: Checkout) -> set[tuple[str, str]]:
    """Each changed file that this agent may not write, with what it now holds."""
    if not (session.state.started.assignment or session.state.plan.running_agents):
        return set()
    return {(path, held) for path, held in (await checkout.versions()).items() if why_not_mine(session, name, path)}


def _writable(session: Session) -> bool:
    assignment = session.state.started.assignment
    return assignment is None or bool(assignment.files)
