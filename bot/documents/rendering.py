"""Turn the model's content and the log's record into the files to publish."""

from collections.abc import Collection

from bot.documents.filling import open_questions
from bot.documents.kinds import kind_of
from bot.documents.placement import Placement, Rendered, Style
from bot.documents.record import Record
from bot.documents.schema import Document
from bot.repository.tree import Files
from bot.wording import count

__all__ = ["Rendered", "render", "summary"]


async def render(
    doc: Document,
    record: Record,
    tree: Files | None,
    folder_setting: str | None = None,
    style: Style = "full",
    taken: Collection[str] = (),
    path: str | None = None,
) -> Rendered:
    """Writes a document. Its name, number and layout follow `tree`; its links and checks, the record's own commit.

    The numbers of the paths in `taken` are skipped. With `path`, the document goes exactly there.
    """
    return await kind_of(doc).write(doc, record, tree, Placement(folder_setting, style, taken, path))


def summary(doc: Document, record: Record) -> str:
    report = record.report
    unverified = report.total - report.checked
    others = len(set(report.problems) - {citation.problem for citation in report.citations})
    questions = len(open_questions(doc, record))
    parts = [
        count(len(record.decisions), "decision") if record.decisions or not report.positions else "",
        count(len(report.positions), "position") if report.positions else "",
        f"{report.checked} of {count(report.total, 'citation')} checked" if report.total else "no citations",
        f"{unverified} unverified" if unverified else "",
        count(others, "failed check") if others else "",
        count(questions, "open question") if questions else "",
    ]
    return " · ".join(filter(None, parts))
