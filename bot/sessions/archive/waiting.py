"""What each session of a list waits for, from whom, and since when."""

import time
from collections.abc import Collection

from bot.wording import format_duration
from storage import events as ev
from storage import log
from storage.database import Connection

_FROM_ANYONE = ("an answer", "a reply")
"""The waits whose words name nobody, since anyone in the thread may end them."""


def describe_waits(db: Connection, session_ids: Collection[str]) -> dict[str, str]:
    """Say in a sentence what each session waits for, by its id. Empty for one that waits for nobody."""
    logs = log.read_kinds_of_sessions(db, session_ids, [ev.Started, ev.StatusChanged, ev.Referred, ev.Settled])
    return {session_id: _describe_wait(entries) for session_id, entries in logs.items()}


def _describe_wait(entries: list[ev.Entry]) -> str:
    owner = ""
    waiting_for = ""
    since = 0.0
    colleagues: dict[str, str] = {}
    for entry in entries:
        event = entry.event
        if isinstance(event, ev.Started):
            owner = event.owner.name
        elif isinstance(event, ev.Referred):
            colleagues[event.request_id] = event.colleague.name
        elif isinstance(event, ev.Settled):
            colleagues.pop(event.request_id, None)
        elif isinstance(event, ev.StatusChanged) and event.waiting_for != waiting_for:
            waiting_for = event.waiting_for
            since = entry.at
    if not waiting_for:
        return ""
    if waiting_for in _FROM_ANYONE:
        person = next(reversed(colleagues.values()), f"{owner} or a teammate")
        waiting_for += f" from {person}"
    seconds = time.time() - since
    if seconds < 60:
        return f"Waiting for {waiting_for}."
    return f"Waiting for {waiting_for} ({format_duration(seconds)} so far)."
