"""Keeping the one comment on a pull request up to date."""

from functools import partial

from bot.repository.failures import AccessDenied
from bot.repository.hosts.host import Api
from bot.repository.pull_requests.doubles import post_without_double


async def edit_comment(api: Api, number: int, comment_id: str, text: str) -> bool:
    """Edit the review's comment. Returns False if someone has deleted it."""
    try:
        await api.edit_comment(number, comment_id, text)
    except AccessDenied as denied:
        # A host may say the same of a comment that is another account's, and a second one would double that.
        if not denied.is_missing or comment_id in dict(await _list_comments_with(api, number, "")):
            raise
        return False
    return True


async def create_comment_once(api: Api, number: int, text: str, marker_id: str, *, is_needed: bool) -> str:
    """Post the review's comment, and return its id. If it is not needed, and there is none yet, the id is empty.

    `marker_id` is random, and is stored before this is called. By it a comment is found whose id a crash has lost.
    """
    marker = f"<!-- codeplot-review {marker_id} -->"
    text = f"{text}\n\n{marker}"
    list_marked = partial(_list_comments_with, api, number, marker)
    if marked := await list_marked():
        first, _ = marked[0]
        await api.edit_comment(number, first, text)
        return first
    if not is_needed:
        return ""
    post = partial(api.create_comment, number, text)
    return await post_without_double(text, post, list_marked, partial(api.delete_comment, number))


async def _list_comments_with(api: Api, number: int, words: str) -> list[tuple[str, str]]:
    """List the ids and texts of a pull request's comments that hold these words, the oldest first."""
    conversation = await api.read_conversation(await api.read_pull_request(number))
    return [(comment.id, comment.text) for comment in conversation.comments if words in comment.text]
