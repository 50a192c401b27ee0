"""Which checks have failed on GitHub, and why. Checks, Actions and statuses each take a permission of their own."""

from bot.repository.failures import AccessDenied
from bot.repository.hosts.calls import PAGE_SIZE, Calls, Shape
from bot.repository.hosts.logs import TAIL_BYTES, extract_log_end
from bot.repository.hosts.values import FailedCheck

_FAILED = ("failure", "timed_out", "action_required", "startup_failure")


class _Outcome(Shape):
    """What a check run, a workflow run and a job have in common."""

    id: int
    name: str | None = None
    conclusion: str | None = None
    html_url: str | None = None


class _CheckOutput(Shape):
    title: str | None = None
    summary: str | None = None
    annotations_count: int = 0


class _App(Shape):
    slug: str = ""


class _CheckRun(_Outcome):
    output: _CheckOutput
    app: _App | None = None

    def build_failed_check(self) -> FailedCheck:
        job_id = annotated_id = None
        if self.app and self.app.slug == "github-actions":
            job_id = self.id  # A job and its check run share their id.
        if self.output.annotations_count:
            annotated_id = self.id
        summary = "\n".join(filter(None, [self.output.title, self.output.summary]))
        return FailedCheck(self.name or "", summary, self.html_url or "", job_id, annotated_id)


class _WorkflowRun(_Outcome):
    workflow_id: int
    event: str


class _Status(Shape):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class _Annotation(Shape):
    path: str
    start_line: int
    annotation_level: str | None = None
    title: str | None = None
    message: str | None = None


async def list_failed_checks(calls: Calls, commit: str, gaps: list[str]) -> list[FailedCheck]:
    """Lists a commit's failed checks and statuses, and adds to `gaps` a sentence for those that may not be read."""
    failed = []
    try:
        failed += await _list_failed_runs(calls, commit)
    except AccessDenied:
        gaps.append(
            "I cannot tell when a check fails: the credential needs read access to Actions, or for an App to Checks."
        )
    try:
        for status in await calls.read_pages(f"/commits/{commit}/status", _Status, within="statuses"):
            if status.state in ("failure", "error"):
                failed.append(FailedCheck(status.context, status.description or "", status.target_url or ""))
    except AccessDenied:
        gaps.append("I cannot tell when a commit status fails: the credential needs read access to Commit statuses.")
    return failed


async def _list_failed_runs(calls: Calls, commit: str) -> list[FailedCheck]:
    """Lists the failed check runs, or the failed jobs of Actions for a token that may not read check runs."""
    # No permission lets a fine-grained token read check runs, and each refusal counts against the rate limit.
    refusal = f"check runs of {commit} are refused"
    if refusal not in calls.remembered:
        try:
            runs = await calls.read_pages(f"/commits/{commit}/check-runs", _CheckRun, within="check_runs")
        except AccessDenied:
            pass
        else:
            return [run.build_failed_check() for run in runs if run.conclusion in _FAILED]
    failed = await _list_failed_jobs(calls, commit)
    calls.remembered[refusal] = True
    return failed


async def _list_failed_jobs(calls: Calls, commit: str) -> list[FailedCheck]:
    runs = await calls.read_pages("/actions/runs", _WorkflowRun, {"head_sha": commit}, within="workflow_runs")
    newest = {(run.workflow_id, run.event): run for run in sorted(runs, key=lambda run: run.id)}
    failed = []
    for run in newest.values():
        if run.conclusion in ("success", "skipped"):
            continue
        jobs = await calls.read_pages(f"/actions/runs/{run.id}/jobs", _Outcome, within="jobs")
        failed += [
            FailedCheck(job.name or "", "", job.html_url or "", job.id) for job in jobs if job.conclusion in _FAILED
        ]
        if not jobs and run.conclusion in _FAILED:
            failed.append(FailedCheck(run.name or "A workflow", "It started no job.", run.html_url or ""))
    return failed


async def list_annotations(calls: Calls, check: FailedCheck) -> list[str]:
    """Lists the first page of a check run's annotations, each as `path:line: message`, with the failures first."""
    if check.annotated_id is None:
        return []
    found = await calls.read_pages(f"/check-runs/{check.annotated_id}/annotations", _Annotation, most=PAGE_SIZE)
    found.sort(key=lambda each: each.annotation_level != "failure")
    return [": ".join(filter(None, [f"{each.path}:{each.start_line}", each.title, each.message])) for each in found]


async def read_log_end(calls: Calls, check: FailedCheck) -> str:
    if check.job_id is None:
        return ""
    return extract_log_end(await calls.read_tail(f"/actions/jobs/{check.job_id}/logs", TAIL_BYTES))
