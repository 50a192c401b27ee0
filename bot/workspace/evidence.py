"""What code knows about a run's work, whatever the agent says of it: the tests, the guards and the tasks."""

import asyncio
from contextlib import suppress

from bot.agent.session import Session
from bot.agent.state.plan import Plan
from bot.errors import Problem
from bot.guards.guard import FOLDER
from bot.repository.clones.checkout import Checkout
from bot.repository.git.conflict_markers import has_markers
from bot.repository.reading.versions import change_between, committed, opened
from bot.repository.tree import printable
from bot.wording import clip, count, one_line
from bot.workspace.checkouts import checkout_of, edited
from storage.values import Check, Outcome, Task, TaskStatus

_CLOSED = ("completed", "abandoned")
_STEP_STATES = {"completed": "Done", "abandoned": "Dropped", "blocked": "Blocked"}


async def checks_of(session: Session) -> list[Check]:
    """The tests and the guards of each checkout that was changed or tested."""
    changed, checks = await edited(session), []
    names = [name for name in session.state.checkouts if name in changed or name in session.state.work.tests]
    for name in names:
        checkout = await checkout_of(session, name)
        where = f" in {name}" if len(session.state.checkouts) > 1 else ""
        passed, verdict = await _tests(session, name, checkout)
        checks.append(Check(passed=passed, text=f"Tests{where}: {verdict}"))
        if name in changed and any(path.startswith(FOLDER) for path in await checkout.files()):
            passed, verdict = await _guards(checkout)
            checks.append(Check(passed=passed, text=f"Guards{where}: {verdict}"))
    return checks


async def _tests(session: Session, name: str, checkout: Checkout) -> tuple[bool, str]:
    work = session.state.work
    ran, failed_install = work.tests.get(name), work.failed_installs.get(name)
    install = ""
    if failed_install:
        install = f" The install `{_short(failed_install.command)}` failed: {failed_install.reason}"
    if ran is None:
        return False, f"not run. {install.strip() or _why_untried(session, await checkout.files())}"
    command = f"`{_short(ran.command)}`"
    if ran.not_started:
        return False, f"not run. {command} did not start them: {ran.not_started.rstrip('.')}.{install}"
    has_changed = ran.digest != await checkout.digest(None)
    if ran.exit_code != 0:
        since = " Files have changed since." if has_changed else ""
        return False, f"failed. {command} exited with {ran.exit_code}.{since}{install}"
    if has_changed:
        return False, f"changed since. {command} passed, and files were changed after it."
    return True, f"passed. {command} exited with 0, and nothing has changed since."


def _why_untried(session: Session, files: list[str]) -> str:
    if no_shell := session.services.no_shell:
        return f"There is no shell: {no_shell}."
    others = {"go.mod": "Go", "Cargo.toml": "Rust", "pom.xml": "Maven", "build.gradle": "Gradle", "Gemfile": "Ruby"}
    others |= {"build.gradle.kts": "Gradle", "composer.json": "PHP", "mix.exs": "Elixir"}
    if language := next((language for path, language in others.items() if path in files), None):
        return f"No test command was run, and Codeplot has no installer for a {language} project's dependencies."
    return "No test command was run."


def _short(command: str) -> str:
    return one_line(command, 200).replace("`", "'")


async def _guards(checkout: Checkout) -> tuple[bool, str]:
    """Runs what `codeplot check` would on the run's changes."""
    from bot.guards.check import CheckReport, check

    git_dir, before, after = await checkout.trees()

    def run() -> CheckReport:
        with opened(git_dir) as git:
            return check(committed(git, after), change_between(git, before, after))

    try:
        report = await asyncio.to_thread(run)
    except Problem as problem:
        return False, f"not checked. {problem}"
    faults = [
        f"{printable(breach.hits[0].path)}:{breach.hits[0].line} breaks {breach.guard.name}: {breach.guard.message}"
        for breach in report.breaches
    ]
    faults += map(str, report.failures)
    verdict = clip(" ".join(faults), 1_500) or "No breach."
    return not faults, f"{count(len(report.checked), 'guard')} checked. {verdict}"


async def unresolved(session: Session, name: str) -> list[str]:
    """The files of a checkout that still hold the markers of a merge."""
    marked = []
    for path in dict.fromkeys(session.state.work.conflicts.get(name, [])):
        with suppress(Problem):
            if has_markers(await (await checkout_of(session, name)).read(path)):
                marked.append(path)
    return marked


def unfinished(plan: Plan, outcome: Outcome) -> list[Task]:
    """The goal's open tasks. One that has subtasks stands or falls by them."""
    parents = {task.parent_id for task in plan.tasks.values()}
    tasks = [task for task in plan.tasks.values() if task.id not in parents or task.status == "blocked"]
    return [task for task in tasks if task.related_to_goal and _status(plan, task, outcome) not in _CLOSED]


def steps_of(plan: Plan, outcome: Outcome) -> list[str]:
    """What became of each task, with the agent's last note on it."""
    lines = []
    for task in plan.tasks.values():
        if task.related_to_goal and task.parent_id is None:
            # The first note is the plan's own.
            note = f" ({one_line(task.notes[-1], 300)})" if len(task.notes) > 1 else ""
            lines.append(f"{_STEP_STATES.get(_status(plan, task, outcome), 'Not done')}: {task.description}{note}")
    return lines


def _status(plan: Plan, task: Task, outcome: Outcome) -> TaskStatus:
    """A task's status. An active task counts as completed if the agent finished with a success while on it."""
    is_claimed = task.id in plan.delivered or (outcome == "success" and task.id == plan.current_id)
    return "completed" if task.status == "active" and is_claimed else task.status
