"""Making a run's episode from its log, and storing it. No model writes any of it."""

from collections.abc import Sequence

from bot.agent.erasing import MARK
from bot.agent.redacting import redact_value
from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.state.status import compute_outcome
from bot.sandbox.command_risk import rate_command
from bot.sandbox.suite_commands import is_only_tests, names_some_tests
from bot.wording import clip_to_line
from bot.workspace.episodes.episode import Episode, FailingSuite
from bot.workspace.episodes.likeness import MAX_TASK_CHARS, list_task_terms
from bot.workspace.memories import get_repo_key
from bot.workspace.suite_verdict import describe_failure, has_failed, quote_command
from storage import events as ev
from storage import memory
from storage.database import Connection
from storage.secrets.redaction import REDACTED, Redactor

HAS_COMMANDS = "#commands"
"""The term under which the episodes that say anything of commands are indexed. No task has it."""
MAX_COMMAND_CHARS = 400
MAX_COMMANDS = 10
MAX_COMMENTS = 5
MAX_LINE_CHARS = 300

Attempt = ev.Installed | ev.InstallFailed | ev.SuiteRan


def keep_episode(session: Session) -> None:
    """Store the episode of a run that has ended, in place of any that it had."""
    if session.role.leads_run and session.state.checkouts:
        episode = build_episode(session.state, session.services.redactor)
        session.on_commit(store_episode, session.id, session.row.channel, get_repo_key(session), episode)


async def revise_episode(session: Session) -> None:
    """Make a run's episode again from its log, unless it has none or someone has had it forgotten."""
    kept = await session.services.db.read(memory.list_for_sessions, [session.id])
    if any(each.kind == "episode" for each in kept):
        keep_episode(session)


def store_episode(db: Connection, session_id: str, channel: str, repo: str, episode: Episode) -> None:
    """Replace a session's episode. One with no task, as when its message was deleted, is not stored."""
    memory.forget_episode(db, session_id)
    if not episode.task:
        return
    terms = list_episode_terms(episode)
    if episode.has_commands:
        terms.add(HAS_COMMANDS)
    memory.add_episode(db, session_id, channel, repo, episode.model_dump_json(), terms)


def list_episode_terms(episode: Episode) -> set[str]:
    """List the terms of an episode's task. A task that is only a link has those of the change."""
    return list_task_terms(episode.task) or list_task_terms(episode.title)


def get_task(state: State, goal: str) -> str:
    """Return what a run is about. For a plan that is its title, since all their goals begin alike."""
    if source := state.started.source:
        return str(source.document.get("title") or goal)
    return goal


def build_episode(state: State, redactor: Redactor) -> Episode:
    """Build the episode of a run as it stands."""
    lessons = state.lessons
    main_checkout = next(iter(state.checkouts))
    attempts = [attempt for attempt in lessons.attempts if attempt.checkout == main_checkout]
    installs = [
        command
        for command in _list_working_installs(attempts)
        if command in lessons.plain_installs and is_fit_to_offer(command, redactor)
    ]
    passed = [run.command for run in attempts if isinstance(run, ev.SuiteRan) and _has_passed(run)]
    offered = [command for command in passed if is_only_tests(command) and is_fit_to_offer(command, redactor)]
    outcome = compute_outcome(state)
    failing_suite = find_failing_suite(attempts, outcome, redactor)
    broken = [command for command in _list_broken_commands(attempts, passed) if is_fit_to_offer(command, redactor)]
    comments = [comment for _, comment in state.following.addressed_comments.values() if comment.may_write]
    episode = Episode(
        task=get_task(state, lessons.task),
        outcome=outcome,
        title=lessons.title,
        installs=installs[-MAX_COMMANDS:],
        test_command=next((command for command in reversed(offered) if not names_some_tests(command)), ""),
        narrow_test_command=next(filter(names_some_tests, reversed(offered)), ""),
        failing_suite=failing_suite,
        broken_commands=broken[:MAX_COMMANDS],
        first_failure=_describe_first_failure(attempts, redactor),
        review_comments=[f"{comment.byline}: {comment.text}" for comment in comments[-MAX_COMMENTS:]],
    )
    return _shorten_texts(redact_value(episode, redactor))


def find_failing_suite(attempts: Sequence[Attempt], outcome: str, redactor: Redactor) -> FailingSuite | None:
    """Find the last run of all the tests since the last install, if some failed that the run may not have broken."""
    runs: list[ev.SuiteRan] = []
    for attempt in attempts:
        if isinstance(attempt, ev.Installed):
            runs = []
        elif isinstance(attempt, ev.SuiteRan) and is_only_tests(attempt.command):
            runs.append(attempt)
    whole = [run for run in runs if not names_some_tests(run.command) and is_fit_to_offer(run.command, redactor)]
    if not (whole and whole[-1].reported_failure):
        return None
    last = whole[-1]
    early = {test for run in runs if run.failed_before_changes for test in run.failed_tests}
    failed_before = [test for test in last.failed_tests if test in early]
    if outcome != "success" and not failed_before:
        return None
    return FailingSuite(
        command=last.command,
        summary=last.reported_failure,
        failed_tests=last.failed_tests,
        failed_before_changes=failed_before,
    )


def is_fit_to_offer(command: str, redactor: Redactor) -> bool:
    """Whether a command is short, harmless and whole: with no secret, and with nothing taken out of it."""
    if len(command) > MAX_COMMAND_CHARS or "\n" in command.strip() or MARK in command or REDACTED in command:
        return False
    return redactor.redact(command) == command and rate_command(command) != "high"


def _shorten_texts(episode: Episode) -> Episode:
    """Cut an episode's texts to a line each. They are redacted first, since half a secret would not be recognised."""
    changes = {
        "task": clip_to_line(episode.task, MAX_TASK_CHARS),
        "first_failure": clip_to_line(episode.first_failure, MAX_LINE_CHARS),
        "review_comments": [clip_to_line(comment, MAX_LINE_CHARS) for comment in episode.review_comments],
    }
    return episode.model_copy(update=changes)


def _has_passed(run: ev.SuiteRan) -> bool:
    return not (has_failed(run) or run.not_started)


def _list_working_installs(attempts: Sequence[Attempt]) -> list[str]:
    """List the commands of the latest install that succeeded."""
    return next((each.commands for each in reversed(attempts) if isinstance(each, ev.Installed)), [])


def _list_broken_commands(attempts: Sequence[Attempt], passed: Sequence[str]) -> list[str]:
    """List the commands that never worked. Tests that ran and failed count only if another command passed."""
    broken = []
    for attempt in attempts:
        if isinstance(attempt, ev.Installed):
            continue
        if isinstance(attempt, ev.InstallFailed) or passed or not attempt.reported_failure:
            broken.append(attempt.command)
    working = {*passed, *_list_working_installs(attempts)}
    return [command for command in dict.fromkeys(broken) if command not in working]


def _describe_first_failure(attempts: Sequence[Attempt], redactor: Redactor) -> str:
    for attempt in attempts:
        if isinstance(attempt, ev.Installed) or not is_fit_to_offer(attempt.command, redactor):
            continue
        if isinstance(attempt, ev.InstallFailed):
            return f"{quote_command(attempt.command)}: {attempt.reason}"
        if attempt.not_started:
            return f"{quote_command(attempt.command)}: {attempt.not_started}"
        if has_failed(attempt):
            return describe_failure(attempt)
    return ""
