"""A log that keeps every decision in one file, such as DECISIONS.md."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.register.found_record import FoundRecord
from bot.register.layouts.layout import RecordLayout

if TYPE_CHECKING:
    from bot.register.logs.log_entry import LogEntry
    from bot.register.logs.splitting import LogFile

_KIND = r"(?:architect\w*|design|tech\w*|engineering|product|project|implementation|key|dev\w*|and)"
_LOG = (
    r"(?:d[eé]cisions|decisions?[-_ ]?(?:logs?|records?|register|journal|history|ledger)"
    r"|entscheidungen|decisiones|decis[oõ]es)"
)
_SUFFIX = r"\.(?:md|markdown|mdx|rst|adoc|asciidoc)$"
_USUAL_NAME = re.compile(
    rf"(?:^|/)(?:\d\d?[-_. ])?(?:(?:{_KIND}[-_ ]?){{0,3}}{_LOG}|adrs?(?:[-_]log)?){_SUFFIX}", re.IGNORECASE
)
_NOT_THE_TEAMS_OWN = re.compile(
    r"(?:^|/)(?:_?templates?|skills|commands|prompts|_?posts|blog|samples?|i18n|locales?)/|template", re.IGNORECASE
)
_CHOICE_IN_A_TITLE = re.compile(
    r"^(?:use|adopt|keep|prefer|choose|drop|store|run|no|never|don['\u2019]t|do not)\b"
    r"|\b(?:over|vs|instead of|, not)\b",
    re.IGNORECASE,
)
_CHOICE_IN_A_TEXT = re.compile(
    r"\bwe (?:will|use|chose|picked|decided|went|keep|store|run)\b|\bchosen\b", re.IGNORECASE
)
_UNDECIDED = re.compile(r"(?:^|/)(?:open|pending|proposed|deferred)[-_ ][^/]*$", re.IGNORECASE)


def is_main_log(path: str) -> bool:
    """Whether a file has one of the usual names for the log of all a project's decisions."""
    return bool(_USUAL_NAME.search(path)) and not _NOT_THE_TEAMS_OWN.search(path)


def find_log_entries(log: "LogFile", path: str) -> "list[LogEntry]":
    """Find a log's entries. A file with an unusual name must show by ids, dates or labels that it is a log."""
    if _NOT_THE_TEAMS_OWN.search(path):
        return []
    entries = log.find_entries()
    if _USUAL_NAME.search(path):
        return entries
    return [entry for entry in entries if entry.is_marked]


def is_prose(path: str, text: str) -> bool:
    """Whether a page has only plain headings, of which most state no choice, as a page of a manual has."""
    from bot.register.logs.splitting import LogFile, is_surely_an_entry

    entries = find_log_entries(LogFile(text, path), path)
    if any(is_surely_an_entry(entry) or entry.group.status or entry.group.date for entry in entries):
        return False
    choices = sum(
        bool(_CHOICE_IN_A_TITLE.search(entry.label.title) or _CHOICE_IN_A_TEXT.search(entry.opening))
        for entry in entries
    )
    return choices * 2 < len(entries)


def _read_log(path: str, text: str, _: str) -> list[FoundRecord]:
    from bot.register.logs.describing import describe_entry
    from bot.register.logs.splitting import LogFile

    log = LogFile(text, path)
    entries = find_log_entries(log, path)
    if _UNDECIDED.search(path):
        entries = [replace(entry, group=entry.group._replace(status="Proposed")) for entry in entries]
    return [describe_entry(log, entry) for entry in entries]


ONE_FILE_LOG = RecordLayout(
    paths=re.compile(
        rf"(?:^|/)(?:(?:\d\d?[-_. ])?(?:[^\W\d_]{{1,20}}[-_ .]?){{0,1}}(?:[^\W\d_]{{1,20}}[-_ .]){{0,2}}{_LOG}"
        rf"|adrs?(?:[-_]log)?|(?:adrs?|decisions)/(?:readme|index|log)){_SUFFIX}",
        re.IGNORECASE,
    ),
    read=_read_log,
)
