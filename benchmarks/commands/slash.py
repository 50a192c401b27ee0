"""Each `/codeplot` subcommand, timed until the person sees its answer."""

import time
from typing import Literal, NamedTuple

from benchmarks.commands.command_line import GOAL
from benchmarks.commands.inputs import ANSWER
from benchmarks.rig import PATIENCE, Side
from bot.agent.kinds import SESSION_KINDS


class Case(NamedTuple):
    typed: str
    place: Literal["thread", "modal", "note", "channel"]
    """Where the answer is seen. A note is a message that only its reader sees."""
    expected: str
    undone_by: str = ""
    """What is typed afterwards, untimed, so that the next round does the same work."""
    reads_repository: bool = False


CASES = [
    *(Case(f"{command} {GOAL}", "thread", ANSWER, reads_repository=True) for command in SESSION_KINDS),
    Case("template start1", "thread", ANSWER, reads_repository=True),
    Case("decisions", "modal", "accepted", reads_repository=True),
    Case("decisions stock", "modal", "Best first", reads_repository=True),
    Case("watch", "channel", "turned on the drift watch", "watch off", reads_repository=True),
    Case("watch pulls", "channel", "turned on the review", "watch off", reads_repository=True),
    Case("", "modal", "What do you need?"),
    Case("template", "note", "start1"),
    Case("settings", "modal", "Changes apply"),
    Case("repo default", "channel", "repository to"),
    Case("adr-folder default", "channel", "ADR folder to"),
    Case("adr-style default", "channel", "ADR style to"),
    Case("autonomy default", "channel", "changed the autonomy"),
    Case("approvers", "note", "An admin can change"),
    Case("credentials", "note", "team2"),
    Case("sessions", "modal", "[Open]"),
    Case("search word3 word40", "modal", "Add a queue"),
    Case("memory", "modal", "Tuesdays"),
    Case("stats", "modal", "I have sent you the dashboard"),
    Case("help", "note", "Start here"),
]


async def time_slash_command(side: Side, case: Case) -> float:
    """Type a subcommand, and return the seconds until its answer is on the screen."""
    person = side.slack.ana
    channel = side.slack.general
    person.notes.clear()
    since = side.slack.next_ts()
    await side.settle()
    began = time.perf_counter()
    if case.place == "thread":
        thread = await person.start(case.typed, timeout=PATIENCE)
        await thread.wait_for(case.expected, timeout=PATIENCE)
    else:
        await person.command(case.typed)
    if case.place == "modal":
        await person.modal(case.expected, timeout=PATIENCE)
    if case.place == "note":
        await person.private_note(case.expected, timeout=PATIENCE)
    if case.place == "channel":
        await channel.changes.until(
            lambda: any(message.ts > since and case.expected in message.text for message in channel.messages),
            lambda: f"/codeplot {case.typed} did not post “{case.expected}”",
            PATIENCE,
        )
    seconds = time.perf_counter() - began
    if case.undone_by:
        await person.command(case.undone_by)
    return seconds
