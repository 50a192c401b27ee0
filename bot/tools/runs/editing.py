"""Writing, editing and deleting files in the session's own checkout."""

import asyncio
from contextlib import suppress

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment, Effect
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import WRITE, NeedsPerson, Refused, Tool
from bot.decoding import decode
from bot.errors import Problem
from bot.register.register import format_full_name
from bot.repository.clones.checkout import Checkout
from bot.repository.tree import clean_path, is_within
from bot.wording import clip_to_line
from bot.workspace.checkouts import get_main_checkout_name, locate_path, open_checkout, save_checkout
from bot.workspace.scopes import find_session_governing
from storage.secrets.redaction import REDACTED

MAX_NAMED_RECORDS = 3
DELETE: frozenset[Effect] = frozenset({"write", "destructive"})
REDACTED_TEXT_WARNING = (
    f"It now holds the text {REDACTED}, which is not the secret that it stands for. If you meant a value there, "
    "use a variable such as ${PASSWORD}, or make one up."
)


class DeleteFile(BaseModel):
    path: str


class WriteFile(BaseModel):
    path: str
    content: str


class EditFile(BaseModel):
    path: str
    old: str = Field(min_length=1, description="Text that occurs exactly once in the file, without line numbers.")
    new: str


Change = WriteFile | EditFile | DeleteFile


async def assess_change(session: Session, change: Change) -> Assessment:
    """Give the effects of a write, edit or deletion, with its diff, for a person to approve."""
    _, path, checkout = await _open_for_change(session, change)
    diff = await checkout.preview_change(path, **change.model_dump(exclude={"path"}))
    effects = DELETE if isinstance(change, DeleteFile) else WRITE
    return Assessment(effects, diff or f"(no change to {path})", "diff", await checkout.compute_digest([path]))


async def apply_change(session: Session, _: Call, change: Change) -> str:
    """Write, edit or delete a file, and save the checkout."""
    name, path, checkout = await _open_for_change(session, change)
    match change:
        case WriteFile():
            await checkout.write(path, change.content)
        case EditFile():
            await checkout.edit(path, change.old, change.new)
        case DeleteFile():
            await checkout.delete(path)
    await save_checkout(session, name, checkout)
    if isinstance(change, DeleteFile):
        return f"Deleted {change.path}."
    # A credential that the server holds is redacted even in what the agent writes.
    written = change.content if isinstance(change, WriteFile) else change.new
    sentences = [f"Saved {change.path}."]
    if REDACTED in written:
        sentences.append(REDACTED_TEXT_WARNING)
    with suppress(Problem, NeedsPerson):  # The file is saved, whether or not the records can be read.
        sentences += await _name_governing_records(session, change.path)
    return " ".join(sentences)


async def _name_governing_records(session: Session, path: str) -> list[str]:
    """Name the few records that govern a file most specifically. Those for all the code are in the briefing."""
    register, found = await find_session_governing(session, path)
    entries = [register.by_name[each.record] for each in found if each.specificity][:MAX_NAMED_RECORDS]
    return [f"Keep it in line with {clip_to_line(format_full_name(entry), 120)} (`{entry.name}`)." for entry in entries]


def explain_write_refusal(session: Session, name: str, path: str) -> str | None:
    """Say why this agent may not write a file, or return None if it may.

    Only a subagent's own files are merged, and they replace its parent's, so any other edit would be lost.
    """
    assignment = session.state.started.assignment
    in_main = name == get_main_checkout_name(session)
    if assignment and not (in_main and any(is_within(path, own) for own in assignment.files)):
        return f"{path} is not among your files ({', '.join(assignment.files) or 'none'}), so it is unchanged."
    for agent in session.state.plan.running_agents:
        if in_main and any(is_within(path, theirs) for theirs in agent.files):
            return f"{path} belongs to {agent.agent_id} until it finishes. Call wait_agent first."
    return None


async def _open_for_change(session: Session, change: Change) -> tuple[str, str, Checkout]:
    """Refuse a change that is not allowed. Otherwise return the checkout's name, the path in it, and the checkout."""
    name, path = locate_path(session, change.path)
    path = clean_path(path)
    if refusal := explain_write_refusal(session, name, path):
        raise Refused(refusal)
    checkout = await open_checkout(session, name)
    if isinstance(change, WriteFile | EditFile):
        await _refuse_losing_secret(session, checkout, path, change)
    return name, path, checkout


async def _refuse_losing_secret(session: Session, checkout: Checkout, path: str, change: WriteFile | EditFile) -> None:
    """Refuses a change that would destroy a value which the agent was never shown."""
    try:
        data = await checkout.read(path)
    except Problem:
        return
    present = await asyncio.to_thread(lambda: decode(data) or "")
    hidden = await asyncio.to_thread(session.redactor.find_secrets, present)
    if not hidden:
        return
    if isinstance(change, WriteFile):
        loses_one = any(value not in change.content for value in hidden)
    else:
        text = present.replace("\r\n", "\n")
        old = change.old.replace("\r\n", "\n")
        after = text.replace(old, change.new, 1)
        quotes_one = REDACTED in old and old not in text
        loses_one = quotes_one or any(after.count(value) < text.count(value) for value in hidden)
    if loses_one:
        raise Refused(
            f"{path} holds a secret that you see as {REDACTED}. Use edit_file on the other lines. "
            "If the team wants the secret itself removed, use a command."
        )


TOOLS = [
    Tool("write_file", "Create a file, or replace all of one.", WriteFile, WRITE, apply_change, assess_change),
    Tool("edit_file", "Replace one exact piece of a file.", EditFile, WRITE, apply_change, assess_change),
    Tool("delete_file", "Delete a file.", DeleteFile, DELETE, apply_change, assess_change),
]
