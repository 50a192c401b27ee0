"""Find the pages that list a folder's records, and give a new record its line in each."""

import posixpath
import re
from collections.abc import Sequence

from bot.documents.conventions.folders import list_folders_up_to_root
from bot.documents.conventions.index_lines import (
    IndexEntry,
    read_line_statuses,
    replace_line_status,
    write_similar_line,
)
from bot.documents.conventions.status_signs import read_status_signs
from bot.documents.editing import edit_text_file
from bot.documents.prose import build_relative_link
from bot.documents.reading import read_text
from bot.errors import Problem
from bot.register.dates import learn_date_order
from bot.register.filenames import get_record_folder, get_record_stem, is_front_page, is_template, parse_record_name
from bot.register.markups import SUFFIXES
from bot.register.outline import Outline, Section
from bot.register.status_meaning import classify_status
from bot.repository.tree import Files, is_within

_NAVIGATION = ("SUMMARY.md", "_sidebar.md", "nav.adoc", "mkdocs.yml", "mkdocs.yaml", ".pages")
_GENERATED = re.compile(
    r"auto-?generated|automatically generated|generated (?:by|with|from|automatically)|do not (?:edit|modify)"
    r"|<!-- *adrlog\b|> *(?:\S*/)?(?:README|index)\.\w+",
    re.IGNORECASE,
)
_BARE_ENTRY = re.compile(r""" *[-*+] +(?:\[.*\]\(\S+\)|".*": \S+)|\s*[\w./-]+""")
_CONTENTS_HEADING = re.compile(r"(?:(?:table of )?contents|index|(?:list of )?(?:ADRs|records)):?", re.IGNORECASE)
_PARTIALS = re.compile(r"(?:(?P<level>.*?)/)??_?(?:partials|includes|snippets)/.+")
_ABOUT_RECORDS = re.compile(r"adr|decision|rfc|nav", re.IGNORECASE)
_MAX_PAGES = 20


async def find_indexes(tree: Files, files: list[str], home: str, folder: str, records: list[str]) -> list[str]:
    """Find the pages in and above `folder` that name most of the records, or have a table of contents for them.

    The partials that those pages may include count too. One link in prose may be an example.
    """
    above = list_folders_up_to_root(folder)
    known = set(records)
    pages = [
        path for path in files if posixpath.dirname(path) in above and path not in known and _may_be_index(path, home)
    ]
    indexes = []
    pages = sorted(pages, key=len, reverse=True)[:_MAX_PAGES]
    for page in dict.fromkeys([*pages, *_list_partials(files, above, known)]):
        is_inside = is_within(page, home)
        covered = [path for path in records if not is_inside or is_within(path, posixpath.dirname(page))]
        is_own_front_page = bool(home) and posixpath.dirname(page) == home and is_front_page(page)
        if not covered and not is_own_front_page:
            continue
        text = await read_text(tree, page)
        named = sum(get_record_stem(path) in text for path in covered)
        names_most = 2 * named > len(covered) and (is_inside or named > 1 or _is_listed_as_entry(covered, text))
        if names_most or (is_own_front_page and _has_contents_for(records, Outline(text, page))):
            indexes.append(page)
    return indexes


def _list_partials(files: list[str], levels: Sequence[str], records: set[str]) -> list[str]:
    """List the pieces of pages that are kept in these folders, as in Antora's `partials`, likeliest first."""
    partials = [
        path
        for path in files
        if path.endswith(SUFFIXES) and (found := _PARTIALS.fullmatch(path)) and (found["level"] or "") in levels
        if path not in records and not is_template(path)
    ]
    return sorted(partials, key=lambda path: not _ABOUT_RECORDS.search(posixpath.basename(path)))[:_MAX_PAGES]


def _list_contents_sections(page: Outline) -> list[Section]:
    return [section for section in page.sections if _CONTENTS_HEADING.fullmatch(section.name)]


def _has_contents_for(records: list[str], page: Outline) -> bool:
    """Whether a page has a table of contents that is still empty, or that lists some of the records."""
    bodies = (page.lines[section.body : section.end] for section in _list_contents_sections(page))
    return any(not "".join(body).strip() or _find_lines_naming(records, body) for body in bodies)


def _start_contents(outline: Outline, page: str, new: IndexEntry, records: Sequence[str], newline: str) -> str:
    """Write the first line of an empty table of contents. Raises Problem if the page is no such index."""
    lines = outline.lines
    for section in _list_contents_sections(outline):
        if "".join(lines[section.body : section.end]).strip() or _find_lines_naming(records, lines):
            continue
        link = outline.markup.write_link(new.full_title or new.title, build_relative_link(new.path, page))
        above = "".join(lines[: section.body]).rstrip("\r\n")
        below = "".join(lines[section.end :])
        if below:
            below = newline + below
        return f"{above}{newline}{newline}{outline.markup.bullet} {link}{newline}{below}"
    raise Problem("I could not tell where its line belongs. Add it by hand")


