"""Reviewing one head of a pull request: the guards first, then the model if the change calls for it."""

import logging
from dataclasses import dataclass

from bot.agent.consulting import cut_to_bytes
from bot.errors import Problem
from bot.guards.check import CheckReport
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.register import Register
from bot.repository.hosts.values import PullRequest
from bot.repository.reading.bot_authors import is_bot_author
from bot.repository.reading.file_roles import classify_file
from bot.repository.tree import decode_path, is_within
from bot.sessions.pull_review import briefing
from bot.sessions.pull_review.change import DiffTooLarge, FileDiff, PullChange, find_change, read_diffs
from bot.sessions.pull_review.findings import build_guard_findings, build_model_finding
from bot.sessions.pull_review.reading import Reader, ReportReview, ask_for_review, check_breach
from bot.sessions.pull_review.triage import changes_only_versions, is_code
from bot.sessions.watch.reviewed_pulls import MAX_NEWS_CHARACTERS, hash_texts
from bot.wording import clip_to_line
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.scopes import load_scopes
from storage.secrets.redaction import Redactor
from storage.values import ModelReading, PullFinding, PullReview

log = logging.getLogger(__name__)

MAX_CODE_FILES = 100
MAX_DIFF_BYTES = 60_000
"""Past either limit, the guards alone check a change. The diff gets at most half of what a smaller model can take."""
MAX_CHANGED_RECORD_BYTES = 8_000
MAX_GUARD_FINDINGS = 15
MAX_MODEL_FINDINGS = 5
MAX_GUARD_CHANGES = 12
MAX_CAUSE_CHARACTERS = 300
SEE_LOG = "The cause is in the server's log."
INHERITED_GUARD_FAILED = "an inherited guard, or its repository, cannot be read."


class PassingFailure(Problem):
    """The model gave no answer, for a cause that passes by itself."""


