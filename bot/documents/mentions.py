"""Find the paths in a piece of prose, among everything else that has a slash, a dot or a colon."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?P<code>(?:[^\n]|\n(?!\s*\n)){1,2000}?)(?<!`)(?P=ticks)(?!`)"
URL = r"(?<![\w+])[\w+]++://[^\s<>`]+"
# A whole run of path characters, so that `/api/users.json` or `src/*.py` is judged as one word.
WORD = r"(?:(?![\u3040-\u9fff])[\w./@~$*{}+-]|\\(?=\w))++(?:(?::L?|#L)\d+(?:[-–]L?\d+)?)?"

_FENCE = re.compile(r"^[ \t>]*(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t>]*\1|\Z)", re.MULTILINE | re.DOTALL)
_PIECE = re.compile(rf"{CODE_SPAN}|{URL}|(?P<word>{WORD})")
_LINES = re.compile(r"(?::\s?L?|#L|,? \(?lines? )(\d{1,9})(?:\s?[-–—]\s?L?(\d{1,9})|:\d+)?\)?$")
_SOURCE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|swift|cs|cc|[ch]pp|php|exs?|dart|vue|svelte)$")
_OTHER = re.compile(
    r"\.(?:[chm]|mdx?|rst|adoc|txt|json|ya?ml|toml|ini|cfg|conf|xml|html?|s?css|sql|sh|tf|proto|graphql|gradle|lock"
    r"|csv|j2|erb|lua|prisma|ipynb|properties)$|(?:^|/)(?:Dockerfile|Makefile)$"
)
_PRODUCT = re.compile(r"(?:node|next|nuxt|vue|react|express|nest|ember|angular|d3|three|chart|alpine|moment)\.js", re.I)
_MEDIA_TYPES = ("application", "text", "image", "audio", "video", "font", "multipart")


def split_citation(text: str) -> tuple[str, int | None, int | None]:
    """Split `path`, `path:line`, `path:first-last` or a common variant into path, first line and last line."""
    text = text.strip().strip("`")
    if not (lines := _LINES.search(text)):
        return normalise_path(text), None, None
    return normalise_path(text[: lines.start()]), int(lines[1]), int(lines[2] or lines[1])


def normalise_path(path: str) -> str:
    """Give a path its usual form: forward slashes, composed accents, and no backticks or `./`."""
    return unicodedata.normalize("NFC", path.strip("` ").replace("\\", "/").removeprefix("./").rstrip("/"))


def mask_code(text: str) -> str:
    """Replace each code block and code span with the word "code"."""
    return re.sub(CODE_SPAN, "code", _FENCE.sub("code", text))


class PathListing:
    """A tree's paths. Accents are compared in one form, since macOS commits them in another."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = {unicodedata.normalize("NFC", path): path for path in files}
        self.folders: set[str] = set()
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self.files:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(path)
            while folder and folder not in self.folders:
                self.folders.add(folder)
                folder = folder.rpartition("/")[0]

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.folders

    def find_ending_with(self, path: str) -> list[str]:
        """Find the files of which `path` is the whole path, or its last parts."""
        named = self._by_name.get(path.rpartition("/")[2], [])
        return [found for found in named if f"/{found}".endswith(f"/{path}")]


def find_mentioned_paths(prose: str, listing: PathListing) -> Iterator[str]:
    """Yield each piece of the prose that claims to be a path. Code blocks are examples, and claim nothing."""
    for piece in _PIECE.finditer(_FENCE.sub("\n", prose)):
        code = (piece["code"] or "").strip()
        word = (piece["word"] or "").strip("*").rstrip(".")
        if code and _is_quoted_path(code, listing):
            yield code
        elif word and _is_path(word, listing, quoted=False) and not _is_split_path(word, prose, listing):
            yield word


def _is_quoted_path(code: str, listing: PathListing) -> bool:
    path, _, _ = split_citation(code)
    if " " not in path:
        return _is_path(code, listing, quoted=True)
    return path in listing or (path.partition("/")[0] in listing.folders and _has_extension(path))


def _is_split_path(word: str, prose: str, listing: PathListing) -> bool:
    """Whether a word is only the end of a path with a space in it, such as "docs/user guide/intro.md"."""
    words_before = prose[: prose.find(word)].split()
    if not words_before or "/" not in words_before[-1]:
        return False
    path, _, _ = split_citation(f"{words_before[-1].lstrip('(')} {word}")
    return path in listing


def _has_extension(path: str) -> bool:
    return bool(_SOURCE.search(path) or _OTHER.search(path))


def _is_path(text: str, listing: PathListing, *, quoted: bool) -> bool:
    """Whether a word is meant as a path, existing or not. `quoted` says that it stands in backticks."""
    path, first, _ = split_citation(text)
    if path in listing.files:
        return "/" in path or first is not None or quoted
    if path in listing.folders:
        return first is None and "/" in text and (quoted or "/" in path)
    if not re.fullmatch(r"(?!\.\.)[\w.][\w./+@\[\]-]*", path) or "..." in path:
        return False
    *folders, name = path.split("/")
    rooted = bool(folders) and folders[0] in listing.folders
    if not rooted and (_PRODUCT.fullmatch(name) or any("." in folder[1:] for folder in folders)):
        return False
    if not PurePosixPath(name).suffix and not _has_extension(name):
        return rooted and quoted and folders[0] not in _MEDIA_TYPES
    if folders or first is not None:
        return _has_extension(path) and (rooted or not name.startswith("."))
    return quoted and not name.startswith(".") and bool(_SOURCE.search(name))
