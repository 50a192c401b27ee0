"""“@Codeplot remember that …”. Code keeps the words as they were said, with no model in between."""

import re

from bot.agent.session import Session
from bot.errors import Problem
from bot.wording import clip_to_line
from bot.workspace.memories import MAX_FACT_CHARS, get_repo_key
from storage import events as ev
from storage import memory
from storage.secrets.redaction import REDACTED
from storage.values import Person

_REQUEST = re.compile(
    r"(?:(?:please|pls|and|also)[\s,]+){0,2}[*_]{0,2}remember[*_]{0,2}"
    r"(?:[\s,]+(?:that|this(?=\s?:))\b|\s?[:,]|\s+to(?=\s+(?:always|never)\b)|(?=\s+(?:we|our)\b))[*_]{0,2}[\s:,]+",
    re.IGNORECASE,
)


def parse_fact(text: str) -> str:
    """Return what a message asks to have remembered. Empty if it does not, as "remember that outage?" does not."""
    text = text.strip()
    request = _REQUEST.match(text)
    if request is None or text.endswith(("?", "？")):
        return ""
    return text[request.end() :].strip()


def word_memory(person: Person, fact: str) -> str:
    """Word a person's fact as a memory. Raises Problem if it may not be kept."""
    if person.guest:
        raise Problem("Only a member of the workspace can have me remember something.")
    if REDACTED in fact:
        raise Problem("That looks as if it holds a secret, so I have not remembered it. Delete it, and rotate that.")
    if len(fact) > MAX_FACT_CHARS:
        raise Problem(f"I have not remembered that: a memory has at most {MAX_FACT_CHARS} characters. Say it shorter.")
    return f"{person.name} said: {fact}"


def describe_kept_fact(fact: str) -> str:
    return f"Remembered for later sessions in this channel: “{clip_to_line(fact, MAX_FACT_CHARS)}”"


def remember_in_session(session: Session, person: Person, fact: str, ts: str) -> None:
    """Keep a fact that was said in a session's thread, and tell the thread and the agent."""
    text = word_memory(person, fact)
    said = memory.Said(session_id=session.id, channel=session.row.channel, thread=session.row.thread, ts=ts)
    session.on_commit(memory.add_said, said, get_repo_key(session), text)
    session.emit(
        ev.Noted(text=describe_kept_fact(fact)),
        ev.Told(text=f"[Codeplot] This is remembered already, and holds here too. {text}", section="memory"),
    )
