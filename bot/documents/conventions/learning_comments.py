"""Learn the comments that open a folder's records, such as a licence notice."""

import re

from bot.register.outline import Outline

_WORTH_KEEPING = re.compile(
    r"copyright|©|SPDX-|\blicensed (?:to|under)\b|\blicen[cs]e:"
    r"|\A\W*(?:markdownlint-(?:disable|configure)|vale \S+ ?(?:=|-->)|cspell:|spell-?checker:)",
    re.IGNORECASE,
)
"""A legal notice, or a setting for a linter. Records also share the instructions that their authors left in."""
_YEARS = re.compile(r"\b\d{4}(?: ?[-–,] ?\d{4})*\b")
_MAX_CHARACTERS = 4000


def learn_opening_comment(template: Outline, records: list[Outline], *, below_front_matter: bool) -> str:
    """Learn the notices that most records open with, as the newest has them. With no records, the template's."""
    openings = [_read_notices(each, below_front_matter=below_front_matter) for each in records or [template]]
    forms = [" ".join(_YEARS.sub("", opening).split()) for opening in openings]
    usual = (opening for opening, form in zip(openings, forms, strict=True) if forms.count(form) * 2 > len(forms))
    return next(usual, "")


def _read_notices(record: Outline, *, below_front_matter: bool) -> str:
    """Read the comments at the top of a record, or right below its front matter, that are worth keeping."""
    if below_front_matter and not record.front_matter_end:
        return ""
    start = record.front_matter_end if below_front_matter else 0
    text = "\n".join(line.rstrip() for line in record.lines[start:])[:_MAX_CHARACTERS].lstrip()
    blocks: list[str] = []
    ends_block = True
    while (comment := record.markup.comments.match(text)) and comment[0].strip() and comment.end() < len(text):
        words = comment[0].rstrip()
        if ends_block or words.startswith("<!--"):
            blocks.append(words)
        else:
            blocks[-1] += f"\n{words}"  # A notice may be a run of comments, with one on each line.
        ends_block = text[len(words) :].startswith("\n\n")
        text = text[comment.end() :].lstrip()
    return "\n\n".join(filter(_WORTH_KEEPING.search, blocks))
