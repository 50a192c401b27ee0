"""Putting a candidate into words: its title, who made it, and the evidence."""

import os
import re
from collections import Counter
from typing import NamedTuple

from bot.history.ecosystems.containers import CONTAINERS
from bot.history.files import NewFolder
from bot.history.grouping import list_name_prefixes
from bot.history.packages import NewPackage
from bot.history.paths import Tool
from bot.history.ranking import Candidate, only_declares
from bot.history.walking import PLAIN_LOG, Commit
from bot.repository.reading.bot_authors import is_bot_author
from bot.repository.reading.versions import LocalGit
from bot.wording import clip_to_line, format_count, join_with_and

_MAX_AUTHORS = 5
_MAX_PATHS = 5
_MANY_EDITS = 20
_SHORT_BRANCH_COMMITS = 5
_MAX_LINE = 240
_NAMES_IN_TITLE = 3
_NAMES_IN_EVIDENCE = 6
_DEFAULT_MERGE_SUBJECT = re.compile(r"Merged? (?:pull request|branch|remote|tag|in |commit|[0-9a-f]{7})")
_PULL_REQUEST = re.compile(r"(?:pull request |merge request [\w./-]*)([#!]\d+)")
_TRAILER = re.compile(r"[\w-]+-by:|See merge request|#|Conflicts:")


class Suggestion(NamedTuple):
    """A change that looks like a decision. Its texts come from the repository, and are plain text."""

    title: str
    date: str
    """The day of its earliest commit, as YYYY-MM-DD."""
    authors: list[str]
    evidence: list[str]
    commits: list[str]
    """The full ids of at most five first-parent commits, the main one first."""
    paths: list[str]
    """The files and folders that show it."""


class _Story(NamedTuple):
    authors: list[str]
    subject: str


def describe_candidates(git: LocalGit, group: list[Candidate]) -> Suggestion:
    """Describes a change, and those that follow it in its group, as one suggestion."""
    main = group[0]
    stories = [_read_story(git, each.commit) for each in group]
    evidence = _list_evidence(group)
    evidence += [f"Commit {each.commit.id[:8]}: {story.subject}" for each, story in zip(group, stories, strict=True)]
    authors = dict.fromkeys(author for story in stories for author in story.authors)
    paths = dict.fromkeys([finding.path for finding in main.findings] or main.code)
    return Suggestion(
        clean_line(_write_title(main, stories[0].subject)),
        min(each.commit.date for each in group),
        [clean_line(author) for author in authors][:_MAX_AUTHORS],
        [clean_line(line) for line in evidence],
        [each.commit.id for each in group],
        [clean_line(path) for path in paths][:_MAX_PATHS],
    )


def clean_line(text: str) -> str:
    """Makes one short line of valid text out of what git gave, which may hold any bytes."""
    return clip_to_line(os.fsencode(text).decode(errors="replace"), _MAX_LINE)


def _read_story(git: LocalGit, commit: Commit) -> _Story:
    """Reads who made a change and what they called it. For a merge, those are its branch's authors and its title."""
    if len(commit.parents) < 2:
        return _Story([commit.author], commit.subject)
    log = git.try_command(*PLAIN_LOG, "--max-count=100", "--format=%P%n%aN%n%s%n%b", f"{commit.id}^-", "--") or ""
    entries = [entry.split("\n") for entry in log.split("\0")[:-1]]
    branch = [lines for lines in entries if " " not in lines[0] and not is_bot_author(lines[1])]
    authors = [author for author, _ in Counter(lines[1] for lines in branch).most_common()] or [commit.author]
    if not entries or not _DEFAULT_MERGE_SUBJECT.match(commit.subject):
        return _Story(authors, commit.subject)
    titles = [line for line in entries[0][3:4] if line.strip() and not _TRAILER.match(line)]
    if len(branch) <= _SHORT_BRANCH_COMMITS:
        titles += [lines[2] for lines in reversed(branch)]
    if not titles:
        return _Story(authors, commit.subject)
    subject = titles[0]
    if number := _PULL_REQUEST.search("\n".join(entries[0])):
        subject = f"{subject} ({number[1]})"
    return _Story(authors, subject)


