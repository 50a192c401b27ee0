"""Rule files, which give an agent that has no hooks the decisions for a set of paths.

They are committed, so they hold nothing of an inherited record, and come out the same with or without its copy.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from slugify import slugify

from bot.coding_agents.agents.agent import RuleFolder
from bot.coding_agents.delivery import BRIEF, TITLE_ONLY, Decision, format_delivery, select_fitting
from bot.coding_agents.governance import Governance, read_governance
from bot.coding_agents.install.file_edits import FileEdit, plan_edit
from bot.errors import Problem
from bot.guards.rulebook import read_rulebook
from bot.register.inheritance.joining import read_joined_register
from bot.register.inheritance.sources import Inheritance, read_config
from bot.register.local import LocalRepository
from bot.register.scope.globbing import split_glob
from bot.register.scope.matching import Scope

_PREFIX = "codeplot-"
_MARK = "<!-- Written by `codeplot agents install`, which replaces any change to it. -->"
_OPENING = "The team has recorded these decisions for the files that this rule covers."
_LISTING_COMMAND = "codeplot decisions for PATH"
_INHERITED = f"This repository also inherits decisions. Before you change a file, run `{_LISTING_COMMAND}` on it."
_EVERY_FILE = "**/*"
# These would end a glob, or the line of front matter that holds it. `?` matches each of them.
_UNSAFE_IN_A_GLOB = re.compile(r"\\.|[,\"'{}:#\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class Rule(NamedTuple):
    name: str
    globs: Sequence[str]
    text: str


def read_rules(root: Path) -> list[Rule]:
    """Make one rule for each set of paths that the repository's own records govern. Raises Problem for a bad guard."""
    with LocalRepository(root).open_decisions(offline=True) as opened:
        config = read_config(opened.files)
        rulebook = read_rulebook(opened.files)
        if rulebook.failures:
            raise Problem("\n".join([*map(str, rulebook.failures), "No file was changed."]))
        governance = read_governance(opened.files, read_joined_register(opened.files, Inheritance(config)), rulebook)
    rules = _group_into_rules(governance)
    if config.inherits:
        rules.append(Rule("inherited_decisions", [_EVERY_FILE], _INHERITED))
    return rules


def _group_into_rules(governance: Governance) -> list[Rule]:
    globs: dict[str, set[str]] = defaultdict(set)
    for scope in governance.scopes:
        globs[scope.record].update(_convert_scope(scope))
    groups: dict[tuple[str, ...], list[Decision]] = defaultdict(list)
    for name, decision in governance.decisions.items():
        if _EVERY_FILE in globs[name]:
            globs[name] = {_EVERY_FILE}
        if globs[name]:
            groups[tuple(sorted(globs[name]))].append(decision)

    rules = []
    uses: Counter[str] = Counter()
    for paths, decisions in groups.items():
        name = slugify(decisions[0].title, max_length=50, word_boundary=True) or "decision"
        uses[name] += 1
        if uses[name] > 1:
            name += f"_{uses[name]}"
        shown = select_fitting(decisions, TITLE_ONLY if _EVERY_FILE in paths else BRIEF)
        rules.append(Rule(name, paths, format_delivery(_OPENING, shown, len(decisions) - len(shown), _LISTING_COMMAND)))
    return rules


def _convert_scope(scope: Scope) -> list[str]:
    """Turn globs that read as in .gitignore into those of rule files, which start at the root and exclude nothing."""
    inside = [f"**/*{ending}" for ending in scope.endings]
    converted = []
    for glob in scope.globs:
        names = [_UNSAFE_IN_A_GLOB.sub("?", name) for name in split_glob(glob)]
        if glob.startswith("!") or not names:
            continue
        if names in (["**", "*"], ["*"]):
            converted += inside or [_EVERY_FILE]
            continue
        if names[-1] == "*":
            names.pop()
        else:
            converted.append("/".join(names))
            if re.search(r".\.\w+$", names[-1]):  # Any other name may be that of a folder.
                continue
        converted += ["/".join([*names, below]) for below in inside or ["**"]]
    return converted


def plan_rule_edits(root: Path, folder: RuleFolder, rules: Sequence[Rule]) -> list[FileEdit]:
    """Plan to write these rules into an agent's folder, and to delete the others that Codeplot wrote there."""
    texts: dict[str, str | None] = {
        file.name: None for file in sorted((root / folder.path).glob(f"{_PREFIX}*{folder.suffix}"))
    }
    for rule in rules:
        front_matter = folder.format_front_matter(rule.globs)
        texts[_PREFIX + rule.name + folder.suffix] = f"---\n{front_matter}\n---\n{_MARK}\n\n{rule.text}\n"
    return [plan_edit(root, f"{folder.path}/{name}", partial(_replace_rule, new=text)) for name, text in texts.items()]


def _replace_rule(old: str | None, new: str | None) -> str | None:
    if old is None:
        return new
    if _MARK not in old:
        if new is not None:
            raise ValueError("Codeplot did not write it, and needs its name for a rule. Rename it")
        return old
    if old.replace("\r\n", "\n") == new:  # git may check it out with other line ends.
        return old
    return new
