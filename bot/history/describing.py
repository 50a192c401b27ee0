"""Putting a candidate into words: its title, who made it, and the evidence."""

import os
import posixpath
import re
from collections import Counter
from typing import NamedTuple

from bot.history.ecosystems.containers import CONTAINERS
from bot.history.files import NewFolder
from bot.history.packages import NewPackage
from bot.history.paths import Tool
from bot.history.ranking import Candidate
from bot.history.walking import PLAIN_LOG, Commit
from bot.repository.reading.bot_authors import is_bot_author
from bot.repository.reading.versions import LocalGit
from bot.wording import clip_to_line, format_count, join_with_and

_MAX_AUTHORS = 5
_MAX_SCOPE = 5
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
    evidence = _list_evidence(main)
    evidence += [f"Commit {each.commit.id[:8]}: {story.subject}" for each, story in zip(group, stories, strict=True)]
    authors = dict.fromkeys(author for story in stories for author in story.authors)
    paths = dict.fromkeys([finding.path for finding in main.findings] or main.code)
    return Suggestion(
        clean_line(_write_title(main, stories[0].subject)),
        min(each.commit.date for each in group),
        [clean_line(author) for author in authors][:_MAX_AUTHORS],
        [clean_line(line) for line in evidence],
        [each.commit.id for each in group],
        [clean_line(path) for path in paths][:_MAX_SCOPE],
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
    subject = [*titles, *(lines[2] for lines in reversed(branch)), commit.subject][0]
    if number := _PULL_REQUEST.search("\n".join(entries[0])):
        subject = f"{subject} ({number[1]})"
    return _Story(authors, subject)


def _write_title(candidate: Candidate, subject: str) -> str:
    packages = [each.what for each in candidate.findings if isinstance(each.what, NewPackage)]
    if not candidate.commit.parents and packages:
        return f"Start with {_join_names([each.package.short_name for each in packages], _NAMES_IN_TITLE)}"
    if not candidate.findings:
        return f"Add code for “{clip_to_line(subject, 80)}”"
    main = candidate.findings[0]
    if isinstance(main.what, Tool):
        return main.what.title
    if isinstance(main.what, NewFolder):
        name = posixpath.basename(main.path)
        return f"Give {name} a folder of its own, {main.path}/" if "/" in main.path else f"Add the folder {name}/"
    if main.what.package.ecosystem == CONTAINERS.name:
        return f"Run {_spell_name(main.what.package.name, subject)} as a service"
    peers = [each.what for each in candidate.findings if each.weight >= main.weight - 1]
    names = [_spell_name(each.package.short_name, subject) for each in peers if isinstance(each, NewPackage)]
    names = list({name.lower(): name for name in names}.values())
    purpose = ""
    if not main.what.is_runtime:
        purpose = "development "
    if len(names) == 1:
        return f"Add {names[0]} as a {purpose}dependency"
    return f"Add {_join_names(names, _NAMES_IN_TITLE)} as {purpose}dependencies"


def _spell_name(name: str, subject: str) -> str:
    """Spells a package's name with the capitals that its commit gave it, such as "Redis"."""
    if name.islower() and (found := re.search(rf"(?<= ){re.escape(name)}\b", subject, re.IGNORECASE)):
        return found[0]
    return name


def _list_evidence(candidate: Candidate) -> list[str]:
    lines = []
    if not candidate.commit.parents:
        lines.append("This was in the first commit already, so the history does not say who chose it, or when")
    by_file: dict[str, list[str]] = {}
    others = []
    for _, what, path in candidate.findings:
        if isinstance(what, NewPackage):
            by_file.setdefault(path, []).append(what.package.name)
        elif isinstance(what, Tool):
            others.append(f"Added {path}")
        else:
            others.append(f"Started {path}/, which has {format_count(what.files_today, 'source file')} today")
    lines += [f"Added {_join_names(names, _NAMES_IN_EVIDENCE)} to {path}" for path, names in by_file.items()][:3]
    if by_file and candidate.removed:
        lines.append(f"Removed {_join_names([each.name for each in candidate.removed], _NAMES_IN_EVIDENCE)}")
    lines += others[:4]
    if candidate.code_count == 1:
        lines.append(f"Added {candidate.code[0]}")
    elif candidate.code_count:
        lines.append(f"Added {candidate.code_count:,} source files that are still there, such as {candidate.code[0]}")
    return list(dict.fromkeys(lines))


def _join_names(names: list[str], limit: int) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return join_with_and(names)