@dataclass(frozen=True, kw_only=True)
class Reviewer:
    """Reviews one head. It posts and stores nothing."""

    pull: PullRequest
    base: InheritedSources
    """The newest commit of its base branch, with the sources which that inherits."""
    register: Register
    reader: Reader
    redactor: Redactor
    may_use_model: bool = True
    withholds_inherited: bool = False
    earlier: PullReview | None = None
    """The last review of the same pull request."""

    async def review_head(self) -> PullReview:
        """Run the guards and have the model read the change. If the model fails, the review says so."""
        snapshot = self.base.own
        change = await find_change(snapshot.use_mirror(), snapshot.commit, self.pull.head)
        report = await self.base.check_change(change.old_tree, change.new_tree)
        review = self._build_guard_review(report, change)
        if review.is_provisional:  # The model reads a head once, and that should be with all the records.
            return _keep_earlier_advice(review, self.earlier, "failed")
        try:
            return await self._add_reading(review, change)
        except DiffTooLarge:
            return _keep_earlier_advice(review, self.earlier, "too_large")
        except Problem as problem:
            failure = {"model_failure": str(problem), "is_failure_passing": isinstance(problem, PassingFailure)}
        except Exception:  # Trying again would pay for the same answer, and hold back what the guards have found.
            log.exception("The reading of a pull request failed")
            failure = {"model_failure": SEE_LOG}
        return _keep_earlier_advice(review, self.earlier, "failed").model_copy(update=failure)

    def _build_guard_review(self, report: CheckReport, change: PullChange) -> PullReview:
        findings = list(build_guard_findings(report, self.base, change))
        findings += self._list_unchecked_findings(report)
        causes = [clip_to_line(str(failure), MAX_CAUSE_CHARACTERS) for failure in report.failures]
        public_causes = [
            cause if failure.source is None or not self.withholds_inherited else INHERITED_GUARD_FAILED
            for cause, failure in zip(causes, report.failures, strict=True)
        ]
        return PullReview(
            head_commit=self.pull.head,
            base=self.pull.base,
            guards_run=len(report.checked),
            guard_failure=next(iter(causes), ""),
            public_failure=next(iter(public_causes), ""),
            is_provisional=bool(self.base.unreachable),
            withholds_inherited=self.withholds_inherited,
            unread_files=len(report.unread),
            guard_findings=findings[:MAX_GUARD_FINDINGS],
            unlisted=len(findings[MAX_GUARD_FINDINGS:]),
            guard_changes=[clip_to_line(news, MAX_NEWS_CHARACTERS) for news in report.news[:MAX_GUARD_CHANGES]],
        )

    def _list_unchecked_findings(self, report: CheckReport) -> list[PullFinding]:
        """List the earlier findings whose guard could not run, or could not read their file. They are not resolved."""
        if self.earlier is None:
            return []
        ran = {guard.name for guard in report.checked}
        return [
            finding
            for finding in self.earlier.guard_findings
            if (report.failures and finding.guard not in ran) or finding.path in report.unread
        ]

    async def _add_reading(self, review: PullReview, change: PullChange) -> PullReview:
        """Add the model's advice to a review, or the reason why it gives none."""
        paths = [path for path in change.paths if is_code(path)]
        if len(paths) > MAX_CODE_FILES:
            raise DiffTooLarge
        diffs = []
        if paths:
            diffs = await read_diffs(change, paths, self.redactor)
        review = review.model_copy(update={"advice": self._list_unread_advice(paths, diffs)})
        if not diffs or (is_bot_author(self.pull.author) and changes_only_versions(diffs)):
            return review
        diff_text = "\n\n".join(diff.render() for diff in diffs)
        if len(diff_text.encode()) > MAX_DIFF_BYTES:
            raise DiffTooLarge
        changed_records = await self._describe_changed_records(change)
        unread = [finding.path for finding in review.advice]
        digest = await run_on_heavy_thread(self._hash_reading, diff_text, changed_records, *unread)
        if self.earlier and self.earlier.reading_digest == digest:
            return _keep_earlier_advice(review, self.earlier, "done")
        if not self.may_use_model:
            return _keep_earlier_advice(review, self.earlier, "waiting")
        report = await self._ask_model(review, change, diffs, f"{diff_text}\n\n{changed_records}".strip())
        return await run_on_heavy_thread(self._add_advice, review, change, diffs, report, digest)

    def _list_unread_advice(self, paths: list[str], diffs: list[FileDiff]) -> list[PullFinding]:
        """List the earlier advice on files that are still changed, and can no longer be read. It is not resolved."""
        if self.earlier is None:
            return []
        unread = set(map(decode_path, paths)) - {path for diff in diffs for path in (diff.path, diff.old_path)}
        return [finding for finding in self.earlier.advice if finding.path in unread]

    def _hash_reading(self, *texts: str) -> str:
        """Hash all that the model would read: these texts, and the records."""
        return hash_texts(*texts, *map(self.register.read_text, self.register.entries))

    async def _describe_changed_records(self, change: PullChange) -> str:
        """Describe what the change does to the records, since it may write down or allow what its code does."""
        records = [entry for entry in self.register.entries if entry.source is None]
        files = {entry.path for entry in records}
        folders = {entry.folder for entry in records if entry.anchor is None and entry.folder}
        paths = [
            path
            for path in change.paths
            if classify_file(path) == "prose" and (path in files or any(is_within(path, each) for each in folders))
        ]
        if not paths:
            return ""
        diffs = await read_diffs(change, paths[:MAX_CODE_FILES], self.redactor)
        return cut_to_bytes("\n\n".join(diff.render() for diff in diffs), MAX_CHANGED_RECORD_BYTES)

    async def _ask_model(
        self, review: PullReview, change: PullChange, diffs: list[FileDiff], text: str
    ) -> ReportReview:
        register = self.register
        room = await self.reader.measure_room() // 2
        if len(text.encode()) > room + MAX_CHANGED_RECORD_BYTES:
            raise DiffTooLarge
        scopes = await load_scopes(self.base, register)
        ranked = await run_on_heavy_thread(briefing.rank_records, register, scopes, diffs)
        given = await run_on_heavy_thread(briefing.describe_records, register, ranked, room)
        shown = {path for diff in diffs for path in (diff.path, diff.old_path)}
        others = [path for path in map(decode_path, change.paths) if path not in shown]
        brief = briefing.describe_change(self.pull, text, others, review.guard_findings)
        if len(given.whole_names) < len(ranked):
            brief = f"You have only these records in full: {', '.join(given.whole_names)}\n\n{brief}"
        return await ask_for_review(self.reader, register, given.parts, brief)

    def _add_advice(
        self, review: PullReview, change: PullChange, diffs: list[FileDiff], report: ReportReview, digest: str
    ) -> PullReview:
        """Add those of the model's breaches that code can confirm, and that no guard has found."""
        checked = [check_breach(each, self.register, diffs) for each in report.breaches[:MAX_GUARD_FINDINGS]]
        findings = [build_model_finding(breach, self.base, change) for breach in checked if breach]
        if None in checked and not findings:
            raise Problem("The model quoted words that are not in the record or the change.")
        taken = {_locate_finding(each) for each in review.guard_findings}
        advice = {_locate_finding(each): each for each in findings if _locate_finding(each) not in taken}
        return review.model_copy(
            update={
                "reading": "done",
                "reading_digest": digest,
                "advice": [*advice.values(), *review.advice][:MAX_MODEL_FINDINGS],
                "new_decision": clip_to_line(report.new_decision, 300),
            }
        )


def build_failed_review(pull: PullRequest, earlier: PullReview | None, cause: str) -> PullReview:
    """Build the review of a head that could not be checked at all. It resolves nothing, and is to be made again."""
    cause = clip_to_line(cause, MAX_CAUSE_CHARACTERS)
    review = earlier or PullReview(head_commit=pull.head, base=pull.base)
    fields = {"head_commit": pull.head, "base": pull.base, "guard_failure": cause, "public_failure": cause}
    unread = {"reading": "failed", "model_failure": "", "is_failure_passing": False}
    return review.model_copy(update={**fields, **unread, "is_provisional": True})


def _keep_earlier_advice(review: PullReview, earlier: PullReview | None, reading: ModelReading) -> PullReview:
    """Give a review the model's last advice, which only a completed reading can withdraw."""
    kept = {}
    if earlier:
        kept = {name: getattr(earlier, name) for name in ("advice", "new_decision", "reading_digest")}
    return review.model_copy(update={**kept, "reading": reading})


def _locate_finding(finding: PullFinding) -> tuple[str, str, int]:
    return finding.record, finding.path, finding.line
