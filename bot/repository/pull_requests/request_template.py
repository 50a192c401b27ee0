"""Filling in a repository's pull request template."""

import re
from dataclasses import dataclass

from bot.decoding import decode
from bot.errors import Problem
from bot.repository.reading.snapshot import Snapshot

_MAX_TEMPLATE_CHARS = 20_000
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->[ \t]*\n?", re.DOTALL)
_HEADING = re.compile(r"^(#{1,6} .*|\*\*[^*\n]+\*\*:?[ \t]*|[^\s#-].*\n(?:===+|---+))$", re.MULTILINE)
_PLAIN_LABEL = re.compile(r"^((?:[-*] +|\d+\. +)?[*_]{0,2}\w[^\n:?]{0,80}[:?][*_]{0,2})[ \t]*$", re.MULTILINE)
"""A line such as "Changes in this pull request:", which some templates have in place of a heading."""
_BOX = re.compile(r"^([ \t]*[-*+] +)\[[ xX]?\] *(.*)$", re.MULTILINE)
_UNFINISHED_REFERENCE = re.compile(r"(?im)^[ \t*-]*(fixes|closes|resolves):? *#? *([(<\[{].*)?$\n?")
_DOCUMENTATION = re.compile(r"\W*(/kind )?doc(s|umentation)( (update|change|only))?\W*(\(.*\))?", re.IGNORECASE)
_SIGNED_OFF = re.compile(r"\W*((all |my |the )*commits? (is |are )?)?signed[ -]off( \(DCO\))?\W*", re.IGNORECASE)
_NEEDS_A_PERSON = re.compile(
    r"\b(tests?|tested|testing|pass(es|ed|ing)?|ran|run|builds?|lint\w*|review\w*|approv\w+|CLA|DCO|sign\w*|agree\w*"
    r"|certify|licen[sc]e\w*|have read)\b",
    re.IGNORECASE,
)
"""A box about something that nobody did for a document, or that only a person can declare."""
_TOPICS = {
    "testing": r"\btest|verif",
    "related": r"issue|ticket|related|links?\b|references",
    "kind": r"type of|kind of|what type|checklist",
    "why": r"^\W*(why|motivation|context|background|reason)",
    "what": r"descri|summary|what|change|overview|purpose|propos",
}
"""How each topic's heading is known. A heading is about the first that it matches."""


@dataclass(frozen=True, kw_only=True)
class TemplateAnswers:
    """What is known to be true of a change."""

    what: str
    why: str = ""
    testing: str = ""
    related: str = ""
    only_documentation: bool = False
    signed_off: bool = False


async def find_template(base: Snapshot) -> str:
    """Reads the pull request template that the host would offer. Returns an empty text if there is none."""
    paths = {path.lower(): path for path in await base.list_files()}
    for place in base.repo.kind.templates:
        if place in paths:
            try:
                return (decode(await base.read(paths[place])) or "")[:_MAX_TEMPLATE_CHARS]
            except Problem:
                continue
    return ""


def remove_comments(template: str) -> str:
    """Removes a template's comments and front matter, and gives it plain spaces and line ends."""
    text = "\n".join(template.replace("\u00a0", " ").splitlines())
    return _COMMENT.sub("", _FRONT_MATTER.sub("", text))


def complete_template(filled: str, answers: TemplateAnswers) -> str:
    """Completes a template that the model filled in: says what changes, and clears the ticks that it may not give."""

    def check_box(box: re.Match[str]) -> str:
        if box[0].startswith(("[x]", "[X]"), len(box[1])) and not _NEEDS_A_PERSON.search(box[2]):
            return box[0]
        return _render_checkbox(box[1], box[2], answers)

    text = _BOX.sub(check_box, filled)
    place = _find_place_of_summary(text)
    parts = [*_HEADING.split(text[:place]), answers.what, *_HEADING.split(text[place:])]
    return "\n\n".join(part.strip() for part in parts if part.strip())


def _find_place_of_summary(filled: str) -> int:
    """Finds the end of the heading or label that asks what changes, or 0 if none does.

    The model leaves that part empty, so an empty part is the likeliest, however its heading is worded.
    """
    headings = list(_HEADING.finditer(filled))
    starts = {heading.start() for heading in headings}
    parts = headings + [label for label in _PLAIN_LABEL.finditer(filled) if label.start() not in starts]
    starts = {part.start() for part in parts}
    empty = [part for part in parts if _is_left_empty(part, starts)]
    candidates = [
        *(part for part in empty if _classify_heading(part[0]) == "what"),
        *(part for part in parts if _classify_heading(part[0]) == "what"),
        *(part for part in empty if re.search(_TOPICS["what"], part[0], re.IGNORECASE)),
        *(part for part in empty if _classify_heading(part[0]) in ("why", "")),
    ]
    if not candidates:
        return 0
    return candidates[0].end()


def _is_left_empty(part: re.Match[str], starts: set[int]) -> bool:
    """Whether nothing stands under a heading or label: no text, and no part of its own. `starts` are those of all."""
    following = part.string[part.end() :].lstrip()
    if not following:
        return True
    is_next_part = len(part.string) - len(following) in starts
    return is_next_part and _read_depth(following) <= _read_depth(part[0])


def _read_depth(heading: str) -> int:
    """Reads a heading's level. A label is deeper than any heading."""
    return len(heading) - len(heading.lstrip("#")) or 7


def fill_in_template(template: str, answers: TemplateAnswers) -> str:
    """Puts each answer under the heading that asks for it. A box is ticked only if it is known to be true."""
    text = _UNFINISHED_REFERENCE.sub("", remove_comments(template))
    text = _BOX.sub(lambda box: _render_checkbox(box[1], box[2], answers), text)
    opening, *rest = _HEADING.split(text)
    unused = {"what": answers.what, "why": answers.why, "testing": answers.testing, "related": answers.related}
    parts = [opening]
    if answers.only_documentation:
        parts = [_keep_boxes(opening)]
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        answer = unused.pop(_classify_heading(heading), "")
        # A section's own prose is only its prompt. Its boxes still have to be ticked by someone.
        if not (answer or answers.only_documentation):
            parts += [heading, body]
        elif answer or _keep_boxes(body):
            parts += [heading, answer, _keep_boxes(body)]
    unasked = [unused.get("what", "")]
    if not answers.only_documentation:
        unasked.append(unused.get("testing", ""))  # How code was tested is said even where no heading asks.
    return "\n\n".join(part.strip() for part in [*unasked, *parts] if part.strip())


def _keep_boxes(text: str) -> str:
    return "\n".join(box.group() for box in _BOX.finditer(text))


def _classify_heading(heading: str) -> str:
    return next((topic for topic, words in _TOPICS.items() if re.search(words, heading, re.IGNORECASE)), "")


def _render_checkbox(bullet: str, label: str, answers: TemplateAnswers) -> str:
    is_documentation = answers.only_documentation and _DOCUMENTATION.fullmatch(label)
    is_signed_off = answers.signed_off and _SIGNED_OFF.fullmatch(label)
    if is_documentation or is_signed_off:
        return f"{bullet}[x] {label}"
    return f"{bullet}[ ] {label}"
