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
_BOX = re.compile(r"^([ \t]*[-*+] +)\[[ xX]?\] *(.*)$", re.MULTILINE)
_UNFINISHED_REFERENCE = re.compile(r"(?im)^[ \t*-]*(fixes|closes|resolves):? *#? *([(<\[{].*)?$\n?")
_DOCUMENTATION = re.compile(r"\W*(/kind )?doc(s|umentation)( (update|change|only))?\W*(\(.*\))?", re.IGNORECASE)
_SIGNED_OFF = re.compile(r"\W*((all |my |the )*commits? (is |are )?)?signed[ -]off( \(DCO\))?\W*", re.IGNORECASE)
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


def fill_in_template(template: str, answers: TemplateAnswers) -> str:
    """Puts each answer under the heading that asks for it. A box is ticked only if it is known to be true."""
    text = "\n".join(template.replace("\u00a0", " ").splitlines())
    text = _COMMENT.sub("", _FRONT_MATTER.sub("", text))
    text = _BOX.sub(lambda box: _render_checkbox(box[1], box[2], answers), _UNFINISHED_REFERENCE.sub("", text))
    opening, *rest = _HEADING.split(text)
    unused = {"what": answers.what, "why": answers.why, "testing": answers.testing, "related": answers.related}
    parts = [opening]
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        answer = unused.pop(_classify_heading(heading), "")
        # Beside an answer, a section's own prose is only its prompt. Its boxes still have to be ticked by someone.
        kept = body
        if answer:
            kept = "\n".join(box.group() for box in _BOX.finditer(body))
        parts += [heading, answer, kept]
    unasked = [unused.get("what", "")]
    if not answers.only_documentation:
        unasked.append(unused.get("testing", ""))  # How code was tested is said even where no heading asks.
    return "\n\n".join(part.strip() for part in [*unasked, *parts] if part.strip())


def _classify_heading(heading: str) -> str:
    return next((topic for topic, words in _TOPICS.items() if re.search(words, heading, re.IGNORECASE)), "")


def _render_checkbox(bullet: str, label: str, answers: TemplateAnswers) -> str:
    is_documentation = answers.only_documentation and _DOCUMENTATION.fullmatch(label)
    is_signed_off = answers.signed_off and _SIGNED_OFF.fullmatch(label)
    if is_documentation or is_signed_off:
        return f"{bullet}[x] {label}"
    return f"{bullet}[ ] {label}"
