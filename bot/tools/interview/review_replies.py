"""The agent's replies to a pull request's reviewers. They wait for Publish."""

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.following import MAX_REQUIRED_REPLIES
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Refused, Tool
from storage import events as ev


class ReplyToComment(BaseModel):
    comment: str = Field(description="The comment's id.")
    text: str = Field(min_length=1, max_length=1_000, description="A sentence or two: what you change, or why not.")


class AnswerReview(BaseModel):
    replies: list[ReplyToComment] = Field(max_length=40)


async def answer_review(session: Session, _: Call, arguments: AnswerReview) -> str:
    """Log the agent's replies to review comments. Unless very many wait, each of them must then have one."""
    following = session.state.following
    unanswered = [key for key in following.addressed_comments if key not in following.posted]
    replies = {reply.comment: reply.text for reply in arguments.replies}
    if unknown := [key for key in replies if key not in unanswered]:
        raise Refused(f"No comment {unknown[0]} waits for a reply. Those that do: {', '.join(unanswered) or 'none'}.")
    missing = [key for key in unanswered if key not in replies and key not in following.replies]
    if missing and len(unanswered) <= MAX_REQUIRED_REPLIES:
        raise Refused(f"Reply to each comment in one call. Missing: {', '.join(missing)}.")
    if replies:
        session.emit(ev.RepliesDrafted(replies=replies))
    return "The team sees the replies, which are posted when they press Publish."


TOOLS = [
    Tool(
        "answer_review",
        "Reply to the pull request comments that Codeplot has given you to address. The replies are posted with "
        "the revision, so each says what it changes, and promises nothing. To correct a reply, call this again.",
        AnswerReview,
        SESSION_ONLY,
        answer_review,
    )
]
