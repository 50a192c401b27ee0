"""The checks that a draft goes through before anyone sees it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from bot.documents.citations import Citation, check_citations
from bot.documents.conventions import discover, find_record
from bot.documents.mentions import Listing, plain_path, without_code
from bot.documents.schema import Adr, Document, Goal, Prd, requirement_id
from bot.repository.tree import Tree

_PLACEHOLDER = re.compile(
    r"\b(?:TBD|TBC|TODO|FIXME|XXX+)\b(?! (?:comments?|lists?|items?|apps?|markers?)\b)|\?{3,}|\b[XN]{1,2} ?%"
    r"|(?i:\btbd\b|lorem ipsum|\bto be (?:determined|decided|defined|filled in)\b(?= *(?:[.)]|later|$))"
    r"|[\[<{](?:insert|describe|placeholder|fill in|your|todo)\b[^\]>}\n]{0,80}[\]>}](?!\()"
    r"|\A(?:\.{3}|…|n/a|-|\?|todo|placeholder)\Z)"
)
_NOT_PROSE = ("citations", "files", "new_files", "covers", "supersedes", "id")
_NO_SOURCE = re.compile(r"(?:|unknown|none|n/a|tbd|open|-|\?)\.?", re.IGNORECASE)


class Report(BaseModel):
    """`problems` holds everything that failed, the citations' problems too."""

    model_config = ConfigDict(frozen=True)

    problems: list[str] = []
    citations: list[Citation] = []

    @property
    def checked(self) -> int:
        return sum(citation.problem is None for citation in self.citations)

    @property
    def total(self) -> int:
        return len(self.citations)


async def check_document(
    doc: Document,
    tree: Tree | None,
    *,
    requirement_ids: Sequence[str] = (),
    folder_setting: str | None = None,
    within: str | None = None,
) -> Report:
    """`requirement_ids` are those of the PRD that an ADR designs. The last two are for `discover`."""
    steps = doc.plan if isinstance(doc, Adr) else []
    new_files = [path for step in steps for path in step.new_files]
    passages = list(_passages(doc.model_dump(), ""))
    citations = await check_citations(
        [*doc.citations, *(path for step in steps for path in step.files)],
        "\n\n".join(_closed(text) for _, text in passages),
        tree,
        new_files=new_files,
    )
    problems = [citation.problem for citation in citations if citation.problem]
    problems += _placeholders(passages)
    if isinstance(doc, Adr):
        problems += [*_adr_gaps(doc), *_coverage(doc, requirement_ids), *await _new_file_clashes(new_files, tree)]
        if doc.supersedes and not await find_record(doc.supersedes, tree, await discover(tree, folder_setting, within)):
            problems.append(f"`supersedes` is `{doc.supersedes}`, which names no one existing ADR. Give its path.")
    else:
        problems += [*_prd_gaps(doc), *_metrics(doc)]
    return Report(problems=list(dict.fromkeys(problems)), citations=citations)


def _passages(value: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in _NOT_PROSE:
                yield from _passages(item, f"{place}.{key}" if place else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _passages(item, f"{place}[{index}]")
    elif value:
        yield place, value


def _closed(text: str) -> str:
    """A fence left open in one passage must not hide the paths in the next."""
    fences = re.findall(r"^[ \t>]*(`{3,}|~{3,})[^`\n]*$", text, re.MULTILINE)
    return f"{text}\n{fences[-1]}" if len(fences) % 2 else text


def _placeholders(passages: list[tuple[str, str]]) -> Iterator[str]:
    for place, text in passages:
        if not place.startswith("open_questions") and (found := _PLACEHOLDER.search(without_code(text))):
            yield f"`{place}` holds the placeholder “{found[0]}”. Write the content, or make it an open question."


def _empty(doc: Document, *fields: str) -> Iterator[str]:
    return (f"`{field}` is empty. The document needs it." for field in fields if not getattr(doc, field))


def _adr_gaps(doc: Adr) -> Iterator[str]:
    yield from _empty(doc, "title", "context", "decision", "consequences", "plan")
    if not doc.rejected_alternatives:
        yield "There is no rejected alternative. Give at least one real option, and why it lost."
    for alternative in doc.rejected_alternatives:
        if not alternative.reason:
            yield f"The alternative “{alternative.option}” has no reason. Say why it lost."
    for number, step in enumerate(doc.plan, 1):
        if not step.done_when:
            yield f"Step {number} has no `done_when`. Say how to tell that it is done."


def _coverage(doc: Adr, requirement_ids: Sequence[str]) -> Iterator[str]:
    wanted = [requirement_id(name) for name in requirement_ids]
    covered = [name for step in doc.plan for name in step.covers]
    if left := [name for name in wanted if name not in covered]:
        yield f"No step of the plan covers {', '.join(left)}. Name each in the `covers` of the step that meets it."
    if wanted and (unknown := sorted(set(covered) - set(wanted))):
        yield f"The plan covers {', '.join(unknown)}, which the PRD does not have."


async def _new_file_clashes(new_files: list[str], tree: Tree | None) -> list[str]:
    listing = Listing(await tree.files() if tree else [])
    problems = []
    for path in map(plain_path, new_files):
        if path in listing.files:
            problems.append(f"`{path}` is marked as new, but it exists. List it under `files`.")
        elif path.startswith(("/", "~")) or ".." in path.split("/"):
            problems.append(f"The new file `{path}` is outside the repository. Give its path from the root.")
    return problems


def _prd_gaps(doc: Prd) -> Iterator[str]:
    yield from _empty(doc, "title", "problem", "goals", "user_stories", "requirements")
    for requirement in doc.requirements:
        if not requirement.acceptance_criteria:
            yield f"{requirement.id} has no acceptance criterion. Give a result that a tester could pass or fail."
    for name, times in Counter(requirement.id for requirement in doc.requirements).items():
        if times > 1:
            yield f"{times} requirements have the id {name}. Give each its own."


def _metrics(doc: Prd) -> Iterator[str]:
    # One goal may go unmeasured beside measured ones, but leaving out every metric is no way round the check.
    for goal in [goal for goal in doc.goals if goal.metric or goal.target] or doc.goals:
        has_number = re.search(r"(?<![A-Za-z\d])\d|\bzero\b", goal.target or goal.metric, re.IGNORECASE)
        lacks = ["number"] * (not has_number) + ["source"] * bool(_NO_SOURCE.fullmatch(goal.source))
        if lacks and not _is_open(goal, doc.open_questions):
            yield (
                f"The metric for “{goal.metric or goal.goal}” has no {' and no '.join(lacks)}. "
                "Give what the team said, or name the metric in an open question."
            )


def _is_open(goal: Goal, questions: list[str]) -> bool:
    def stems(text: str) -> set[str]:
        return {word[:5] for word in re.findall(r"\w{3,}", text.lower())} - {"the", "and", "for", "that", "with"}

    return any(
        name.lower() in question.lower() or len(stems(name) & stems(question)) > len(stems(name)) / 2
        for name in (goal.metric, goal.goal)
        for question in questions
        if name
    )
