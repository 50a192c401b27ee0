"""The checks that a draft goes through before anyone sees it."""

import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from bot.documents.citations import check_citations
from bot.documents.joined_tree import JoinedTree
from bot.documents.kinds import get_document_kind
from bot.documents.kinds.kind import CheckContext
from bot.documents.mentions import PathListing, mask_code, normalise_path
from bot.documents.prose import find_claim
from bot.documents.reading import list_files
from bot.documents.record import Report
from bot.documents.schema import Document, list_prose_fields
from bot.repository.tree import Files, Tree

_PLACEHOLDER = re.compile(
    # "The TODO in settings.py" and "TODO comments" speak of the code's own.
    r"\b(?:TBD|TBC|XXX+|(?<!\b[Aa] )(?<!\b[Tt]he )(?<!\b[Ii]ts )(?<!'s )(?:TODO|FIXME))\b"
    r"(?! (?:comments?|lists?|items?|apps?|markers?)\b)|\?{3,}|\b[XN]{1,2} ?%"
    r"|(?i:\btbd\b|lorem ipsum|\bto be (?:determined|decided|defined|filled in)\b(?= *(?:[.)]|later|$))"
    r"|[\[<{](?:insert|describe|placeholder|fill in|your|todo)\b[^\]>}\n]{0,80}[\]>}](?!\()"
    r"|\A(?:not discussed\.?|\.{3}|…|n/a|-|\?|todo|placeholder)\Z)"
)
_CHECKLIST_ITEM = re.compile(r"^ *[-*+] +\[[ xX]\] .*", re.MULTILINE)
_FOR_THE_PULL_REQUEST = tuple(Document.model_fields)
"""These fields may name the document's own file, and so cite nothing."""


async def check_document(
    doc: Document,
    tree: Tree | None,
    *,
    requirement_ids: Sequence[str] = (),
    folder_setting: str | None = None,
    within: str | None = None,
    code: JoinedTree | None = None,
) -> Report:
    """Check a draft's citations, placeholders and new files, and what its kind requires.

    `tree` is where it goes, and `code` is what it may cite and plan for, if that is more. `requirement_ids` are those
    of the document that it designs. `folder_setting` and `within` are for `discover_convention`.
    """
    kind = get_document_kind(doc)
    steps = kind.plan(doc)
    new_files = [path for step in steps for path in step.new_files]
    if code:
        new_files = [code.remove_own_prefix(path) for path in new_files]
    passages = list(_list_passages(doc, ""))
    citations = await check_citations(
        [*doc.citations, *(path for step in steps for path in step.files), *_list_inherited_names(doc, code)],
        "\n\n".join(_close_open_fence(text) for place, text in passages if _may_cite(place)),
        code or tree,
        new_files=new_files,
    )
    problems = [citation.problem for citation in citations if citation.problem]
    around = CheckContext(tree, requirement_ids, folder_setting, within, code)
    blank = []
    if kind.list_blank_fields:
        blank = await kind.list_blank_fields(doc, around)
    problems += _find_placeholders([(place, text) for place, text in passages if place not in blank])
    problems += _find_claims(passages)
    problems += await kind.check(doc, around)
    problems += await _check_new_files(new_files, code or tree)
    return Report(problems=list(dict.fromkeys(problems)), citations=citations)


def _may_cite(place: str) -> bool:
    """Whether a path in this passage is said to exist. One in an acceptance criterion is a test's input."""
    return not place.startswith(_FOR_THE_PULL_REQUEST) and ".acceptance_criteria[" not in place


def _list_inherited_names(doc: Document, code: JoinedTree | None) -> list[str]:
    """List the inherited records that a document amends, which count as its citations."""
    return [name for name in getattr(doc, "amends", []) if code and code.is_inherited_name(name)]


def _list_passages(content: BaseModel, prefix: str) -> Iterator[tuple[str, str]]:
    """Yield each piece of prose in a document's fields after its place, such as `plan[0].title`."""
    prose = list_prose_fields(content)
    for name, value in content:
        items = {prefix + name: value}
        if isinstance(value, list):
            items = {f"{prefix}{name}[{index}]": item for index, item in enumerate(value)}
        for place, item in items.items():
            if isinstance(item, BaseModel):
                yield from _list_passages(item, f"{place}.")
            elif item and name in prose:
                yield place, item


def _close_open_fence(text: str) -> str:
    """Close a fence that a passage left open, so that it does not hide the paths in the next."""
    fences = re.findall(r"^[ \t>]*(`{3,}|~{3,})[^`\n]*$", text, re.MULTILINE)
    if len(fences) % 2 == 1:
        return f"{text}\n{fences[-1]}"
    return text


def _find_placeholders(passages: list[tuple[str, str]]) -> Iterator[str]:
    for place, text in passages:
        if place == "pull_request_template":  # A checklist's items are in the repository's own words.
            text = _CHECKLIST_ITEM.sub("", text)
        if not place.startswith("open_questions") and (found := _PLACEHOLDER.search(mask_code(text))):
            yield f"`{place}` holds the placeholder “{found[0]}”. Write the content, or make it an open question."


def _find_claims(passages: list[tuple[str, str]]) -> Iterator[str]:
    """Ask for other words where the document would have to mark the model's as not coming from the log."""
    for place, text in passages:
        if not place.startswith(_FOR_THE_PULL_REQUEST) and not place.endswith(".name") and (claim := find_claim(text)):
            yield f"A line of `{place}` starts with “{claim}”, which only Codeplot may state. Reword it."


async def _check_new_files(new_files: list[str], tree: Files | None) -> list[str]:
    """Report each file that a plan calls new, and that exists or lies outside the repository."""
    if not new_files:
        return []
    listing = PathListing(await list_files(tree))
    problems = []
    for path in map(normalise_path, new_files):
        if path in listing.files:
            problems.append(f"`{path}` is marked as new, but it exists. List it under `files`.")
        elif path.startswith(("/", "~")) or ".." in path.split("/"):
            problems.append(f"The new file `{path}` is outside the repository. Give its path from the root.")
    return problems
