"""Write a record's line in an index, after the pattern of another record's line."""

import json
import posixpath
import re
from datetime import date
from typing import NamedTuple

from bot.register.dates import find_date
from bot.register.filenames import folder_of, number_of, stem_of
from bot.register.markups import markup_of
from bot.register.markups.markup import Markup
from bot.register.roles import role_of
from bot.register.status import meaning_of

_ITEM = re.compile(r"\s*(?:[-*+.]+|#\.|(?P<ordinal>\d+)\.) +")
_TOCTREE_ENTRY = re.compile(r"(?P<indent>\s*)(?:(?P<label>[^<>]+) <[^\s<>]+>|[\w./-]+)\s*")
_YAML_ENTRY = re.compile(r"(?P<indent>\s*- )(?:(?P<label>.+): +)?\S+\s*")
_TITLE_COLUMN = re.compile(r"title|name|decision|description|summary|topic|subject", re.IGNORECASE)


class Listed(NamedTuple):
    """What an index may say of a record."""

    path: str
    title: str
    status: str
    day: date


def line_like(line: str, old: str, new: Listed, page: str, head: list[str]) -> str | None:
    """The new record's line, or None if the line of the record `old` is no entry of a list, a table or a toctree."""
    markup = markup_of(page)
    pattern = _Pattern(old, new, page, markup)
    if not page.endswith(markup.suffixes):
        entry = _YAML_ENTRY.fullmatch(line)
        if entry is None or (target := pattern.target(line.split()[-1].strip("\"'"))) is None:
            return None
        if not entry["label"]:
            return entry["indent"] + target
        label = pattern.label(entry["label"].strip("\"'"))
        return f"{entry['indent']}{json.dumps(label, ensure_ascii=False)}: {target}"
    if head or line.startswith("|"):
        return pattern.row(line, head)
    if item := _ITEM.match(line):
        marker = item[0]
        if item["ordinal"] not in (None, "1"):
            marker = marker.replace(item["ordinal"], str(int(item["ordinal"]) + 1))
        text = pattern.linked(line[item.end() :], needs_title=True)
        return marker + text if text else None
    entry = _TOCTREE_ENTRY.fullmatch(line)
    if entry is None or (target := pattern.target(line.split()[-1].strip("<>"))) is None:
        return None
    if not entry["label"]:
        return entry["indent"] + target
    return f"{entry['indent']}{re.sub('[<>]', '', pattern.label(entry['label'])).lstrip(':. ')} <{target}>"


def with_status(line: str, path: str, status: str) -> str:
    """A table's row with another status. Any other line stays as it is."""
    cells = line.split("|")
    for at, cell in enumerate(cells):
        if len(cells) > 2 and stem_of(path) not in cell and _is_status(cell):
            cells[at] = _fitted(_cased(status, cell), cell)
    return "|".join(cells)


