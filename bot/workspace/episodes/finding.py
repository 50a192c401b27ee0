"""Finding what earlier runs have to tell a new one. It takes the same time however many there were."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bot.workspace.episodes.episode import Episode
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


def find_experience(db: Connection, channel: str, repo: str, task: str) -> Experience:
    """Find what the runs of a channel on a repository have learnt that bears on a task."""
    newest = memory.list_by_ids(db, memory.list_episode_ids(db, channel, repo, HAS_COMMANDS, MAX_CANDIDATES))
    terms = list_task_terms(task)
    candidates = memory.list_by_ids(db, _list_candidate_ids(db, channel, repo, terms))
    installs, test_command = _choose_commands(_parse_episodes(newest))
    similar = _choose_similar(_parse_episodes(candidates), terms)
    return Experience(installs, test_command, similar, [each.thread for each in (*newest, *candidates)])


def _parse_episodes(memories: Sequence[memory.Memory]) -> list[Episode]:
    return [Episode.model_validate_json(each.text) for each in memories]


def _choose_commands(newest_first: Sequence[Episode]) -> tuple[list[str], str]:
    """Choose the newest test command that has not failed since, with the install that it passed on if that holds."""
    broken: set[str] = set()
    newest_installs: list[str] = []
    for episode in newest_first:
        installs = episode.installs
        if broken.intersection(installs):
            installs = []
        newest_installs = newest_installs or installs
        if episode.test_command and episode.test_command not in broken:
            return installs or newest_installs, episode.test_command
        broken.update(episode.broken_commands)
    return newest_installs, ""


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
