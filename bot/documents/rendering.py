"""Turn the model's content and the facts from the log into the files to publish."""

from collections.abc import Collection
from dataclasses import replace

from bot.documents.description import write_description
from bot.documents.filling import list_open_questions
from bot.documents.kinds import get_document_kind
from bot.documents.placement import Placement, Rendered, Style
from bot.documents.prose import format_code
from bot.documents.record import DocumentFacts
from bot.documents.schema import Document
from bot.repository.pull_requests.request_template import TemplateAnswers, complete_template
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import Files
from bot.wording import format_count


async def render_document(
    doc: Document,
    record: DocumentFacts,
    tree: Files | None,
    folder_setting: str | None = None,
    style: Style = "full",
    taken: Collection[str] = (),
    path: str | None = None,
) -> Rendered:
    """Write a document. Its name, number and layout follow `tree`; its links and checks, the commit in `record`.

    The numbers of the paths in `taken` are skipped. With `path`, the document goes exactly there.
    """
    kind = get_document_kind(doc)
    if kind.repository(doc) and record.repo:  # The session's folders are those of its own repository.
        folder_setting = None
        record = record.model_copy(update={"repo": record.repo.model_copy(update={"folder": None})})
    rendered = await kind.write(doc, record, tree, Placement(folder_setting, style, taken, path))
    rendered = await _leave_out_symlinks(rendered, tree)
    parts = write_description(doc, record, kind.gist(doc), rendered)
    description = ""
    if style == "house" or parts.template or rendered.left_out:
        notes = [f"## {title} (not published)\n\n{text.strip()}" for title, text in rendered.notes if text.strip()]
        opening = complete_template(parts.template, TemplateAnswers(what=parts.opening, only_documentation=True))
        description = "\n\n".join(filter(None, [opening, parts.folded, *notes])) + "\n"
    return replace(rendered, pull_request=parts, description=description)


async def _leave_out_symlinks(rendered: Rendered, tree: Files | None) -> Rendered:
    """Drop the edit to an index or a word list that is a symbolic link, which would stop the whole commit."""
    _, *others = rendered.files
    if not others or not isinstance(tree, Snapshot):
        return rendered
    links = sorted(set(others).intersection(await tree.list_symlinks()))
    files = {path: data for path, data in rendered.files.items() if path not in links}
    remarks = [f"{format_code(path)} was not updated: it is a link to another file." for path in links]
    return replace(rendered, files=files, remarks=(*rendered.remarks, *remarks))


def summarise_document(doc: Document, record: DocumentFacts) -> str:
    """Count a draft's answers, citations, failed checks and open questions, on one line."""
    report = record.report
    parts = []
    if record.decisions:
        parts.append(format_count(len(record.decisions), "answer"))
    if report.positions:
        parts.append(format_count(len(report.positions), "position"))
    if not report.was_read:
        parts.append("not read by a second reader")
    elif report.total:
        parts.append(f"{len(report.confirmed)} of {format_count(report.total, 'citation')} checked")
    else:
        parts.append("no citations")
    if unverified := report.total - report.found:
        parts.append(f"{unverified} unverified")
    if other_problems := set(report.problems) - {citation.problem for citation in report.citations}:
        parts.append(format_count(len(other_problems), "failed check"))
    if questions := list_open_questions(doc, record):
        parts.append(format_count(len(questions), "open question"))
    return " · ".join(parts)
