"""What the register holds of one record, and how that is read from the record's text."""

import datetime
import re
from dataclasses import dataclass

from bot.register.dates import has_date
from bot.register.filenames import STATUS_FOLDERS, get_record_stem, parse_record_name, parse_record_number
from bot.register.markups.markup import Markup
from bot.register.outline import Outline
from bot.register.status import find_value_places, read_status_text
from bot.register.status_meaning import Status, classify_status

_GIST_CHARACTERS = 300
_MAX_NAMES = 30
_REVISIT = re.compile(r"^[-*_ ]*+Revisit(?: this)?[*_]*+:?[*_]*+ ++(\S.{0,500})", re.MULTILINE)
_LEFT_BLANK = re.compile(r"n/?a|none|tbd|nobody yet|-*|\{.*\}|\([^()]*\)|list everyone.*", re.IGNORECASE)
_DECIDED_BY = re.compile(r"^Decided by (.{1,500}?)(?:[.;](?: |\r?$)|\r?$)", re.MULTILINE)


@dataclass(frozen=True)
class RecordEntry:
    """What is known of one decision record. The four relations hold the names of other records."""

    path: str
    folder: str
    """The folder of records that it belongs to. It may lie in a category below that."""
    number: int | None
    title: str
    status: Status = "unknown"
    status_text: str = ""
    """The record's own words for its status."""
    date: datetime.date | None = None
    date_text: str = ""
    """The words that hold its date. Reading them may need the order of day and month in its folder."""
    deciders: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    amends: tuple[str, ...] = ()
    amended_by: tuple[str, ...] = ()
    gist: str = ""
    """The opening of the decision, as plain text."""
    cites: tuple[str, ...] = ()
    """The files and folders of code that it names. Some may be gone."""
    revisit: str = ""
    """When to look at the decision again, in the record's words: a date or a condition."""
    revisit_on: datetime.date | None = None
    problem: str | None = None
    """Why the file could not be read."""
    anchor: str | None = None
    """What tells it from the other entries of its file. None for a record that is a whole file."""
    lines: range | None = None
    """The lines of its file that such an entry takes, counted from 0."""
    header: str = ""
    """For such an entry, its fields and relations, written as the header of an ordinary record in Markdown."""
    is_read_only: bool = False
    """Whether it belongs to a spec tool. Codeplot never edits those, and ranks them below the others."""
    needs_status: bool = False
    """Whether it is a proposal, such as a PEP, which is in force only if it says so."""
    source: str | None = None
    """The name of the inherited repository that holds it, and in which its `path` is. None for a local record."""

    @property
    def name(self) -> str:
        """What names the record everywhere: its path, with any `#anchor` after it and any `source:` before it."""
        name = self.path
        if self.anchor is not None:
            name = f"{name}#{self.anchor}"
        if self.source is not None:
            name = f"{self.source}:{name}"
        return name

    @property
    def in_force(self) -> bool:
        """Whether the decision applies. Many records state no status, and those count as accepted."""
        states_none = self.status == "unknown" and not self.status_text and not self.needs_status
        return (self.status == "accepted" or states_none) and self.problem is None

    @property
    def has_unreadable_status(self) -> bool:
        """Whether it states a status, and Codeplot cannot tell what that means."""
        return self.status == "unknown" and bool(self.status_text)


def read_entry(path: str, folder: str, outline: Outline, text: str) -> RecordEntry:
    """Read what a record says of itself. Its title still has its number, and dates and relations are left out."""
    status_text = read_status_text(outline) or read_status_folder(path)
    revisit = _read_value("revisit", outline)
    if not revisit and "Revisit" in text and (sentence := _REVISIT.search(text)):
        revisit = outline.markup.extract_text(sentence[1])
    title = outline.markup.extract_text((outline.name or "")[:500])
    if _LEFT_BLANK.fullmatch(title):
        title = build_title_from_path(path)
    return RecordEntry(
        path=path,
        folder=folder,
        number=parse_record_number(path),
        title=title,
        status=classify_status(status_text),
        status_text=status_text,
        date_text=_find_date_text(path, outline, status_text),
        deciders=_read_deciders(outline, text),
        gist=read_gist(outline),
        revisit=revisit,
    )


