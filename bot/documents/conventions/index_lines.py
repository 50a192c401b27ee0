"""Write a record's line in an index, after the pattern of another record's line."""

import json
import posixpath
import re
from datetime import date
from typing import NamedTuple

from bot.documents.conventions.status_signs import NO_SIGNS, StatusSigns, remove_signs
from bot.register.dates import DateOrder, find_date
from bot.register.filenames import get_record_folder, get_record_stem, parse_record_number
from bot.register.markups import find_markup
from bot.register.markups.markup import Markup
from bot.register.roles import classify_heading
from bot.register.status_meaning import classify_status

_ITEM = re.compile(r"\s*(?:[-*+.]+|#\.|(?P<ordinal>\d+)\.) +")
_TOCTREE_ENTRY = re.compile(r"(?P<indent>\s*)(?:(?P<label>[^<>]+) <[^\s<>]+>|[\w./-]+)\s*")
_OWN_NUMBER = re.compile(r"(?P<before>(?:ADR[- ]?)?)(?P<digits>0?\d{1,3})(?P<after>[.:)] +)")
_TITLE_COLUMN = re.compile(r"title|name|decision|description|summary|topic|subject", re.IGNORECASE)


class IndexEntry(NamedTuple):
    """What an index may say of a record."""

    path: str
    title: str
    status: str
    day: date
    date_order: DateOrder = "day first"
    """How the index's other lines write a date such as 02/06/2024."""
    signs: StatusSigns = NO_SIGNS
    full_title: str = ""
    """The title as the record has it, with any number."""


def write_similar_line(line: str, old: str, new: IndexEntry, page: str, head: list[str]) -> str | None:
    """Write the new record's line after the pattern of `line`, which names the record `old`.

    Returns None if that line is no entry of a list, a table or a toctree. `head` holds a table's column names.
    """
    markup = find_markup(page)
    rewriter = _LineRewriter(old, new, page, markup)
    if not page.endswith(markup.suffixes):
        return rewriter.rewrite_yaml_entry(line)
    if head or line.startswith("|"):
        return rewriter.rewrite_row(line, head)
    if item := _ITEM.match(line):
        return rewriter.rewrite_list_item(item)
    return rewriter.rewrite_toctree_entry(line)


def read_line_statuses(line: str, path: str, signs: StatusSigns) -> list[str]:
    """Read the statuses that a record's line gives it, in a cell or by a sign."""
    cells = [cell for cell in line.split("|") if get_record_stem(path) not in cell]
    return [*map(classify_status, cells), *filter(None, map(signs.find_status, line.split()))]


def replace_line_status(line: str, path: str, status: str, signs: StatusSigns) -> str:
    """Give a record's line another status, if it has a cell or a sign for that."""
    cells = line.split("|")
    if len(cells) <= 2:
        return _replace_status_sign(line, status, signs)
    for at, cell in enumerate(cells):
        if get_record_stem(path) in cell:
            cells[at] = _replace_status_sign(cell, status, signs)
        elif _is_status(cell) or signs.find_status(cell):
            cells[at] = _pad_like_cell(_write_status_like(status, cell, signs), cell)
    return "|".join(cells)


def _replace_status_sign(text: str, status: str, signs: StatusSigns) -> str:
    """Replace the sign of a status in a text, and the word beside it. Any other sign stays."""
    pieces = re.split(r"(?<= )", text)
    at = next((at for at, piece in enumerate(pieces) if signs.find_status(piece)), None)
    if at is None:
        return text
    if re.fullmatch(r"\w+\s*", following := "".join(pieces[at + 1 :])) and _is_status(following):
        pieces[at + 1] = re.sub(r"\w+", _match_case(status, following), pieces[at + 1])
    return "".join(pieces[:at]) + signs.replace_sign("".join(pieces[at:]), status)


def _write_status_like(status: str, like: str, signs: StatusSigns) -> str:
    """Write a status as another is written: as a word, as a sign, or as both."""
    old_word = remove_signs(like).strip()
    word = _match_case(status, old_word)
    if old_word == like.strip():
        return word
    if old_word:
        return signs.add_sign(word)
    return signs.replace_sign(like.strip(), status) or word


