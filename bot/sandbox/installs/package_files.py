"""Working out which package an address is for, and where a Python index keeps a file."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from html.parser import HTMLParser

from yarl import URL

_WHEEL = re.compile(r"([\w.]+)-[\w.!+-]+\.whl")
_SOURCE = re.compile(r"([\w.-]+?)-\d[\w.!+]*\.(?:tar\.gz|tar\.bz2|zip)")
_NPM_NAME = r"(?:@[\w~-][\w.~-]*(?:/|%2[fF]))?[\w~][\w.~-]*"
_NPM_TARBALL = re.compile(rf"/({_NPM_NAME}/-/(?:@[\w.~-]+/)?[\w~][\w.+~-]*\.tgz)$")


def parse_python_project(file_name: str) -> str | None:
    """Return the project that a wheel or source archive belongs to, by its file name. Other names give None."""
    found = _WHEEL.fullmatch(file_name) or _SOURCE.fullmatch(file_name)
    if found is None:
        return None
    return normalize_project_name(found[1])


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
    def _links(self) -> list[str]:
        if "json" in self.content_type:
            return [file["url"] for file in json.loads(self.body).get("files", [])]
        anchors = _Anchors()
        anchors.feed(self.body.decode(errors="replace"))
        return anchors.targets

    def find_file_url(self, file_name: str) -> URL | None:
        stem = re.split(r"[+!]", file_name)[0]  # A link may escape these two.
        for link in self._links:
            if stem in link and (url := URL(link, encoded=True)).name == file_name:
                return self.url.join(url).with_fragment(None)
        return None


class _Anchors(HTMLParser):
    """Collects the targets of an HTML page's links."""

    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.targets.append(target)
