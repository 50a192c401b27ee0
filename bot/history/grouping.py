"""Joining the changes that carry out the same decision."""

import re
from datetime import date

from bot.history.files import NewFolder
from bot.history.packages import NewPackage
from bot.history.ranking import FRAMEWORKS, Candidate

MAX_COMMITS = 5
_SAME_EFFORT_DAYS = 30


def group_candidates(candidates: list[Candidate]) -> list[list[Candidate]]:
    """Groups candidates, which come the best first. A lesser one joins one of the same weeks that it adds to."""
    groups: list[list[Candidate]] = []
    by_topic: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        related = (by_topic[topic] for topic in _list_parent_topics(candidate) if topic in by_topic)
        if group := next((each for each in related if _has_room(each, candidate)), None):
            group.append(candidate)
            continue
        groups.append([candidate])
        topic = _name_topic(candidate)
        # A first commit or a framework underlies everything, and would swallow what came next.
        if topic and candidate.commit.parents and topic not in FRAMEWORKS:
            by_topic.setdefault(topic, groups[-1])
    return groups


def _has_room(group: list[Candidate], candidate: Candidate) -> bool:
    try:
        apart = date.fromisoformat(candidate.commit.date) - date.fromisoformat(group[0].commit.date)
    except ValueError:  # git accepts dates that no calendar has.
        return False
    return len(group) < MAX_COMMITS and abs(apart.days) <= _SAME_EFFORT_DAYS


def _name_topic(candidate: Candidate) -> str:
    """Names the package or the folder that a change is mainly about, or returns an empty text."""
    for _, what, path in candidate.findings[:1]:
        if isinstance(what, NewPackage):
            return what.package.short_name.lower()
        if isinstance(what, NewFolder):
            return f"{path}/"
    return ""


def _list_parent_topics(candidate: Candidate) -> list[str]:
    """Lists the topics that a change may only add to: `sidekiq` for `sidekiq-cron`, or the folders of its code."""
    if not candidate.findings:
        return [path[: found.end()] for path in candidate.code for found in re.finditer("/", path)]
    topic = _name_topic(candidate)
    if topic.endswith("/"):
        # A new folder under `src/` is a decision of its own. One under `src/payments/` is a part of that.
        return [topic[: found.end()] for found in re.finditer("/", topic)][1:]
    return [topic, *list_name_prefixes(topic)]


def list_name_prefixes(name: str) -> list[str]:
    """Lists the names that a package's name extends: `a` and `a-b` for `a-b-c`."""
    return [name[: found.start()] for found in re.finditer("[-_./]", name)]