def _is_listed_as_entry(records: list[str], text: str) -> bool:
    """Whether a line holds a record's entry in a table of contents and nothing more, as a first record is given."""
    lines = text.splitlines()
    return any(_BARE_ENTRY.fullmatch(lines[at][:500]) for _, at in _find_lines_naming(records, lines))


def is_generated(line: str) -> bool:
    """Whether a line says that a tool writes its page."""
    return bool(_GENERATED.search(line[:500]))


def is_generated_index(text: str, records: Sequence[str]) -> bool:
    """Whether an index says that a tool writes it. The same words in a record's title do not."""
    return any(is_generated(line) and not _find_lines_naming(records, [line]) for line in text.splitlines())


def _may_be_index(path: str, home: str) -> bool:
    if posixpath.basename(path) in _NAVIGATION:
        return True
    is_page = path.endswith(SUFFIXES) and not is_template(path) and not parse_record_name(path)
    return is_page and (is_front_page(path) or posixpath.dirname(path) == home or posixpath.splitext(path)[0] == home)


def add_to_index(data: bytes, page: str, new: IndexEntry, records: Sequence[str], superseded: Sequence[str]) -> bytes:
    """Add a new record's line to an index, and update the statuses in it. Raises Problem if it must be left alone."""
    return edit_text_file(
        data, lambda text, newline: _add_to_index_text(Outline(text, page), page, new, records, superseded, newline)
    )


def _add_to_index_text(
    outline: Outline, page: str, new: IndexEntry, records: Sequence[str], superseded: Sequence[str], newline: str
) -> str:
    lines = outline.lines
    signs = read_status_signs(lines)
    signs = signs.model_copy(update={"by_status": new.signs.by_status | signs.by_status})
    for path, at in _find_lines_naming(superseded, lines):
        lines[at] = replace_line_status(lines[at], path, "Superseded", signs)
    if listed := _find_lines_naming([new.path], lines):
        # It was merged as a proposal, and may have been decided since. Any other status is a person's, and stays.
        for _, at in listed:
            statuses = read_line_statuses(lines[at], new.path, signs)
            if classify_status(new.status) != "proposed" and "proposed" in statuses:
                lines[at] = replace_line_status(lines[at], new.path, new.status, signs)
        return "".join(lines)
    new = new._replace(date_order=learn_date_order(lines) or new.date_order, signs=signs)
    age = {path: at for at, path in enumerate(records)}
    found = [
        (path, at)
        for path, at in _find_lines_naming(records, lines)
        if _is_suitable_heading(_find_heading_above(outline, at), new)
    ]
    # The newest record of the same category is the one to stand beside.
    found.sort(key=lambda line: (get_record_folder(line[0]) == get_record_folder(new.path), age[line[0]]), reverse=True)
    for path, at in found:
        written = write_similar_line(lines[at].rstrip("\r\n"), path, new, page, _read_table_head(outline, at))
        if written is None:
            continue
        others = [line for other, line in found if age[other] < age[path] and abs(line - at) <= 2]
        is_newest_first = bool(others) and min(others) > at
        place = at
        if not is_newest_first:
            place = _find_end_of_item(lines, at)
        if place > 0:
            lines[place - 1] = lines[place - 1].rstrip("\r\n") + newline
        lines.insert(place, written + newline)
        return "".join(lines)
    return _start_contents(outline, page, new, records, newline)


def _find_lines_naming(records: Sequence[str], lines: list[str]) -> list[tuple[str, int]]:
    """Find each line that names a record. Returns the first record that it names, and the line's number."""
    by_stem = {get_record_stem(path): path for path in records}
    found = []
    for at, line in enumerate(lines):
        words = re.findall(r"[\w.-]+", line[:2000])
        stems = (stem for word in words for stem in (word, posixpath.splitext(word)[0]) if stem in by_stem)
        if stem := next(stems, None):
            found.append((by_stem[stem], at))
    return found


def _find_heading_above(outline: Outline, line: int) -> str:
    return next((heading.name for heading in reversed(outline.headings) if heading.start < line), "")


def _is_suitable_heading(heading: str, new: IndexEntry) -> bool:
    """Whether a record may be listed under a heading. In an index grouped by status, "Rejected" takes no others."""
    return classify_status(heading) in ("unknown", classify_status(new.status))


def _read_table_head(outline: Outline, line: int) -> list[str]:
    while line > 0 and "|" in outline.lines[line - 1]:
        line -= 1
    if not outline.is_table_head(line):
        return []
    return outline.lines[line].split("|")


def _find_end_of_item(lines: list[str], at: int) -> int:
    """Find the line after an entry and whatever is nested under it."""
    end = at + 1
    while end < len(lines) and lines[end].strip() and _measure_depth(lines[end]) > _measure_depth(lines[at]):
        end += 1
    return end


def _measure_depth(line: str) -> tuple[int, int]:
    """Measure how deep a line is nested: by its indent, and then by AsciiDoc's repeated bullet, as in `***`."""
    indent = len(line) - len(line.lstrip())
    if bullet := re.match(r"\s*(\*+) ", line):
        return indent, len(bullet[1])
    return indent, 1
