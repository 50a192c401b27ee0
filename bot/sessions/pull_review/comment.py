"""The words of a review on the git host: its one comment, and its commit status."""

import re
from collections.abc import Iterator

from bot.repository.hosts.posted_text import escape_for_host, escape_links
from bot.repository.hosts.values import CommitStatus
from bot.wording import clip_to_line, format_code_block, format_count, format_inline_code
from storage.values import ModelReading, PullFinding, PullReview

STATUS_NAME = "codeplot/decisions"
MAX_DESCRIPTION_CHARACTERS = 140
HEADING = "### Codeplot: this change and the recorded decisions"
_FOUR_BYTE_CHARACTER = re.compile("[^\x00-\uffff]")
_WHY_NOT_READ: dict[ModelReading, str] = {
    "too_large": "Not read: the change is too large for the model.",
    "waiting": "Not read, until a team member lets the model read it.",
    "failed": "Not read: the model's review did not finish.",
}


def has_something_to_say(review: PullReview) -> bool:
    return bool(review.guard_findings or review.advice or review.guard_changes or review.new_decision)


def render_comment(review: PullReview) -> str:
    """Write the comment for a review. With nothing to say, it says that the earlier findings are resolved."""
    parts = [HEADING]
    if not has_something_to_say(review):
        parts.append("**Resolved.** What this comment reported is no longer in the change.")
    for finding in [*review.guard_findings, *review.advice]:
        parts += _render_finding(finding, review)
    if review.unlisted:
        parts.append(f"`codeplot check` lists {format_count(review.unlisted, 'more finding')}.")
    if review.guard_changes:
        parts += ["**This changes what the guards report.**", _render_guard_changes(review)]
    if review.new_decision:
        parts.append("**This seems to make a new decision.** The team's channel is offered to write it down.")
        if not review.withholds_inherited:
            parts.append(f"The decision: {escape_links(review.new_decision)}")
    facts = [f"As of {review.head_commit[:7]}.", escape_links(_describe_guard_run(review))]
    facts.append(_WHY_NOT_READ.get(review.reading, ""))
    parts += ["---", " ".join(filter(None, facts))]
    return escape_for_host("\n\n".join(parts))


def _render_finding(finding: PullFinding, review: PullReview) -> Iterator[str]:
    """Yield a finding's paragraphs. Of a private record they give the number alone."""
    is_private = review.withholds_inherited and bool(finding.inherited_as)
    record = _format_link(finding.record_name, finding.record_url)
    if is_private:
        record = f"{format_inline_code(finding.inherited_as)}, which is not public"
    if finding.is_weakening:
        yield f"**Weakens a guard of {record}** ({finding.level})"
    elif finding.guard:
        yield f"**Goes against {record}** (a guard's {finding.level})"
    else:
        yield f"**May go against {record}** (a model's advice, which fails no check)"
    if finding.sentence and not (is_private or finding.is_weakening):
        yield f"> {escape_links(finding.sentence)}"
    if not (is_private and finding.is_weakening):
        yield from _render_place(finding, review)
    # The model has read the private records, so any of its own words might repeat them.
    if not (is_private or (review.withholds_inherited and not finding.guard)):
        yield f"Why: {escape_links(finding.reason)}"


def _render_place(finding: PullFinding, review: PullReview) -> Iterator[str]:
    place = finding.path
    if finding.text:
        place += f":{finding.line}"
    words = f"In {_format_link(place, finding.url)}"
    if finding.commit != review.head_commit:
        words += f", as found at {finding.commit[:7]}"
    yield words
    if finding.text:
        sign = "-" if finding.is_removed else "+"
        yield format_code_block(f"{sign} {finding.text}", "diff")


def _render_guard_changes(review: PullReview) -> str:
    if review.withholds_inherited:
        return "`codeplot check` has the details."
    return "\n".join(f"- {escape_links(change)}" for change in review.guard_changes)


def _format_link(label: str, url: str | None) -> str:
    """Format a link whose label is the repository's own text, and so is shown as code."""
    if url is None:
        return format_inline_code(label)
    return f"[{format_inline_code(label)}]({url})"


def build_status(review: PullReview) -> CommitStatus:
    """Build a review's commit status. Only the guards decide its state."""
    new = [finding for finding in review.guard_findings if finding.commit == review.head_commit]
    errors = [finding for finding in new if finding.level == "error"]
    words = [_describe_guard_run(review), _WHY_NOT_READ.get(review.reading, "")]
    if new or review.advice:
        words.append(f"See the comment for {format_count(len(new) + len(review.advice), 'finding')}.")
    description = _FOUR_BYTE_CHARACTER.sub("", " ".join(words))  # GitHub refuses them here.
    description = clip_to_line(description, MAX_DESCRIPTION_CHARACTERS)
    if errors:
        return CommitStatus(STATUS_NAME, "failure", description)
    if review.guard_failure:
        return CommitStatus(STATUS_NAME, "error", description)
    return CommitStatus(STATUS_NAME, "success", description)


def _describe_guard_run(review: PullReview) -> str:
    if review.guard_failure:
        return f"Not every guard could be run: {review.public_failure}"
    if not review.guards_run:
        return "There are no guards to run."
    guards = format_count(review.guards_run, "guard")
    if review.unread_files:
        return f"{guards} ran, but not on {format_count(review.unread_files, 'unreadable file')}."
    return f"{guards} ran."
