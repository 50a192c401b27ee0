"""The structure of a Markdown record: front matter, title, header fields and sections."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from bot.errors import Problem
from bot.repository.tree import Files, decode

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The first that matches wins, so "Decision log" and "Decision drivers" come before "Decision".
_ROLES = {
    "status": r"^(status|state|statut|estado|stato|статус|ステータス|状态|상태)$",
    "date": r"^(date|datum|fecha|data|дата|日付|日期|created|last updated|decision date)$",
    "deciders": r"^(deciders?|decision.makers?|participants|entscheider)$",
    "owner": r"^(authors?|owners?|autor|auteur)$",
    "approvers": r"^(approv(ers?|als?|ed by)|sign.?offs?)$",
    "log": r"^(decision log|decisions made|who decided)",
    "unverified": r"^unverified$",
    "drivers": r"drivers|forces",
    "positive": r"^(positive|benefits|pros$|good$)",
    "negative": r"^(negative|drawbacks|cons$|bad$|downsides)",
    "alternatives": r"rejected|alternati|pros and cons|other options|альтернатив|代替|备选",
    "options": r"\b(options|optionen|opciones|opções)\b|選択肢",
    "consequences": r"consequ|conséqu|konsequenz|consecuenc|conseguenz|implications|trade.?offs|impact$"
    r"|последств|影響|影响|后果|結果",
    "context": r"context|kontext|contesto|background|problem|motivation|^why|^issue$|контекст|背景|コンテキスト|上下文",
    "plan": r"^(implementation|plan$|rollout|next steps|action items|umsetzung)",
    "questions": r"(open|unresolved) (questions|issues)",
    "references": r"references|^links|more information",
    "decision": r"d[eé]cisi|decisão|entscheidung|solution|proposal|^what we|решение|決定|决策|决定",
}
FIELD = re.compile(
    r"(?P<before>[ \t]*(?:[-*+|>][ \t]+)?[*_]{0,2}(?P<name>[^\W\d][\w -]{0,24}?)[*_]{0,2}[ \t]*[:：|]"
    r"(?:\*\*|__)?[ \t]*)(?P<value>.*?)(?P<after>[ \t]*\|?[ \t]*)"
)


def role_of(heading: str) -> str | None:
    """What a section or a field is for, going by its name."""
    name = re.sub(r"<!--.*?-->|\(.*?\)|^\W*[\d.]+\s", "", heading.lower())
    name = re.sub(r"^[\W_]+|[\W_]+$", "", name)
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, name)), None)


@cache
def markdown_parser(*, html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": html}).enable("table")


@dataclass(frozen=True)
class Section:
    """The heading is on line `start`, and its text runs from `body` up to `end`, where the next heading is."""

    level: int
    name: str
    start: int
    body: int
    end: int


class Outline:
    """`lines` keep their ends, so joining them gives the text back exactly."""

    def __init__(self, text: str) -> None:
        self.lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
        rules = [at for at, line in enumerate(self.lines) if line.rstrip() == "---"]
        self.front_end = rules[1] + 1 if len(rules) > 1 and rules[0] == 0 else 0
        tokens = markdown_parser(html=True).parse("\n" * self.front_end + "".join(self.lines[self.front_end :]))
        found = [
            (int(token.tag[1]), tokens[at + 1].content, token.map[0], token.map[1])
            for at, token in enumerate(tokens)
            if token.type == "heading_open" and token.level == 0 and token.map
        ]
        ends = [*(start for _, _, start, _ in found[1:]), len(self.lines)]
        sections = [Section(*heading, end) for heading, end in zip(found, ends, strict=False)]
        titled = bool(sections) and sections[0].level == 1 and role_of(sections[0].name) != "status"
        self.title = sections[0] if titled else None
        self.sections = sections[titled:]

    def fields(self) -> list[tuple[int, re.Match[str]]]:
        """The `Name: value` lines before the first section, front matter included, with their line numbers."""
        head = self.lines[: self.sections[0].start if self.sections else 30]
        return [(at, match) for at, line in enumerate(head) if (match := FIELD.fullmatch(line.rstrip("\r\n")))]

    def section(self, role: str) -> Section | None:
        return next((section for section in self.sections if role_of(section.name) == role), None)

    def text(self, section: Section) -> str:
        return "".join(self.lines[section.body : section.end]).strip()


async def read_text(tree: Files, path: str) -> str:
    """Nothing, for a file that is missing, binary or too large: one odd file must not stop a document."""
    try:
        return decode(await tree.read(path)) or ""
    except Problem:
        return ""
