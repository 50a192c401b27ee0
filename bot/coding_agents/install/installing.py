"""Install Codeplot for coding agents, check that what was written is current, and remove it.

Each of the three returns the lines to print.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bot.coding_agents.agents.agent import CodingAgent
from bot.coding_agents.agents.catalogue import CODING_AGENTS, choose_agents
from bot.coding_agents.install.file_edits import FileEdit, apply_edit, plan_edit
from bot.coding_agents.install.hook_settings import add_hooks, remove_hooks
from bot.coding_agents.install.mcp_settings import add_server, remove_server
from bot.coding_agents.install.rule_files import Rule, plan_rule_edits, read_rules
from bot.errors import Problem
from bot.repository.reading.personal_git import find_work_tree_root, open_work_tree
from bot.wording import clip, join_with_and, join_with_or


def install_agents(folder: Path, names: Sequence[str]) -> list[str]:
    root = _find_root(folder)
    agents = _require_agents(names, root)
    edits = _plan_install(root, agents)
    if not edits:
        return [_describe_current(agents)]
    lines = _apply_edits(root, edits)
    advice = _describe_ignored_files(root, edits) + [agent.advice for agent in agents if agent.advice]
    return [*lines, "", "Commit these files, so that each teammate's agent gets the decisions.", *advice]


def find_stale_files(folder: Path, names: Sequence[str]) -> list[str]:
    """Say that an install would change nothing. Raises Problem, with the files, if it would."""
    root = _find_root(folder)
    agents = _require_agents(names, root)
    edits = _plan_install(root, agents)
    if not edits:
        return [_describe_current(agents)]
    lines = [f"{edit.path} is {_choose_word(edit, 'missing', 'stale', 'no longer needed')}." for edit in edits]
    command = " ".join(["codeplot agents install", *(agent.name for agent in agents)])
    raise Problem("\n".join([*lines, f"Run `{command}`, and commit what it changes."]))


def remove_agents(folder: Path, names: Sequence[str]) -> list[str]:
    root = _find_root(folder)
    edits = []
    for agent in choose_agents(names or list(CODING_AGENTS), root):
        edits.append(plan_edit(root, agent.mcp.path, partial(remove_server, file=agent.mcp)))
        if agent.hooks:
            edits.append(plan_edit(root, agent.hooks.path, partial(remove_hooks, file=agent.hooks)))
        if agent.rules:
            edits += plan_rule_edits(root, agent.rules, [])
    return _apply_edits(root, _keep_changes(edits)) or ["There is nothing of Codeplot's to remove."]


def _find_root(folder: Path) -> Path:
    root = find_work_tree_root(folder)
    if root is None:
        raise Problem(f"{folder} is not in a git repository.")
    return root.resolve()


def _require_agents(names: Sequence[str], root: Path) -> list[CodingAgent]:
    agents = choose_agents(names, root)
    if not agents:
        raise Problem(f"This repository shows no sign of a coding agent. Name one: {join_with_or(CODING_AGENTS)}.")
    return agents


def _plan_install(root: Path, agents: Sequence[CodingAgent]) -> list[FileEdit]:
    rules: list[Rule] = []
    if any(agent.rules for agent in agents):
        rules = read_rules(root)
    edits = []
    for agent in agents:
        if agent.hooks:
            edits.append(plan_edit(root, agent.hooks.path, partial(add_hooks, file=agent.hooks)))
        if agent.rules:
            edits += plan_rule_edits(root, agent.rules, rules)
        edits.append(plan_edit(root, agent.mcp.path, partial(add_server, file=agent.mcp)))
    return _keep_changes(edits)


def _keep_changes(edits: list[FileEdit]) -> list[FileEdit]:
    return [edit for edit in edits if edit.after != edit.before]


def _apply_edits(root: Path, edits: list[FileEdit]) -> list[str]:
    for edit in edits:
        apply_edit(root, edit)
    return [f"{_choose_word(edit, 'Wrote', 'Updated', 'Deleted')} {edit.path}" for edit in edits]


def _describe_ignored_files(root: Path, edits: list[FileEdit]) -> list[str]:
    """Say which written files would not reach a commit. Many repositories ignore an agent's whole folder."""
    written = [edit.path for edit in edits if edit.after is not None]
    with open_work_tree(root) as git:
        ignored = (git.try_command("check-ignore", "--", *written) or "").splitlines()
    if not ignored:
        return []
    return [f"git ignores {clip(join_with_and(ignored), 300)}. To commit such a file, use `git add --force`."]


def _choose_word(edit: FileEdit, added: str, changed: str, deleted: str) -> str:
    if edit.before is None:
        return added
    if edit.after is None:
        return deleted
    return changed


def _describe_current(agents: Sequence[CodingAgent]) -> str:
    return f"The files for {join_with_and(agent.name for agent in agents)} are up to date."
