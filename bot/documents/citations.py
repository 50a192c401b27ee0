"""Check that what is cited exists at the commit."""

import difflib
import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from bot.decoding import decode
from bot.documents.joined_tree import JoinedTree
from bot.documents.mentions import PathListing, find_mentioned_paths, normalise_path, split_citation
from bot.documents.reading import list_files, read_text
from bot.errors import Problem
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.layout_records import parse_log_entries
from bot.register.names import find_by_anchor, split_record_name
from bot.repository.reading.unfetched import refuse_submodule
from bot.repository.tree import Files, Tree
from bot.wording import format_count


class Citation(BaseModel):
    """A cited place. `text` is as it was written, and `path` is from the repository's root."""

    model_config = ConfigDict(frozen=True)

    text: str
    path: str
    first: int | None = None
    last: int | None = None
    problem: str | None = None
    is_elsewhere: bool = False
    """It is an inherited record, or a place in another repository. `path` then starts with that one's `@name/`."""
    url: str | None = None
    """The link of such a place."""

    @property
    def label(self) -> str:
        if self.is_elsewhere:
            return self.text
        if self.first is None:
            return self.path
        if self.last == self.first:
            return f"{self.path}:{self.first}"
        return f"{self.path}:{self.first}-{self.last}"


async def check_citations(
    citations: Sequence[str], prose: str, tree: Tree | JoinedTree | None, *, new_files: Sequence[str] = ()
) -> list[Citation]:
    """Check each place that is cited, in the list or in the prose. Files still to be made are left out."""
    listing = PathListing(await list_files(tree))
    planned = PathListing(normalise_path(path) for path in new_files)
    listed = [text for citation in citations for text in split_ranges(citation)]
    cited = list(listed)
    if tree:
        cited += find_mentioned_paths(prose, listing)
    if isinstance(tree, JoinedTree):
        cited += tree.find_inherited_names(prose)
    results: dict[str, Citation] = {}
    for text in dict.fromkeys(cited):
        try:
            path, first, last = await _locate_citation(text, listing, tree)
        except Problem as unknown:
            results[text] = Citation(text=text, path=text, problem=f"`{text}` cannot be cited. {unknown}")
            continue
        if path not in listing and first is None and (path in planned or planned.find_ending_with(path)):
            continue
        # Prose may shorten a path. The list is for machines too, and may not.
        if path not in listing and text not in listed:
            matches = listing.find_ending_with(path)
            if len(matches) == 1:
                path = matches[0]
            elif matches and first is None:
                continue
        citation = _mark_if_elsewhere(
            Citation(text=text, path=listing.files.get(path, path), first=first, last=last), tree
        )
        if citation.label not in results:
            problem = await _find_problem(citation, path, listing, tree)
            results[citation.label] = citation.model_copy(update={"problem": problem})
    return list(results.values())


async def _locate_citation(
    text: str, listing: PathListing, tree: Tree | JoinedTree | None
) -> tuple[str, int | None, int | None]:
    """Find the file, the first line and the last line that are cited. Raises Problem for an unknown record."""
    if isinstance(tree, JoinedTree):
        text = tree.resolve_citation(text)
    name, first, last = split_citation(text)
    path, anchor = split_record_name(name)
    if tree is None or anchor is None or path not in listing:
        return name, first, last
    entries = await run_on_heavy_thread(parse_log_entries, path, await read_text(tree, path))
    entry = find_by_anchor(entries, anchor)
    if entry is None or entry.lines is None:
        raise Problem(f"`{path}` has no such decision. Give its lines instead.")
    return path, entry.lines.start + 1, entry.lines.stop


def _mark_if_elsewhere(citation: Citation, tree: Tree | JoinedTree | None) -> Citation:
    """Give its link to a citation of an inherited record, or of another repository."""
    if isinstance(tree, JoinedTree) and (tree.is_inherited_name(citation.text) or tree.is_elsewhere(citation.path)):
        url = tree.build_link(citation.path, citation.first, citation.last)
        return citation.model_copy(update={"is_elsewhere": True, "url": url})
    return citation


def split_ranges(citation: str) -> list[str]:
    """Split a citation of several ranges, such as `a.py:1-5,9`, into one citation for each."""
    match = re.fullmatch(r"(.+):(\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)+)", citation.strip())
    if match is None:
        return [citation.strip()]
    return [f"{match[1]}:{lines.strip()}" for lines in match[2].split(",")]


async def _find_problem(
    citation: Citation, path: str, listing: PathListing, tree: Tree | JoinedTree | None
) -> str | None:
    """Say what is wrong with a citation, or return None if it holds."""
    if tree is None:
        return f"`{citation.text}` cannot be checked, because this session has no repository."
    if "://" in path:
        return f"`{citation.text}` is a URL, not a path in the repository."
    if path not in listing:
        return await _check_unlisted_path(citation, path, listing, tree)
    return await _check_lines(citation, path, listing, tree)


async def _check_unlisted_path(
    citation: Citation, path: str, listing: PathListing, tree: Tree | JoinedTree
) -> str | None:
    """Say why a path that the tree does not list cannot be cited. Only a submodule's own folder can."""
    submodules = await tree.list_submodules()
    try:
        refuse_submodule(path, submodules)
    except Problem as problem:
        # The folder itself is in the commit, so it can be cited, and a plan can move it to another version.
        if path in submodules and citation.first is None:
            return None
        return f"`{citation.label}` cannot be checked. {problem}"
    if similar := _find_similar_path(path, listing):
        return f"`{path}` does not exist at this commit. Did you mean `{similar}`?"
    return f"`{path}` does not exist at this commit."


async def _check_lines(citation: Citation, path: str, listing: PathListing, tree: Files) -> str | None:
    """Say what is wrong with the lines that a citation gives, if it gives any."""
    if citation.first is None or citation.last is None:
        return None
    if path in listing.folders:
        return f"`{citation.label}` gives lines, but `{path}` is a folder."
    if not 1 <= citation.first <= citation.last:
        return f"`{citation.label}` is not a range: lines count from 1, and the first comes before the last."
    try:
        text = decode(await tree.read(citation.path))
    except Problem as problem:
        return f"The lines of `{citation.label}` cannot be checked. {problem}"
    if text is None:
        return f"`{citation.label}` gives lines, but `{path}` is a binary file."
    length = 0
    if text:
        length = len(text.removesuffix("\n").split("\n"))
    if citation.last > length:
        return f"`{citation.label}` is past the end of the file, which has {format_count(length, 'line')}."
    return None


def _find_similar_path(path: str, listing: PathListing) -> str | None:
    """Find the path that was probably meant: a file of the same name, or a similar one in the same folder."""
    folder, _, name = path.lower().rpartition("/")
    # Comparing with each path of a large repository would take seconds.
    likely = [known for known in listing.files if known.lower().rpartition("/")[2] == name]
    cutoff = 0.3
    if not likely:
        cutoff = 0.8
        likely = [known for known in listing.files if known.lower().rpartition("/")[0] == folder]
    return next(iter(difflib.get_close_matches(path, likely[:1000], n=1, cutoff=cutoff)), None)
