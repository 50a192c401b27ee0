"""What a hook answers, and the JSON that Claude Code and Codex take it in."""

from typing import Any, NamedTuple


class Answer(NamedTuple):
    for_agent: str = ""
    """At the start and after a read it is context. Before an edit it refuses that, and at the stop it sends back."""
    for_person: str = ""


def describe_failure(cause: str) -> str:
    return f"Codeplot's hook failed, and holds up no work for that. {cause}"


def build_answer_json(event_name: str, answer: Answer) -> dict[str, Any]:
    """Build the hook's output. It never says `allow`, which would skip the person's own prompt."""
    output: dict[str, Any] = {}
    if answer.for_person:
        lines = answer.for_person.splitlines()
        output["systemMessage"] = "\n".join("".join(filter(str.isprintable, line)) for line in lines)
    if not answer.for_agent:
        return output
    if event_name == "Stop":
        return output | {"decision": "block", "reason": answer.for_agent}
    specific = {"additionalContext": answer.for_agent}
    if event_name == "PreToolUse":
        # Context from this event would arrive only after the edit is on disk.
        specific = {"permissionDecision": "deny", "permissionDecisionReason": answer.for_agent}
    return output | {"hookSpecificOutput": {"hookEventName": event_name} | specific}
