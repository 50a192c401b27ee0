"""Say what a revision changed, in a few short lines."""

import difflib
from collections.abc import Iterator
from typing import Any

from bot.documents.kinds import get_document_kind
from bot.documents.kinds.kind import ListItem
from bot.documents.schema import Document
from bot.wording import clip_to_line

_DESCRIPTION_CHANGED = "Revised the pull request's description"
_MAX_LINES = 12


def describe_changes(old: Document, new: Document) -> list[str]:
    """Describe how a document differs from its earlier version, one line for each change."""
    lists = {"open_questions": ListItem("open question"), **get_document_kind(new).lists}
    before = old.model_dump()
    lines: list[str] = []
    for field, value in new.model_dump().items():
        was = before.get(field)
        if value == was:
            continue
        if field in lists:
            lines += _describe_list_changes(was or [], value, *lists[field])
        elif field == "citations":
            lines += _describe_citation_changes(set(was or []), set(value))
        elif field in Document.model_fields:
            if _DESCRIPTION_CHANGED not in lines:
                lines.append(_DESCRIPTION_CHANGED)
        elif field == "plan_is_mine":
            lines.append("Changed whether the plan is published")
        elif field == "title":
            lines.append(f"Renamed to {_quote_text(value)}")
        else:
            lines.append(_describe_text_change(field.replace("_", " "), _format_value(was), _format_value(value)))
    if len(lines) > _MAX_LINES:
        return [*lines[: _MAX_LINES - 1], f"{len(lines) - _MAX_LINES + 1} more changes"]
    return lines


def build_unified_diff(old: str, new: str, name: str) -> str:
    """List the lines that differ between two versions of a text, as git would show them."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), f"a/{name}", f"b/{name}", n=1, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _describe_citation_changes(old: set[str], new: set[str]) -> list[str]:
    counts = []
    if added := new - old:
        counts.append(f"{len(added)} added")
    if removed := old - new:
        counts.append(f"{len(removed)} removed")
    if not counts:
        return []
    return [f"Citations: {', '.join(counts)}"]


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value or "")


def _describe_text_change(field: str, old: str, new: str) -> str:
    """Quote the words that changed in a field, if they are all in one place."""
    before = old.split()
    after = new.split()
    opcodes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    edits = [bounds for action, *bounds in opcodes if action != "equal"]
    if len(edits) != 1:
        return f"Revised the {field}"
    old_start, old_end, start, end = edits[0]
    removed = " ".join(before[old_start:old_end])
    added = " ".join(after[start:end])
    if removed and added:
        return f"{field.capitalize()}: {_quote_text(removed)} is now {_quote_text(added)}"
    if added:
        return f"{field.capitalize()}: added {_quote_text(added)}"
    return f"{field.capitalize()}: removed {_quote_text(removed)}"


def _describe_list_changes(old: list[Any], new: list[Any], noun: str, key: str | None) -> Iterator[str]:
    """Yield a line for each item that was changed, added or removed, and one if the order changed."""
    before = _index_by_name(old, key)
    after = _index_by_name(new, key)
    removed = [name for name in before if name not in after]
    for name, item in after.items():
        label = _format_item_name(name, key)
        if name in before:
            if key and item != before[name]:
                fields = [field.replace("_", " ") for field in item if item[field] != before[name][field]]
                yield f"Changed {noun} {label}: {', '.join(fields)}"
        elif key != "id" and (similar := difflib.get_close_matches(name, removed, n=1, cutoff=0.7)):
            removed.remove(similar[0])
            yield f"Revised {noun} {label}"
        else:
            yield f"Added {noun} {label}"
    for name in removed:
        yield f"Removed {noun} {_format_item_name(name, key)}"
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield f"Reordered the {noun.replace('story', 'storie')}s"


def _index_by_name(items: list[Any], key: str | None) -> dict[str, Any]:
    """Index a list's items by their field `key`. With no key, each item is a text and is its own name."""
    if key:
        return {item[key]: item for item in items}
    return {item: item for item in items}


def _format_item_name(name: str, key: str | None) -> str:
    if key == "id":
        return name
    return _quote_text(name)


def _quote_text(text: str) -> str:
    return f"“{clip_to_line(text, 70)}”"