def _write_title(candidate: Candidate, subject: str) -> str:
    if not candidate.findings:
        return f"Add {candidate.code[0]}, for “{clip_to_line(subject, 80)}”"
    packages = [each.what for each in candidate.findings if isinstance(each.what, NewPackage)]
    if packages and not candidate.commit.parents:
        return f"Start the project with {_join_names(_name_packages(packages, subject), _NAMES_IN_TITLE)}"
    main = candidate.findings[0]
    if isinstance(main.what, Tool):
        return main.what.title
    if isinstance(main.what, NewFolder):
        return f"Create the module {main.path}"
    verb = "Add"
    least_weight = main.weight - 1
    if only_declares(packages, candidate.code_count):
        verb = "Declare"
        least_weight = 0
    peers = [
        what
        for weight, what, _ in candidate.findings
        if isinstance(what, NewPackage) and weight >= least_weight and _name_role(what) == _name_role(main.what)
    ]
    names = _name_packages(peers, subject)
    role, roles = _name_role(main.what)
    if len(names) == 1:
        return f"{verb} {names[0]} as a {role}"
    return f"{verb} {_join_names(names, _NAMES_IN_TITLE)} as {roles}"


def _name_role(new: NewPackage) -> tuple[str, str]:
    """Says what a package is to the project, in the singular and the plural."""
    if new.package.ecosystem == CONTAINERS.name:
        return "service in Docker Compose", "services in Docker Compose"
    if new.is_runtime:
        return "dependency", "dependencies"
    return "development dependency", "development dependencies"


def _name_packages(packages: list[NewPackage], subject: str) -> list[str]:
    """Names packages for a title. It leaves out one such as `devise-security`, whose family is named already."""
    all_names = {each.package.short_name.lower() for each in packages}
    names: dict[str, str] = {}
    for each in packages:
        name = each.package.short_name
        family = name.lower()
        if family.startswith("@"):
            family = family.partition("/")[0]
        if all_names.isdisjoint(list_name_prefixes(name.lower())):
            names.setdefault(family, name)
    return [_spell_name(name, subject) for name in names.values()]


def _spell_name(name: str, subject: str) -> str:
    """Spells a package's name with the capitals that its commit gave it, such as "Redis"."""
    later_words = subject[:_MAX_LINE].split()[1:]  # The first has a capital in any case.
    return next((word for word in later_words if word.lower() == name), name)


def _list_evidence(group: list[Candidate]) -> list[str]:
    candidate = group[0]
    lines = []
    if not candidate.commit.parents:
        lines.append("This was in the first commit already, so the history does not say who chose it, or when")
    by_file: dict[str, list[str]] = {}
    others = []
    for _, what, path in (finding for each in group for finding in each.findings):
        if isinstance(what, NewPackage):
            by_file.setdefault(path, []).append(what.package.name)
        elif isinstance(what, Tool):
            others.append(f"Added {path}")
        else:
            others.append(f"Started {path}/, which has {format_count(what.files_today, 'source file')} today")
    lines += [f"Added {_join_names(names, _NAMES_IN_EVIDENCE)} to {path}" for path, names in by_file.items()][:3]
    if by_file and candidate.removed:
        lines.append(f"Removed {_join_names([each.name for each in candidate.removed], _NAMES_IN_EVIDENCE)}")
    lines += others[:3]
    if candidate.code_count == 1:
        lines.append(f"Added {candidate.code[0]}")
    elif candidate.code_count:
        lines.append(f"Added {candidate.code_count:,} source files that are still there, such as {candidate.code[0]}")
    if candidate.later_edits >= _MANY_EDITS:
        lines.append(f"That code has been edited {candidate.later_edits:,} times since")
    return list(dict.fromkeys(lines))


def _join_names(names: list[str], limit: int) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return join_with_and(names)
