"""When a person must approve a call. Code decides this; no model can talk it down."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["note", "finish", "read", "external", "write", "credential", "destructive"]
"""`note` touches only the session's own state: questions, drafts, tasks, memory."""

LEVELS = range(1, 11)

# The highest autonomy level at which a person approves each kind of step.
ASKS_UP_TO_LEVEL = {
    "iteration": 2,
    "tool": 3,
    "external": 4,
    "write": 5,
    "credential": 6,
    "destructive": 8,
    "unnamed_host": 8,
}
REASON_WORDING = {
    "iteration": "each iteration",
    "tool": "any tool",
    "external": "an external call",
    "write": "a file write",
    "credential": "the use of a credential",
    "destructive": "a destructive step",
    "unnamed_host": "a fetch from a host that nobody named",
}
REASONS_AT_EVERY_LEVEL = "an access failure, an ambiguous task, high risk, high cost or possible data loss"


@dataclass(frozen=True)
class Assessment:
    """What one call would do."""

    effects: frozenset[Effect] | None
    """None if the tool declares none."""
    shown: str
    """The exact call, as an approver sees it."""
    language: str = ""
    """The language in which `shown` is highlighted."""
    digest: str = ""
    """Of the files that it would change. An approval holds only while this stays the same."""
    high_risk: bool = False
    high_cost: bool = False
    data_loss: bool = False
    unnamed_host: bool = False
    follows_guest: bool = False
    """It is for members only, and a guest's words may have led to it."""


def list_reasons_to_ask(level: int, call: Assessment, *, writes_allowed: bool = False) -> list[str]:
    """List why a person must approve this call at an autonomy level, weightiest first. Empty if it may run."""
    reasons = _list_reasons_at_any_level(call)
    effects: set[str] = {effect for effect in call.effects or () if effect != "note"}
    if writes_allowed and effects == {"write"}:
        return reasons
    kinds = set(effects)
    if call.unnamed_host:
        kinds.add("unnamed_host")
    if effects == {"finish"}:
        kinds.add("iteration")
    elif effects:
        kinds.add("tool")
    return reasons + [
        REASON_WORDING[kind] for kind in reversed(ASKS_UP_TO_LEVEL) if kind in kinds and level <= ASKS_UP_TO_LEVEL[kind]
    ]


def _list_reasons_at_any_level(call: Assessment) -> list[str]:
    reasons = []
    if call.follows_guest:
        reasons.append("a call that a guest may have asked for")
    if call.effects is None:
        reasons.append("a tool that does not declare its effects")
    if call.high_risk:
        reasons.append("a high-risk step")
    if call.high_cost:
        reasons.append("a step that may take over a tenth of the session's token cap")
    if call.data_loss:
        reasons.append("possible data loss")
    return reasons


def describe_level(level: int) -> str:
    """Describe what a person approves at an autonomy level."""
    asked = [REASON_WORDING[kind] for kind, highest in ASKS_UP_TO_LEVEL.items() if level <= highest]
    approves = "Reviewed steps run without approval."
    if asked:
        approves = f"A person approves {', '.join(asked)}."
    return f"Autonomy {level} of 10. {approves} At every level I ask on {REASONS_AT_EVERY_LEVEL}."
