"""Mark an entry of a log as superseded or amended, and leave the other entries as they are."""

from bot.documents.adr.status import build_superseded_status
from bot.documents.conventions.log_form import learn_log_form
from bot.documents.conventions.status_signs import StatusSigns
from bot.documents.editing import edit_text_file
from bot.errors import Problem
from bot.register.logs.items import ITEM_MARKER
from bot.register.logs.log_entry import LogEntry
from bot.register.markups import find_markup
from bot.register.names import split_record_name


def mark_entry(data: bytes, name: str, relation: str, label: str, target: str, *, in_sphinx: bool = False) -> bytes:
    """Link the entry `name` to the record that `supersedes` or `amends` it. Raises Problem if it is not there."""
    path, anchor = split_record_name(name)
    link = find_markup(path, in_sphinx=in_sphinx).write_link(label, target)

    def mark(text: str, newline: str) -> str:
        form = learn_log_form(path, text)
        entry = next((each for each in form.entries if each.anchor == anchor), None) if form else None
        if form is None or entry is None:
            raise Problem("it is no entry of a log that I may edit")
        lines = list(form.log.outline.lines)
        if any(link in line and "uperseded" in line for line in lines[entry.lines.start : entry.lines.stop]):
            return text
        if relation == "supersedes":
            _write_superseded(lines, entry, link, form.build_layout().status_signs, newline)
        elif f"Amended by {link}" not in "".join(lines[entry.lines.start : entry.lines.stop]):
            _add_sentence(lines, entry, f"Amended by {link}.", newline)
        return "".join(lines)

    return edit_text_file(data, mark)


def _write_superseded(lines: list[str], entry: LogEntry, link: str, signs: StatusSigns, newline: str) -> None:
    status = entry.find_field("status")
    if status is None and entry.heading:
        lines[entry.heading.body - 1] = lines[entry.heading.body - 1].rstrip("\r\n") + newline
        following = "".join(lines[entry.heading.body : entry.heading.body + 1])
        gap = newline if following.strip() else ""
        lines.insert(entry.heading.body, f"{newline}**Status:** Superseded by {link}{newline}{gap}")
    elif status is None:
        _add_sentence(lines, entry, f"Status: Superseded by {link}.", newline)
    else:
        old = status.value
        if status.opening.count("**") % 2:  # The bold that the label opens ends after the value.
            old = old.rstrip("*")
        new = build_superseded_status(old, link, signs)
        if entry.form == "row":
            new = new.replace("|", "\\|")
        line = lines[status.line]
        before = line[: status.column]
        if before.endswith((":", "*")) and not old:
            before += " "
        lines[status.line] = before + new + line[status.column + len(old) :]


def _add_sentence(lines: list[str], entry: LogEntry, sentence: str, newline: str) -> None:
    """Add a sentence at the end of an entry or, in a row, at the end of its reasons."""
    last = entry.lines.stop - 1
    if entry.form == "row":
        cell = entry.find_field("reason") or entry.find_field("context") or entry.find_field("title")
        assert cell
        words = ". ".join(filter(None, [cell.value.rstrip("."), sentence.replace("|", "\\|")]))
        lines[last] = lines[last][: cell.column] + words + lines[last][cell.column + len(cell.value) :]
        return
    gap = newline
    if entry.form == "item":
        marker = ITEM_MARKER.match(lines[entry.lines.start])
        gap = " " * len(marker[0]) if marker else ""
    lines[last] = lines[last].rstrip("\r\n") + newline + gap + sentence + newline
