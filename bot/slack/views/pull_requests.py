"""What a thread shows after Publish: a review's feedback, the replies to it, and the pull request's state."""

from bot.agent.state.following import Feedback, FollowedBranch
from bot.agent.state.session_state import State
from bot.sessions.pull_requests.lasting_rules import find_lasting_rule
from bot.sessions.start.sequels import GUARD_THIS
from bot.slack.text import escape_and_clip
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    build_action_row,
    build_button,
    build_markdown,
    build_paragraph,
    build_paragraphs,
    build_section,
    build_small_print,
    format_link,
)
from bot.slack.views.drafts import MAX_INLINE_DIFF_CHARS
from bot.slack.views.publishing import build_publish_button
from bot.wording import clip_to_line, format_code_block, format_count
from storage import events as ev
from storage.values import Json, ReviewComment, ReviewState

# With these, feedback of any size fits the 50 blocks of one message.
MAX_SHOWN_COMMENTS = 15
MAX_SHOWN_OUTSIDERS = 10
MAX_SHOWN_CHECKS = 10

ICONS: dict[ReviewState, str] = {
    "open": "🟢",
    "changes requested": "✋",
    "checks failing": "❌",
    "merged": "🟣",
    "closed": "⚫",
}


def render_branch_lines(state: State) -> list[Json]:
    """Render a line of the session's card for each branch that is followed."""
    followed = [each for each in state.following.branches.values() if each.published.repo_key]
    return [build_section(f"{ICONS[each.state]} {_format_name(each)} · {each.state}") for each in followed[:10]]


def _format_name(followed: FollowedBranch) -> str:
    """Format a link to the pull request, or the branch's name if it has none."""
    published = followed.published
    if published.number and published.url:
        return format_link(published.url, f"{published.kind.capitalize()} {published.number}")
    return f"Branch {escape_and_clip(published.branch, 200)}"


def render_review_end(
    session_id: str, followed: FollowedBranch, event: ev.ReviewMoved, *, is_accepted_record: bool
) -> SlackMessage:
    """Render the news that a pull request was merged or closed, with Guard this for a merged record."""
    words = "was merged" if event.state == "merged" else "was closed without being merged"
    guard = None
    if event.state == "merged" and is_accepted_record and followed.path:
        guard = build_button(GUARD_THIS, "guard", session_id, followed.path)
    return SlackMessage(
        f"{event.branch} {words}.", [build_section(f"{ICONS[event.state]} {_format_name(followed)} {words}.", guard)]
    )


def render_feedback(session_id: str, number: int, entry: Feedback) -> SlackMessage:
    """Render a batch of review comments and failed checks, with the button that gives it to the agent."""
    arrived = entry.arrived
    counts = []
    if arrived.comments:
        counts.append(format_count(len(arrived.comments), "new comment"))
    if arrived.checks:
        counts.append(format_count(len(arrived.checks), "failed check"))
    if not counts:
        text = f"The new comments on {arrived.repo} were deleted."
        return SlackMessage(text, [build_small_print(text)])
    text = " and ".join(counts)
    blocks = [build_section(f"💬 {text} on {format_link(arrived.url, arrived.repo)}")]
    comments = _choose_shown_comments(arrived.comments)
    checks = arrived.checks[:MAX_SHOWN_CHECKS]
    for comment in comments:
        blocks += _render_comment(session_id, number, entry, comment)
    for check in checks:
        blocks.append(build_paragraph(f"❌ {check.name} failed. {check.summary}"))
    notes = []
    if hidden := len(arrived.comments) + len(arrived.checks) - len(comments) - len(checks):
        notes.append(
            f"The other {hidden} are on the pull request. Address gives the agent those too, "
            "except comments of people without write access."
        )
    if any(check.log_end for check in arrived.checks):
        notes.append("The agent also gets the end of each job's log.")
    if notes:
        blocks.append(build_small_print(" ".join(notes)))
    if entry.taken_by:
        blocks.append(build_small_print(f"{entry.taken_by.name} gave this to the agent."))
    else:
        blocks.append(
            build_action_row(build_button("Address", "verdict", session_id, number, "address", style="primary"))
        )
    return SlackMessage(f"{text} on {arrived.repo}", blocks)


