"""A guard's fields to and from YAML. It is imported where it is used, so that an idle server does without PyYAML."""

from collections.abc import Mapping
from typing import Any

import yaml

from bot.decoding import SETTINGS_ENCODINGS, decode
from bot.guards.guard import KEYS

MAX_BYTES = 64_000
_MAX_DEPTH = 40
_MAX_KEYS = 100
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_fields(data: bytes) -> dict[str, Any]:
    """Parse the YAML of a guard's file. Raises ValueError, which names the cause, if it cannot be read."""
    if len(data) > MAX_BYTES:
        raise ValueError("it is larger than 64 kB, the most for a guard")
    text = decode(data, SETTINGS_ENCODINGS)
    if text is None:
        raise ValueError("it is not a text file")
    try:
        _refuse_costly_yaml(text)
        fields = yaml.load(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        where = ""
        if error.problem_mark:
            where = f" on line {error.problem_mark.line + 1}"
        raise ValueError(f"it is not valid YAML{where}: {error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML: it holds a control character") from None
    except (LookupError, AttributeError):  # PyYAML's way of refusing `!!bool maybe`.
        raise ValueError("it is not valid YAML: a value does not fit its `!!` tag") from None
    if not isinstance(fields, dict):
        raise ValueError("it must be a mapping, with `record`, `message`, a rule and `examples`")
    return {key: value for key, value in fields.items() if value is not None}


def _refuse_costly_yaml(text: str) -> None:
    """Refuse aliases (they multiply a file), depth (it overflows the stack) and a repeated key (it hides one)."""
    open_nodes: list[list[str] | None] = []  # For a mapping, its keys and values so far, in turn.
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it uses a YAML alias. Put a glob that starts with `*` in quotes")
        if isinstance(event, yaml.NodeEvent) and open_nodes and open_nodes[-1] is not None:
            _add_to_mapping(open_nodes[-1], getattr(event, "value", ""))
        if isinstance(event, yaml.MappingStartEvent):
            open_nodes.append([])
        elif isinstance(event, yaml.SequenceStartEvent):
            open_nodes.append(None)
        elif isinstance(event, yaml.CollectionEndEvent):
            open_nodes.pop()
        if len(open_nodes) > _MAX_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")


def _add_to_mapping(keys_and_values: list[str], value: str) -> None:
    """Add a mapping's next key or value. Raises ValueError for a repeated key, and for too many."""
    is_key = len(keys_and_values) % 2 == 0
    if is_key and value in keys_and_values[::2]:
        raise ValueError(f"it has `{value}` twice")
    if len(keys_and_values) > 2 * _MAX_KEYS:
        raise ValueError(f"it has a mapping of more than {_MAX_KEYS} keys")
    keys_and_values.append(value)


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, and never writes an alias."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        if "\n" in value:
            style = "|"
        return super().represent_scalar(tag, value, style)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def write_fields(fields: Mapping[str, Any]) -> str:
    """Write a guard's fields as YAML, with the keys in their usual order."""
    ordered = {key: fields[key] for key in KEYS if fields.get(key)}
    return yaml.dump(ordered, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
