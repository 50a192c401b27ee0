"""Working out which package an address is for, and where a Python index keeps a file."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from html.parser import HTMLParser
from typing import Any
from urllib.parse import parse_qsl, unquote, urldefrag, urljoin, urlsplit

from yarl import URL

_WHEEL = re.compile(r"([\w.]+)-([\w.!+]+)-[\w.!+-]+\.whl")
_SOURCE = re.compile(r"([\w.-]+?)-(\d[\w.!+]*)\.(?:tar\.gz|tar\.bz2|zip)")
_NPM_NAME = r"(?:@[\w~-][\w.~-]*(?:/|%2[fF]))?[\w~][\w.~-]*"
_NPM_TARBALL = re.compile(rf"/({_NPM_NAME}/-/(?:@[\w.~-]+/)?[\w~][\w.+~-]*\.tgz)$")


def parse_python_project(file_name: str) -> str | None:
    """Return the project that a wheel or source archive belongs to, by its file name. Other names give None."""
    found = _WHEEL.fullmatch(file_name) or _SOURCE.fullmatch(file_name)
    if found is None:
        return None
    return normalize_project_name(found[1])


def parse_python_version(file_name: str) -> str:
    """Return the version in the name of a wheel or source archive. Other names give ""."""
    found = _WHEEL.fullmatch(file_name) or _SOURCE.fullmatch(file_name)
    if found is None:
        return ""
    return found[2]


def normalize_project_name(name: str) -> str:
    """Spell a Python project's name as an index does (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


def parse_npm_tarball_path(url: URL) -> str | None:
    """Return the path that the tarball at this address has in any npm registry, or None if it is no tarball."""
    if len(url.raw_path) < 1_000 and (found := _NPM_TARBALL.search(url.raw_path)):
        return found[1]
    return None


@dataclass
class IndexPage:
    """A Python index's list of one project's files, in JSON or in HTML."""

    url: URL
    content_type: str
    body: bytes

    @cached_property
    def files(self) -> list[dict[str, Any]]:
        """Each file as PEP 691 describes one, with its whole address."""
        if "json" in self.content_type:
            listed = json.loads(self.body).get("files", [])
        else:
            anchors = _Anchors()
            anchors.feed(self.body.decode(errors="replace"))
            listed = anchors.files
        return [{**file, "url": urldefrag(urljoin(str(self.url), file["url"])).url} for file in listed]

    def find_file_url(self, file_name: str) -> URL | None:
        for file in self.files:
            if file["filename"] == file_name:
                return URL(file["url"], encoded=True)
        return None


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: list[dict[str, Any]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag != "a" or not (link := attributes.get("href")):
            return
        address = urlsplit(link)
        self.files.append(
            {
                "filename": unquote(address.path.rpartition("/")[2]),
                "url": link,
                "hashes": dict(parse_qsl(address.fragment)),
                "requires-python": attributes.get("data-requires-python"),
                "yanked": "data-yanked" in attributes,
            }
        )
