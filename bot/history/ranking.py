"""How much a change looks like a decision."""

import math
import re
from typing import NamedTuple

from bot.history.ecosystems.catalogue import Package
from bot.history.files import FileChanges, NewFolder
from bot.history.packages import NewPackage, PackageChanges
from bot.history.paths import Tool
from bot.history.walking import Commit

_MIN_FILES = 3
_MIN_LATER_EDITS = 10
_FILES_KEPT = 20
_PACKAGES_IN_A_LIST = 4

FRAMEWORKS = {"django", "flask", "fastapi", "rails", "react", "vue", "svelte", "next", "express", "laravel", "symfony"}
# Words in a package's name that point to a part of a system's design, whatever the language.
_DESIGN_WORDS = re.compile(
    r"sql|postgres|\bp[gq]x?$|psycopg|mongo|clickhouse|redis|valkey|elastic|opensearch|solr|kafka|rabbit|amqp|mqtt|nats"
    r"|queue|celery|sidekiq|schedul|cache|session|auth(?!or\b)|oidc|saml|jwt|ldap|grpc|graphql|protobuf|websocket"
    r"|(?<!f)orm$|prisma|hibernate|entityframework|migrat|flyway|liquibase|aws|boto|azure|storage|stripe|sentry|mail"
    r"|telemetry|prometheus|feature|i18n|router|\bmux$|redux|guice|netty|jetty|spring-boot|axum|actix|tokio|\bgin$"
    r"|^(?:vite|webpack|jest|vitest|cypress|pytest|rspec|tailwindcss)$|playwright"
    r"|relic|datadog|dd-?trace|rollbar|bugsnag|honeybadger|serilog|logback|winston|logrus|structlog|launchdarkly|flipper"
    r"|sequelize|knex|drizzle|dapper|diesel|mediatr|masstransit|hangfire|quartz|dramatiq|resque|devise|pundit|okta|htmx"
    r"|restframework|openapi|swagger|pydantic|cucumber|puppeteer|selenium|storybook|testcontainers|biome|turbo|stimulus"
    r"|^(?:bull(?:mq)?|rq|joi|zod|yup|pino|eslint|prettier|ruff|mypy|rubocop|typescript|esbuild|rollup)$"
)
# And those of packages that only serve another one, or are too small to be weighed by a team.
_ACCESSORY = re.compile(
    r"^@types/|^types-|-stubs\b|plugin|preset|loader$|polyfill|^eslint-|^@babel/|^rubocop-|^system\.|^golang\.org/x/"
    r"|icons?\b|font|^is-|^pry\b|debug|\buuid$|mock|prop-types|^(?:classnames|clsx|glob|tslib|core-js|six|typing-extensions)$"
)
_UPKEEP = re.compile(r"\b(?:bump|upgrad|updat|fix|revert|pin|typo|clean-?up|dep)(?:e|e?[sd]|ing)?\b", re.IGNORECASE)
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
    later_commits: int
    findings: list[Finding]
    """The weightiest first."""
    removed: list[Package]
    code: list[str]
    """The first few of the source files that it added and that are still there."""
    code_count: int
    later_edits: int


def assess_change(commit: Commit, later_commits: int, packages: PackageChanges, files: FileChanges) -> Candidate | None:
    """Scores what a commit brought in. Returns None if that is too little to be a decision."""
    has_much_code = len(files.code) >= _MIN_FILES or files.later_edits >= _MIN_LATER_EDITS
    if not (packages.added or files.tools or files.folders or has_much_code):
        return None
    said = _split_words(commit.subject)
    replaced = {word for each in packages.removed for word in _split_words(each.short_name)}
    findings = [Finding(_weigh_package(each, said, replaced), each, each.path) for each in packages.added]
    findings += [Finding(tool.weight, tool, path) for tool, path in files.tools.items()]
    findings += [Finding(_weigh_folder(folder), folder, folder.path) for folder in files.folders]
    findings.sort(key=lambda finding: -finding.weight)
    # Each further finding counts for less, so that ten small packages do not outweigh one database.
    score = sum(finding.weight * 0.2**place for place, finding in enumerate(findings[:5]))
    score += min(0.35 * math.log2(1 + len(files.code)), 1.5)
    score += _weigh_later_work(files.later_edits, findings)
    if packages.added and packages.removed:
        score += 1
    if _UPKEEP.search(commit.subject) or only_declares(packages.added, len(files.code)):
        score *= 0.7
    if not commit.parents:
        score *= 0.6  # It may be an import of years of work, about which the history knows nothing.
    code = files.code[:_FILES_KEPT]
    return Candidate(score, commit, later_commits, findings, packages.removed, code, len(files.code), files.later_edits)


def rank_candidates(candidates: list[Candidate], commits_in_all: int) -> list[Candidate]:
    """Sorts candidates, the best first. The earliest gain a little, since all later work rests on them."""
    return sorted(candidates, key=lambda each: -each.score - (each.later_commits / commits_in_all) ** 3)


def only_declares(packages: list[NewPackage], code_count: int) -> bool:
    """Whether a change seems to write down what was in use already: a new list of packages, and no new code."""
    return not code_count and sum(each.is_in_new_file for each in packages) >= _PACKAGES_IN_A_LIST


def _weigh_package(new: NewPackage, said: set[str], replaced: set[str]) -> float:
    """Weighs a package, given the words of its commit's subject and those of the packages that it removed."""
    name = new.package.short_name.lower()
    words = _split_words(name)
    if _ACCESSORY.search(name):
        return 1.5
    if words and words <= replaced:
        return 2  # It is the same package under a new name, as `psycopg` is after `psycopg2`.
    weight = 2.5
    if new.is_runtime:
        weight += 1.5
    if name in FRAMEWORKS or _DESIGN_WORDS.search(name):
        weight += 3
    if words & said:
        weight += 1.5  # The package is what the change was about.
    return weight


def _weigh_later_work(later_edits: int, findings: list[Finding]) -> float:
    """Weighs how much was later built on a change's code, which shows a design that needed no package."""
    weight = 0.2 * math.log2(1 + later_edits)
    if findings and isinstance(findings[0].what, NewPackage):
        return weight * 0.3  # A large feature does not make the small package that came with it a decision.
    return weight


def _weigh_folder(folder: NewFolder) -> float:
    """Weighs a folder by what it has grown into, and by how near the root it is."""
    return min(0.5 + 0.7 * math.log2(1 + folder.files_today), 4.5) * 0.75 ** min(folder.path.count("/"), 4)


def _split_words(text: str) -> set[str]:
    """Splits a name or a subject into the words that tell it from others."""
    return set(re.findall("[a-z]{3,}", text[:300].lower())) - _COMMON_WORDS - FRAMEWORKS
