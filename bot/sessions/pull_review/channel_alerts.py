"""What a review has to say in the channel: it is silent there, but for these."""

from bot.repository.hosts.values import PullRequest
from bot.sessions.watch.alerts import build_notice
from bot.wording import clip, clip_to_line
from storage.values import Alert, PullFinding, PullReference, PullReview


def build_reference(pull: PullRequest, review_id: str) -> PullReference:
    name = f"#{pull.number} {clip_to_line(pull.title, 120)}"
    return PullReference(number=pull.number, name=name, url=pull.url, review_id=review_id)


def build_new_decision_offer(review: PullReview, reference: PullReference) -> Alert:
    return Alert(kind="new_decision", text=review.new_decision, pull=reference)


def build_reading_request(pull: PullRequest, reference: PullReference) -> Alert:
    text = (
        f"Its author, {clip_to_line(pull.author, 80)}, cannot write to the repository. "
        "The model reads it only if a member says so."
    )
    return Alert(kind="outsider", text=text, pull=reference)


def list_withheld_findings(review: PullReview) -> list[str]:
    """List what the comment leaves out, because it might give away the words of a private record."""
    if not review.withholds_inherited:
        return []
    findings = [*(each for each in review.guard_findings if each.inherited_as), *review.advice]
    return [*map(_describe_finding, findings), *review.guard_changes]


def _describe_finding(finding: PullFinding) -> str:
    return f"{finding.path}, against {finding.record_name}: {finding.reason}"


def build_withheld_notice(withheld: list[str], reference: PullReference) -> Alert:
    listed = clip("\n".join(f"• {line}" for line in withheld), 2_500)
    return build_notice(f"{reference.url} may be public and the records are not, so my comment omits this:\n{listed}")
