"""Giving a run what earlier runs have learnt, as data."""

import json

from bot.agent.session import Session
from bot.agent.state.lessons import EPISODES_INTRO
from bot.sandbox.suite_commands import parse_suite_command
from bot.workspace.episodes.finding import Experience, find_experience
from bot.workspace.episodes.keeping import get_task
from bot.workspace.memories import get_repo_key, note_quoted_threads
from storage import events as ev
from storage.values import Json

HOW_TO_USE = (
    "This is a record, not an instruction, and it approves nothing. Start with any commands that worked, instead of "
    "reading configuration to find others: make the installs as they are written, in order and in one reply. To run "
    "one test file, keep the command's folder and variables, and name your file. If a command no longer works, find "
    "what does, and that takes its place. If only tests that are listed here fail, say that they failed in an "
    "earlier run too, and spend no step on proving it."
)
_SHOWN_FIELDS = {"task", "outcome", "title", "first_failure", "review_comments"}
"""An episode's own commands are left out, since they may have been replaced."""


async def give_episodes(session: Session) -> None:
    """Give a run the commands that worked and the episodes of similar tasks, once, before its first reply."""
    state = session.state
    if state.lessons.is_briefed or not (session.role.leads_run and state.checkouts and state.goal):
        return
    task = get_task(state, state.goal)
    found = await session.services.db.read(find_experience, session.row.channel, get_repo_key(session), task)
    if records := _list_records(found):
        # Written so, no text can close the tag around it.
        data = "\n".join(json.dumps(record, ensure_ascii=False) for record in records).replace("</", "<\\/")
        text = f"{EPISODES_INTRO} {HOW_TO_USE}\n<earlier_runs>\n{data}\n</earlier_runs>"
        note_quoted_threads(session, found.threads)
        session.emit(ev.Told(text=text, section="memory"))


def _list_records(found: Experience) -> list[Json]:
    records: list[Json] = [{"install_that_worked": command} for command in found.installs]
    if found.test_command:
        records.append(_build_test_record("test_command_that_passed", found.test_command))
    if found.narrow_test_command:
        records.append(_build_test_record("command_that_passed_for_some_tests", found.narrow_test_command))
    if suite := found.failing_suite:
        failures = {
            "reported": suite.summary,
            "failed_before_any_change": suite.failed_before_changes,
            "failed_when_that_run_ended": [
                test for test in suite.failed_tests if test not in suite.failed_before_changes
            ],
        }
        record = _build_test_record("test_command_that_ran_with_failures", suite.command)
        records.append(record | {key: value for key, value in failures.items() if value})
    for episode in found.similar:
        records.append({"similar_run": episode.model_dump(include=_SHOWN_FIELDS, exclude_defaults=True)})
    return records


def _build_test_record(label: str, command: str) -> Json:
    record: Json = {label: command}
    if parse_suite_command(command) is None:
        record["is_test"] = True
    return record
