"""Refuse the YAML that a file from a repository has no need of, and that would be costly or misleading to load."""

from dataclasses import dataclass, field

import yaml

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 40


class CostlyYaml(ValueError):
    """YAML that is valid, and is refused. `line` counts from 1."""

    def __init__(self, cause: str, event: yaml.Event) -> None:
        super().__init__(cause)
        self.line = 1
        if event.start_mark:
            self.line = event.start_mark.line + 1


@dataclass
class _OpenMapping:
    keys: set[str] = field(default_factory=set)
    awaits_value: bool = False


def refuse_costly_yaml(text: str, max_keys: int) -> None:
    """Refuse aliases (they multiply a file), depth (it overflows the stack) and a repeated key (it hides one)."""
    open_nodes: list[_OpenMapping | None] = []
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise CostlyYaml("it uses a YAML alias. Put a glob that starts with `*` in quotes", event)
        if isinstance(event, yaml.NodeEvent) and open_nodes and open_nodes[-1] is not None:
            _add_to_mapping(open_nodes[-1], event, max_keys)
        if isinstance(event, yaml.MappingStartEvent):
            open_nodes.append(_OpenMapping())
        elif isinstance(event, yaml.SequenceStartEvent):
            open_nodes.append(None)
        elif isinstance(event, yaml.CollectionEndEvent):
            open_nodes.pop()
        if len(open_nodes) > _MAX_DEPTH:
            raise CostlyYaml(f"it is nested more than {_MAX_DEPTH} deep", event)


def _add_to_mapping(mapping: _OpenMapping, event: yaml.NodeEvent, max_keys: int) -> None:
    """Add a mapping's next key or value. Raises CostlyYaml for a repeated key, and for too many."""
    if not mapping.awaits_value:
        key = getattr(event, "value", "")
        if key in mapping.keys:
            raise CostlyYaml(f"it has `{key}` twice", event)
        mapping.keys.add(key)
        if len(mapping.keys) > max_keys:
            raise CostlyYaml(f"it has a mapping of more than {max_keys:,} keys", event)
    mapping.awaits_value = not mapping.awaits_value
