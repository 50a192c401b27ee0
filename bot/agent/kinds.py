"""The kinds of session. Each is one `SessionKind`, from which the commands, the picker and the help are made."""

from dataclasses import dataclass

from bot.agent.roles import ANVIL, GUIDE, HISTORY, INTERVIEWING, LOOM, READING, RECORDS, RUNNING, SCOUT, SUBAGENTS, Role


@dataclass(frozen=True, kw_only=True)
class SessionKind:
    """A kind of session: the command that starts it, the agent that leads it, and its help texts."""

    command: str
    """The word that starts it, in Slack and in the terminal. Sessions are stored under it."""
    role: Role
    """The agent that leads it. What the session ends in follows from that agent's tools."""
    subject: str = "goal"
    """What the text after the command is called."""
    help: str
    """Its line in `/codeplot help`."""
    picker_label: str
    terminal_help: str
    greeting: str = ""
    """What it asks when it is started with no text."""
    default_goal: str = ""
    """Its goal when it is started with no text, so that it asks for none. Such a kind needs a repository."""
    command_is_a_verb: bool = False
    """In its own thread, a message that starts with the command is then a reply: "run the tests"."""


SESSION_KINDS: dict[str, SessionKind] = {}
"""The kinds, by command."""

WATCH = "watch"
"""The drift watch's alerts are stored as sessions of this name. No command starts one, and Guide answers in them."""

ROLES: dict[str, Role] = {**SUBAGENTS, WATCH: GUIDE}
"""The roles that hold a session, by the name under which it is stored."""

ROLES_BY_NAME: dict[str, Role] = {role.name: role for role in [*SUBAGENTS.values(), SCOUT, LOOM, ANVIL]}
"""The roles that people see at work, by the agent's name."""


def register_session_kind(kind: SessionKind) -> SessionKind:
    """Add a kind of session. This must happen before a front end or the command line is imported."""
    SESSION_KINDS[kind.command] = kind
    ROLES[kind.command] = kind.role
    ROLES_BY_NAME[kind.role.name] = kind.role
    return kind


DEV = register_session_kind(
    SessionKind(
        command="dev",
        role=Role(
            "Architect",
            "📐",
            "triangular_ruler",
            prompts=("dev", "interview", "ground"),
            tools=(*INTERVIEWING, "submit_adr"),
            interviews=True,
        ),
        help="design a change, and get an ADR with a plan",
        picker_label="Design a change: an interview, then an ADR and a plan",
        terminal_help="Be interviewed in the terminal, and get an ADR and a plan.",
        greeting="What do you want to build?",
    )
)

register_session_kind(
    SessionKind(
        command="pm",
        role=Role(
            "Product manager",
            "🧭",
            "compass",
            prompts=("pm", "interview", "ground"),
            tools=(*INTERVIEWING, "submit_prd"),
            interviews=True,
        ),
        help="define a product, and get a PRD",
        picker_label="Define a product: an interview, then a PRD",
        terminal_help="Be interviewed in the terminal, and get a PRD.",
        greeting="What problem do you want to solve?",
    )
)

RUN = register_session_kind(
    SessionKind(
        command="run",
        role=Role("Forge", "🔨", "hammer", prompts=("forge", "ground"), tools=RUNNING, leads_run=True),
        subject="task",
        help="have four agents carry out a task",
        picker_label="Carry out a task: four agents do it, and ask when they must",
        terminal_help="Have the agents carry out a task, in the terminal.",
        greeting="What do you want done?",
        command_is_a_verb=True,
    )
)

ASK = register_session_kind(
    SessionKind(
        command="ask",
        role=GUIDE,
        subject="question",
        help="ask why something is as it is, or have a pull request read against the decisions",
        picker_label="Ask why: an answer from the records and the history",
        terminal_help="Ask Guide why something is as it is.",
        greeting="What do you want to know?",
        command_is_a_verb=True,
    )
)

GUARD = register_session_kind(
    SessionKind(
        command="guard",
        role=Role(
            "Warden",
            "🛡️",
            "shield",
            prompts=("warden", "warden-scopes", "ground"),
            tools=(*READING, *RECORDS, *HISTORY, "recall", "propose_guards", "list_unscoped_records", "propose_scopes"),
            interviews=True,
            about_records=True,
        ),
        subject="record",
        help="get rules that report when new code leaves a decision",
        picker_label="Guard a decision: rules that report new code which leaves it",
        terminal_help="Have guards proposed for a decision record.",
        greeting="Which record should I guard? Give its number or its path. Or say “scopes”, and I will propose "
        "which code each record governs.",
        command_is_a_verb=True,
    )
)

register_session_kind(
    SessionKind(
        command="survey",
        role=Role(
            "Surveyor",
            "🔭",
            "telescope",
            prompts=("survey", "ground"),
            tools=(
                *(*READING, *RECORDS, *HISTORY, "read_link", "remember", "recall"),
                *("offer_picks", "ask_reason", "submit_survey", "answer_review"),
            ),
            interviews=True,
        ),
        subject="focus",
        help="record up to ten decisions that were never written down",
        picker_label="Survey a repository: records of its past decisions",
        terminal_help="Record up to ten decisions that were never written down.",
        default_goal="Record this repository's past decisions",
        command_is_a_verb=True,
    )
)
