"""Find the paths of the code that a record cites."""

import posixpath
import re
from collections.abc import Iterable
from urllib.parse import unquote

from bot.register.markups import SUFFIXES

# A run of path characters that has a slash, or a file's name in backticks.
_CANDIDATE = re.compile(r"(?<![\w./:@%+~-])(?:https?://|link:)?[\w.@%+~-]*+/[\w./@%+~-]*+|(?<=`)[\w.-]++(?=[`:])")
_BROWSER_URL = re.compile(r"https?://.+?/(?:blob|tree|src/(?:commit|branch))/[^/]+/(.+)")
_SOURCE_FILE = re.compile(r"[\w@+-][\w.@+-]*(?:/[\w.@+-]+)+\.[a-z]{1,10}")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf", ".drawio")
_MAX_PATH_CHARACTERS = 400


def list_mentions(text: str) -> list[str]:
    """List the words of a text that may be paths, each once. One that stands in backticks keeps the first."""
    mentions: dict[str, None] = {}
    for found in _CANDIDATE.finditer(text):
        word = found[0][:_MAX_PATH_CHARACTERS].removeprefix("link:").rstrip("./")
        if text[found.start() - 1 : found.start()] == "`":
            word = f"`{word}"
        mentions[word] = None
    return list(mentions)


class CodePaths:
    """The files and folders of a repository. They show which of a record's words are citations."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._known = set(paths)
        for path in list(self._known):
            folder = posixpath.dirname(path)
            while folder and folder not in self._known:
                self._known.add(folder)
                folder = posixpath.dirname(folder)

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def find_cited_paths(self, mentions: Iterable[str], source: str) -> tuple[str, ...]:
        """Find the paths that the record `source` cites, in order. A file in backticks counts even if it is gone."""
        cited: dict[str, None] = {}
        for word in mentions:
            path = self._resolve_path(word.removeprefix("`"), source, is_quoted=word.startswith("`"))
            if path and not path.lower().endswith((*SUFFIXES, *_PICTURES)):
                cited[path] = None
        return tuple(cited)

    def _resolve_path(self, word: str, source: str, *, is_quoted: bool) -> str | None:
        """Find the path from the root that a URL, a relative link or a plain word means, if it means one."""
        if word.startswith(("http://", "https://")):
            page = _BROWSER_URL.fullmatch(word)
            if page is None:
                return None
            path = unquote(page[1])
            # The link may be to another repository, so it needs a folder as well as a name that this one has.
            is_citation = "/" in page[1] and path in self
        elif word.startswith("../"):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(word)))
            is_citation = path in self or bool(_SOURCE_FILE.fullmatch(path))
        else:
            path = word.removeprefix("./")
            is_citation = self._is_citation(path, is_quoted=is_quoted)
        if not is_citation:
            return None
        return path

    def _is_citation(self, path: str, *, is_quoted: bool) -> bool:
        if path in self:
            return is_quoted or "/" in path
        names_host = "." in path.partition("/")[0]
        return is_quoted and not names_host and bool(_SOURCE_FILE.fullmatch(path))
