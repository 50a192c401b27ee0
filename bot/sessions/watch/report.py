"""The status of a channel's watch, and what its second look has dismissed."""

from bot.agent.kinds import WATCH
from bot.sessions.watch.poll import HOW_TO_RESUME, Cursor
from bot.wording import clip, format_time
from storage import archive, log
from storage import events as ev
from storage.database import Connection
from storage.polls import Poll

MAX_ALERTS_READ = 200
MAX_FINDINGS_SHOWN = 20


def describe_watch(db: Connection, channel: str, poll: Poll | None) -> str:
    """Describe the state of a channel's watch, and the findings that the second look has dismissed."""
    dismissed = _list_dismissed_findings(db, channel)
    if not dismissed:
        return f"{_describe_poll(poll)}\nThe second look has dismissed nothing."
    heading = f"Dismissed by the model's second look, newest first ({len(dismissed)}):"
    return "\n".join([_describe_poll(poll), "", heading, *dismissed[:MAX_FINDINGS_SHOWN]])


def _describe_poll(poll: Poll | None) -> str:
    if poll is None:
        return "This channel is not watching its repository. Type /codeplot watch to begin."
    cursor = Cursor.model_validate(poll.cursor)
    if poll.due_at is None:
        return f"The watch is paused, for lack of access. {HOW_TO_RESUME}"
    if not cursor.commit:
        return "The watch is on, and has not yet seen a commit."
    but = ""
    if cursor.bad_guards:
        but = f", but not by {clip(', '.join(cursor.bad_guards), 300)}, which cannot be run"
    governed = ""
    if cursor.governed:
        governed = f" The watch covers the {cursor.governed:,} that it governs"
        if cursor.failing_told:
            governed += f", except {clip(', '.join(cursor.failing_told), 300)}"
        governed += "."
    watching = f"Watching {cursor.branch}, and will check what comes after {cursor.commit[:7]}{but}."
    return f"{watching}{governed} Type /codeplot watch off to end it."


def _list_dismissed_findings(db: Connection, channel: str) -> list[str]:
    """List the dismissed findings of a channel's newest alerts, one line each."""
    lines = []
    for found in archive.find_sessions(db, [channel], archive.Query(agent=WATCH), MAX_ALERTS_READ):
        for entry in log.read_kinds(db, found.row.id, [ev.Alerted]):
            assert isinstance(entry.event, ev.Alerted)
            lines += [
                f"• {each.path}:{each.line} at {each.commit[:7]}, {each.guard}, "
                f"{format_time(entry.at)}: {each.dismissed}"
                for each in entry.event.alert.findings
                if each.dismissed
            ]
    return lines
