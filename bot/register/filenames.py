"""Recognise records and templates by their file names, and take those names apart."""

import posixpath
import re

from bot.register.markups import SUFFIXES

STATUS_FOLDERS = ("proposed", "draft", "rejected", "declined", "withdrawn", "deprecated", "obsolete", "superseded")

_SUFFIX = "|".join(map(re.escape, SUFFIXES))
_PREFIX = (
    r"(?:[A-Z]{2,6}(?:[-_][A-Za-z]{1,20}){0,3}|(?i:(?:[a-z]{2,12}[-_])?(?:m?adr|dr|decision|rfc|prd)))[-_ ]?"
    r"|[a-z]{2,5}[-_](?=0\d\d)"
)
_RECORD = re.compile(
    rf"(?P<prefix>{_PREFIX})?"
    r"(?:(?P<date>(?:19|20)\d\d(?P<dash>-?)[01]\d(?P=dash)[0-3]\d)|(?P<number>\d{1,6})(?:(?<=\d{3})[a-z](?=[-_]))?)"
    rf"(?:(?P<separator>[-_. ]+)(?P<slug>[^/]+))?(?P<page>/[^/]+)?(?P<suffix>{_SUFFIX})"
)
# In other languages the word may also begin a real title, such as "modelo de datos", so little may follow it.
_TEMPLATE_WORD = (
    r"template(?:[-_]\w+)?"
    r"|(?:plantilla|vorlage|mod[eè]le|gabarit|modell?o|sjabloon|szablon|[sš]ablona?|skabelon|mall|skeleton|шаблон"
    r"|テンプレート|模板|템플릿)(?:[-_](?:d[eio]?[-_])?(?:m?adr|d[eé]cis\w+))?"
)
_TEMPLATE = re.compile(
    r"[._]?(?:[a-z]{2,6}[-_])?(?:(?:m?adr|rfc)[-_]?)?(?:(?:0+|9{3,}|x+|n+|y+m+d+)[-_])?"
    rf"(?:(?:m?adr|decision|record|rfc)[-_.])*(?:{_TEMPLATE_WORD})(?:/\w+)?(?:{_SUFFIX})"
    rf"|(?:adr[-_]?)?(?:x{{3,}}|n{{3,}})[-_].*(?:{_SUFFIX})|[a-z]{{1,3}}ep-(?:x{{3,}}|n{{3,}})(?:{_SUFFIX})",
    re.IGNORECASE,
)
_FRONT_PAGE = re.compile(r"(?:readme|_?index|toc)\.\w+", re.IGNORECASE)


def is_front_page(path: str) -> bool:
    """Whether a file is a folder's README, index or table of contents."""
    return bool(_FRONT_PAGE.fullmatch(posixpath.basename(path)))


def get_record_filename(path: str) -> str:
    """Get a file's name. A record that has a folder to itself is named with it: `0012-slug/README.md`."""
    parts = path.split("/")
    if is_front_page(path):
        return "/".join(parts[-2:])
    return parts[-1]


def get_record_stem(path: str) -> str:
    """Get a record's name with no suffix, by which Sphinx and log4brains refer to it."""
    name, _, page = get_record_filename(path).partition("/")
    if page:
        return name
    return posixpath.splitext(name)[0]


def get_record_folder(path: str) -> str:
    """Get the folder in which a record lies beside its neighbours."""
    return path.removesuffix(get_record_filename(path)).rstrip("/")


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(get_record_filename(path)))


def parse_record_name(path: str) -> re.Match[str] | None:
    """Split a name that has a number or a date into `prefix`, `date`, `number`, `separator`, `slug` and so on.

    Returns None for a template, and for any other name.
    """
    if is_template(path):
        return None
    return _RECORD.fullmatch(get_record_filename(path))


def parse_record_number(path: str) -> int | None:
    name = parse_record_name(path)
    if name and name["number"]:
        return int(name["number"])
    return None


def parse_record_prefix(path: str) -> str:
    """Read what a record's name has before its number, such as `adr-`, in lower case."""
    name = parse_record_name(path)
    if name and name["prefix"]:
        return name["prefix"].lower()
    return ""
