"""A guard's fields to and from YAML. It is imported where it is used, so that an idle server does without PyYAML."""

from collections.abc import Mapping
from typing import Any

import yaml

from bot.decoding import SETTINGS_ENCODINGS, decode
from bot.guards.guard import KEYS
from bot.plain_yaml import LOADER, refuse_costly_yaml

MAX_BYTES = 64_000
_MAX_KEYS = 100


def read_fields(data: bytes) -> dict[str, Any]:
    """Parse the YAML of a guard's file. Raises ValueError, which names the cause, if it cannot be read."""
    if len(data) > MAX_BYTES:
        raise ValueError("it is larger than 64 kB, the most for a guard")
    text = decode(data, SETTINGS_ENCODINGS)
    if text is None:
        raise ValueError("it is not a text file")
    try:
        refuse_costly_yaml(text, _MAX_KEYS)
        fields = yaml.load(text, LOADER)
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
