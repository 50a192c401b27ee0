"""Find the older records that an ADR supersedes or amends, and mark them."""

import posixpath
from collections.abc import Callable
from functools import partial

from bot.documents.adr.content import Adr
from bot.documents.adr.entry_status import mark_entry
from bot.documents.adr.status import mark_amended, mark_superseded
from bot.documents.adr.text import Related
from bot.documents.conventions.finding import Convention, find_record
from bot.documents.conventions.sites import is_in_sphinx_tree
from bot.documents.conventions.status_signs import NO_SIGNS, StatusSigns
from bot.documents.prose import build_relative_link, escape_markdown, format_code
from bot.documents.reading import list_files, read_text
from bot.documents.record import DocumentFacts
from bot.errors import Problem
from bot.register.filenames import get_record_stem
from bot.register.layout_records import parse_log_entries
from bot.register.layouts import find_layout
from bot.register.names import get_record_file, split_record_name
from bot.register.outline import Outline
from bot.repository.tree import Files

_PARTICIPLES = {"supersedes": "superseded", "amends": "amended"}


class FileChanges:
    """The files that change with a new record, and what could not be done to them."""

    def __init__(self, tree: Files | None) -> None:
        self._tree = tree
        self.files: dict[str, bytes] = {}
        self.remarks: list[str] = []
        self.postponed: list[str] = []
        """What approving the record will change."""

    async def edit_file(self, name: str, edit: Callable[[bytes], bytes], not_done: str) -> None:
        """Add an edited file to the change or, if it cannot be edited, a remark that says why."""
        assert self._tree
        path = get_record_file(name)
        try:
            self.files[path] = edit(self.files.get(path) or await self._tree.read(path))
        except Problem as problem:
            self.remarks.append(f"{format_code(name)} {not_done}: {str(problem).rstrip('.')}.")

    async def mark_older_records(
        self, older: dict[str, str], record: DocumentFacts, name: str, label: str, signs: StatusSigns = NO_SIGNS
    ) -> None:
        """Link each older record to the new one, `name`, once that is accepted."""
        for old, relation in older.items():
            done = _PARTICIPLES[relation]
            path, anchor = split_record_name(old)
            layout = find_layout(path)
            if record.rejection or (layout and layout.is_read_only):
                continue  # A spec tool's file stays as it is. The new record alone states the relation.
            if record.status != "Accepted":
                self.postponed.append(
                    f"{format_code(old)} stays as it is for now, and is marked as {done} once this is approved."
                )
                continue
            target = _build_record_link(name, path)
            if anchor:
                edit = partial(mark_entry, name=old, relation=relation, label=label, target=target)
            elif relation == "supersedes":
                edit = partial(mark_superseded, path=old, label=label, target=target, signs=signs)
            else:
                edit = partial(mark_amended, path=old, label=label, target=target)
            in_sphinx = is_in_sphinx_tree(posixpath.dirname(path), await list_files(self._tree))
            await self.edit_file(old, partial(edit, in_sphinx=in_sphinx), f"was not marked as {done}")


async def resolve_relations(
    doc: Adr, record: DocumentFacts, tree: Files | None, convention: Convention, own_name: str
) -> tuple[list[Related], dict[str, str]]:
    """Find the records that the ADR `own_name` supersedes or amends.

    Returns how its text names each of them, and the relation by the name of each one that was found.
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
        elif old != own_name and old not in older:
            older[old] = relation
            label = choose_link_label(old, await _read_title(tree, old), convention)
            target = _build_record_link(old, get_record_file(own_name))
            related.append(Related(relation, f"[{escape_markdown(label)}]({target})"))
    return related, older


def choose_link_label(path: str, title: str, convention: Convention) -> str:
    """Choose the text of a link to a record. log4brains takes that for the record's slug."""
    if convention.tool == "log4brains" or not title:
        return get_record_stem(path)
    return title.replace("`", "")


async def _read_title(tree: Files, name: str) -> str:
    path, anchor = split_record_name(name)
    text = await read_text(tree, path)
    if anchor:
        return next((entry.title for entry in parse_log_entries(path, text) if entry.anchor == anchor), anchor)
    outline = Outline(text, path)
    return outline.markup.extract_text(outline.name or "")


def _build_record_link(name: str, source: str) -> str:
    """Build the address by which the file `source` links to a record, which may be one of its own entries."""
    path, anchor = split_record_name(name)
    if anchor is None:
        return build_relative_link(path, source)
    if path == source:
        return f"#{anchor}"
    return f"{build_relative_link(path, source)}#{anchor}"
