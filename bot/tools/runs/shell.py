"""Shell commands, which run only inside the sandbox."""

import asyncio
from dataclasses import replace

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, WRITE, Refused, Tool
from bot.errors import Problem
from bot.repository.clones.checkout import Checkout
from bot.repository.clones.history_view import prepare_history_view
from bot.sandbox.bubblewrap import CommandResult, Provisions, Sandbox
from bot.sandbox.command_risk import rate_command
from bot.sandbox.suite_commands import (
    find_reported_failure,
    find_why_no_tests_ran,
    has_step_after_tests,
    list_failed_tests,
    may_hide_test_status,
    parse_suite_command,
)
from bot.tools.runs.editing import DELETE, explain_write_refusal
from bot.wording import clip_to_line
from bot.workspace.checkouts import open_checkout, open_snapshot, resolve_checkout_name, save_checkout
from bot.workspace.command_reports import build_command_report
from bot.workspace.dependencies import Dependencies, InstallFailure
from bot.workspace.ignored_source import record_ignored_source
from storage import events as ev

DESCRIPTION = (
    "Run a shell command at the root of the checkout, in a sandbox with no network. What you have installed "
    "is on the path, read-only. git log, diff, blame and status work. The command's changes are kept, "
    "unless it touches a file that is not yours. Test commands and their exit status go into the result."
)
MAX_FAILED_TESTS = 20
HIDDEN_STATUS_REFUSAL = (
    "Not run: what stands around the tests would hide their exit status, which goes into the result. "
    "Put the tests last, or join what follows with `&&` or a pipe. Use no `||`, `if`, `trap` or `exit` before them."
)


class RunCommand(BaseModel):
    command: str = Field(min_length=1, max_length=20_000)
    checkout: str | None = Field(None, description="`@name`, to run in a repository that git_clone added.")
    is_test: bool = Field(
        False, description="True if it runs the tests by a script of the repository. Usual runners are known."
    )


def build_shell_tool(sandbox: Sandbox) -> Tool[RunCommand]:
    async def run(session: Session, _: Call, arguments: RunCommand) -> str:
        return await _run_command(sandbox, session, arguments)

    return Tool("run_command", DESCRIPTION, RunCommand, WRITE, run, _assess_command)


async def _run_command(sandbox: Sandbox, session: Session, arguments: RunCommand) -> str:
    """Run a command in the sandbox, save its changes unless they break a rule, and record it if it ran tests."""
    name = resolve_checkout_name(session, arguments.checkout)
    is_test = arguments.is_test or parse_suite_command(arguments.command) is not None
    checkout = await open_checkout(session, name)
    given, notes = await _prepare_provisions(Dependencies(session, sandbox, name), checkout)
    before = await _read_foreign_files(session, name, checkout)
    files_before = await checkout.compare_listing()
    script = arguments.command
    tested_digest = ""
    is_unchanged = is_test and not await checkout.list_changed_paths()
    if is_test:
        script = f"set -o pipefail; {script}"  # Without it, `pytest | tail` would pass whatever the tests did.
        tested_digest = await _compute_digest_if_more_follows(checkout, arguments.command)
    with checkout.scanner.expect_changes():
        result = await sandbox.run(script, checkout.path, writable=_may_write(session), given=given)
    report = "\n\n".join([await build_command_report(session, result, sandbox.limits), *notes])
    try:
        if result.ended_by == "disk":
            await session.services.checkouts.remove_for_session(
                session.id
            )  # Ignored files too. The next call rebuilds it.
            raise Problem("")
        if links := await checkout.drop_links_that_lead_out():
            report += f"\n\nRemoved, since a symbolic link may not lead out of the checkout: {', '.join(links[:10])}"
        after = await _read_foreign_files(session, name, checkout)
        if touched := [path for path, _ in before.symmetric_difference(after)]:
            raise Problem(explain_write_refusal(session, name, min(touched)))
        await save_checkout(session, name, checkout)
    except Problem as problem:
        if is_test:
            _record_tests(session, name, arguments.command, result, digest="", is_unchanged=is_unchanged)
        raise Problem(f"{report}\n\nThe command's changes to files were undone. {problem}".strip()) from None
    if is_test:
        digest = tested_digest or await checkout.compute_digest(None)
        _record_tests(session, name, arguments.command, result, digest, is_unchanged=is_unchanged)
    files_after = await checkout.compare_listing()
    if ignored := record_ignored_source(session, name, arguments.command, files_before, files_after):
        report += f"\n\ngit ignores these, so they will not be in the branch: {', '.join(ignored[:10])}"
    if result.ended_by or result.exit_code != 0:
        raise Problem(report)
    return report


