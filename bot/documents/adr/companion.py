"""Write the file of facts, such as `metadata.yaml`, that stands beside each record with a directory to itself."""

import posixpath
import re
from collections import Counter
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from bot.documents.placement import Rendered
from bot.documents.prose import format_code
from bot.documents.reading import list_files, read_text
from bot.register.filenames import is_front_page, parse_record_name
from bot.register.layouts.kep import parse_facts
from bot.repository.tree import Files
from bot.wording import join_with_and

_NAME = re.compile(r"(?:meta(?:data)?|[a-z]{1,3}ep|adr|rfc|proposal|status)\.(?:ya?ml|json|toml)", re.IGNORECASE)
_DATE_KEY = re.compile(r"date|creation[-_]date|created|(?:last[-_])?updated")
_KEP_WORDS = {"Proposed": "provisional", "Accepted": "implementable", "Rejected": "rejected"}
_SAMPLED_RECORDS = 10


class CompanionFacts(NamedTuple):
    """What is known of a new record without asking the model."""

    title: str
    status: str
    day: date
    authors: list[str]


async def add_companion(rendered: Rendered, facts: CompanionFacts, tree: Files | None, records: list[str]) -> Rendered:
    """Add the file of facts that most of a record's neighbours have, and say what it lacks, or that it is missing."""
    import yaml

    if not is_front_page(rendered.path):
        return rendered
    files = await list_files(tree)
    examples = _list_companions([path for path in records if path != rendered.path], files)
    if not examples:
        return rendered
    path = posixpath.join(posixpath.dirname(rendered.path), posixpath.basename(examples[0]))
    name = format_code(posixpath.basename(path))
    if path in files:
        return _add_remark(rendered, f"The {name} beside this record was not updated.")
    samples = []
    if path.endswith((".yaml", ".yml")):
        samples = [fields for example in examples if (fields := parse_facts(await read_text(tree, example)))]
    keys = Counter(key for fields in samples for key in fields)
    usual = [key for key, count in keys.items() if count * 2 > len(samples)]
    known = {key: value for key in usual if (value := _choose_value(key, samples, facts, rendered.path))}
    if not known:
        return _add_remark(rendered, f"Records here have a {name} beside them, which was not written for this one.")
    text = yaml.safe_dump(known, sort_keys=False, allow_unicode=True, width=1_000)
    rendered = replace(rendered, files=rendered.files | {path: text.encode()})
    if unknown := [format_code(key[:40]) for key in usual if key not in known][:10]:
        return _add_remark(rendered, f"{name} lacks {join_with_and(unknown)}, which its neighbours have.")
    return rendered


def _add_remark(rendered: Rendered, remark: str) -> Rendered:
    return replace(rendered, remarks=(*rendered.remarks, remark))


def _list_companions(records: list[str], files: list[str]) -> list[str]:
    """List the files of facts of the newest records, newest first, if most of those have one of the same name."""
    directories = [posixpath.dirname(path) for path in reversed(records) if is_front_page(path)][:_SAMPLED_RECORDS]
    beside = [posixpath.split(path) for path in files if path.startswith(tuple(directories))]
    found = {(directory, name) for directory, name in beside if directory in directories and _NAME.fullmatch(name)}
    for name, count in Counter(sorted(name for _, name in found)).most_common(1):
        if count * 2 > len(directories):
            return [posixpath.join(directory, name) for directory in directories if (directory, name) in found]
    return []


def _choose_value(key: str, samples: list[dict[str, Any]], facts: CompanionFacts, path: str) -> object:
    """Choose a field's value, in the form that the neighbours give it. None if it is not known."""
    texts = [value for fields in samples if isinstance(value := fields.get(key), str)]
    name = parse_record_name(path)
    match key.lower():
        case "title" if name and name["slug"] and sum(" " not in text for text in texts) * 2 > len(texts):
            return name["slug"]
        case "title":
            return facts.title
        case "status" if {"provisional", "implementable"}.intersection(texts):
            return _KEP_WORDS[facts.status]
        case "status" if all(text.islower() for text in texts):
            return facts.status.lower()
        case "status":
            return facts.status
        case "author" | "authors" if texts:
            return ", ".join(facts.authors)
        case "author" | "authors":
            return list(facts.authors)
        case other if _DATE_KEY.fullmatch(other):
            return facts.day.replace()  # A new object each time, or YAML would write the second date as an alias.
    return None
