"""Make the change that adds a decision to a one-file log."""

from dataclasses import replace

from bot.documents.adr.content import Adr
from bot.documents.adr.logs.entry_text import EntryContent, write_entry
from bot.documents.adr.logs.inserting import insert_entry
from bot.documents.adr.relating import FileChanges, resolve_relations
from bot.documents.adr.text import AdrText, Related
from bot.documents.conventions.finding import Convention
from bot.documents.conventions.log_form import LogForm, learn_log_form
from bot.documents.editing import edit_text_file
from bot.documents.placement import Placement, Rendered
from bot.documents.prose import escape_markdown
from bot.documents.reading import read_text
from bot.documents.record import DocumentFacts
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.layout_records import parse_log_entries
from bot.register.logs.fields import HEADER_ROLES
from bot.register.logs.log_entry import LogEntry
from bot.register.names import build_anchor, find_by_anchor, parse_anchor_number, split_record_name
from bot.repository.tree import Files

_COMPARED_LETTERS = 60


async def write_log_entry(
    doc: Adr, record: DocumentFacts, tree: Files, placement: Placement, convention: Convention
) -> Rendered:
    """Write an ADR as an entry of the convention's log. Whatever an entry has no room for goes to the pull request."""
    path = convention.log
    assert path
    form = await run_on_heavy_thread(learn_log_form, path, await read_text(tree, path))
    assert form
    earlier = await run_on_heavy_thread(_find_earlier_version, form, doc, placement)
    number = _choose_number(form, earlier, placement)
    own_name = f"{path}#{earlier.anchor}" if earlier else path
    related, older = await resolve_relations(doc, record, tree, convention, own_name)
    text = AdrText(doc, record, convention, "house", number, related)
    content = _gather_content(form, text, convention, record, related)
    title = convention.writer.convert_line(escape_markdown(doc.title.rstrip(".")))
    content = replace(content, title=title, number=number)
    written = write_entry(form, content, convention.writer)
    inserted = await run_on_heavy_thread(insert_entry, form, written, content, earlier, text.status)
    name = f"{path}#{inserted.anchor}"

    changes = FileChanges(tree)
    changes.files[path] = edit_text_file(await tree.read(path), lambda _text, _newline: inserted.text)
    await changes.mark_older_records(older, record, name, doc.title)
    left_out = text.write_left_out()
    if form.newest.form != "heading":
        left_out = (*content.sections, *left_out)
    return Rendered(
        path=name,
        heading=f"ADR: {doc.title}" if number is None else f"ADR {number}: {doc.title}",
        markdown=written,
        files=changes.files,
        remarks=tuple(changes.remarks),
        on_approval=tuple(changes.postponed),
        left_out=left_out,
        notes=text.write_notes(),
        form="like the log's other entries",
    )


def _find_earlier_version(form: LogForm, doc: Adr, placement: Placement) -> LogEntry | None:
    """Find this decision in the log: by the name that it was published under, or by its title and first words."""
    entries = parse_log_entries(form.path, "".join(form.log.outline.lines))
    anchor = split_record_name(placement.path or "")[1]
    found = find_by_anchor(entries, anchor or build_anchor(doc.title))
    if found is None or found.name in placement.taken:
        return None
    entry = next(each for each in form.entries if each.anchor == found.anchor)
    own_words = _extract_letters("".join(form.log.lines[entry.lines.start : entry.lines.stop]))
    if anchor or _extract_letters(doc.decision_text)[:_COMPARED_LETTERS] in own_words:
        return entry
    return None


def _extract_letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _choose_number(form: LogForm, earlier: LogEntry | None, placement: Placement) -> int | None:
    """Keep the number that the entry has in the log or on its branch, and else take the next free one."""
    if earlier:
        return earlier.label.number
    free = form.find_next_number(placement.taken)
    anchor = split_record_name(placement.path or "")[1]
    if free is not None and anchor:
        return parse_anchor_number(anchor) or free
    return free


def _gather_content(
    form: LogForm, text: AdrText, convention: Convention, record: DocumentFacts, related: list[Related]
) -> EntryContent:
    """Sort an ADR's text under the log's labels. Its title and number are left to the caller."""
    fields = form.list_fields()
    roles = {field.role for field in fields}
    values = {field.name: text.write_value(field.role or "") for field in fields if field.role in HEADER_ROLES}
    opening: list[str] = []
    sections = []
    for part, body in text.list_sections():
        if any(field.name == part.heading and field.role != "title" for field in fields):
            values[part.heading] = body
        elif part.role == "decision":
            opening.insert(0, body)
        elif part.role == "context":
            opening.append(body)
        else:
            sections.append((part.heading, body))
    needed = [relation for relation, _ in related]
    # An entry that states no status is in force, unless it stands under a heading such as "Deferred".
    if record.status != "Accepted" or form.newest.group.status not in ("", "Accepted"):
        needed.insert(0, "status")
    if form.newest.form != "heading":
        needed.append("revisit")
    statements = [(role.capitalize(), text.write_value(role)) for role in dict.fromkeys(needed) if role not in roles]
    return EntryContent(
        title="",
        number=None,
        date=f"{record.date:{convention.layout.date_format}}",
        values=values,
        opening=opening,
        statements=[(name, words) for name, words in statements if words],
        sections=sections,
    )
