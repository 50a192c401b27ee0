"""What a repository has already decided, and the rules it sets, for the agent to read before it asks."""

import asyncio
import posixpath
import re

from bot.documents.conventions.finding import Convention
from bot.documents.conventions.folders import below, levels
from bot.documents.reading import read_text
from bot.register import briefing
from bot.register.cache import register_at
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
_MOST_RULES = 12
_RECORDS_INTRO = "## Existing decision records\nSay so when the goal conflicts with one that stands."
_RULES_INTRO = "## The repository's rules for contributors\nSay so when the goal conflicts with them."


async def guidance(
    tree: Tree | None,
    convention: Convention,
    max_chars: int,
    within: str | None = None,
    *,
    register: Register | None = None,
    goal: str = "",
) -> str:
    """`register` spares reading the tree's records again. Where they do not all fit, the goal picks among them."""
    if tree is None:
        return ""
    register = register or await register_at(tree, convention.folder)
    # A session on one package is not bound by its neighbours' records.
    others = set(register.by_path).difference(convention.records, convention.wider_records) if within else set()
    rules = await _rules(tree, within)
    notes = _submodule_note(await tree.submodules())
    room = max_chars - len(notes) - 4
    # The records get what the rules do not need, and at least three fifths.
    rules_need = sum(len(head) + len(body) + 2 for head, body in rules) + len(_RULES_INTRO) if rules else 0
    listed = await asyncio.to_thread(_records, register, goal, others, max(room - rules_need, room * 3 // 5))
    parts = (listed, notes, _fit(_RULES_INTRO, rules, len(rules), room - len(listed)))
    return "\n\n".join(part for part in parts if part)[: max(max_chars, 0)]


def _records(register: Register, goal: str, others: set[str], room: int) -> str:
    entries = [entry for entry in briefing.most_relevant(register, goal) if entry.path not in others]
    if not entries:
        return ""
    return f"{_RECORDS_INTRO}\n{briefing.listing(register, entries, room - len(_RECORDS_INTRO) - 1)}"


async def _rules(tree: Tree, within: str | None) -> list[tuple[str, str]]:
    files = await tree.files()
    paths = [
        posixpath.join(level, path)
        for level in levels(within)
        for path in sorted(filter(_RULES.fullmatch, below(level, files)), key=len)
    ]
    paths += [path for path in files if is_within(path, within or "") and _NESTED_RULES.fullmatch(path)]
    # CLAUDE.md is often a link to AGENTS.md, or a copy of it.
    by_text: dict[str, str] = {}
    for path in list(dict.fromkeys(paths))[:_MOST_RULES]:
        by_text.setdefault((await read_text(tree, path)).strip(), path)
    return [(f"### `{path}`", text) for text, path in by_text.items() if text]


def _submodule_note(submodules: list[str]) -> str:
    names = clip(", ".join(submodules), 300)
    return f"These folders are submodules, whose files you cannot see: {names}." if names else ""


def _fit(intro: str, entries: list[tuple[str, str]], total: int, room: int) -> str:
    """Lists as many heads as fit in `room`, and shares what is left equally among the bodies that need it."""
    room -= len(intro) + len(f"\n({total} more are not shown.)")
    kept = []
    for head, body in entries:
        if len(head) + 2 > room:
            break
        room -= len(head) + 2
        kept.append((head, body))
    if not kept:
        return ""
    bodies = {}
    for done, at in enumerate(sorted(range(len(kept)), key=lambda at: len(kept[at][1]))):
        body, share = kept[at][1], room // (len(kept) - done)
        is_worth_showing = len(body) <= share or share > 40
        bodies[at] = clip(body, share) if is_worth_showing else ""
        room -= len(bodies[at])
    lines = [intro, *(f"{head}\n{bodies[at]}".rstrip() for at, (head, _) in enumerate(kept))]
    if total > len(kept):
        lines.append(f"({total - len(kept)} more are not shown.)")
    return "\n".join(lines)
