"""The parsers that several ecosystems share. Each is loaded when it is first needed, and raises ValueError."""

import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MAX_TOML_KEY_PARTS = 100


def parse_json(text: str) -> dict[str, Any]:
    return get_table(json.loads(text))


def parse_toml(text: str) -> dict[str, Any]:
    """Parses TOML. It refuses a key of very many parts, for which tomllib needs quadratic time and memory."""
    import tomllib

    for line in text.split("\n"):
        if line.count(".") > _MAX_TOML_KEY_PARTS and _has_long_key(line):
            raise ValueError("a key has too many parts")
    return tomllib.loads(text)


def _has_long_key(line: str) -> bool:
    # Quoted text counts as one letter. The dots of a key then have no comma or equals sign between them.
    bare = re.sub(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?""", "x", line)
    return any(part.count(".") > _MAX_TOML_KEY_PARTS for part in re.split("[,=]", bare))


def parse_xml(text: str) -> "Element":
    """Parses XML, with tags as they are written. It refuses entities, so none is ever expanded or fetched."""
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    def refuse_declarations(_name: str, _system: str | None, _public: str | None, has_declarations: int) -> None:
        if has_declarations:
            raise ValueError("it declares entities")

    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_declarations
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None
    return builder.close()


def get_table(value: object, *keys: str) -> dict[str, Any]:
    """Gets the table that the keys lead to, or an empty one if there is something else."""
    if not isinstance(value, dict):
        return {}
    if keys:
        return get_table(value.get(keys[0]), *keys[1:])
    return value


def list_strings(*values: object) -> list[str]:
    """Lists the values that are strings, and the strings in those that are lists."""
    found = []
    for value in values:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, list):
            found += [item for item in value if isinstance(item, str)]
    return found