def build_title_from_path(path: str) -> str:
    """Make a title of a file's name, for a record that has none."""
    name = parse_record_name(path)
    words = get_record_stem(path)
    if name and name["slug"]:
        words = re.sub(r"[-_]+", " ", name["slug"])
    return words[:1].upper() + words[1:]


def _read_value(role: str, outline: Outline) -> str:
    """Read the first value that a record gives for a role, as plain text."""
    values = (outline.markup.extract_text(place.text[:500]).strip("\"'") for place in find_value_places(role, outline))
    return next(filter(None, values), "")


def read_status_folder(path: str) -> str:
    """Read the status that a record has from being filed in a folder such as `rejected/`."""
    return next((name.capitalize() for name in path.split("/")[-3:-1] if name.lower() in STATUS_FOLDERS), "")


def _find_date_text(path: str, outline: Outline, status_text: str) -> str:
    """Find a record's date in its date field, its status, its file's name or its changelog, in that order."""
    name = parse_record_name(path)
    in_name = ""
    if name and name["date"]:
        in_name = re.sub(r"(\d{4})-?(\d\d)-?", r"\1-\2-", name["date"])
    texts = [_read_value("date", outline), status_text, in_name]
    if changelog := outline.find_section("changelog"):
        texts.append(outline.read_section(changelog)[:500])
    return next(filter(has_date, texts), "")


def _read_deciders(outline: Outline, text: str) -> tuple[str, ...]:
    """Read who is named as a decider, or else as an approver, or else as an author."""
    stated = _read_people("deciders", outline)
    if not stated and "Decided by " in text and (sentence := _DECIDED_BY.search(text)):
        stated = outline.markup.extract_text(sentence[1])
    stated = stated or _read_people("approvers", outline) or _read_people("owner", outline)
    names = (name.strip(" \"'[]") for name in re.split(r"[,;]| and | & ", stated))
    return tuple(name for name in names if not _LEFT_BLANK.fullmatch(name))[:_MAX_NAMES]


def _read_people(role: str, outline: Outline) -> str:
    """Read a field's value, with the items of a list that it starts or that stands under it."""
    places = find_value_places(role, outline)
    if not places:
        return ""
    place = places[0]
    is_item = outline.lines[place.line][: place.column].strip() in ("-", "*", "+")
    item_pattern = r"\s+[-*+] +(.{1,200})"  # Under a field, only indented items are its own.
    if is_item or place.line < outline.front_matter_end:
        item_pattern = r"\s*[-*+] +(.{1,200})"
    names = [place.text[:500]]
    for line in outline.lines[place.line + 1 : place.line + _MAX_NAMES]:
        item = re.match(item_pattern, line)
        if item is None:
            break
        names.append(item[1])
    return outline.markup.extract_text(", ".join(filter(None, names)))


def read_gist(outline: Outline) -> str:
    """Read the opening words of the decision or, without one, of the first section that has a sentence."""
    sections = [outline.find_section(role) for role in ("decision", "summary", "context")]
    first = [section for section in outline.sections[:4] if section != outline.find_section("status")]
    for section in filter(None, [*sections, *first, outline.title]):
        opening = "".join(outline.lines[section.body : min(section.end, section.body + 12)])
        words = extract_gist(opening, outline.markup)
        if " " in words or words.endswith((".", "。", "…")):  # One bare word is a picture's caption.
            return words
    return ""


def extract_gist(text: str, markup: Markup) -> str:
    """Extract a text's opening words, as plain text on one line."""
    words = markup.extract_text(text[: _GIST_CHARACTERS * 2])
    if len(words) <= _GIST_CHARACTERS:
        return words
    return words[:_GIST_CHARACTERS].rsplit(" ", 1)[0] + "…"