class _Pattern:
    """Rewrites the pieces of one record's line for another record."""

    def __init__(self, old: str, new: Listed, page: str, markup: Markup) -> None:
        self._old, self._new, self._page, self._markup = old, new, page, markup
        number = number_of(old)
        self._mark = re.compile(
            rf"(?P<before>\W?[A-Za-z_ -]{{0,30}}?#?)(?P<digits>0*{number})\b(?P<after>[\]).: –—-]*)"
        )

    def target(self, old_target: str) -> str | None:
        """The new record's address, written as the old one's is."""
        old, new = self._old, self._new.path
        if folder_of(old) == folder_of(new):
            before, after = stem_of(old), stem_of(new)
        else:
            start = posixpath.dirname(f"/{self._page}")
            before, after = (posixpath.relpath(f"/{folder_of(path)}/{stem_of(path)}", start) for path in (old, new))
        if before not in old_target:
            return None
        target = old_target.partition("#")[0].replace(before, after)
        old_suffix, new_suffix = posixpath.splitext(old)[1], posixpath.splitext(new)[1]
        return target.removesuffix(old_suffix) + new_suffix if target.endswith(old_suffix) else target

    def label(self, old_label: str) -> str:
        """The new record's name in plain words: its file's name, its number, its title or both, as the old one's is."""
        if stem_of(self._old) in old_label and " " not in old_label:
            return old_label.replace(stem_of(self._old), stem_of(self._new.path))
        mark = self._mark.match(old_label)
        if mark is None:
            return self._new.title
        width = len(mark["digits"]) if mark["digits"].startswith("0") else 1
        number = f"{mark['before']}{number_of(self._new.path) or 0:0{width}}{mark['after']}"
        return number + self._new.title if old_label[mark.end() :] else number

    def linked(self, text: str, *, needs_title: bool) -> str | None:
        """Rewrites text that holds a link to the old record. What described that record is dropped."""
        link = next((link for link in self._markup.links.finditer(text) if self.target(link["target"])), None)
        if link is None:
            return None
        before, after = text[: link.start()], text[link.end() :]
        if re.search(r"\w", before):
            if not self._mark.fullmatch(before.strip("*")):
                return None
            before = before.replace(before.strip("*"), self.label(before.strip("*")))
        old_label = self._markup.visible(link["label"] or "")
        label = self.label(old_label) if old_label else ""
        written = self._rewritten(link, label)
        closing, separator, rest = re.findall(r"^(\**)([\s:–—-]*)(.*)", after)[0]
        if _is_status(rest):
            closing += separator + re.sub(r"\w[\w ]*", _cased(self._new.status, rest), rest, count=1)
        elif rest and needs_title and self._new.title not in label:
            closing += separator + self._markup.plain(self._new.title)
        return f"{before}{written}{closing}"

    def _rewritten(self, link: re.Match[str], label: str) -> str:
        """The link in the form that it has, with the new record's label and target."""
        pieces = {"target": self.target(link["target"]) or ""}
        if label:
            escaped = self._markup.links.fullmatch(self._markup.link(label, "page"))
            pieces["label"] = escaped["label"] if escaped else re.sub(r"[^\w .,-]", "", label) + " "
        written = link[0]
        for group in sorted(pieces, key=link.start, reverse=True):
            start, end = link.start(group) - link.start(), link.end(group) - link.start()
            written = written[:start] + pieces[group] + written[end:]
        return written

    def row(self, line: str, head: list[str]) -> str | None:
        cells = re.split(r"(?<!\\)\|", line)
        links = {at: text for at, cell in enumerate(cells) if (text := self.linked(cell.strip(), needs_title=False))}
        if not links:
            return None
        title = self._markup.plain(self._new.title)
        has_title = any(self._new.title in self._markup.visible(text) for text in links.values())
        written = []
        for at, cell in enumerate(cells):
            old, column = cell.strip(), head[at] if at < len(head) else ""
            if at in links:
                text = links[at]
            elif len(old) < 25 and (day := find_date(old)):
                text = f"{self._new.day:{day.format}}"
            elif _is_status(old) or role_of(column) == "status":
                text = _cased(self._new.status, old)
            elif self._mark.fullmatch(old) or old == stem_of(self._old):
                text = self.label(old)
            elif old and not has_title and (_TITLE_COLUMN.search(column) or not head):
                text, has_title = title, True
            else:
                text = ""
            written.append(_fitted(text.replace("|", "\\|"), cell))
        return "|".join(written)


def _is_status(text: str) -> bool:
    return len(text.split()) <= 2 and meaning_of(text) != "unknown" and not re.search(r"\d", text)


def _cased(word: str, like: str) -> str:
    if like.islower():
        return word.lower()
    return word.upper() if like.isupper() else word[:1].upper() + word[1:]


def _fitted(text: str, cell: str) -> str:
    """A cell's new text, with the spaces that the old cell had around its own."""
    if not cell.startswith(" "):
        return f"{text} " if cell.endswith(" ") else text
    return f" {text} ".ljust(len(cell)) if cell.endswith("  ") else f" {text} ".replace("  ", " ")
