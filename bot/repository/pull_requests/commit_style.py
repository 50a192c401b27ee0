"""Writing a commit message the way that a repository's recent log does."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bot.repository.git.commits import TRAILER
from bot.repository.git.running import git
from bot.repository.reading.snapshot import Snapshot
from bot.wording import shorten

MAX_SUBJECT = 72
_RECENT = 50
_TYPES = "build|chore|ci|docs?|feat|fix|perf|refactor|revert|style|test"
_CONVENTIONAL = re.compile(rf"(?P<type>{_TYPES})(?P<scope>\([^()]+\))?!?: (?P<rest>\S.*)")
_TICKET = r"\b[A-Z][A-Z0-9]+-\d+\b"
_NO_TICKET = r"(?i:no-?(?:jira|ticket|issue|task))"
_TICKET_FIRST = re.compile(rf"(?P<open>[\[(]?)(?P<ticket>{_TICKET}|{_NO_TICKET})(?P<close>[\])]?(?::| -)? )")
_AREA = re.compile(r"\[[\w./ -]+\]:? |[\w./-]+: ")
_NOT_A_PERSON = re.compile(r"\[bot\]|dependabot|renovate", re.IGNORECASE)


@dataclass(frozen=True)
class CommitStyle:
    subjects: Sequence[str] = ()
    """The recent ones, newest first."""
    nearby: Sequence[str] = ()
    """Those of the commits that changed the same folder."""
    signed_off: bool = False

    @property
    def is_conventional(self) -> bool:
        return _most(self.subjects, _CONVENTIONAL)

    @property
    def has_tickets(self) -> bool:
        return _most(self.subjects, _TICKET_FIRST)

    def subject(self, summary: str, change_type: str, said: str = "") -> str:
        """`summary` in the log's form. `change_type` is a Conventional Commits type; `said` may name a ticket."""
        summary = " ".join(summary.split()).rstrip(".")
        prefix = ""
        if self.is_conventional:
            if typed := _CONVENTIONAL.fullmatch(summary):
                prefix, summary = summary[: typed.start("rest")], typed["rest"]
            else:
                prefix = f"{change_type}{self._scope(change_type)}: "
        elif self.has_tickets:
            prefix = "" if _TICKET_FIRST.match(summary) else self.ticket_prefix(said)
        elif _most(self.subjects, _AREA):
            prefix = _commonest([area[0] for subject in self.nearby if (area := _AREA.match(subject))])
        first, space, rest = summary.partition(" ")
        # commitlint takes even an acronym at the start for sentence case.
        if prefix and self._goes_on_in_lower_case() and (self.is_conventional or first.istitle()):
            summary = first.lower() + space + rest
        if ":" in prefix:
            summary = summary.replace(": ", " - ")
        summary = shorten(summary, max(MAX_SUBJECT - len(prefix), 1))
        return (prefix + summary).rstrip(".,;: ") or "Update"

    def ticket_prefix(self, said: str) -> str:
        """The first ticket of one of the log's projects that people named, else the log's word for having none."""
        found = [match for subject in self.subjects if (match := _TICKET_FIRST.match(subject))]
        projects = {match["ticket"].partition("-")[0] for match in found}
        tickets = [ticket for ticket in re.findall(_TICKET, said) if ticket.partition("-")[0] in projects]
        tickets += [match["ticket"] for match in found if re.fullmatch(_NO_TICKET, match["ticket"])]
        if not (found and tickets):
            return ""
        return _commonest([f"{match['open']}{tickets[0]}{match['close']}" for match in found])

    def _scope(self, change_type: str) -> str:
        """The scope that the folder's commits of this type have, or the usual one if the log always has one."""
        nearby = [match for subject in self.nearby if (match := _CONVENTIONAL.fullmatch(subject))]
        everywhere = [match for subject in self.subjects if (match := _CONVENTIONAL.fullmatch(subject))]
        if all(match["scope"] for match in everywhere):
            candidates = [match for match in nearby or everywhere if match["scope"]]
            of_this_type = [match for match in candidates if match["type"] == change_type]
            return _commonest([match["scope"] for match in of_this_type or candidates])
        return _commonest([match["scope"] or "" for match in nearby if match["type"] == change_type])

    def _goes_on_in_lower_case(self) -> bool:
        rests = [_after_prefix(subject) for subject in self.subjects]
        return sum(rest[:1].isupper() for rest in rests) * 2 <= len(rests)


def _after_prefix(subject: str) -> str:
    if typed := _CONVENTIONAL.match(subject):
        return typed["rest"]
    prefix = _TICKET_FIRST.match(subject) or _AREA.match(subject)
    return subject[prefix.end() :] if prefix else subject


def _most(subjects: Sequence[str], start: re.Pattern[str]) -> bool:
    return sum(bool(start.match(subject)) for subject in subjects) * 2 > len(subjects)


def _commonest(values: Sequence[str]) -> str:
    return Counter(values).most_common(1)[0][0] if values else ""


async def commit_style(base: Snapshot, folder: str) -> CommitStyle:
    recent = await _messages(base, "")
    signed_off = sum("\nSigned-off-by: " in message for message in recent) * 2 >= max(len(recent), 1)
    nearby = await _messages(base, folder) if folder else recent
    return CommitStyle(_subjects(recent), _subjects(nearby), signed_off)


def _subjects(messages: list[str]) -> list[str]:
    return [message.partition("\n")[0].strip() for message in messages]


async def _messages(base: Snapshot, folder: str) -> list[str]:
    """The recent messages that people wrote. A repository's first commit follows no convention."""
    options = ["--min-parents=1", "--max-parents=1", f"--max-count={_RECENT}", "-z", "--format=%an%n%B"]
    log = await git(base.use(), "log", *options, base.commit, "--", *filter(None, [folder]))
    commits = [entry.partition("\n") for entry in log.decode(errors="replace").split("\0") if entry]
    return [text for author, _, text in commits if not _NOT_A_PERSON.search(author) and f"{TRAILER}: " not in text]
