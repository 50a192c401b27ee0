"""When a person must approve a call. Code decides this; no model can talk it down."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["note", "finish", "read", "external", "write", "credential", "destructive"]
"""`note` touches only the session's own records: questions, drafts, tasks, memory."""

LEVELS = range(1, 11)

# A person approves at or below the level.
ASKS_AT = {"iteration": 2, "tool": 3, "external": 4, "write": 5, "credential": 6, "destructive": 8, "unnamed_host": 8}
WORDS = {
    "iteration": "each iteration",
    "tool": "any tool",
    "external": "an external call",
    "write": "a file write",
    "credential": "the use of a credential",
    "destructive": "a destructive step",
    "unnamed_host": "a fetch from a host that nobody named",
}
ALWAYS = "an access failure, an ambiguous task, high risk, high cost or possible data loss"


@dataclass(frozen=True)
class Assessment:
    """What one call would do."""

    effects: frozenset[Effect] | None
    """None if the tool declares none."""
    shown: str
    """The exact call, as an approver sees it."""
    language: str = ""
    digest: str = ""
    high_risk: bool = False
    high_cost: bool = False
    data_loss: bool = False
    unnamed_host: bool = False


def reasons_to_ask(level: int, call: Assessment, *, writes_allowed: bool = False) -> list[str]:
    """Why a person must approve this call, weightiest first. Empty if it may run."""
    always = {
        "a tool that does not declare its effects": call.effects is None,
        "a high-risk step": call.high_risk,
        "a step that may take over a tenth of the session's token cap": call.high_cost,
        "possible data loss": call.data_loss,
    }
    reasons = [reason for reason, holds in always.items() if holds]
    effects: set[str] = {effect for effect in call.effects or () if effect != "note"}
    if writes_allowed and effects == {"write"}:
        return reasons
    kinds = effects | ({"unnamed_host"} if call.unnamed_host else set())
    if effects:
        kinds |= {"iteration"} if effects == {"finish"} else {"tool"}
    return reasons + [WORDS[kind] for kind in reversed(ASKS_AT) if kind in kinds and level <= ASKS_AT[kind]]


def describe(level: int) -> str:
    asked = [WORDS[kind] for kind, highest in ASKS_AT.items() if level <= highest]
    approves = f"A person approves {', '.join(asked)}. " if asked else "Reviewed steps run without approval. "
    return f"Autonomy {level} of 10. {approves}At every level I ask on {ALWAYS}."
