"""Make the whole change that adds an ADR: the record, its line in the index, and the links from older records."""

import posixpath
import re
from functools import partial

from bot.documents.adr.companion import CompanionFacts, add_companion
from bot.documents.adr.content import Adr
from bot.documents.adr.logs.writing import write_log_entry
from bot.documents.adr.relating import FileChanges, choose_link_label, resolve_relations
from bot.documents.adr.scope import add_scope_to_config
from bot.documents.adr.sections import list_named_authors
from bot.documents.adr.spelling import add_words_to_list
from bot.documents.adr.text import AdrText
from bot.documents.conventions.contents import list_first_record
from bot.documents.conventions.finding import Convention, discover_convention
from bot.documents.conventions.generators import describe_generated_index
from bot.documents.conventions.index_lines import IndexEntry
from bot.documents.conventions.indexes import add_to_index, is_generated_index
from bot.documents.conventions.naming import choose_record_path
from bot.documents.placement import Placement, Rendered
from bot.documents.prose import format_code
from bot.documents.reading import read_text
from bot.documents.record import DocumentFacts
from bot.register.filenames import get_record_stem, is_template, parse_record_name, parse_record_number
from bot.repository.tree import Files


async def write_adr(doc: Adr, record: DocumentFacts, tree: Files | None, placement: Placement) -> Rendered:
    """Write an ADR as its repository would, with the edits to its indexes and to the records that it replaces."""
    if record.rejection and not doc.rejection:
        # People turned the draft down, which is not the decision whose day and deciders it gives.
        doc = doc.model_copy(update={"decided_on": None, "decided_by": []})
    learn = partial(
        discover_convention,
        tree,
        placement.folder_setting,
        record.folder,
        chosen=doc.folder,
        category=doc.category,
        first_suffix=_choose_first_suffix(doc, placement),
    )
    convention = await learn(taken=placement.taken, without=placement.path)
    if doc.decided_on and not _dates_the_file(convention):
        record = record.model_copy(update={"date": doc.decided_on})
    if tree and convention.log:
        entry = await write_log_entry(doc, record, tree, placement, convention)
        return await _add_settings(entry, doc, tree, convention)
    path = placement.path or await choose_record_path(
        doc.title, record, tree, convention, doc.context, placement.taken, doc.slug
    )
    if path in convention.records and not placement.path:
        convention = await learn(without=path)  # A record is not its own example.
    number = parse_record_number(path)

    related, older = await resolve_relations(doc, record, tree, convention, path)
    text = AdrText(doc, record, convention, placement.style, number, related)

    change = FileChanges(tree)
    signs = convention.layout.status_signs
    await change.mark_older_records(older, record, path, choose_link_label(path, text.title, convention), signs)
    superseded = [old for old, relation in older.items() if relation == "supersedes" and old in change.files]
    generated = []
    for page in convention.indexes:
        index = await read_text(tree, page)
        if is_generated_index(index, convention.records):
            generated.append(await describe_generated_index(tree, page, index))
            continue
        listed = IndexEntry(path, doc.title, text.status, record.date, signs=signs, full_title=text.title)
        edit = partial(add_to_index, page=page, new=listed, records=convention.records, superseded=superseded)
        await change.edit_file(page, edit, "lists the records, and was not updated")

    heading = f"ADR: {doc.title}"
    if number is not None:
        heading = f"ADR {number}: {doc.title}"
    if not convention.records:
        change.files |= await list_first_record(tree, path, heading)
        change.remarks += _describe_refused_move(doc, path, convention)

    written = text.write_file()
    shortfalls, faults = _find_shortfalls(doc, text, len(written.split()), convention, placement)
    rendered = Rendered(
        path=path,
        heading=heading,
        markdown=written,
        files={path: written.replace("\n", convention.newline).encode(errors="replace"), **change.files},
        remarks=(*convention.remarks, *shortfalls, *change.remarks),
        left_to_tools=tuple(generated),
        on_approval=tuple(change.postponed),
        left_out=text.write_left_out(),
        notes=text.write_notes(),
        form=_describe_example(convention.example),
        faults=tuple(faults),
    )
    authors = list_named_authors(doc, convention.layout) or [record.owner]
    facts = CompanionFacts(doc.title, record.status, record.date, authors)
    rendered = await add_companion(rendered, facts, tree, convention.records)
    return await _add_settings(rendered, doc, tree, convention)


async def _add_settings(rendered: Rendered, doc: Adr, tree: Files | None, convention: Convention) -> Rendered:
    """Add the record's scope and its new words to the files in which the repository keeps those."""
    with_scope = await add_scope_to_config(rendered, doc, tree)
    return await add_words_to_list(with_scope, doc, tree, convention.word_list)


def _dates_the_file(convention: Convention) -> bool:
    """Whether the header says when the file was made or changed, which the day of an older decision is not."""
    fields = convention.layout.front_matter + convention.layout.fields
    return any(field.role == "date" and re.search("creat|updated", field.name.lower()) for field in fields)


def _choose_first_suffix(doc: Adr, placement: Placement) -> str:
    """Choose the markup for a first record. One that is published keeps its path, and so its markup."""
    if placement.path:
        return posixpath.splitext(placement.path)[1]
    return f".{doc.markup or 'md'}"


def _describe_refused_move(doc: Adr, path: str, convention: Convention) -> list[str]:
    """Say that a first record has stayed where it was published, if the model has since named another place."""
    has_other_folder = doc.folder and convention.folder != posixpath.dirname(path)
    has_other_markup = doc.markup and not path.endswith(doc.markup)
    if convention.is_folder_open and (has_other_folder or has_other_markup):
        return [f"The record stays at {format_code(path)}, since it is published there."]
    return []


def _find_shortfalls(
    doc: Adr, text: AdrText, words: int, convention: Convention, placement: Placement
) -> tuple[list[str], list[str]]:
    """Say how the record falls short of its neighbours: in words for people, and in words for the model."""
    remarks = []
    faults = []
    if unfilled := ", ".join(f"“{name}”" for name in text.list_unfilled()):
        remarks.append(f"Records here also have {unfilled}, which this one leaves empty.")
        # `sections` is optional, so a call without it stays valid.
        if doc.sections:
            faults.append(f"`sections` lacks {unfilled}, which records here need.")
    limit = convention.word_limit
    if placement.style == "house" and limit and words > limit:
        remarks.append(f"It has {words:,} words, and its neighbours about {convention.median_words:,}.")
        faults.append(
            f"The record has {words} words, and may have {limit}. Cut what repeats, and what the code says as well. "
            "Keep each value, rule and reason that the team gave."
        )
    return remarks, faults


def _describe_example(example: str | None) -> str:
    """Say which file the new record takes after, such as "like 0012"."""
    if example is None:
        return ""
    if is_template(example):
        return "like the template"
    name = parse_record_name(example)
    if name and name["number"]:
        return f"like {name['prefix'] or ''}{name['number']}"
    return f"like {get_record_stem(example)}"
