"""What code knows about a run's work, whatever the agent says of it: the tests and the guards."""

import asyncio
from contextlib import suppress

from bot.agent.session import Session
from bot.agent.state.work import Work
from bot.decoding import decode
from bot.errors import Problem
from bot.guards.guard import FOLDER
from bot.repository.clones.checkout import Checkout
from bot.repository.git.conflict_markers import has_conflict_markers
from bot.repository.tree import Tree
from bot.workspace.checkouts import list_edited_checkouts, open_checkout, open_snapshot
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import open_session_sources
from bot.workspace.suite_verdict import SuiteEvidence, quote_command
from bot.workspace.weakened_tests import FileChange
from storage.values import Check

_LANGUAGES_WITHOUT_INSTALLER = {
    "go.mod": "Go",
    "Cargo.toml": "Rust",
    "pom.xml": "Maven",
    "build.gradle": "Gradle",
    "Gemfile": "Ruby",
    "build.gradle.kts": "Gradle",
    "composer.json": "PHP",
    "mix.exs": "Elixir",
}


async def build_run_checks(session: Session) -> list[Check]:
    """Report on the tests and the install, and run the guards, for each checkout that was changed or tested."""
    work = session.state.work
    changed = await list_edited_checkouts(session)
    touched = {*changed, *work.tests, *work.ignored_source, *work.failed_installs}
    checks = []
    for name in filter(touched.__contains__, session.state.checkouts):
        checkout = await open_checkout(session, name)
        where = f" in {name}" if len(session.state.checkouts) > 1 else ""
        tests = await _judge_tests(session, name, checkout)
        checks.append(Check(passed=tests.passed, text=f"Tests{where}: {tests.text}"))
        if fault := _describe_install_fault(work, name):
            checks.append(Check(passed=False, text=f"Dependencies{where}: {fault}"))
        inherited = await open_session_sources(session, name)
        if inherited and name in changed and await _has_guards(inherited, checkout):
            checks.append(await _run_guards(checkout, inherited, f"Guards{where}"))
    return checks


async def _judge_tests(session: Session, name: str, checkout: Checkout) -> Check:
    work = session.state.work
    files = await checkout.list_files()
    base = await open_snapshot(session, name)
    changes = {
        path: FileChange(await _read_text(base, path), await _read_text(checkout, path))
        for path in await checkout.list_changed_paths()
    }
    ignored = [path for path in work.ignored_source.get(name, []) if path not in files]
    is_a_copy = name in work.installs and work.installs[name].has_copy
    evidence = SuiteEvidence(
        work.tests.get(name, []), await checkout.compute_digest(None), files, changes, ignored, is_a_copy
    )
    return await asyncio.to_thread(evidence.judge_tests, _explain_missing_tests(session, files))


async def _read_text(tree: Tree, path: str) -> str:
    """Read a file as text. One that is missing, binary or too large gives ""."""
    with suppress(Problem):
        return decode(await tree.read(path)) or ""
    return ""


def _describe_install_fault(work: Work, name: str) -> str:
    if failed := work.failed_installs.get(name):
        return f"The install {quote_command(failed.command)} failed: {failed.reason}"
    if (installed := work.installs.get(name)) and installed.refusals:
        return f"They were installed, but may be incomplete: {installed.refusals[0]}"
    return ""


async def _has_guards(inherited: InheritedSources, checkout: Checkout) -> bool:
    """Return whether there are guards before the run's changes or after them. It may have deleted them all."""
    if inherited.config.inherits or inherited.config_error:
        return True
    return any(path.startswith(FOLDER) for path in [*await inherited.own.list_files(), *await checkout.list_files()])


def _explain_missing_tests(session: Session, files: list[str]) -> str:
    if no_shell := session.services.no_shell_reason:
        return f"There is no shell: {no_shell}."
    for manifest, language in _LANGUAGES_WITHOUT_INSTALLER.items():
        if manifest in files:
            return f"No test command was run, and Codeplot has no installer for a {language} project's dependencies."
    return "No test command was run."


async def _run_guards(checkout: Checkout, inherited: InheritedSources, label: str) -> Check:
    """Run what `codeplot check` would on the run's changes."""
    from bot.guards.cache import load_check
    from bot.guards.reports import format_short_report, summarize_report

    try:
        report = await load_check(*await checkout.store_trees(), inherited.list_stored())
    except Problem as problem:
        return Check(passed=False, text=f"{label}: not checked. {problem}")
    # News is what the run itself did to the guards, such as to waive one.
    passed = bool(report.checked) and not (report.breaches or report.failures or report.unread or report.news)
    public_text = f"{label}: {summarize_report(report)}" if inherited.private_names else ""
    return Check(passed=passed, text=f"{label}: {format_short_report(report)}", public_text=public_text)


async def list_conflicted_files(session: Session, name: str) -> list[str]:
    """List the files of a checkout that still hold the conflict markers of a merge."""
    marked = []
    for path in dict.fromkeys(session.state.work.conflicts.get(name, [])):
        with suppress(Problem):
            if has_conflict_markers(await (await open_checkout(session, name)).read(path)):
                marked.append(path)
    return marked
