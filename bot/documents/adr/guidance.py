"""What a repository has already decided, and the rules it sets, for the agent to read before it asks."""

import posixpath
import re
from typing import NamedTuple

from bot.documents.conventions.finding import Convention
from bot.documents.conventions.folders import list_folders_up_to_root, list_paths_below
from bot.documents.reading import read_text
from bot.heavy_jobs import run_on_heavy_thread
from bot.register import briefing
from bot.register.cache import load_register
from bot.register.register import Register
from bot.repository.tree import Tree, is_within
from bot.wording import clip

_RULES = re.compile(
    r"(?:\.github/|docs?/|\.claude/)?(?:(?:AGENTS?|CLAUDE|GEMINI|CONVENTIONS|ARCHITECTURE|CONTRIBUTING|STYLE_?GUIDE)"
    r"(?:\.(?:md|rst|txt|adoc))?|copilot-instructions\.md)|\.(?:cursor|windsurf|cline)rules"
    r"|(?:\.cursor/rules|\.clinerules|\.claude/rules|\.github/instructions)/.+\.mdc?",
    re.IGNORECASE,
)
_NESTED_RULES = re.compile(r"(?!.*node_modules/|vendor/).+/(?:AGENTS|CLAUDE)\.md")
_MAX_RULE_FILES = 12
_RECORDS_INTRO = "## Existing decision records\nSay so when the goal conflicts with one that stands."
_RULES_INTRO = "## The repository's rules for contributors\nSay so when the goal conflicts with them."


class _RuleFile(NamedTuple):
    heading: str
    text: str


async def build_guidance(
    tree: Tree | None,
    convention: Convention,
    max_chars: int,
    within: str | None = None,
    *,
    register: Register | None = None,
    goal: str = "",
) -> str:
    """Describe a repository's records and its rules for contributors to the model, in at most `max_chars`.

    `register` spares reading the tree's records again. Where they do not all fit, the goal picks among them.
    """
    if tree is None:
        return ""
    register = register or await load_register(tree, convention.folder)
    # A session on one package is not bound by its neighbours' records.
    others: set[str] = set()
    if within:
        own = {entry.name for entry in register.entries if entry.source is None}
        others = own.difference(convention.records, convention.wider_records)
    rules = await _read_rule_files(tree, within)
    notes = _describe_submodules(await tree.list_submodules())
    room = max_chars - len(notes) - 4
    # The records get what the rules do not need, and at least three fifths.
    rules_need = sum(len(rule.heading) + len(rule.text) + 2 for rule in rules)
    if rules:
        rules_need += len(_RULES_INTRO)
    listed = await run_on_heavy_thread(_format_records, register, goal, others, max(room - rules_need, room * 3 // 5))
    parts = (listed, notes, _format_rules(rules, room - len(listed)))
    return "\n\n".join(part for part in parts if part)[: max(max_chars, 0)]


def _format_records(register: Register, goal: str, others: set[str], room: int) -> str:
    entries = [entry for entry in briefing.sort_by_relevance(register, goal) if entry.path not in others]
    if not entries:
        return ""
    return f"{_RECORDS_INTRO}\n{briefing.format_record_list(register, entries, room - len(_RECORDS_INTRO) - 1)}"


async def _read_rule_files(tree: Tree, within: str | None) -> list[_RuleFile]:
    """Read the files such as AGENTS.md that apply to a folder, the nearest first."""
    files = await tree.list_files()
    paths = [
        posixpath.join(level, path)
        for level in list_folders_up_to_root(within)
        for path in sorted(filter(_RULES.fullmatch, list_paths_below(level, files)), key=len)
    ]
    paths += [path for path in files if is_within(path, within or "") and _NESTED_RULES.fullmatch(path)]
    # CLAUDE.md is often a link to AGENTS.md, or a copy of it.
    by_text: dict[str, str] = {}
    for path in list(dict.fromkeys(paths))[:_MAX_RULE_FILES]:
        by_text.setdefault((await read_text(tree, path)).strip(), path)
    return [_RuleFile(f"### `{path}`", text) for text, path in by_text.items() if text]


def _describe_submodules(submodules: list[str]) -> str:
    names = clip(", ".join(submodules), 300)
    if not names:
        return ""
    return f"These folders are submodules, whose files you cannot see: {names}."


def _format_rules(rules: list[_RuleFile], room: int) -> str:
    """List as many headings as fit in `room`, and share what is left equally among the texts that need it."""
    room -= len(_RULES_INTRO) + len(f"\n({len(rules)} more are not shown.)")
    shown = []
    for rule in rules:
        if len(rule.heading) + 2 > room:
            break
        room -= len(rule.heading) + 2
        shown.append(rule)
    if not shown:
        return ""
    texts: dict[_RuleFile, str] = {}
    for rule in sorted(shown, key=lambda rule: len(rule.text)):
        share = room // (len(shown) - len(texts))
        texts[rule] = ""
        is_worth_showing = len(rule.text) <= share or share > 40
        if is_worth_showing:
            texts[rule] = clip(rule.text, share)
        room -= len(texts[rule])
    lines = [_RULES_INTRO, *(f"{rule.heading}\n{texts[rule]}".rstrip() for rule in shown)]
    if len(rules) > len(shown):
        lines.append(f"({len(rules) - len(shown)} more are not shown.)")
    return "\n".join(lines)
