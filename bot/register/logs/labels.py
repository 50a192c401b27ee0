"""Take apart the words that open an entry, such as "D-004: Cache pages (2031-03-01)"."""

import re
from typing import NamedTuple

from bot.register.status_meaning import classify_status, is_status_statement

DATE = (
    r"\d{4}[-/.]\d\d[-/.]\d\d|\d{4}-[01]\d(?![\d-])|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|[A-Z][a-z]{2,8}\.? \d\d?,? \d{4}|\d\d? [A-Z][a-z]{2,8} \d{4}"
)
_GAP = r"(?:[*\])]{0,3}(?:[.:：)]\**(?: +|$)|：| +[-–—|·:]{1,2} +|[–—]| +|$))"
_DATED = rf"[\[(*]{{0,3}}(?:{DATE})(?:[ T]\d\d:\d\d|[a-z]\b| \([^()]{{1,30}}(?=\)[: ][ –—-]))?{_GAP}"
_WORD = r"(?i:d[eé]cisi[oó]n|decisão|entscheidung|решение|决策|決策|決定|결정)"
_LEAD = re.compile(
    rf"(?P<before>{_DATED})?"
    rf"(?:[\[*]{{0,3}}(?P<prefix>(?:{_WORD} ?|[A-Z]{{1,6}}(?:-[A-Z]{{1,12}}){{0,2}}[-_ ]?)?#?)"
    rf"(?P<digits>\d{{1,6}})(?P<minor>(?:[.-]\d{{1,4}}){{0,3}}[a-z]?)(?P<gap>{_GAP}))?"
    rf"(?P<after>{_DATED})?(?P<word>{_WORD}(?: ?[:：] *| [-–—] ))?"
)
_SURE_PREFIX = re.compile(rf"(?:D|DEC|DD|DR|A?DR?|{_WORD})[-_ ]?#?|#")
_TRAIL = re.compile(
    r"(?<! ) +(?:[*_]{0,2}[(\[](?P<enclosed>[^()]{3,80})[)\]][*_]{0,2}|[-–—|·] (?P<set_off>[^–—|·]{3,80}))$"
)
_LEADING_TAG = re.compile(r"\[([^\W\d][\w ]{2,20})\] +")
_HIDDEN = re.compile(r"</?a\b[^<>]{0,200}>|\{#[\w-]{1,100}\}")
_MAX_CHARACTERS = 500
_MAX_TITLE_CHARACTERS = 160


class Label(NamedTuple):
    """The words that open an entry. `lead` and `trail` stand around the title, and hold its number and date."""

    title: str
    lead: str = ""
    trail: str = ""
    prefix: str = ""
    """What its id has before the digits, such as `D-`."""
    digits: str = ""
    number: int | None = None
    """None also for an id with several numbers, such as 2.1."""
    date: str = ""
    status: str = ""
    says_decision: bool = False
    """Whether it starts with the word "Decision"."""

    @property
    def is_marked(self) -> bool:
        """Whether more than a plain number shows that it opens an entry."""
        return bool(self.prefix or self.date or self.says_decision or self.digits.startswith("0"))


def parse_label(text: str) -> Label:
    """Split a heading, or the opening of an item, into its id, date, title and status."""
    text = _HIDDEN.sub("", text[:_MAX_CHARACTERS]).strip()
    status = ""
    if re.match(r"(?:\S+ ){0,3}~~", text) and text.count("~~") == 2:
        status = "Retired"
        text = text.replace("~~", "")
    label = _read_lead(text)._replace(status=status)
    if (tag := _LEADING_TAG.match(label.title)) and _is_status_tag(tag[1]):
        label = label._replace(title=label.title[tag.end() :], status=tag[1])
    return _read_trail(_read_trail(label))


def _read_lead(text: str) -> Label:
    lead = _LEAD.match(text)
    assert lead
    digits = lead["digits"] or ""
    prefix = lead["prefix"] or ""
    end = lead.end()
    # "SHA-256 for digests" and "3 replicas" start with a number that is not the entry's.
    is_sure = digits.startswith("0") or lead["minor"] or _SURE_PREFIX.fullmatch(prefix)
    if digits and lead["gap"].isspace() and not is_sure:
        end = len(lead["before"] or "")
        digits = ""
        prefix = ""
    number = None
    if digits and not lead["minor"]:
        number = int(digits)
    date = re.search(DATE, text[:end])
    return Label(
        title=text[end:].strip(),
        lead=text[:end],
        prefix=prefix,
        digits=digits,
        number=number,
        date=date[0] if date else "",
        says_decision=bool(re.search(_WORD, text[:end])),
    )


def _read_trail(label: Label) -> Label:
    """Move a date or a status from the end of the title to where it belongs."""
    trail = _TRAIL.search(label.title)
    if trail is None:
        return label
    words = (trail["enclosed"] or trail["set_off"]).strip("*_ ")
    shorter = label._replace(title=label.title[: trail.start()])
    if re.fullmatch(DATE, words):
        return shorter._replace(date=words, trail=trail[0])
    if _is_status_tag(words):
        return shorter._replace(status=words)
    return label


def _is_status_tag(words: str) -> bool:
    """Whether some words beside a title are a status. In "Redis (removed in v2)" they tell of the work."""
    is_short = len(re.findall(r"[^\W\d]+", words)) == 1 or classify_status(words) == "superseded"
    return is_short and is_status_statement(words) and words.lower() not in ("review", "open", "void", "final")


def cut_to_title(text: str) -> str:
    """Take a title from running text: its bold opening, or else its first sentence."""
    text = " ".join(text[: _MAX_CHARACTERS * 2].split())
    if bold := re.match(r"\*\*(.{12,}?)\*\*", text):
        return bold[1]
    sentence = re.split(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)\.(?: |$)|。", text, maxsplit=1)[0].rstrip(":")
    if len(sentence) <= _MAX_TITLE_CHARACTERS:
        return sentence
    return sentence[:_MAX_TITLE_CHARACTERS].rsplit(" ", 1)[0] + "…"
