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
    """The fields of a guard file. Raises ValueError, which names the cause, if they cannot be read."""
    if len(data) > MAX_BYTES:
        raise ValueError("it is larger than 64 kB, the most for a guard")
    text = decode(data, SETTINGS_ENCODINGS)
    if text is None:
        raise ValueError("it is not a text file")
    try:
        _refuse_costly_yaml(text)
        fields = yaml.load(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"it is not valid YAML{where}: {error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML: it holds a control character") from None
    except (LookupError, AttributeError):  # PyYAML's way of refusing `!!bool maybe`.
        raise ValueError("it is not valid YAML: a value does not fit its `!!` tag") from None
    if not isinstance(fields, dict):
        raise ValueError("it must be a mapping, with `record`, `message`, a rule and `examples`")
    return {key: value for key, value in fields.items() if value is not None}


def _refuse_costly_yaml(text: str) -> None:
    """Refuses aliases (they multiply a file), depth (it overflows the stack) and a repeated key (it hides one)."""
    open_nodes: list[list[str] | None] = []  # For a mapping, its keys and values so far, in turn.
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it uses a YAML alias. Put a glob that starts with `*` in quotes")
        if isinstance(event, yaml.NodeEvent) and open_nodes and (seen := open_nodes[-1]) is not None:
            value = getattr(event, "value", "")
            if len(seen) % 2 == 0 and value in seen[::2]:
                raise ValueError(f"it has `{value}` twice")
            if len(seen) > 2 * _MAX_KEYS:
                raise ValueError(f"it has a mapping of more than {_MAX_KEYS} keys")
            seen.append(value)
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([] if isinstance(event, yaml.MappingStartEvent) else None)
        elif isinstance(event, yaml.CollectionEndEvent):
            open_nodes.pop()
        if len(open_nodes) > _MAX_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, and never writes an alias."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def write_fields(fields: Mapping[str, Any]) -> str:
    """A guard's file, with its keys in the usual order."""
    ordered = {key: fields[key] for key in KEYS if fields.get(key)}
    return yaml.dump(ordered, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