class _LineRewriter:
    """Rewrites the pieces of one record's line for another record."""

    def __init__(self, old: str, new: IndexEntry, page: str, markup: Markup) -> None:
        self._old = old
        self._new = new
        self._page = page
        self._markup = markup
        number = parse_record_number(old)
        self._mark = re.compile(
            rf"(?P<before>\W?[A-Za-z_ -]{{0,30}}?#?)(?P<digits>0*{number})\b(?P<after>[\]).: –—-]*)"
        )

    def rewrite_yaml_entry(self, line: str) -> str | None:
        old_label, old_target = _parse_yaml_entry(line)
        target = self._rewrite_target(old_target)
        if target is None:
            return None
        bullet = line.partition("-")[0] + "- "
        if not old_label:
            return bullet + target
        return f"{bullet}{json.dumps(self._rewrite_label(old_label), ensure_ascii=False)}: {target}"

    def rewrite_list_item(self, item: re.Match[str]) -> str | None:
        """Rewrite the line whose bullet or ordinal `item` matched."""
        marker = item[0]
        if item["ordinal"] not in (None, "1"):
            marker = marker.replace(item["ordinal"], str(int(item["ordinal"]) + 1))
        text = self._rewrite_linked_text(item.string[item.end() :], needs_title=True)
        if not text:
            return None
        return marker + text

    def rewrite_toctree_entry(self, line: str) -> str | None:
        entry = _TOCTREE_ENTRY.fullmatch(line)
        if entry is None:
            return None
        target = self._rewrite_target(line.split()[-1].strip("<>"))
        if target is None:
            return None
        if not entry["label"]:
            return entry["indent"] + target
        label = re.sub("[<>]", "", self._rewrite_label(entry["label"])).lstrip(":. ")
        return f"{entry['indent']}{label} <{target}>"

    def _rewrite_target(self, old_target: str) -> str | None:
        """Write the new record's address as the old one's is. Returns None if this is not the old one's."""
        old = self._old
        new = self._new.path
        if get_record_folder(old) == get_record_folder(new):
            before = get_record_stem(old)
            after = get_record_stem(new)
        else:
            start = posixpath.dirname(f"/{self._page}")
            before = posixpath.relpath(f"/{get_record_folder(old)}/{get_record_stem(old)}", start)
            after = posixpath.relpath(f"/{get_record_folder(new)}/{get_record_stem(new)}", start)
        if before not in old_target:
            return None
        target = old_target.partition("#")[0].replace(before, after)
        old_suffix = posixpath.splitext(old)[1]
        if target.endswith(old_suffix):
            return target.removesuffix(old_suffix) + posixpath.splitext(new)[1]
        return target

    def _rewrite_label(self, old_label: str) -> str:
        """Name the new record as the old one is named: by its file's name, its number, its title or both."""
        if get_record_stem(self._old) in old_label and " " not in old_label:
            return old_label.replace(get_record_stem(self._old), get_record_stem(self._new.path))
        mark = self._mark.match(old_label) or _OWN_NUMBER.match(old_label)
        if mark is None:
            return self._new.title
        # An index may count for itself, as it does after a gap in the files' numbers.
        step = 1
        old_number = parse_record_number(self._old)
        if old_number is not None:
            step = (parse_record_number(self._new.path) or 0) - old_number
        width = 1
        if mark["digits"].startswith("0"):
            width = len(mark["digits"])
        number = f"{mark['before']}{int(mark['digits']) + step:0{width}}{mark['after']}"
        has_title = mark.end() < len(old_label)
        if has_title:
            return number + self._new.title
        return number

    def _rewrite_linked_text(self, text: str, *, needs_title: bool) -> str | None:
        """Rewrite text that holds a link to the old record. What described that record is dropped."""
        link = next((link for link in self._markup.links.finditer(text) if self._rewrite_target(link["target"])), None)
        if link is None:
            return None
        before = text[: link.start()]
        after = text[link.end() :]
        if re.search(r"\w", remove_signs(before)):
            if not self._mark.fullmatch(before.strip("*")):
                return None
            before = before.replace(before.strip("*"), self._rewrite_label(before.strip("*")))
        old_label = self._markup.extract_text(link["label"] or "")
        label = ""
        if old_label:
            label = self._rewrite_label(old_label)
        written = self._rewrite_link(link, label)
        closing, separator, rest = re.findall(r"^(\**)([\s:–—-]*)(.*)", after)[0]
        signs = self._new.signs
        before = _replace_status_sign(before, self._new.status, signs)
        if signs.find_status(rest):
            closing += separator + _write_status_like(self._new.status, rest, signs)
        elif _is_status(rest):
            status = _write_status_like(self._new.status, rest, signs)
            closing += separator + re.sub(r"\w[\w ]*", status, remove_signs(rest), count=1)
        elif rest and needs_title and self._new.title not in label:
            closing += separator + self._markup.escape_text(self._new.title)
        return f"{before}{written}{closing}"

    def _rewrite_link(self, link: re.Match[str], label: str) -> str:
        """Write the link in the form that it has, with the new record's label and target."""
        pieces = {"target": self._rewrite_target(link["target"]) or ""}
        if label:
            escaped = self._markup.links.fullmatch(self._markup.write_link(label, "page"))
            if escaped:
                pieces["label"] = escaped["label"]
            else:
                pieces["label"] = re.sub(r"[^\w .,-]", "", label) + " "
        written = link[0]
        for group in sorted(pieces, key=link.start, reverse=True):
            start = link.start(group) - link.start()
            end = link.end(group) - link.start()
            written = written[:start] + pieces[group] + written[end:]
        return written

    def rewrite_row(self, line: str, head: list[str]) -> str | None:
        """Rewrite a table's row cell by cell. A cell whose meaning is not known is left empty."""
        cells = re.split(r"(?<!\\)\|", line)
        links = {
            at: text
            for at, cell in enumerate(cells)
            if (text := self._rewrite_linked_text(cell.strip(), needs_title=False))
        }
        if not links:
            return None
        title = self._markup.escape_text(self._new.title)
        has_title = any(self._new.title in self._markup.extract_text(text) for text in links.values())
        written = []
        for at, cell in enumerate(cells):
            old = cell.strip()
            column = head[at] if at < len(head) else ""
            if at in links:
                text = links[at]
            elif len(old) < 25 and (day := find_date(old, self._new.date_order)):
                text = f"{self._new.day:{day.format}}"
            elif _is_status(old) or self._new.signs.find_status(old) or classify_heading(column) == "status":
                text = _write_status_like(self._new.status, old, self._new.signs)
            elif self._mark.fullmatch(old) or old == get_record_stem(self._old):
                text = self._rewrite_label(old)
            elif old and not has_title and (_TITLE_COLUMN.search(column) or not head):
                text = title
                has_title = True
            else:
                text = ""
            written.append(_pad_like_cell(text.replace("|", "\\|"), cell))
        return "|".join(written)


def _parse_yaml_entry(line: str) -> tuple[str, str]:
    """Read the label and the target of a line such as `- Title: page.md`. Both are empty if it is no such entry."""
    import yaml

    try:
        parsed = yaml.load(line, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return "", ""
    match parsed:
        case [str(target)]:
            return "", target
        case [dict(entry)] if len(entry) == 1:
            [(label, target)] = entry.items()
            if isinstance(target, str):
                return label, target
    return "", ""


def _is_status(text: str) -> bool:
    return len(text.split()) <= 2 and classify_status(text) != "unknown" and not re.search(r"\d", text)


def _match_case(word: str, like: str) -> str:
    if like.islower():
        return word.lower()
    if like.isupper():
        return word.upper()
    return word[:1].upper() + word[1:]


def _pad_like_cell(text: str, cell: str) -> str:
    """Give a cell's new text the spaces that the old cell had around its own."""
    if cell.startswith(" ") and cell.endswith("  "):
        return f" {text} ".ljust(len(cell))
    if cell.startswith(" "):
        return f" {text} ".replace("  ", " ")
    if cell.endswith(" "):
        return f"{text} "
    return text
