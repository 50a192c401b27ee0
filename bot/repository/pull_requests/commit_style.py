"""Writing a commit message the way that a repository's recent log does."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.repository.git.command import limit_to_path
from bot.repository.git.commits import BRANCH_TRAILER
from bot.repository.git.running import read_git_output
from bot.repository.reading.bot_authors import is_bot_author
from bot.repository.reading.snapshot import Snapshot
from bot.wording import shorten

MAX_SUBJECT_CHARS = 72
_RECENT_COMMITS = 50
_TYPES = "build|chore|ci|docs?|feat|fix|perf|refactor|revert|style|test"
_CONVENTIONAL = re.compile(rf"(?P<type>{_TYPES})(?P<scope>\([^()]+\))?!?: (?P<rest>\S.*)")
_TICKET = r"\b[A-Z][A-Z0-9]+-\d+\b"
_NO_TICKET = r"(?i:no-?(?:jira|ticket|issue|task))"
_TICKET_FIRST = re.compile(rf"(?P<open>[\[(]?)(?P<ticket>{_TICKET}|{_NO_TICKET})(?P<close>[\])]?(?::| -)? )")
_AREA = re.compile(r"\[[\w./ -]+\]:? |[\w./-]+: ")
_LAST_MARKER = re.compile(r" \[[^\[\]]{1,30}\]$")
"""Such as "[skip ci]". Tools read it, so it is neither reworded nor cut."""


@dataclass(frozen=True)
class CommitStyle:
    """How a repository's people write the subjects of their commits, and whether they sign them off."""

    subjects: Sequence[str] = ()
    """The recent ones, newest first."""
    nearby: Sequence[str] = ()
    """Those of the commits that changed the same folder."""
    signed_off: bool = False

    @property
    def is_conventional(self) -> bool:
        return _is_usual_start(self.subjects, _CONVENTIONAL)

    @property
    def has_tickets(self) -> bool:
        return _is_usual_start(self.subjects, _TICKET_FIRST)

    def format_subject(self, summary: str, change_type: str, said: str = "") -> str:
        """Writes `summary` as a commit subject in the log's form.

        `change_type` is a Conventional Commits type. `said` is what people wrote, which may name a ticket.
        """
        summary = " ".join(summary.split()).rstrip(".")
        marker = "".join(_LAST_MARKER.findall(summary))
        summary = summary.removesuffix(marker)
        prefix = ""
        if self.is_conventional:
            if typed := _CONVENTIONAL.fullmatch(summary):
                prefix = summary[: typed.start("rest")]
                summary = typed["rest"]
            else:
                prefix = f"{change_type}{self._choose_scope(change_type)}: "
        elif self.has_tickets:
            if not _TICKET_FIRST.match(summary):
                prefix = self.build_ticket_prefix(said)
        elif _is_usual_start(self.subjects, _AREA) and not (_AREA.match(summary) or _CONVENTIONAL.match(summary)):
            prefix = _find_commonest([area.group() for area in _match_each(self.nearby, _AREA.match)])
        first, space, rest = summary.partition(" ")
        # commitlint takes even an acronym at the start for sentence case.
        if prefix and self._is_lower_case_after_prefix() and (self.is_conventional or first.istitle()):
            summary = first.lower() + space + rest
        if ":" in prefix:
            summary = summary.replace(": ", " - ")
        summary = shorten(summary, max(MAX_SUBJECT_CHARS - len(prefix) - len(marker), 1))
        return ((prefix + summary).rstrip(".,;: ") or "Update") + marker

    def build_ticket_prefix(self, said: str) -> str:
        """Builds the start of a subject that names a ticket, as the log does.

        It takes the first ticket of one of the log's projects that people named, else the log's word for having none.
        """
        found = _match_each(self.subjects, _TICKET_FIRST.match)
        projects = {match["ticket"].partition("-")[0] for match in found}
        tickets = [ticket for ticket in re.findall(_TICKET, said) if ticket.partition("-")[0] in projects]
        tickets += [match["ticket"] for match in found if re.fullmatch(_NO_TICKET, match["ticket"])]
        if not (found and tickets):
            return ""
        return _find_commonest([f"{match['open']}{tickets[0]}{match['close']}" for match in found])

    def _choose_scope(self, change_type: str) -> str:
        """Chooses the scope that the folder's commits of this type have, or the usual one if the log always has one."""
        nearby = _match_each(self.nearby, _CONVENTIONAL.fullmatch)
        everywhere = _match_each(self.subjects, _CONVENTIONAL.fullmatch)
        if all(match["scope"] for match in everywhere):
            candidates = [match for match in nearby or everywhere if match["scope"]]
            of_this_type = [match for match in candidates if match["type"] == change_type]
            return _find_commonest([match["scope"] for match in of_this_type or candidates])
        return _find_commonest([match["scope"] or "" for match in nearby if match["type"] == change_type])

    def _is_lower_case_after_prefix(self) -> bool:
        rests = [_strip_prefix(subject) for subject in self.subjects]
        return sum(rest[:1].isupper() for rest in rests) * 2 <= len(rests)


def _strip_prefix(subject: str) -> str:
    if typed := _CONVENTIONAL.match(subject):
        return typed["rest"]
    prefix = _TICKET_FIRST.match(subject) or _AREA.match(subject)
    if prefix:
        return subject[prefix.end() :]
    return subject


def _match_each(subjects: Sequence[str], match: Callable[[str], re.Match[str] | None]) -> list[re.Match[str]]:
    """Tries a pattern on each subject, and returns the matches."""
    results = [match(subject) for subject in subjects]
    return [result for result in results if result]


def _is_usual_start(subjects: Sequence[str], start: re.Pattern[str]) -> bool:
    """Whether more than half of the subjects start in this way."""
    return len(_match_each(subjects, start.match)) * 2 > len(subjects)


def _find_commonest(values: Sequence[str]) -> str:
    if not values:
        return ""
    [(value, _count)] = Counter(values).most_common(1)
    return value


async def read_commit_style(base: Snapshot, folder: str) -> CommitStyle:
    """Learns the commit style from the recent log, of the whole repository and of one folder."""
    recent = await _read_recent_messages(base, "")
    signed_off = sum("\nSigned-off-by: " in message for message in recent) * 2 >= max(len(recent), 1)
    nearby = recent
    if folder:
        nearby = await _read_recent_messages(base, folder)
    return CommitStyle(_extract_subjects(recent), _extract_subjects(nearby), signed_off)


def _extract_subjects(messages: list[str]) -> list[str]:
    return [message.partition("\n")[0].strip() for message in messages]


async def _read_recent_messages(base: Snapshot, folder: str) -> list[str]:
    """Reads the recent messages that people wrote, less the repository's first, which follows no convention."""
    options = ["--min-parents=1", "--max-parents=1", f"--max-count={_RECENT_COMMITS}", "-z", "--format=%an%n%B"]
    log = await read_git_output(base.use_mirror(), "log", *options, base.commit, *limit_to_path(folder))
    commits = [entry.partition("\n") for entry in log.decode(errors="replace").split("\0") if entry]
    return [text for author, _, text in commits if not is_bot_author(author) and f"{BRANCH_TRAILER}: " not in text]
