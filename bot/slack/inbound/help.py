"""`/codeplot help`, and the reply to a command that does not exist."""

from collections.abc import Iterable

from bot.agent.kinds import SESSION_KINDS
from bot.sessions.controls.reports import HELP
from bot.sessions.message_parsing import PLAIN_CONTROLS
from bot.slack.front_end import Slack
from bot.slack.payloads import Command
from bot.wording import suggest_correction

GROUPS = {
    "Start here": ("dev", "ask", "decisions", "survey", "settings"),
    "More kinds of session": ("pm", "run", "template"),
    "Keep the code to its decisions": ("guard", "watch", "watch pulls"),
    "Look back": ("sessions", "search", "memory", "stats"),
    "Set up": ("credentials", "one setting"),
}
_UNGROUPED = "Other commands"
_LINES = {
    **{kind.command: f"{kind.command} [repository] [{kind.subject}]: {kind.help}" for kind in SESSION_KINDS.values()},
    "decisions": "decisions [words]: list or search the repository's decision records",
    "settings": "settings: choose this channel's repository, where its records go, and who approves them",
    "template": "template [name]: start from one of this channel's templates, or list and make them",
    "watch": "watch [off]: be told here when new code leaves a decision",
    "watch pulls": "watch pulls [off]: have open pull requests reviewed against the decisions",
    "sessions": "sessions: list past sessions",
    "search": "search WORDS: search them",
    "memory": "memory: see what I remember for this channel",
    "stats": "stats [when]: see outcomes, waiting and cost",
    "credentials": "credentials: list, add and revoke tokens",
    "one setting": "repo, adr-folder, adr-style, autonomy, approvers: show or set one setting without the form",
}


def _format_groups() -> list[str]:
    """Format each group of commands under its heading."""
    grouped = {name for names in GROUPS.values() for name in names}
    groups = GROUPS | {_UNGROUPED: tuple(name for name in _LINES if name not in grouped)}
    return [
        "\n".join([heading, *(f"/codeplot {_LINES[name]}" for name in names)])
        for heading, names in groups.items()
        if names
    ]


FIRST_DAY, *_OTHER_GROUPS = _format_groups()
USAGE = "\n\n".join([FIRST_DAY, *_OTHER_GROUPS])


async def show_help(_: Slack, __: Command) -> str:
    joining = "In a thread that is under way, write “@Codeplot dev” and I read the discussion first."
    return f"{USAGE}\n\n{joining}\n\nIn a session's thread:\n{HELP}"


def explain_unknown_command(typed: str, known: Iterable[str]) -> str:
    """Say that there is no such command, and what may have been meant."""
    if typed in PLAIN_CONTROLS:
        return f"“{typed}” is a control, not a command. Write that word alone in the session's thread."
    if suggestion := suggest_correction(typed, known):
        return f"I do not know that command.{suggestion} /codeplot help lists them all."
    return f"I do not know that command. /codeplot help lists them all.\n\n{FIRST_DAY}"
