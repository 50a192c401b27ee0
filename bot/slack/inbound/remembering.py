"""“@Codeplot remember that …” where there is no session, and what an edit or a deletion does to such a memory."""

from contextlib import suppress
from functools import partial

from bot.agent.erasing import describe_deleted_text
from bot.errors import Problem
from bot.sessions.conversation.messages import replace_mentions
from bot.sessions.conversation.remembering import describe_kept_fact, word_memory
from bot.sessions.delivery import deliver_to_inbox
from bot.sessions.start.create import choose_repo
from bot.slack.front_end import Slack
from bot.slack.views.blocks import build_small_print
from storage import channels, inbox, log, memory
from storage.database import Connection
from storage.values import Json

HOW_TO_FORGET = "/codeplot memory lists what I remember here, and lets you forget it."


async def remember_in_channel(slack: Slack, message: Json, fact: str, key: str) -> None:
    """Keep a fact for the channel's repository, or for any if it has none. `key` keeps a redelivery from counting."""
    services = slack.services
    said = memory.Said(
        session_id=None, channel=message["channel"], thread=message.get("thread_ts") or message["ts"], ts=message["ts"]
    )
    tell = partial(slack.post_private_note, said.channel, message.get("thread_ts"), message["user"])
    try:
        await slack.directory.require_channel(said.channel)
        fact = await _clean_fact(slack, fact)
        text = word_memory(await slack.look_up_person(message["user"]), fact)
        repo = await choose_repo(services, await services.db.read(channels.get, said.channel))
    except Problem as problem:
        if await services.db.write(inbox.dismiss, key):
            slack.run_in_background(tell(str(problem)))
        return
    if await services.db.write(_store_once, key, said, repo.key if repo else "", text):
        slack.run_in_background(tell(describe_kept_fact(fact), build_small_print(HOW_TO_FORGET)))


async def follow_edit(slack: Slack, message: Json, fact: str) -> None:
    """Give a message's memory the new fact, or forget it if the message now has none that may be kept."""
    text = ""
    if fact:
        with suppress(Problem):
            text = word_memory(await slack.look_up_person(message["user"]), await _clean_fact(slack, fact))
    if text:
        await slack.services.db.write(memory.reword_said, message["channel"], message["ts"], text)
    else:
        await slack.services.db.write(memory.forget_said, message["channel"], message["ts"])


async def erase_fact_from_sessions(slack: Slack, message: Json, fact: str, deletion_key: str) -> None:
    """Have the fact of a deleted message erased in each session that was told it."""
    services = slack.services
    told = await services.db.read(log.list_sessions_quoting, message.get("thread_ts") or message["ts"])
    if not told:
        return
    author = await slack.look_up_person(message["user"])
    # It was told as it was said, so no single word of it has to be looked for among the other memories.
    deleted = describe_deleted_text(author, [await _clean_fact(slack, fact)], []).model_copy(update={"words": []})
    directive = inbox.Directive(erase=deleted, is_quoted=True)
    for session_id in told:
        await deliver_to_inbox(services, session_id, f"{deletion_key}:quoted:{session_id}", directive)


async def _clean_fact(slack: Slack, fact: str) -> str:
    """Take out secrets, and put names in place of mentions."""
    return await replace_mentions(slack, slack.services.redactor.redact_typed(fact))


def _store_once(db: Connection, key: str, said: memory.Said, repo: str, text: str) -> bool:
    """Store a memory, unless its message was handled before or has been deleted."""
    is_new = inbox.dismiss(db, key)
    if is_new:
        memory.add_said(db, said, repo, text)
    return is_new
