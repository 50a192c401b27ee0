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
_QUESTION = re.compile(r"\?[!*_]{0,3}(?:\s|$)|？")
# "That" points at something past if a single word follows it, or a noun such as these with no article and no verb.
_PAST_EVENT = re.compile(
    r"[a-z]+(?:[.!,;…]|$)"
    r"|(?:(?!(?:i|we|you|they|it|an?|the|our|each|every|any|no|per|for|in|on|to)\s)[\w'’-]+\s){0,2}"
    r"(?:outage|incident|bug|crash|issue|problem|time|day|thread|discussion|conversation|meeting|decision|idea|thing"
    r"|change|migration|release|pr|pull request|ticket|adr)"
    r"(?=[.!,;:…]|$|\s(?:[—–-]|(?:last|yesterday|from|when|where|we|you|i|with|in|on|about|and|back|a|two|\d+)\b))"
    r"(?![^.,;\n]*\b(?:is|are|must|should|always|never)\b)",
    re.IGNORECASE,
)
_FURTHER_REQUEST = re.compile(
    r"(?:[,.;!…—–]\s{0,3}|\n|\s-\s)(?:(?:and|so|now|then|please|pls),?\s){0,3}"
    r"(?:(?:can|could|would|will) you|let['’]?s"
    r"|(?:write|draft|record|document|create|open|propose|fix|explain|tell|show|help|find|look|investigate|review"
    r"|summari[sz]e)\s(?:an?|the|it|this|that|one|me|us|up|down|out|into|why|what|how))\b",
    re.IGNORECASE,
)
_STANDING_RULE = re.compile(r"(?:if|when|whenever|before|after|for|always|never)\b", re.IGNORECASE)


def parse_fact(text: str) -> str:
    """Return what a message asks to have remembered. Empty if it does not, or if it is a reminder."""
    text = text.strip()
    request = _REQUEST.match(text)
    if request is None or is_reminder(text):
        return ""
    return text[request.end() :].strip()


def is_reminder(text: str) -> bool:
    """Whether a message begins like a fact to remember, but is for the agent.

    It calls something to mind, as "remember that outage last week" does, or goes on to a question or a request.
    """
    text = text.strip()
    request = _REQUEST.match(text)
    if request is None:
        return False
    rest = text[request.end() :]
    if _QUESTION.search(rest):
        return True
    if _STANDING_RULE.match(rest):  # "When a test is flaky, open an issue" asks for nothing now.
        return False
    points_back = request[0].lower().rstrip().endswith("that") and _PAST_EVENT.match(rest)
    return bool(points_back or _FURTHER_REQUEST.search(rest))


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
