"""Find what a section or a field of a record is for, from its name. That is its role."""

import re
from functools import lru_cache

# The first that matches wins, so "Decision log" and "Decision drivers" come before "Decision".
_ROLES = {
    "status": r"^(status|state|statut|état|estado|estatus|situação|stato|zustand|stav|stan|durum|tila|állapot|статус"
    r"|состояние|ステータス|状态|状態|狀態|상태|(adr|rfc|decision|current|document|approval|record)[ _-]status"
    r"|status (history|of this \w+))$",
    "date": r"^(date|datum|fecha|data|дата|日付|日期|날짜|created|last[ _-]updated"
    r"|(decision|start|creation)[ _-]date)$",
    "deciders": r"^(deciders?|decision.makers?|decided by|participants|entscheider|décideurs|결정자)$",
    "owner": r"^(authors?|owners?|autor(en|es)?|auteurs?)$",
    "approvers": r"^(approv(ers?|als?|ed by)|sign.?offs?)$",
    "supersedes": r"^(super[sc]edes|replaces)$",
    "superseded by": r"^(super[sc]eded|replaced).by$",
    "amends": r"^(amends|updates|refines)$",
    "revisit": r"^(revisit( (on|by|when|if|date))?|review (by|date)|next review|when to revisit)$",
    "changelog": r"^(change ?log|(revision|change) history)$",
    "log": r"^(decision log|decisions made|who decided)",
    "unverified": r"^unverified$",
    "summary": r"^(summary|abstract|tl;dr|what|zusammenfassung|résumé|resumen)$",
    "drivers": r"drivers|forces",
    "positive": r"^(positive|benefits|pros$|good$)",
    "negative": r"^(negative|drawbacks|cons$|bad$|downsides)",
    "alternatives": r"rejected|alternati|pros and cons|other options|альтернатив|代替|备选",
    "options": r"\b(options|optionen|opciones|opções)\b|選択肢",
    "consequences": r"consequ|conséqu|konsequenz|consecuenc|conseguenz|implications|trade.?offs|impact$"
    r"|последств|影響|影响|后果|結果",
    "context": r"context|kontext|contesto|background|problem|motivation|^why|^issue$|контекст"
    r"|背景|배경|コンテキスト|上下文",
    "plan": r"^(implementation|plan$|rollout|next steps|action items|umsetzung)",
    "questions": r"(open|unresolved) (questions|issues)",
    "references": r"references|^links|more information",
    "decision": r"d[eé]cisi|decisão|entscheidung|solution|proposal|^what we|^(how|design|what it is)$"
    r"|решение|決定|决策|决定|^결정$",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
_MAX_NAME_CHARACTERS = 200


def classify_heading(heading: str) -> str | None:
    """Find the role of a section or a field from its name, such as `status` or `context`."""
    return _classify_heading(heading[:_MAX_NAME_CHARACTERS])


@lru_cache(maxsize=4096)
def _classify_heading(heading: str) -> str | None:
    name = re.sub(r"<!--.*?-->|\(.*?\)|^\W*[\d.]+\s", "", heading.lower())
    name = re.sub(r"^[\W_]+|(?<![\W_])[\W_]+$", "", name)
    return next((role for role, pattern in _PATTERNS.items() if pattern.search(name)), None)
