"""Make the whole change that adds an ADR: the record, its line in the index, and the links from older records."""

from collections.abc import Callable
from functools import partial

from bot.documents.adr.content import Adr
from bot.documents.adr.status import mark_amended, mark_superseded
from bot.documents.adr.text import AdrText, Related
from bot.documents.conventions.book import edit_table_of_contents
from bot.documents.conventions.finding import Convention, discover_convention, find_record
from bot.documents.conventions.index_lines import IndexEntry
from bot.documents.conventions.indexes import add_to_index
from bot.documents.conventions.naming import choose_adr_path
from bot.documents.placement import Placement, Rendered
from bot.documents.prose import build_relative_link, escape_markdown, format_code
from bot.documents.reading import read_text
from bot.documents.record import DocumentFacts
from bot.errors import Problem
from bot.register.filenames import get_record_stem, is_template, parse_record_name, parse_record_number
from bot.register.outline import Outline
from bot.repository.tree import Files

_MARK_FUNCTIONS = {"supersedes": mark_superseded, "amends": mark_amended}
_PARTICIPLES = {"supersedes": "superseded", "amends": "amended"}


class _Change:
    """The files that change besides the record, and what could not be done to them."""

    def __init__(self, tree: Files | None) -> None:
        self._tree = tree
        self.files: dict[str, bytes] = {}
        self.remarks: list[str] = []

    async def edit_file(self, path: str, edit: Callable[[bytes], bytes], not_done: str) -> None:
        """Add an edited file to the change or, if it cannot be edited, a remark that says why."""
        assert self._tree
        try:
            self.files[path] = edit(await self._tree.read(path))
        except Problem as problem:
            self.remarks.append(f"{format_code(path)} {not_done}: {str(problem).rstrip('.')}.")


async def write_adr(doc: Adr, record: DocumentFacts, tree: Files | None, placement: Placement) -> Rendered:
    """Write an ADR as its repository would, with the edits to its indexes and to the records that it replaces."""
    learn = partial(
        discover_convention, tree, placement.folder_setting, record.folder, chosen=doc.folder, category=doc.category
    )
    convention = await learn(taken=placement.taken, without=placement.path)
    path = placement.path or await choose_adr_path(
        doc.title, record, tree, convention, doc.context, placement.taken, doc.slug
    )
    if path in convention.records and not placement.path:
        convention = await learn(without=path)  # A record is not its own example.
    number = parse_record_number(path)

    related, older = await _resolve_relations(doc, record, tree, convention, path)
    text = AdrText(doc, record, convention, placement.style, number, related)

    change = _Change(tree)
    postponed = []
    for old, relation in older.items():
        mark = _MARK_FUNCTIONS[relation]
        done = _PARTICIPLES[relation]
        if record.status == "Accepted":
            edit = partial(
                mark,
                path=old,
                label=_choose_link_label(path, text.title, convention),
                target=build_relative_link(path, old),
            )
            await change.edit_file(old, edit, f"was not marked as {done}")
        elif not record.rejection:
            postponed.append(f"{format_code(old)} is marked as {done} once this is approved.")
    superseded = [old for old, relation in older.items() if relation == "supersedes" and old in change.files]
    for page in convention.indexes:
        listed = IndexEntry(path, doc.title, text.status, record.date)
        edit = partial(add_to_index, page=page, new=listed, records=convention.records, superseded=superseded)
        await change.edit_file(page, edit, "lists the records, and was not updated")

    heading = f"ADR: {doc.title}"
    if number is not None:
        heading = f"ADR {number}: {doc.title}"
    if not convention.records:
        change.files |= await edit_table_of_contents(tree, path, heading, "Decision records")

    written = text.write_file()
    shortfalls, faults = _find_shortfalls(doc, text, len(written.split()), convention, placement)
    return Rendered(
        path=path,
        heading=heading,
        markdown=written,
        files={path: written.replace("\n", convention.newline).encode(errors="replace"), **change.files},
        remarks=(*convention.remarks, *shortfalls, *change.remarks),
        on_approval=tuple(postponed),
        left_out=text.write_left_out(),
        notes=text.write_notes(),
        form=_describe_example(convention.example),
        faults=tuple(faults),
    )


async def _resolve_relations(
    doc: Adr, record: DocumentFacts, tree: Files | None, convention: Convention, path: str
) -> tuple[list[Related], dict[str, str]]:
    """Find the records that the ADR at `path` supersedes or amends.

    Returns how its text names each of them, and the relation by the path of each one that was found.
    """
    related = []
    older = {}
    for relation, name in doc.relations:
        old = await find_record(name, tree, convention)
        is_inherited = any(each.text == name and each.is_elsewhere for each in record.report.citations)
        if is_inherited or (tree is None and record.commit):  # It was looked for when the draft was checked.
            related.append(Related(relation, escape_markdown(name)))
        elif tree is None or old is None:
            related.append(Related(relation, f"{escape_markdown(name)} (unverified)"))
        elif old != path and old not in older:
            older[old] = relation
            outline = Outline(await read_text(tree, old), old)
            label = _choose_link_label(old, outline.markup.extract_text(outline.name or ""), convention)
            related.append(Related(relation, f"[{escape_markdown(label)}]({build_relative_link(old, path)})"))
    return related, older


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


def _choose_link_label(path: str, title: str, convention: Convention) -> str:
    """Choose the text of a link to a record. log4brains takes that for the record's slug."""
    if convention.tool == "log4brains" or not title:
        return get_record_stem(path)
    return title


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
