"""Write a document that is kept beside the decision records, such as a PRD, from its Markdown template."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bot.documents.adr.header import HeaderFacts, add_missing_fields, write_header
from bot.documents.conventions.contents import list_first_record
from bot.documents.conventions.finding import Convention
from bot.documents.conventions.naming import choose_record_path
from bot.documents.conventions.siblings import HEADER_ROLES, Sibling
from bot.documents.filling import fill_template, write_log, write_references
from bot.documents.placement import Placement, Rendered
from bot.documents.record import DocumentFacts
from bot.documents.schema import Document
from bot.register.filenames import get_record_stem, parse_record_number
from bot.register.markups import find_markup
from bot.repository.tree import Files

Writer = Callable[[Document, DocumentFacts, Files | None, Placement], Awaitable[Rendered]]


def build_sibling_writer(sibling: Sibling, template: str | Path) -> Writer:
    """Build the writer of a kind of document whose template gives all that follows the header."""

    async def write(doc: Document, record: DocumentFacts, tree: Files | None, placement: Placement) -> Rendered:
        learn = partial(sibling.discover_convention, tree, placement.folder_setting, record.folder, placement.taken)
        convention = await learn(placement.path)
        is_house = placement.style == "house"
        body = fill_template(template, doc, record, is_house=is_house).strip()
        opening = body.partition("\n|")[0]  # A table has other words in another markup.
        path = placement.path or await choose_record_path(doc.title, record, tree, convention, opening, placement.taken)
        if path in convention.records and not placement.path:
            convention = await learn(path)  # It was saved before, and is no model for itself.
        if (is_house and convention.example) or convention.writer.markup is not find_markup(".md"):
            body = convention.writer.convert_text(body)
        markdown = f"{_write_header(sibling.label, doc.title, record, convention, path)}\n\n{body}\n"
        heading = f"{sibling.label}: {doc.title}"
        contents = await _list_in_contents(tree, path, heading, f"{sibling.label}s", convention.records)
        files = {path: markdown.replace("\n", convention.newline).encode(errors="replace"), **contents}
        rendered = Rendered(path, heading, markdown, files)
        if is_house:
            return replace(rendered, left_out=(write_log(doc, record),), notes=(write_references(doc, record),))
        return rendered

    return write


async def build_sibling_instructions(
    sibling: Sibling, tree: Files, records_setting: str | None, within: str | None
) -> str:
    """Tell the model where its document will be, so that its links lead somewhere."""
    convention = await sibling.discover_convention(tree, records_setting, within)
    path = convention.build_next_path("SLUG", datetime.now(UTC).date())
    place = f"The {sibling.label} will be `{path}`, so link to files by paths relative to that."
    if convention.writer.markup is not find_markup(".md"):
        place += " Write Markdown all the same: Codeplot converts it."
    if convention.records:
        return f"{place} Read `{convention.records[-1]}` first, and write in its language and tone."
    return f"{place} It is the repository's first."


async def _list_in_contents(
    tree: Files | None, path: str, heading: str, part: str, earlier: list[str]
) -> dict[str, bytes]:
    """Give the edited table of contents by its path. One that leaves out the document before this one is not edited."""
    contents = await list_first_record(tree, path, heading, part)
    if not earlier:
        return contents
    return {page: data for page, data in contents.items() if get_record_stem(earlier[-1]).encode() in data}


def _write_header(label: str, title: str, record: DocumentFacts, convention: Convention, path: str) -> str:
    layout = add_missing_fields(convention.layout, list(HEADER_ROLES), prefers_front_matter=True)
    number = parse_record_number(path)
    shows_number = number is not None and layout.title_digits > 0
    if not shows_number and not layout.title_lead:
        layout = layout.model_copy(update={"title_lead": f"{label}: "})
    words = {
        "title": layout.format_title(number, title),
        "bare title": title,
        "status": layout.format_status(record.status),
        "owner": record.owner,
        "date": f"{record.date:{layout.date_format}}",
    }
    return write_header(layout, convention.writer, HeaderFacts(words, {"owner": [record.owner]}, {}))
