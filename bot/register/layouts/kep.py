"""Kubernetes enhancement proposals: a README in a folder of its own, with its facts in `kep.yaml`."""

import re
from typing import Any

from bot.register.entry import read_gist
from bot.register.filenames import parse_record_number
from bot.register.found_record import FoundRecord
from bot.register.layouts.layout import RecordLayout
from bot.register.outline import Outline
from bot.register.titles import strip_title

_FIELDS = {"status": "Status", "creation-date": "Date", "approvers": "Approvers", "authors": "Authors"}
_RELATIONS = {"replaces": "Replaces", "superseded-by": "Superseded by"}
_MAX_YAML_CHARACTERS = 50_000


def _read_kep(path: str, text: str, companion: str) -> list[FoundRecord]:
    outline = Outline(text, path)
    # The first KEPs have their facts as front matter.
    front_matter = outline.lines[outline.front_matter_start + 1 : max(outline.front_matter_end - 1, 0)]
    facts = parse_facts(companion or "".join(front_matter))
    number = parse_record_number(path)
    fields = [(name, ", ".join(_list_texts(facts.get(key)))) for key, name in _FIELDS.items()]
    for key, name in _RELATIONS.items():
        folders = [
            other.removesuffix("/README.md").strip("/").rpartition("/")[2] for other in _list_texts(facts.get(key))
        ]
        fields += [(name, f"[KEP]({folder})") for folder in folders]
    title = strip_title(outline.name or "", number) or "".join(_list_texts(facts.get("title")))
    return [FoundRecord(title=title, number=number, fields=fields, decision=read_gist(outline))]


def parse_facts(text: str) -> dict[str, Any]:
    """Parse YAML with every value as text. Faulty YAML states nothing."""
    import yaml

    try:
        facts = yaml.load(text[:_MAX_YAML_CHARACTERS], Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    if not isinstance(facts, dict):
        return {}
    return facts


def _list_texts(value: object) -> list[str]:
    if not isinstance(value, list):
        value = [value]
    return [each for each in value[:100] if isinstance(each, str) and each]


KEP = RecordLayout(
    paths=re.compile(r"(?:^|/)(?P<folder>keps)/(?:[^/]+/){0,3}(?!0+-kep-template)\d{1,6}-[^/]+/README\.md$"),
    read=_read_kep,
    companion="kep.yaml",
    needs_status=True,
)
