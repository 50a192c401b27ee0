"""Finding what earlier runs have to tell a new one. It takes the same time however many there were."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bot.workspace.episodes.episode import Episode, FailingSuite
from bot.workspace.episodes.keeping import HAS_COMMANDS, list_episode_terms
from bot.workspace.episodes.likeness import list_task_terms, measure_likeness
from storage import memory
from storage.database import Connection

MAX_SIMILAR = 3
MAX_PER_TERM = 100
"""Of the episodes that have a term, so many of the newest are looked at."""
MAX_CANDIDATES = 30


class Experience(NamedTuple):
    """The commands that are known to work, and the episodes of similar tasks, the most similar first."""

    installs: list[str]
    test_command: str
    similar: list[Episode]
    threads: list[str | None]
    """Those of the runs that it was chosen from."""
    narrow_test_command: str
    failing_suite: FailingSuite | None


def find_experience(db: Connection, channel: str, repo: str, task: str) -> Experience:
    """Find what the runs of a channel on a repository have learnt that bears on a task."""
    newest = memory.list_by_ids(db, memory.list_episode_ids(db, channel, repo, HAS_COMMANDS, MAX_CANDIDATES))
    terms = list_task_terms(task)
    candidates = memory.list_by_ids(db, _list_candidate_ids(db, channel, repo, terms))
    episodes = _parse_episodes(newest)
    return Experience(
        installs=_choose_installs(episodes),
        test_command=_choose_command(episodes, lambda episode: episode.test_command),
        similar=_choose_similar(_parse_episodes(candidates), terms),
        threads=[each.thread for each in (*newest, *candidates)],
        narrow_test_command=_choose_command(episodes, lambda episode: episode.narrow_test_command),
        failing_suite=_choose_failing_suite(episodes),
    )


def _parse_episodes(memories: Sequence[memory.Memory]) -> list[Episode]:
    return [Episode.model_validate_json(each.text) for each in memories]


def _choose_installs(newest_first: Sequence[Episode]) -> list[str]:
    """Choose the newest install that tests ran on, or else the newest, among those that have not failed since."""
    broken: set[str] = set()
    newest_installs: list[str] = []
    for episode in newest_first:
        installs = episode.installs
        if broken.intersection(installs):
            installs = []
        newest_installs = newest_installs or installs
        if episode.test_commands - broken:
            return installs or newest_installs
        broken.update(episode.broken_commands)
    return newest_installs


def _choose_command(newest_first: Sequence[Episode], get_command: Callable[[Episode], str]) -> str:
    """Choose the newest command of a kind that has not failed since."""
    broken: set[str] = set()
    for episode in newest_first:
        if (command := get_command(episode)) and command not in broken:
            return command
        broken.update(episode.broken_commands)
    return ""


def _choose_failing_suite(newest_first: Sequence[Episode]) -> FailingSuite | None:
    """Choose the newest failures since the suite last passed, with all that any of those runs saw fail beforehand."""
    suites = []
    for episode in newest_first:
        if episode.failing_suite:
            suites.append(episode.failing_suite)
        elif episode.test_command:
            break
    command = _choose_command(newest_first, lambda each: each.failing_suite.command if each.failing_suite else "")
    newest = next((suite for suite in suites if suite.command == command), None)
    if newest is None:
        return None
    early = {test for suite in suites for test in suite.failed_before_changes}
    return newest.model_copy(update={"failed_before_changes": [test for test in newest.failed_tests if test in early]})


def _list_candidate_ids(db: Connection, channel: str, repo: str, terms: set[str]) -> list[int]:
    weights: defaultdict[int, float] = defaultdict(float)
    for term in sorted(terms):
        ids = memory.list_episode_ids(db, channel, repo, term, MAX_PER_TERM)
        for episode_id in ids:
            weights[episode_id] += 1 / len(ids)  # A rare term says more.
    return sorted(weights, key=lambda episode_id: (weights[episode_id], episode_id))[-MAX_CANDIDATES:]


def _choose_similar(candidates: Sequence[Episode], terms: set[str]) -> list[Episode]:
    scored = [(measure_likeness(terms, list_episode_terms(each)), each) for each in candidates]
    scored.sort(key=lambda pair: -pair[0])
    return [episode for likeness, episode in scored[:MAX_SIMILAR] if likeness]
