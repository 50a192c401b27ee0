"""The text of what a draft or an answer cites, as the second reader is shown it."""

from dataclasses import dataclass, replace

from bot.documents.citations import Citation
from bot.documents.reading import read_text
from bot.repository.tree import Files, is_within

LINES_AROUND_A_RANGE = 5


@dataclass(frozen=True)
class Source:
    label: str
    """The citation, as the reader is to name it."""
    text: str
    names: tuple[str, ...] = ()
    """Shorter names that may mean it, such as its path with no lines."""
    is_exact: bool = False
    """The citation picks out this very text, as a range of lines does. Such sources are shown first."""
    lines: range = range(0)
    """The numbers of its lines, if it is an excerpt of a file. Its label is then the file's, a colon and a range."""


async def read_cited_source(tree: Files, citation: Citation, label: str) -> Source:
    """Read what a citation points to: its lines with a few around them, a whole file, or a folder's list of files."""
    names = (citation.path, citation.path.rpartition("/")[2])
    text = await read_text(tree, citation.path)
    if not text:
        inside = [path for path in await tree.list_files() if is_within(path, citation.path)]
        return Source(label, "\n".join(inside), names)
    if citation.first is None or citation.last is None:
        return Source(label, text, names)
    start = max(citation.first - LINES_AROUND_A_RANGE, 1)
    lines = text.split("\n")[start - 1 : citation.last + LINES_AROUND_A_RANGE]
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, start))
    return Source(label, numbered, names, is_exact=True, lines=range(start, start + len(lines)))


def choose_sources(sources: list[Source], room_bytes: int) -> list[Source]:
    """Choose the sources that fit whole into the room: the exact ones first, and among equals the shorter."""
    chosen: list[Source] = []
    for source in sorted(sources, key=lambda source: (not source.is_exact, len(source.text))):
        size = sum(len(each.text.encode()) for each in merge_excerpts([*chosen, source]))
        if source.text and size <= room_bytes:
            chosen.append(source)
    return chosen


def merge_excerpts(sources: list[Source]) -> list[Source]:
    """Give a file that is there both whole and in excerpts only once: whole, with the excerpts' lines numbered."""
    merged = {source.label: source for source in sources}
    numbered: dict[str, set[int]] = {}
    for source in sources:
        file = source.label.rpartition(":")[0]
        if source.lines and file in merged:
            numbered.setdefault(file, set()).update(source.lines)
            merged[source.label] = replace(source, text=f"See the numbered lines of {file}.")
    for file, numbers in numbered.items():
        merged[file] = replace(merged[file], text=_number_lines(merged[file].text, numbers))
    return list(merged.values())


def _number_lines(text: str, numbers: set[int]) -> str:
    lines = enumerate(text.split("\n"), 1)
    return "\n".join(f"{number}\t{line}" if number in numbers else line for number, line in lines)
