"""Write scopes into `.codeplot/config.yml`, and keep its other lines and its comments as they are."""

import json
import re
from collections.abc import Mapping, Sequence

import yaml

from bot.documents.editing import edit_text_file
from bot.errors import Problem
from bot.register.inheritance.config import BadConfig
from bot.register.inheritance.config_file import parse_config

Scopes = Mapping[str, Sequence[str]]
"""Globs by the name of their record."""

_PLAIN_KEY = re.compile(r"[A-Za-z_.][\w./#-]*[/.:][\w./#-]*\w")
_LINE_END = re.compile("(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)")
_CANNOT_EDIT = "its `scopes` are laid out in a way that I cannot add to. Give each key of the file a line of its own"


def write_scopes(data: bytes, scopes: Scopes) -> bytes:
    """Add these scopes to a config file, in place of any under the same names. Raises Problem if it cannot."""
    present = _read_scopes(data)
    edited = edit_text_file(data, lambda text, newline: _edit_scopes(text, newline, present, scopes))
    try:
        written = _read_scopes(edited)
    except BadConfig:
        raise Problem(_CANNOT_EDIT) from None
    if written != present | {name: list(globs) for name, globs in scopes.items()}:
        raise Problem(_CANNOT_EDIT)
    return edited


def _read_scopes(data: bytes) -> dict[str, list[str]]:
    return {name: list(scope.globs) for name, scope in parse_config(data).scopes.items()}


def _edit_scopes(text: str, newline: str, present: Scopes, scopes: Scopes) -> str:
    if text and not text.endswith(("\n", "\r")):
        text += newline
    lines = _LINE_END.split(text)
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = []
    if isinstance(root, yaml.MappingNode):
        if root.flow_style:
            raise Problem(_CANNOT_EDIT)
        pairs = root.value
    key, value = next((pair for pair in pairs if pair[0].value == "scopes"), (None, None))
    margin = " " * pairs[0][0].start_mark.column if pairs else ""
    heading = f"{margin}scopes:{newline}"
    if key is None or value is None:
        return text + heading + _format_entries(scopes, f"{margin}  ", newline)
    if not isinstance(value, yaml.MappingNode) or value.flow_style:
        if value.value or isinstance(value, yaml.MappingNode):  # A bare `scopes:` stays, with its comment.
            lines[key.start_mark.line : _find_last_line(value) + 1] = [heading]
        lines[key.start_mark.line] += _format_entries({**present, **scopes}, f"{margin}  ", newline)
        return "".join(lines)
    indent = " " * value.value[0][0].start_mark.column
    added = _format_entries(scopes, indent, newline)
    end = _find_last_line(value) + 1
    for name, globs in value.value:
        if name.value in scopes:
            for line in range(name.start_mark.line, _find_last_line(globs) + 1):
                lines[line] = ""
    return "".join([*lines[:end], added, *lines[end:]])


def _find_last_line(node: yaml.Node) -> int:
    """Find the last line of a value. YAML's own mark for a block's end lies at whatever follows it."""
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return _find_last_line(node.value[-1][1])
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _find_last_line(node.value[-1])
    return int(node.end_mark.line)


def _format_entries(scopes: Scopes, indent: str, newline: str) -> str:
    entries = []
    for name, globs in scopes.items():
        if not _PLAIN_KEY.fullmatch(name):
            name = json.dumps(name, ensure_ascii=False)
        entries.append(f"{indent}{name}: {json.dumps(list(globs), ensure_ascii=False)}{newline}")
    return "".join(entries)
