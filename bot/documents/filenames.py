"""Tell records and templates from other files, by their names."""

import posixpath
import re

MARKDOWN = (".md", ".markdown", ".mdx")
DOCUMENTS = (*MARKDOWN, ".rst", ".adoc")

_RECORD = re.compile(
    r"(?P<prefix>(?:[A-Z]{2,5}|(?i:m?adr|dr|decision))[-_ ]?)?"
    r"(?:(?P<date>(?:19|20)\d\d(?P<dash>-?)[01]\d(?P=dash)[0-3]\d)|(?P<number>\d{1,6}))"
    r"(?:(?P<separator>[-_. ]+)(?P<slug>[^/]+))?(?P<page>/[^/]+)?\.(?:md|markdown|mdx|rst|adoc)"
)
_TEMPLATE = re.compile(
    r"[._]?(?:m?adr[-_]?)?(?:(?:0+|9{3,}|x+|n+|y+m+d+)[-_])?(?:(?:m?adr|decision|record)[-_])*template(?:[-_]\w+)?"
    r"(?:/\w+)?\.md|(?:adr[-_]?)?(?:x{3,}|n{3,})[-_].*\.md",
    re.IGNORECASE,
)


def is_front_page(path: str) -> bool:
    return bool(re.fullmatch(r"(?:readme|_?index|toc)\.\w+", posixpath.basename(path), re.IGNORECASE))


def own_name(path: str) -> str:
    """A record that has a folder to itself is named by it: `0012-slug/README.md`."""
    return "/".join(path.split("/")[-2 if is_front_page(path) else -1 :])


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(own_name(path)))


def record_name(path: str) -> re.Match[str] | None:
    return None if is_template(path) else _RECORD.fullmatch(own_name(path))


def number_of(path: str) -> int | None:
    name = record_name(path)
    return int(name["number"]) if name and name["number"] else None
