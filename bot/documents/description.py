"""Write the description of a document's pull request: a short opening, and the rest folded."""

import re

from bot.documents.placement import Description, Rendered
from bot.documents.prose import ModelText, escape_markdown
from bot.documents.record import DocumentFacts
from bot.documents.schema import Document
from bot.repository.pull_requests.request_template import remove_comments
from bot.wording import join_with_and

MAX_OPENING_WORDS = 200
_MAX_SUMMARY_WORDS = 90
_MAX_PROVENANCE_WORDS = 60
_WORDS_FOR_LABELS = 28
"""Kept free for the lists' titles, and for the sentences that say that a list goes on."""


def write_description(doc: Document, record: DocumentFacts, gist: str, rendered: Rendered) -> Description:
    """Write the parts of the description. What does not fit into the opening is folded, and the opening says so."""
    model_text = ModelText(record, links=True)
    summary = _take_sentences(doc.summary or record.rejection or gist.strip().partition("\n\n")[0], _MAX_SUMMARY_WORDS)
    notes = [_take_sentences(doc.provenance, _MAX_PROVENANCE_WORDS), *doc.to_check]
    opening = [model_text.format_line(summary), describe_status(record)]
    room = MAX_OPENING_WORDS - _WORDS_FOR_LABELS - len(" ".join(opening).split())
    lists = {
        "For reviewers": [model_text.format_line(note) for note in notes if note],
        "Not verified": [
            *map(escape_markdown, record.report.unverified),
            *map(model_text.format_line, doc.not_verified),
        ],
        "Not done": list(rendered.remarks),
        "Other files": [*rendered.on_approval, *rendered.left_to_tools],
    }
    overflow = []
    for title, items in lists.items():
        shown = _take_items(items, room)
        room -= sum(len(item.split()) + 1 for item in shown)
        if rest := items[len(shown) :]:
            overflow.append((f"{title}, continued", _format_bullets(rest)))
            shown.append(f"{len(rest)} more, folded below." if shown else "See the folded list below.")
        if len(shown) == 1:
            opening.append(f"**{title}:** {shown[0]}")
        elif shown:
            opening.append(f"**{title}:**\n\n{_format_bullets(shown)}")
    folds = [
        f"<details>\n<summary>{title}</summary>\n\n{text.strip()}\n\n</details>"
        for title, text in (*overflow, *rendered.left_out)
        if text.strip()
    ]
    return Description(
        summary=summary,
        opening="\n\n".join(opening),
        template=model_text.format_inline(remove_comments(doc.pull_request_template)).strip(),
        folded="\n\n".join(folds),
    )


def describe_status(record: DocumentFacts) -> str:
    """Say in a sentence or two who has approved or rejected the document, or who is still to."""
    if record.rejected_by:
        return f"It records a proposal that {_join_names(record.rejected_by)} turned down."
    if record.approved_by:
        status = f"Approved by {_join_names(record.approved_by)}."
    else:
        status = "Proposed, not yet approved."
    if record.signed_by:
        status += f" Signed so far by {_join_names(record.signed_by)}."
    if record.awaited:
        status += f" Awaiting {_join_names(record.awaited)}."
    if record.left_unsigned:
        status += f" {_join_names(record.left_unsigned)} left the workspace before signing."
    if record.source:
        status += f" It designs the PRD “{escape_markdown(record.source)}”."
    return status


def _join_names(names: list[str]) -> str:
    return join_with_and([escape_markdown(name) for name in names])


def _take_sentences(text: str, max_words: int) -> str:
    """Take as many whole sentences as fit. A first one that is too long is cut."""
    words = text.split()
    if len(words) <= max_words:
        return " ".join(words)
    start = " ".join(words[:max_words])
    if sentences := re.match(r".*[.!?](?= |$)", start):
        return sentences[0]
    return f"{start}…"


def _take_items(items: list[str], room: int) -> list[str]:
    """Take the first items that fit into `room` words, bullets included."""
    taken = []
    for item in items:
        room -= len(item.split()) + 1
        if room < 0:
            break
        taken.append(item)
    return taken


def _format_bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
