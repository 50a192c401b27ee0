"""The files and folders of a repository's code, found by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from bot.register.scope.inference.terms import EMPTY_TERMS, split_terms
from bot.repository.reading.file_roles import classify_file

_NOT_CODE = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".pdf", ".drawio", ".woff", ".woff2", ".ttf")
# What `codeplot agents install` writes names the records, and must not change the scopes that it was written from.
_OWN_FILES = (".codeplot/", ".claude/", ".codex/", ".cursor/", ".mcp.json", ".vscode/mcp.json")
_SIDE_FOLDERS = re.compile(r"(?:^|/)(migrations|migrate|samples?|examples?|stubs|fakes?)/", re.IGNORECASE)
_BIG_SHARE = 0.2
_NEVER_BIG_FILES = 12
_ALWAYS_BIG_FILES = 400


class Places:
    """A repository's source files and tests, and the folders that hold them. Each of those is a place."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.sources: list[str] = []
        self.sizes: Counter[str] = Counter()
        """How many files each place holds."""
        self._holds_source: set[str] = set()
        self._add_files(paths)
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for place in self.sizes:
            self.by_name[place.rpartition("/")[2]].append(place)
        self.by_term: dict[str, list[str]] = defaultdict(list)
        """The places whose own name has a term."""
        self.by_whole_name: dict[str, list[str]] = defaultdict(list)
        """The places by all the terms of their name, joined."""
        for name, places in self.by_name.items():
            terms = split_name(name)
            self.by_whole_name["".join(terms)] += places
            for term in set(terms) - EMPTY_TERMS:
                self.by_term[term] += places

    def _add_files(self, paths: Iterable[str]) -> None:
        in_folder: Counter[str] = Counter()
        for path in paths:
            role = classify_file(path)
            if role not in ("source", "test") or path.endswith(_NOT_CODE) or path.startswith(_OWN_FILES):
                continue
            self.sizes[path] = 1
            in_folder[path.rpartition("/")[0]] += 1
            if role == "source" and not _SIDE_FOLDERS.search(path):
                self.sources.append(path)
        self.files = frozenset(self.sizes)
        for folder, count in in_folder.items():
            for above in list_places_down_to(folder):
                self.sizes[above] += count
        self._holds_source.update(self.sources)
        for folder in {path.rpartition("/")[0] for path in self.sources}:
            self._holds_source.update(list_places_down_to(folder))

    def is_beside_source(self, place: str) -> bool:
        """Whether a place has only tests, samples or migrations. Their names repeat those of the source."""
        return place not in self._holds_source

    def is_big(self, place: str) -> bool:
        """Whether a folder is so much of the repository that naming it says little."""
        return self.sizes[place] > min(_ALWAYS_BIG_FILES, max(_NEVER_BIG_FILES, len(self.files) * _BIG_SHARE))

    def find_by_ending(self, partial_path: str) -> list[str]:
        """Find the places whose path ends with these names."""
        named = self.by_name.get(partial_path.rpartition("/")[2], [])
        if "/" not in partial_path:
            return named
        return [place for place in named if place == partial_path or place.endswith(f"/{partial_path}")]


@lru_cache(maxsize=200_000)
def split_name(name: str) -> tuple[str, ...]:
    """Split the name of a file or folder into terms, less its endings."""
    return tuple(split_terms(name.lstrip(".").partition(".")[0]))


def list_places_down_to(path: str) -> list[str]:
    """List the folders above a path, the outermost first, and then the path."""
    if not path:
        return []
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]
