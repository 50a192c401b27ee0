"""Turning what the guards and the model have found into the findings of a review."""

from collections.abc import Iterator

from bot.guards.check import CheckReport
from bot.register.entry import RecordEntry
from bot.register.register import format_full_name, format_short_name
from bot.repository.tree import decode_path
from bot.sessions.pull_review.change import PullChange
from bot.sessions.pull_review.reading import CheckedBreach
from bot.sessions.watch.reviewed_pulls import hash_match
from bot.wording import clip_to_line
from bot.workspace.organisation.inheritance import InheritedSources
from storage.values import PullFinding


def build_guard_findings(report: CheckReport, base: InheritedSources, change: PullChange) -> Iterator[PullFinding]:
    """Yield a finding for each match, errors first. A guard with very many matches gives one."""
    for breach in sorted(report.breaches, key=lambda breach: breach.guard.level):
        hits = breach.hits
        message = breach.guard.message
        if breach.has_too_many_matches:
            hits = hits[:1]
            message = breach.notice
        for hit in hits:
            path = decode_path(hit.path)
            finding = PullFinding(
                guard=breach.guard.name,
                level=breach.guard.level,
                is_weakening=breach.is_weakening,
                digest=hash_match(breach, hit),
                matches=len(breach.hits),
                sentence=breach.record.gist,
                reason=clip_to_line(message, 500),
                path=path,
                line=hit.line,
                text=clip_to_line(hit.whole_line, 200),
                commit=change.head,
            )
            if not breach.is_weakening:
                url = base.own.repo.build_file_link(change.head, path, hit.line)
                finding = finding.model_copy(update={"url": url})
            yield _attach_record(finding, breach.record, base)


def build_model_finding(breach: CheckedBreach, base: InheritedSources, change: PullChange) -> PullFinding:
    line = breach.line
    path = breach.diff.path
    url = base.own.repo.build_file_link(change.head, path, line.number)
    if line.is_removed:
        path = breach.diff.old_path
        url = base.own.repo.build_file_link(change.fork, path, line.number)
    finding = PullFinding(
        sentence=breach.sentence,
        reason=clip_to_line(breach.reason, 500),
        path=path,
        line=line.number,
        text=clip_to_line(line.text, 200),
        is_removed=line.is_removed,
        url=url,
        commit=change.head,
    )
    return _attach_record(finding, breach.record, base)


def _attach_record(finding: PullFinding, record: RecordEntry, base: InheritedSources) -> PullFinding:
    fields: dict[str, str | None] = {"record": record.name, "record_name": clip_to_line(format_full_name(record), 200)}
    if record.source is None or record.source in base.opened:  # The change may have renamed the source.
        fields["record_url"] = base.build_record_link(record)
    if record.source is not None:
        fields["inherited_as"] = f"a record of {record.source}"
        if record.number is not None:
            fields["inherited_as"] = format_short_name(record)
    return finding.model_copy(update=fields)
