"""Codeplot's entries in an agent's file of hooks. Each function raises ValueError for a file it cannot understand."""

from typing import Any

from bot.coding_agents.agents.agent import HookFile
from bot.coding_agents.install.json_text import JsonText

_PROGRAM = "codeplot hook"
COMMAND = f"{_PROGRAM} || exit 0"
"""A teammate may have no Codeplot, or one that is too old for hooks. An agent takes the exit code 2 for a refusal."""


def add_hooks(text: str | None, file: HookFile) -> str | None:
    """Add the hooks that are missing. An event whose command the team has changed, as to `uv run …`, keeps it."""
    settings = JsonText(text)
    for event, matcher in _list_matchers(file).items():
        groups = _read_groups(settings, event)
        if any(_PROGRAM in str(hook.get("command")) for group in groups for hook in group.get("hooks", [])):
            continue
        group: dict[str, Any] = {"hooks": [{"type": "command", "command": COMMAND}]}
        if matcher:
            group = {"matcher": matcher} | group
        settings.add_item(["hooks", event, len(groups)], group)
    return settings.text


def remove_hooks(text: str | None, file: HookFile) -> str | None:
    """Remove the hooks that `add_hooks` wrote."""
    settings = JsonText(text)
    for event in reversed(_list_matchers(file)):
        for index, group in reversed(list(enumerate(_read_groups(settings, event)))):
            hooks = group.get("hooks", [])
            ours = [place for place, hook in enumerate(hooks) if hook.get("command") == COMMAND]
            if ours and len(ours) == len(hooks):
                settings.remove_item(["hooks", event, index])
                continue
            for place in reversed(ours):
                settings.remove_item(["hooks", event, index, "hooks", place])
    return settings.text


def _list_matchers(file: HookFile) -> dict[str, str | None]:
    matchers = {"SessionStart": None, "PostToolUse": file.reading_tools, "PreToolUse": file.editing_tools, "Stop": None}
    if file.has_batch_event:
        matchers["PostToolBatch"] = None
    return matchers


def _read_groups(settings: JsonText, event: str) -> list[dict[str, Any]]:
    """Read an event's groups, each of which has a matcher and hooks."""
    groups: list[dict[str, Any]] = settings.read_object("hooks").get(event, [])
    if not _is_list_of_objects(groups) or not all(_is_list_of_objects(group.get("hooks", [])) for group in groups):
        raise ValueError(f"`hooks.{event}` is not a list of matchers with their hooks")
    return groups


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
