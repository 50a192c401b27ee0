"""A check's report as text, as JSON and as SARIF."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from bot.guards.check import Breach, CheckReport
from bot.guards.guard import FOLDER, BadGuard, Hit, UnreadGuards
from bot.register.register import format_full_name
from bot.repository.tree import decode_path
from bot.wording import clip, format_count

Json = dict[str, Any]


def _list_findings(report: CheckReport, every_match: bool) -> Iterator[tuple[Breach, Hit, str]]:
    """Yield each finding with its message. A guard with too many matches gives one, unless `every_match`."""
    for breach in report.breaches:
        if breach.has_too_many_matches and not every_match:
            yield breach, breach.hits[0], breach.notice
        else:
            yield from ((breach, hit, breach.guard.message) for hit in breach.hits)


def format_text_report(report: CheckReport, *, every_match: bool = False) -> str:
    """Format a report for the terminal: two lines for each finding, then a count and hints."""
    lines = []
    for breach, hit, message in _list_findings(report, every_match):
        lines.append(f"{decode_path(hit.path)}:{hit.line}: {breach.guard.level}: {message} [{breach.guard.name}]")
        lines.append(f"    {format_full_name(breach.record)} ({breach.record.name})")
    if not (report.checked or report.notes or report.failures):
        return f"There are no guards in {FOLDER}."
    lines.append(summarize_report(report))
    if not every_match and any(breach.has_too_many_matches for breach in report.breaches):
        lines.append("To list every match, add --all.")
    if any(hit.text for breach in report.breaches for hit in breach.hits):
        lines.append("To waive one, put a comment on or above its line: codeplot: allow NAME because REASON")
    return "\n".join(lines)


def summarize_report(report: CheckReport) -> str:
    """Count the guards that ran and what they found. It says "no breach" only if every guard in force ran."""
    matches = sum(len(breach.hits) for breach in report.breaches)
    checked = f"{format_count(len(report.checked), 'guard')} checked"
    if report.failures:
        checked = f"The check is incomplete: {_describe_failures(report.failures)}. {checked}"
    if matches:
        return f"{checked}: {format_count(matches, 'finding')}."
    if report.failures or not report.checked:
        return f"{checked}."
    if passed_over := len({*report.unread, *report.left_out}):
        return f"{checked}: no breach in what was read, with {format_count(passed_over, 'file')} left out."
    return f"{checked}: no breach."


def _describe_failures(failures: Sequence[BadGuard]) -> str:
    parts = []
    if bad := sum(not isinstance(failure, UnreadGuards) for failure in failures):
        parts.append(f"{format_count(bad, 'guard')} could not be run")
    if bad < len(failures):
        parts.append("inherited guards could not be read")
    return ", and ".join(parts)


def format_short_report(report: CheckReport) -> str:
    """Format a report as one paragraph: the count, each guard's first finding, the guards that failed and the notes."""
    faults = [
        f"{decode_path(breach.hits[0].path)}:{breach.hits[0].line} breaks {breach.guard.name}: {breach.guard.message}"
        for breach in report.breaches
    ]
    faults += map(str, report.failures)
    parts = [summarize_report(report), clip(" ".join(faults), 1_500), clip(" ".join(report.notes), 1_000)]
    return " ".join(filter(None, parts))


def build_json_report(report: CheckReport, *, every_match: bool = False) -> list[Json]:
    """Build one JSON object for each finding."""
    return [
        {
            "guard": breach.guard.name,
            "record": breach.record.name,
            "source": breach.guard.source,
            "level": breach.guard.level,
            "path": decode_path(hit.path),
            "line": hit.line,
            "message": message,
            "title": format_full_name(breach.record),
        }
        for breach, hit, message in _list_findings(report, every_match)
    ]


def build_sarif_report(report: CheckReport, *, every_match: bool = False) -> Json:
    """Build a SARIF 2.1.0 log, the format that code-scanning services take."""
    rules = [
        {
            "id": guard.name,
            "shortDescription": {"text": guard.message},
            "help": {"text": f"The decision is in {guard.record}, and the guard in {guard.path}."},
            "defaultConfiguration": {"level": guard.level},
        }
        for guard in report.checked
    ]
    results = [
        {
            "ruleId": breach.guard.name,
            "level": breach.guard.level,
            "message": _build_sarif_message(f"{message} See {format_full_name(breach.record)} ({breach.record.name})."),
            "locations": [_build_sarif_location(hit.path, hit.line)],
        }
        for breach, hit, message in _list_findings(report, every_match)
    ]
    notices = [{"level": "error", "message": _build_sarif_message(str(failure))} for failure in report.failures]
    notices += [{"level": "note", "message": _build_sarif_message(note)} for note in report.notes]
    run = {
        "tool": {"driver": {"name": "codeplot", "rules": rules}},
        "invocations": [{"executionSuccessful": not report.failures, "toolExecutionNotifications": notices}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _build_sarif_message(text: str) -> Json:
    """Build a message with its text escaped. In SARIF, square brackets make a link and braces a placeholder."""
    for sign, escaped in (("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")):
        text = text.replace(sign, escaped)
    return {"text": text}


def _build_sarif_location(path: str, line: int) -> Json:
    artifact = {"uri": quote(path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}
