"""Who the agents are. A role is data: a prompt, a set of tools, a model and limits."""

from dataclasses import dataclass
from functools import cache
from importlib import resources


@dataclass(frozen=True)
class Role:
    """An agent: its name, its prompt, the tools that it may call, and how the loop treats it."""

    name: str
    icon: str
    emoji: str
    """The icon's name in Slack."""
    prompts: tuple[str, ...]
    """Files in prompts/, or absolute paths, without their `.md`. They are joined in this order."""
    tools: tuple[str, ...] = ()
    """The names of its tools, which bot/tools/ defines."""
    fast: bool = False
    """It uses the fast model instead of the session's."""
    interviews: bool = False
    """It only reads, so it asks for no approvals."""
    leads_run: bool = False
    """It plans with tasks, its steps are reviewed, and it may use the operator's MCP servers and web search."""
    about_records: bool = False
    """It starts from the records that bear on its goal, in full, and from an outline of the code instead of a pack."""

    @property
    def prompt(self) -> str:
        return _read_prompts(self.prompts)


@cache
def _read_prompts(names: tuple[str, ...]) -> str:
    folder = resources.files("bot.agent") / "prompts"
    return "\n\n".join((folder / f"{name}.md").read_text(encoding="utf-8").strip() for name in names)


# Sets of tools, by name. A tool that is added to a set reaches every role that has the set.
READING = ("list_files", "search_code", "read_file", "outline_file")
RECORDS = ("list_decisions", "read_decision")
HISTORY = ("git_log", "git_blame", "git_show")
EVIDENCE = (*READING, *RECORDS, *HISTORY, "search_threads", "read_link", "git_clone")
WRITING = ("write_file", "edit_file", "delete_file", "run_command")
PLANNING = ("create_task", "update_task_status", "set_current_task", "list_tasks", "record_debt", "clear_debt")
INTERVIEWING = ("ask_question", "answer_review", *EVIDENCE, "remember", "recall")
RUNNING = (
    *READING,
    *RECORDS,
    *HISTORY,
    *WRITING,
    "install_dependencies",
    "merge_base",
    "git_clone",
    "web_fetch",
    *PLANNING,
    "spawn_agent",
    "wait_agent",
    "tell_team",
    "answer_review",
    "request_human_input",
    "remember",
    "recall",
    "finish",
)


def _build_subagent_role(name: str, icon: str, emoji: str, prompt: str, tools: tuple[str, ...]) -> Role:
    return Role(name, icon, emoji, (prompt, "subagent", "ground"), (*READING, *tools, "recall", "finish"))


SUBAGENTS = {
    "investigator": _build_subagent_role("Investigator", "🔎", "mag_right", "investigator", ("run_command",)),
    "test-writer": _build_subagent_role("Test writer", "🧪", "test_tube", "test-writer", WRITING),
    "refactorer": _build_subagent_role("Refactorer", "🧹", "broom", "refactorer", WRITING),
    "documenter": _build_subagent_role("Documenter", "📝", "memo", "documenter", ("write_file", "edit_file")),
    "fixer": _build_subagent_role("Fixer", "🔧", "wrench", "fixer", WRITING),
}

SCOUT = Role("Scout", "🔍", "mag", ("scout", "reviewer"), ("review", "request_human_input"), fast=True)
LOOM = Role("Loom", "🧵", "thread", ("loom", "reviewer"), ("review",), fast=True)
ANVIL = Role("Anvil", "⚒️", "hammer_and_pick", ("anvil", "reviewer"), ("decide",))
GUIDE = Role(
    "Guide", "💡", "bulb", ("guide", "ground"), (*EVIDENCE, "recall", "answer"), interviews=True, about_records=True
)
ANSWER_READER = Role("Reader", "", "", ("reader",), ("report_problems",))
DRAFT_READER = Role("Reader", "", "", ("reader", "reader-of-drafts"), ("report_problems",))
SURVEY_READER = Role("Reader", "", "", ("reader", "reader-of-surveys"), ("report_problems",))
LOOKOUT = Role("Lookout", "", "", ("second-look",), ("judge_findings",), fast=True)
PICKET = Role("Picket", "", "", ("pull-review",), ("report_review", "read_records"))
SUMMARISER = Role("Summariser", "", "", ("summariser",), fast=True)
