"""Keeping the one comment on a pull request up to date."""

from bot.repository.failures import AccessDenied
from bot.repository.hosts.host import Api


async def edit_comment(api: Api, number: int, comment_id: str, text: str) -> bool:
    """Edit the review's comment. Returns False if someone has deleted it."""
    try:
        await api.edit_comment(number, comment_id, text)
    except AccessDenied as denied:
        # A host may say the same of a comment that is another account's, and a second one would double that.
        if not denied.is_missing or comment_id in await _list_comments_with(api, number, ""):
            raise
        return False
    return True


async def create_comment_once(api: Api, number: int, text: str, marker_id: str, *, is_needed: bool) -> str:
    """Post the review's comment, and return its id. If it is not needed, and there is none yet, the id is empty.

    `marker_id` is random, and is stored before this is called. By it a comment is found whose id a crash has lost.
    """
    marker = f"<!-- codeplot-review {marker_id} -->"
    text = f"{text}\n\n{marker}"
    if marked := await _list_comments_with(api, number, marker):
        await api.edit_comment(number, marked[0], text)
        return marked[0]
    if not is_needed:
        return ""
    created = await api.create_comment(number, text)
    # A replica that was frozen, and whose work another took over, may have posted at the same moment.
    first, *_ = [*await _list_comments_with(api, number, marker), created]
    if first != created:
        await api.delete_comment(number, created)
    return first


async def _list_comments_with(api: Api, number: int, words: str) -> list[str]:
    """List the ids of a pull request's comments that hold these words, the oldest first."""
    conversation = await api.read_conversation(await api.read_pull_request(number))
    return [comment.id for comment in conversation.comments if words in comment.text]
