"""Put a new entry into its log, or in the place of its earlier version."""

import re
from typing import NamedTuple

from bot.documents.adr.logs.entry_text import EntryContent, renew_id_and_date
from bot.documents.conventions.log_form import LogForm, learn_log_form
from bot.errors import Problem
from bot.register.logs.labels import Label
from bot.register.logs.log_entry import LogEntry
from bot.register.logs.rows import split_cells
from bot.register.status_meaning import is_status_statement


class Inserted(NamedTuple):
    text: str
    """The whole log."""
    anchor: str


def insert_entry(form: LogForm, written: str, content: EntryContent, earlier: LogEntry | None, status: str) -> Inserted:
    """Add an entry to the log's text. Raises Problem if the log would then not read back as it should."""
    lines = list(form.log.outline.lines)
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    if earlier:
        span = earlier.lines
        before = after = ""
    else:
        line, before, after = _choose_place(form, content)
        span = range(line, line)
    if span.start and not lines[span.start - 1].endswith(("\n", "\r")):
        lines[span.start - 1] += newline
    lines[span.start : span.stop] = [(before + written + after).replace("\n", newline)]
    anchor = _read_back_anchor(form, "".join(lines), span.start + before.count("\n"), is_new=earlier is None)
    if earlier is None and (at := _find_index_line(form)) is not None:
        line_in_index = _write_index_line(form, lines[at], content, anchor, status)
        lines.insert(at + (not form.is_newest_first), line_in_index)
    return Inserted("".join(lines), anchor)


def _choose_place(form: LogForm, content: EntryContent) -> tuple[int, str, str]:
    """Choose the line at which a new entry goes, and what is to stand before and after it."""
    gap = form.find_gap()
    neighbour = form.newest
    if content.number is not None:  # A higher number may have been merged first.
        lower = [entry for entry in form.peers if (entry.label.number or 0) < content.number]
        neighbour = lower[-1] if lower else neighbour
    dated = neighbour.group.dated_heading
    if dated and neighbour.group.date != content.date:
        name = renew_id_and_date(neighbour.group.date, Label(""), None, content.date)
        heading = form.log.outline.markup.write_heading(name, dated.level, dated.style)
        opening = f"{heading}\n\n{_copy_table_head(form, neighbour)}"
        if form.is_newest_first:
            return dated.start, opening, "\n"
        return neighbour.lines.stop, f"\n{opening}", ""
    if form.is_newest_first:
        return neighbour.lines.start, "", gap
    return neighbour.lines.stop, gap, ""


def _copy_table_head(form: LogForm, entry: LogEntry) -> str:
    if entry.form != "row":
        return ""
    start = entry.lines.start
    while start and "|" in form.log.lines[start - 1]:
        start -= 1
    return "".join(form.log.lines[start : start + 2]).replace("\r", "")


def _read_back_anchor(form: LogForm, text: str, line: int, *, is_new: bool) -> str:
    """Read the anchor of the entry that starts on a line, and make sure that it hides no other and is only one."""
    after = learn_log_form(form.path, text)
    entries = after.entries if after else []
    anchor = next((entry.anchor for entry in entries if entry.lines.start == line), None)
    if anchor is None or len(entries) != len(form.entries) + is_new:
        raise Problem(
            f"This would not read as one entry of `{form.path}`. Give it a title that states the decision, and write "
            "it in plain paragraphs, with no sub-headings and no list of dated or numbered decisions."
        )
    return anchor


def _find_index_line(form: LogForm) -> int | None:
    """Find the newest entry's line in the list or table of contents above the entries, if the log has one."""
    newest = form.newest
    if newest.form != "heading":
        return None
    title = newest.label.title
    for at, line in enumerate(form.log.lines[: form.entries[0].lines.start]):
        if re.match(r"\s*(?:[-*+|]|\d+\.) ?", line) and (f"(#{newest.anchor})" in line or title in line):
            return at
    return None


def _write_index_line(form: LogForm, like: str, content: EntryContent, anchor: str, status: str) -> str:
    """Write the new entry's line after that of the newest. A cell that only a person can fill is left empty."""
    label = form.newest.label

    def renew(text: str) -> str:
        pieces = re.split(rf"(\(#[^()]*\)|{re.escape(label.title)})", text)
        for at, piece in enumerate(pieces):
            if at % 2 == 0:
                pieces[at] = renew_id_and_date(piece, label, content.number, content.date)
            elif piece == label.title:
                pieces[at] = content.title.replace("|", "\\|")
            else:
                pieces[at] = f"(#{anchor})"
        return "".join(pieces)

    if not like.lstrip().startswith("|"):
        return renew(like)
    cells = []
    for _, text in split_cells(like):
        if is_status_statement(text):
            cells.append(status)
        elif renew(text) != text or text == content.date:
            cells.append(renew(text))
        else:
            cells.append("")
    return f"| {' | '.join(cells)} |{like[len(like.rstrip()) :]}"
