"""Read which records a record supersedes or amends, and find the files that its references mean."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from bot.register.filenames import get_record_folder, get_record_stem, parse_record_number, parse_record_prefix
from bot.register.folders import is_named_like_prd
from bot.register.outline import Outline
from bot.register.parts import is_part_named, is_part_superseded

RelationKind = Literal["supersedes", "superseded_by", "amends", "amended_by"]

_VERB = re.compile(
    r"\b(?P<in_part>partially |partly |in part )?(?:(?P<supersedes>super[sc]e+des|replaces)"
    r"|(?P<superseded_by>(?:super[sc]e+ded|replaced)(?P<by_in_part> in part)?)"
    r"|(?P<amends>amends|updates|refines|extends|clarifies)"
    r"|(?P<amended_by>(?:amended|updated|refined|extended|clarified)[ _-]by)"
    r"|relate[sd]|see also|before that|would supersede|would amend)(?![a-z])",
    re.IGNORECASE,
)
VERB_STEMS = ("supers", "superc", "replace", "amend", "update", "refine", "extend", "clarifie")
"""Each verb that states a relation has one of these."""
_KINDS: tuple[RelationKind, ...] = ("supersedes", "superseded_by", "amends", "amended_by")
_INHERITED = re.compile(
    r"(?!(?:by|link|xref|ADR):)[A-Za-z][\w-]{0,39}:"
    r"(?:[\w./-]*\.(?:mdx?|rst|adoc)(?:#[\w-]+)?|[A-Za-z-]*\d+)\b"
)
_REFERENCE = re.compile(
    rf"(?<![\w./#-])(?:{_INHERITED.pattern}|"
    r"[\w./-]*\d[\w./-]*\.(?:mdx?|rst|adoc)\b|\d{3,8}-[a-z][\w-]*"
    r"|(?:[A-Z]{2,6}-)?(?i:m?adr|rfc|dr|decision)(?:-[A-Za-z]+)?[-_ ]?#?\d{1,6}\b|(?<!PRD )0\d{1,5}(?![\w-]))"
)
_ONLY_NUMBERS = re.compile(r"(?:[ _-]by)?[\s:=*|\[\"']*+(\d{1,6}(?:(?:, ?| and )\d{1,6})*)[\s.|\]\"']*+")
_NOT_SO = re.compile(r"\b(?:not(?: yet)?|never|(?:to|will|may|might|would|could) be) $", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*[-*+] ")
_MAX_LINE_CHARACTERS = 2000


class Relation(NamedTuple):
    kind: RelationKind
    references: tuple[str, ...]
    """Ways to name one record, the surest first: a link's target, then its label."""


def read_relations(outline: Outline) -> Iterator[Relation]:
    """Yield the relations that a record states in its header, its status or its links. Its prose is not searched."""
    spans = [outline.header]
    for role in ("status", "references", "supersedes", "superseded by", "amends"):
        if section := outline.find_section(role):
            spans.append(range(section.start, section.end))
    for span in spans:
        awaited: RelationKind | None = None
        for at in span:
            line = outline.lines[at][:_MAX_LINE_CHARACTERS].rstrip()
            is_title = outline.title is not None and outline.title.start <= at < outline.title.body
            if not line or is_title:
                continue
            if _VERB.search(line):
                awaited = yield from _read_line_relations(outline.markup.comments.sub("", line), outline)
            elif awaited and _LIST_ITEM.match(line) and not outline.find_fields(range(at, at + 1)):
                yield from _read_references(awaited, line, outline)
            else:
                awaited = None


def _read_line_relations(line: str, outline: Outline) -> Generator[Relation, None, RelationKind | None]:
    """Yield a line's relations. Returns the kind that the line ends on, if a list of references may follow."""
    # A verb in the title of a linked record says nothing about this one.
    masked = outline.markup.links.sub(lambda link: "x" * len(link[0]), line)
    verbs = list(_VERB.finditer(masked))
    kind = None
    rest = ""
    for verb, end in zip(verbs, [*(verb.start() for verb in verbs[1:]), len(line)], strict=False):
        kind = _classify_verb(verb, masked)
        rest = line[verb.end() : end]
        if kind:
            yield from _read_references(kind, rest, outline)
    if re.search(r"\w", rest.replace("by", "")):
        return None
    return kind


def _classify_verb(verb: re.Match[str], line: str) -> RelationKind | None:
    """Find the relation that a verb states. A word such as "related", or "will be superseded", states none."""
    kind = next((kind for kind in _KINDS if verb[kind]), None)
    before = line[: verb.start()]
    if _NOT_SO.search(before[-20:]):
        return None
    is_in_part = bool(verb["in_part"] or verb["by_in_part"])
    # A record that is superseded only in part is still in force.
    if kind == "superseded_by" and (is_in_part or is_part_superseded(before[-200:], line[verb.end() :][:200])):
        return "amended_by"
    if kind == "supersedes" and is_in_part:
        return "amends"
    return kind


def _read_references(kind: RelationKind, text: str, outline: Outline) -> Iterator[Relation]:
    """Yield a relation for each record that a text names, by a link, a file's name or a number."""
    found = [(link.span(), _read_link_references(link)) for link in outline.markup.links.finditer(text)]
    unlinked = outline.markup.links.sub(_blank_out, text)
    unlinked = re.sub(r"https?://\S+", _blank_out, unlinked)
    pattern = _REFERENCE
    if _ONLY_NUMBERS.fullmatch(unlinked):
        pattern = re.compile(r"\d+")
    found += [(reference.span(), (reference[0],)) for reference in pattern.finditer(unlinked)]
    for (start, end), references in found:
        before = unlinked[:start]
        # The words up to the next reference are this one's.
        after = unlinked[end : min((span[0] for span, _ in found if span[0] >= end), default=len(text))]
        if kind == "supersedes" and is_part_named(before, after):
            yield Relation("amends", references)
        else:
            yield Relation(kind, references)


def _read_link_references(link: re.Match[str]) -> tuple[str, ...]:
    """Read a link's target and the record that its label names. A label such as `arch:17` counts alone."""
    labelled = tuple(_REFERENCE.findall(link["label"] or "")[:1])
    if labelled and _INHERITED.fullmatch(labelled[0]):
        return labelled
    return (link["target"], *labelled)


def _blank_out(found: re.Match[str]) -> str:
    return " " * len(found[0])


class RecordFinder:
    """Finds a record by its path, its name or its number."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_number: dict[int | None, list[str]] = defaultdict(list)
        for path in sorted(self._paths):
            self._by_stem[get_record_stem(path)].append(path)
            self._by_number[parse_record_number(path)].append(path)

    def find(self, reference: str, source: str) -> str | None:
        """Find the one record that a reference in the record `source` means."""
        if _INHERITED.fullmatch(reference):
            return None
        target = unquote(reference).partition("#")[0].rstrip("/") or reference
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), target))
        for path in (beside, target.lstrip("/")):
            if path in self._paths:
                return path
        if is_named_like_prd(target):  # A record may have the same number, and the same name too.
            return None
        found = self._by_stem.get(get_record_stem(target)) or self._by_stem.get(posixpath.basename(target), [])
        mark = re.fullmatch(r"([A-Za-z_ -]*)#?(\d{1,6})", reference)
        if not found and mark:
            found = self._by_number.get(int(mark[2]), [])
            found = [path for path in found if parse_record_prefix(path) == mark[1].lower()] or found
        if len(found) > 1:
            found = [path for path in found if get_record_folder(path) == get_record_folder(source)]
        if len(found) != 1:
            return None
        return found[0]
