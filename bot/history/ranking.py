"""How much a change looks like a decision, and which changes carry out the same one."""

import math
import re
from datetime import date
from typing import NamedTuple

from bot.history.ecosystems.catalogue import Package
from bot.history.files import FileChanges, NewFolder
from bot.history.packages import NewPackage, PackageChanges
from bot.history.paths import Tool
from bot.history.walking import Commit

MAX_COMMITS = 5
_SAME_EFFORT_DAYS = 30
_MIN_SCORE = 1.5
_FILES_KEPT = 20

# Words in a package's name that point to a part of a system's design, whatever the language.
_DESIGN_WORDS = re.compile(
    r"sql|postgres|^pgx?$|psycopg|mongo|redis|valkey|memcache|elastic|opensearch|solr|kafka|rabbit|amqp|mqtt|nats|queue"
    r"|celery|sidekiq|schedul|cache|session|auth(?!or\b)|oidc|saml|jwt|ldap|grpc|graphql|protobuf|websocket|orm$|prisma"
    r"|hibernate|entityframework|migrat|aws|boto|azure|^s3$|storage|stripe|sentry|telemetry|prometheus|feature|i18n"
    r"|^(?:django|flask|fastapi|rails|react|vue|svelte|next|express|spring|laravel|symfony|axum|actix|tokio|gin)$"
)
_ACCESSORY = re.compile(
    r"^@types/|^types-|-stubs$|plugin|preset|loader$|polyfill|^eslint-|^@babel/|^rubocop-|^system\.|^golang\.org/x/"
)
_UPKEEP = re.compile(r"\b(?:bump|upgrade|update|fix|revert|pin|lint|typo)(?:e?[sd])?\b", re.IGNORECASE)
_COMMON_WORDS = {"api", "app", "client", "core", "com", "for", "github", "lib", "org", "sdk", "test", "the", "and"}


class Finding(NamedTuple):
    """One thing that a change brought in."""

    weight: float
    what: NewPackage | Tool | NewFolder
    path: str


class Candidate(NamedTuple):
    """A change that may be a decision."""

    score: float
    commit: Commit
    findings: list[Finding]
    """The weightiest first."""
    removed: list[Package]
    code: list[str]
    """The first few of the source files that it added and that are still there."""
    code_count: int


def assess_change(commit: Commit, packages: PackageChanges, files: FileChanges) -> Candidate | None:
    """Scores what a commit brought in. Returns None if that is too little to be a decision."""
    if not (packages.added or files.tools or files.folders or len(files.code) > 2):
        return None
    said = _split_words(commit.subject)
    findings = [Finding(_weigh_package(each, said), each, each.path) for each in packages.added]
    findings += [Finding(tool.weight, tool, path) for tool, path in files.tools.items()]
    findings += [Finding(_weigh_folder(folder), folder, folder.path) for folder in files.folders]
    findings.sort(key=lambda finding: -finding.weight)
    # Each further finding counts for less, so that ten small packages do not outweigh one database.
    score = sum(finding.weight * 0.4**place for place, finding in enumerate(findings[:5]))
    score += min(0.8 * math.log2(1 + len(files.code)), 3)
    if packages.added and packages.removed:
        score += 1
    if _UPKEEP.search(commit.subject):
        score *= 0.7
    if score < _MIN_SCORE:
        return None
    return Candidate(score, commit, findings, packages.removed, files.code[:_FILES_KEPT], len(files.code))


def _weigh_package(new: NewPackage, said: set[str]) -> float:
    name = new.package.short_name.lower()
    if _ACCESSORY.search(name):
        return 1.5
    weight = 2.5
    if new.is_runtime:
        weight += 1.5
    if _DESIGN_WORDS.search(name):
        weight += 1.5
    if said & _split_words(name):
        weight += 1.5  # The package is what the change was about.
    return weight


def _weigh_folder(folder: NewFolder) -> float:
    """Weighs a folder by what it has grown into, and by how near the root it is."""
    return min(0.5 + 0.7 * math.log2(1 + folder.files_today), 4.5) * 0.9 ** min(folder.path.count("/"), 4)


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z0-9]{2,}", text[:300].lower())) - _COMMON_WORDS


def group_candidates(candidates: list[Candidate], limit: int) -> list[list[Candidate]]:
    """Picks the best candidates, each followed by lesser ones of the same weeks that worked on the same thing."""
    groups: list[list[Candidate]] = []
    by_topic: dict[str, list[list[Candidate]]] = {}

    def has_room(group: list[Candidate], candidate: Candidate) -> bool:
        try:
            apart = date.fromisoformat(candidate.commit.date) - date.fromisoformat(group[0].commit.date)
        except ValueError:  # git accepts dates that no calendar has.
            return False
        return len(group) < MAX_COMMITS and abs(apart.days) <= _SAME_EFFORT_DAYS

    for candidate in candidates:
        related = (group for topic in _list_parent_topics(candidate) for group in by_topic.get(topic, []))
        if group := next((group for group in related if has_room(group, candidate)), None):
            group.append(candidate)
            continue
        groups.append([candidate])
        if candidate.commit.parents:  # A first commit holds everything, and would swallow what came next.
            for finding in candidate.findings[:3]:
                by_topic.setdefault(_name_topic(finding), []).append(groups[-1])
    return groups[:limit]


def _name_topic(finding: Finding) -> str:
    """Names what a finding is about: a folder, a tool, or a package such as `sidekiq`."""
    if isinstance(finding.what, NewPackage):
        return finding.what.package.short_name.lower()
    if isinstance(finding.what, Tool):
        return finding.what.title
    return f"{finding.path}/"


def _list_parent_topics(candidate: Candidate) -> list[str]:
    """Lists the topics that a change may only add to: `sidekiq` for `sidekiq-cron`, or the folders of its code."""
    if candidate.findings and not isinstance(candidate.findings[0].what, NewFolder):
        topic = _name_topic(candidate.findings[0])
        return [topic, *(topic[: found.start()] for found in re.finditer("[-_./]", topic))]
    return [path[: found.end()] for path in candidate.code for found in re.finditer("/", path)]
