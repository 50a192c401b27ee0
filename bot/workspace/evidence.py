"""What code knows about a run's work, whatever the agent says of it: the tests, the guards and the tasks."""

import asyncio
from contextlib import suppress

from bot.agent.session import Session
from bot.agent.state.plan import Plan
from bot.errors import Problem
from bot.guards.guard import FOLDER
from bot.repository.clones.checkout import Checkout
from bot.repository.git.conflict_markers import has_conflict_markers
from bot.repository.reading.versions import compare_commits, list_committed_files, open_local_git
from bot.repository.tree import decode_path
from bot.wording import clip, clip_to_line, format_count
from bot.workspace.checkouts import list_edited_checkouts, open_checkout
from storage.values import Check, Outcome, Task, TaskStatus

_CLOSED_STATUSES = ("completed", "abandoned")
_STEP_STATES = {"completed": "Done", "abandoned": "Dropped", "blocked": "Blocked"}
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
    """Report on the last test run and run the guards, for each checkout that was changed or tested."""
    changed = await list_edited_checkouts(session)
    checks = []
    names = [name for name in session.state.checkouts if name in changed or name in session.state.work.tests]
    for name in names:
        checkout = await open_checkout(session, name)
        where = f" in {name}" if len(session.state.checkouts) > 1 else ""
        passed, verdict = await _describe_tests(session, name, checkout)
        checks.append(Check(passed=passed, text=f"Tests{where}: {verdict}"))
        if name in changed and any(path.startswith(FOLDER) for path in await checkout.list_files()):
            passed, verdict = await _run_guards(checkout)
            checks.append(Check(passed=passed, text=f"Guards{where}: {verdict}"))
    return checks


async def _describe_tests(session: Session, name: str, checkout: Checkout) -> tuple[bool, str]:
    """Return whether a checkout's tests passed on the files as they are now, and a sentence that says so."""
    ran = session.state.work.tests.get(name)
    failed_install = session.state.work.failed_installs.get(name)
    install = ""
    if failed_install:
        install = f" The install `{_shorten_command(failed_install.command)}` failed: {failed_install.reason}"
    if ran is None:
        return False, f"not run. {install.strip() or _explain_missing_tests(session, await checkout.list_files())}"
    command = f"`{_shorten_command(ran.command)}`"
    if ran.not_started:
        return False, f"not run. {command} did not start them: {ran.not_started.rstrip('.')}.{install}"
    has_changed = ran.digest != await checkout.compute_digest(None)
    if ran.exit_code != 0:
        verdict = f"failed. {command} exited with {ran.exit_code}."
        if has_changed:
            verdict += " Files have changed since."
        return False, verdict + install
    if has_changed:
        return False, f"changed since. {command} passed, and files were changed after it."
    return True, f"passed. {command} exited with 0, and nothing has changed since."


def _explain_missing_tests(session: Session, files: list[str]) -> str:
    if no_shell := session.services.no_shell_reason:
        return f"There is no shell: {no_shell}."
    for manifest, language in _LANGUAGES_WITHOUT_INSTALLER.items():
        if manifest in files:
            return f"No test command was run, and Codeplot has no installer for a {language} project's dependencies."
    return "No test command was run."


def _shorten_command(command: str) -> str:
    return clip_to_line(command, 200).replace("`", "'")


async def _run_guards(checkout: Checkout) -> tuple[bool, str]:
    """Run what `codeplot check` would on the run's changes. Returns whether they pass, and a summary."""
    from bot.guards.check import CheckReport, check_change

    git_dir, before, after = await checkout.store_trees()

    def run() -> CheckReport:
        with open_local_git(git_dir) as git:
            return check_change(list_committed_files(git, after), compare_commits(git, before, after))

    try:
        report = await asyncio.to_thread(run)
    except Problem as problem:
        return False, f"not checked. {problem}"
    faults = [
        f"{decode_path(breach.hits[0].path)}:{breach.hits[0].line} breaks {breach.guard.name}: {breach.guard.message}"
        for breach in report.breaches
    ]
    faults += map(str, report.failures)
    verdict = clip(" ".join(faults), 1_500) or "No breach."
    return not faults, f"{format_count(len(report.checked), 'guard')} checked. {verdict}"


async def list_conflicted_files(session: Session, name: str) -> list[str]:
    """List the files of a checkout that still hold the conflict markers of a merge."""
    marked = []
    for path in dict.fromkeys(session.state.work.conflicts.get(name, [])):
        with suppress(Problem):
            if has_conflict_markers(await (await open_checkout(session, name)).read(path)):
                marked.append(path)
    return marked


def list_unfinished_tasks(plan: Plan, outcome: Outcome) -> list[Task]:
    """List the goal's open tasks. One that has subtasks is judged by them, unless it is blocked."""
    parents = {task.parent_id for task in plan.tasks.values()}
    tasks = [task for task in plan.tasks.values() if task.id not in parents or task.status == "blocked"]
    return [
        task
        for task in tasks
        if task.related_to_goal and _compute_task_status(plan, task, outcome) not in _CLOSED_STATUSES
    ]


def describe_steps(plan: Plan, outcome: Outcome) -> list[str]:
    """Say what became of each top-level task, with the agent's last note on it."""
    lines = []
    for task in plan.tasks.values():
        if task.related_to_goal and task.parent_id is None:
            state = _STEP_STATES.get(_compute_task_status(plan, task, outcome), "Not done")
            line = f"{state}: {task.description}"
            if len(task.notes) > 1:  # The first note is the plan's own.
                line += f" ({clip_to_line(task.notes[-1], 300)})"
            lines.append(line)
    return lines


def _compute_task_status(plan: Plan, task: Task, outcome: Outcome) -> TaskStatus:
    """Return a task's status. An active task counts as completed if the agent finished with a success on it."""
    is_claimed = task.id in plan.delivered or (outcome == "success" and task.id == plan.current_id)
    if task.status == "active" and is_claimed:
        return "completed"
    return task.status
