"""Slash commands: the thread's controls, and the few that only a terminal has."""

import re
import time

from bot.errors import Problem
from bot.sessions.message_parsing import PLAIN_CONTROLS, build_inbox_item, parse_control
from bot.terminal.front_end import NAME
from bot.wording import format_duration, suggest_correction
from storage import sessions
from storage.database import Database
from storage.inbox import Control, Item
from storage.secrets.redaction import Redactor
from storage.sessions import SessionRow

MAX_RECENT_SESSIONS = 1_000
MAX_LISTED_SESSIONS = 15
TERMINAL_COMMANDS = {
    "quit": "quit",
    "exit": "quit",
    "sessions": "sessions",
    "change": "change",
    "change answer": "change",
}
HELP = """\
Choose with the arrow keys or a number, or answer in your own words. Alt+Enter starts a new line.
Ctrl+C pauses, and a second one quits. Nothing is lost by quitting.

/pause /resume /stop: hold the work, go on, or cancel what is running
/draft: write the document now
/change: change an earlier answer
/refresh: move to the newest commit, and check the citations again
/status /tasks /debt: where things stand
/autonomy N, /model NAME: how much a run asks, and which model works
/sessions: this repository's sessions
/archive /new-session: put this session away, or start afresh
/quit
task: …, [x] …: add a task, or complete one
aside: …: context that needs no reply"""


def parse_line(redactor: Redactor, user: str, text: str, seen: int) -> Item:
    """Turn a typed line into a control or a message. Raises Problem for an unknown command.

    A line that only starts with a path, such as `/api/cart is slow`, is a message.
    """
    if text.startswith("/"):
        if name := TERMINAL_COMMANDS.get(text[1:].casefold()):
            return Control(user=user, name=name)
        if parse_control(text[1:]):
            text = text[1:]
        elif re.fullmatch(r"/[\w-]*|/(?:model|autonomy|resume) \S+", text):
            raise Problem(f"That is not a command.{_suggest_command(text.casefold())} /help lists them.")
    return build_inbox_item(redactor, user, text, seen=seen)


def _suggest_command(typed: str) -> str:
    """Suggest the command that a mistyped one is like. Empty if only its argument is wrong."""
    known = [f"/{name}" for name in (*PLAIN_CONTROLS, *TERMINAL_COMMANDS, "autonomy", "model")]
    if typed.partition(" ")[0] in known:
        return ""
    return suggest_correction(typed, known)


async def read_recent_sessions(db: Database) -> list[SessionRow]:
    """Read the latest sessions that were held in a terminal, without their subagents."""
    rows = await db.read(sessions.list_recent, NAME, MAX_RECENT_SESSIONS)
    return [row for row in rows if not row.parent_id]


async def format_session_list(db: Database, current: SessionRow) -> str:
    """Format the latest sessions about the current one's repository, for /sessions."""
    lines = [
        f"{'*' if row.id == current.id else ' '} {row.id}  {row.agent}, {row.outcome or row.state}, "
        f"{format_duration(time.time() - row.updated_at)} ago  {row.title}"
        for row in await read_recent_sessions(db)
        if row.channel == current.channel
    ]
    return "\n".join(
        [*lines[:MAX_LISTED_SESSIONS], f"To take one up, quit and run: codeplot {current.agent} --resume ID"]
    )
