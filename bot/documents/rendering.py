"""Turn the model's content and the facts from the log into the files to publish."""

from collections.abc import Collection

from bot.documents.filling import open_questions
from bot.documents.kinds import kind_of
from bot.documents.placement import Placement, Rendered, Style
from bot.documents.record import Record
from bot.documents.schema import Document
from bot.repository.tree import Files
from bot.wording import count


async def render(
    doc: Document,
    record: Record,
    tree: Files | None,
    folder_setting: str | None = None,
    style: Style = "full",
    taken: Collection[str] = (),
    path: str | None = None,
) -> Rendered:
    """Write a document. Its name, number and layout follow `tree`; its links and checks, the commit in `record`.

    The numbers of the paths in `taken` are skipped. With `path`, the document goes exactly there.
    """
    return await kind_of(doc).write(doc, record, tree, Placement(folder_setting, style, taken, path))


def summary(doc: Document, record: Record) -> str:
    """Count a draft's decisions, citations, failed checks and open questions, on one line."""
    report = record.report
    parts = []
    if record.decisions or not report.positions:
        parts.append(count(len(record.decisions), "decision"))
    if report.positions:
        parts.append(count(len(report.positions), "position"))
    if report.total:
        parts.append(f"{report.checked} of {count(report.total, 'citation')} checked")
    else:
        parts.append("no citations")
    if unverified := report.total - report.checked:
        parts.append(f"{unverified} unverified")
    if other_problems := set(report.problems) - {citation.problem for citation in report.citations}:
        parts.append(count(len(other_problems), "failed check"))
    if questions := open_questions(doc, record):
        parts.append(count(len(questions), "open question"))
    return " · ".join(parts)