async def _compute_digest_if_more_follows(checkout: Checkout, command: str) -> str:
    """Compute the files' digest before a command that goes on after its tests, since they miss what it then changes."""
    if not has_step_after_tests(command):
        return ""
    return await checkout.compute_digest(None)


async def _prepare_provisions(dependencies: Dependencies, checkout: Checkout) -> tuple[Provisions, list[str]]:
    """Gather the git history and the installed dependencies for a command, with notes on what could not be had."""
    session = dependencies.session
    name = dependencies.name
    given = Provisions()
    notes = []
    try:
        if install := await dependencies.load_current_install():
            if await asyncio.to_thread(install.add_built_files, checkout.path):
                checkout.scanner.forget_scan()
            given = install.provisions
    except InstallFailure as failure:
        notes.append(f"The dependencies had to be installed again, and that failed. {failure.reason}")
    history = await prepare_history_view(session.services.settings.data_dir, await open_snapshot(session, name))
    variables = {**given.variables, "GIT_OPTIONAL_LOCKS": "0", "GIT_PAGER": "cat"}
    return replace(given, folders={**given.folders, ".git": history}, variables=variables), notes


def _record_tests(
    session: Session, name: str, command: str, result: CommandResult, digest: str, *, is_unchanged: bool
) -> None:
    output = session.redactor.redact(result.output[-10_000:])
    failed_tests = [clip_to_line(test, 200) for test in list_failed_tests(output)[:MAX_FAILED_TESTS]]
    session.emit(
        ev.SuiteRan(
            checkout=name,
            command=command,
            exit_code=result.exit_code,
            digest=digest,
            not_started=clip_to_line(find_why_no_tests_ran(result.exit_code, output), 200),
            reported_failure=clip_to_line(find_reported_failure(output), 200),
            failed_tests=failed_tests,
            failed_before_changes=is_unchanged and bool(failed_tests),
        )
    )


async def _assess_command(session: Session, arguments: RunCommand) -> Assessment:
    """Rate a command for approval. Refuses one that would hide the exit status of its tests."""
    checkout = await open_checkout(session, resolve_checkout_name(session, arguments.checkout))
    if may_hide_test_status(arguments.command, is_marked=arguments.is_test):
        raise Refused(HIDDEN_STATUS_REFUSAL)
    risk = rate_command(arguments.command)
    if risk != "medium":
        effects = DELETE
    elif _may_write(session):
        effects = WRITE
    else:
        effects = READ
    shown = arguments.command
    if arguments.checkout:
        shown = f"# In {arguments.checkout}\n{shown}"
    return Assessment(effects, shown, "sh", await checkout.compute_digest(None), high_risk=risk == "high")


async def _read_foreign_files(session: Session, name: str, checkout: Checkout) -> set[tuple[str, str]]:
    """Read each changed file that this agent may not write, as its path and its present version."""
    if not (session.state.started.assignment or session.state.plan.running_agents):
        return set()
    return {
        (path, held)
        for path, held in (await checkout.fingerprint_changes()).items()
        if explain_write_refusal(session, name, path)
    }


def _may_write(session: Session) -> bool:
    assignment = session.state.started.assignment
    return assignment is None or bool(assignment.files)