def _choose_shown_comments(comments: list[ReviewComment]) -> list[ReviewComment]:
    """Choose the comments to show. Of many, both people with write access and people without it keep a share."""
    if len(comments) <= MAX_SHOWN_COMMENTS:
        return comments
    by_writers = [comment for comment in comments if comment.may_write]
    by_outsiders = [comment for comment in comments if not comment.may_write]
    return by_writers[:MAX_SHOWN_COMMENTS] + by_outsiders[:MAX_SHOWN_OUTSIDERS]


def _render_comment(session_id: str, number: int, entry: Feedback, comment: ReviewComment) -> list[Json]:
    """Render a review comment. One by someone without write access has a button that includes it for the agent."""
    words = f"{comment.byline}: {comment.text}"
    if comment.id in entry.edited:
        words = f"{comment.byline} (edited): {comment.text}"
    if comment.may_write:
        return [_render_writers_comment(session_id, number, entry, comment, words)]
    if comment.id in entry.picked:
        label = "Leave out"
        note = "Included for the agent."
    else:
        label = "Include"
        note = "The agent gets this only if it is included."
    toggle = None
    if not entry.taken_by:
        toggle = build_button(label, "verdict", session_id, number, "pick", comment.id)
    return [build_paragraph(words, toggle), build_small_print(f"{comment.author} has no write access. {note}")]


def _render_writers_comment(session_id: str, number: int, entry: Feedback, comment: ReviewComment, words: str) -> Json:
    """Render the comment of someone with write access, with Remember if it states a lasting rule."""
    if keeper := entry.rules_kept_by.get(comment.id):
        return build_paragraph(f"📌 {keeper.name} had this remembered for later sessions.\n{words}")
    if find_lasting_rule(comment):
        return build_paragraph(
            words, build_button("Remember this", "verdict", session_id, number, "remember", comment.id)
        )
    return build_paragraph(words)


def render_replies(session_id: str, state: State, event: ev.RepliesDrafted) -> SlackMessage:
    """Render the agent's replies to review comments, with Publish until they are posted."""
    following = state.following
    comments = {key: following.addressed_comments[key][1] for key in event.replies}
    lines = [
        f"To {comments[key].author} (“{clip_to_line(comments[key].text, 80)}”): {text}"
        for key, text in event.replies.items()
    ]
    blocks = build_paragraphs("\n\n".join(lines))
    if following.posted.issuperset(event.replies):
        return SlackMessage("Replies to the review", [*blocks, build_small_print("These replies are posted.")])
    publish = build_publish_button(session_id, state, state.version)
    note = build_small_print(f"These replies wait for Publish, which also publishes version {state.version}.")
    return SlackMessage("Replies to the review", [*blocks, note, build_action_row(publish)])


def render_number_taken(
    session_id: str, state: State, followed: FollowedBranch, event: ev.NumberTaken, *, is_current: bool
) -> SlackMessage:
    """Render the warning that another record has taken this one's number, with Renumber while that is so."""
    text = f"Another record has taken the number of {event.path}: {event.by} is now in {followed.published.base}."
    blocks = [build_paragraph(f"⚠️ {text}")]
    if is_current:
        version = followed.published.version
        blocks.append(
            build_action_row(build_publish_button(session_id, state, version, action="renumber", style="primary"))
        )
    return SlackMessage(text, blocks)


def render_record_edit(session_id: str, state: State, event: ev.RecordEdited) -> list[Piece]:
    """Render the whole of a change that people made to a published record, with Approve for the record as it now is."""
    blocks = [build_paragraph(f"⚠️ {event.news}")]
    files = []
    if len(event.diff) <= MAX_INLINE_DIFF_CHARS:
        blocks.append(build_markdown(format_code_block(event.diff, "diff")))
    else:
        files.append(File("edit.diff", f"What was changed in {event.path}", event.diff))
    if state.drafts[-1].edit is event and not event.is_merged:
        blocks.append(build_action_row(build_button("Approve", "verdict", session_id, state.version, "approve")))
    return [*files, SlackMessage(event.news, blocks)]


def render_comparison(event: ev.RevisionCompared) -> list[Piece]:
    """Render what publishing a new version would change in files that people have edited since."""
    if not event.diff:
        return []
    text = f"People have edited the published files. Publishing version {event.version} changes this in them:"
    if len(event.diff) <= MAX_INLINE_DIFF_CHARS:
        return [SlackMessage(text, [build_paragraph(text), build_markdown(format_code_block(event.diff, "diff"))])]
    return [SlackMessage(text, [build_paragraph(text)]), File("publishing.diff", "publishing.diff", event.diff)]
