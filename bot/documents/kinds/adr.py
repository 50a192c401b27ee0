"""The architecture decision record, with its plan."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from bot.documents.adr.content import Adr
from bot.documents.adr.sections import has_written_consequences, list_authors
from bot.documents.adr.writing import write_adr
from bot.documents.conventions.finding import Convention, find_record
from bot.documents.conventions.first_place import tidy_folder_name
from bot.documents.conventions.learning_header import BLANK
from bot.documents.joined_tree import JoinedTree
from bot.documents.kinds.kind import (
    Attribution,
    CheckContext,
    DocumentKind,
    Handover,
    ListItem,
    PlannedStep,
    report_empty_fields,
)
from bot.documents.prose import is_claiming_heading
from bot.documents.schema import normalise_requirement_id
from bot.errors import Problem
from bot.register.scope.checking import explain_bad_glob
from bot.register.scope.declared import NO_CODE, normalize_globs
from bot.wording import join_with_and


async def _check_adr(doc: Adr, around: CheckContext) -> list[str]:
    """List an ADR's problems: missing content, requirements that no step covers, and unknown older records."""
    problems = list(_find_gaps(doc))
    problems += await _check_section_names(doc, around)
    if not doc.consequences:
        problems += await _check_written_consequences(doc, around)
    if not doc.rejection:
        if not doc.plan_is_mine:  # The model may find that nothing is left to build.
            problems += report_empty_fields(doc, "plan")
        problems += _check_coverage(doc, around.requirement_ids)
    problems += await check_scope(doc.applies_to, [path for step in doc.plan for path in step.new_files], around)
    if doc.relations or doc.folder:
        convention = await around.find_convention(doc)
        if doc.folder:
            problems += _check_folder(tidy_folder_name(doc.folder), convention)
        for relation, name in doc.relations:
            if around.code and around.code.is_inherited_name(name):
                problems += _check_inherited_relation(relation, name, around.code)
            elif not await find_record(name, around.tree, convention):
                problems.append(f"`{relation}` is `{name}`, which names no one existing ADR. Give its path.")
    return problems


async def _check_written_consequences(doc: Adr, around: CheckContext) -> list[str]:
    """Report a problem unless the model's own text has a section that stands for the list of consequences."""
    if has_written_consequences(doc, (await around.find_convention(doc)).layout):
        return []
    return ["`consequences` is empty. Fill it, or write them in `sections` under a heading with that word."]


async def _list_blank_fields(doc: Adr, around: CheckContext) -> list[str]:
    """List the places where the model says "N/A" or the like for a field of the header."""
    blank = {at: section.heading for at, section in enumerate(doc.sections) if BLANK.fullmatch(section.text)}
    if not blank:
        return []
    fields = (await around.find_convention(doc)).layout.field_names
    return [f"sections[{at}].text" for at, name in blank.items() if name.lower() in fields]


async def _check_section_names(doc: Adr, around: CheckContext) -> list[str]:
    """Report each section that the model added under a name that could pass for a fact from the log."""
    names = [section.heading for section in doc.sections if section.text and is_claiming_heading(section.name)]
    if not names:
        return []
    layout = (await around.find_convention(doc)).layout
    known = layout.field_names | {heading.text.lower() for heading in layout.headings}
    return [
        f"Only Codeplot may write a section named “{name}”. Rename it." for name in names if name.lower() not in known
    ]


def _check_folder(folder: str, convention: Convention) -> Iterator[str]:
    """Yield a problem if the model had a choice of folders, and named one that cannot be used."""
    if not convention.is_choice_refused:
        return
    if convention.is_folder_open:
        yield (
            f"`folder` is `{folder}`, where Codeplot would not find the record again. Name a new folder among the "
            "documents whose last part is `decisions` or `adr`, or leave `folder` out."
        )
    else:
        choices = ", ".join(convention.folders or [convention.folder])
        yield f"`folder` is `{folder}`, which is none of {choices}, nor another folder of records."


def _check_inherited_relation(relation: str, name: str, code: JoinedTree) -> Iterator[str]:
    try:
        code.resolve_citation(name)
    except Problem as problem:
        yield f"`{relation}` is `{name}`. {problem}"
    if relation == "supersedes":
        yield f"Only a record of its own repository can supersede `{name}`. Use `amends`, or set `repository`."


async def check_scope(globs: Sequence[str], new_files: Sequence[str], around: CheckContext) -> list[str]:
    """Report each glob of `applies_to` that matches no file, whether existing or planned."""
    if around.tree is None or list(globs) in ([], [NO_CODE]):
        return []
    paths = [*await around.tree.list_files(), *new_files]
    if around.code:  # An organisation's record governs their code.
        paths = [around.code.remove_any_prefix(path) for path in [*paths, *await around.code.list_files()]]
    paths.sort()
    causes = filter(None, (explain_bad_glob(glob, paths) for glob in normalize_globs(list(globs))))
    return [f"In `applies_to`, {cause}. Name files of the repository, or the plan's `new_files`." for cause in causes]


def _find_gaps(doc: Adr) -> Iterator[str]:
    yield from report_empty_fields(doc, "title", "context", "decision")
    if not doc.rejected_alternatives:
        yield "There is no rejected alternative. Give at least one real option, and why it lost."
    for alternative in doc.rejected_alternatives:
        if not alternative.reason:
            yield f"The alternative “{alternative.option}” has no reason. Say why it lost."
    for number, step in enumerate(doc.plan, 1):
        if not step.done_when:
            yield f"Step {number} has no `done_when`. Say how to tell that it is done."


def _check_coverage(doc: Adr, requirement_ids: Sequence[str]) -> Iterator[str]:
    """Yield a problem if the plan leaves out a requirement of the PRD, or names one that it does not have."""
    wanted = [normalise_requirement_id(name) for name in requirement_ids]
    covered = [name for step in doc.plan for name in step.covers]
    if left := [name for name in wanted if name not in covered]:
        yield f"No step of the plan covers {', '.join(left)}. Name each in the `covers` of the step that meets it."
    if wanted and (unknown := sorted(set(covered) - set(wanted))):
        yield f"The plan covers {', '.join(unknown)}, which the PRD does not have."


def _check_revision(earlier: Mapping[str, Any], doc: Adr, revised: Set[str]) -> str:
    """Ask for `rejection_text` if a rejection's reason was revised without it, since the record would not change."""
    stays_rejected = doc.rejection and earlier.get("rejection_text")
    if stays_rejected and revised & {"decision", "rejection"} and "rejection_text" not in revised:
        return "The record prints `rejection_text` as its decision. Revise that too."
    return ""


def _list_attributions(doc: Adr) -> list[Attribution]:
    """List the deciders, the day and the authors, where the model gave them."""
    found = []
    if doc.decided_by:
        claim = f"The decision was made by {join_with_and(doc.decided_by)}."
        found.append(Attribution("decided_by", "who decided", claim, doc.decided_by))
    if doc.decided_on:
        claim = f"It was decided, or put forward as a proposal, on {doc.decided_on}."
        found.append(Attribution("decided_on", "the day of the decision", claim))
    for section in doc.sections:
        if authors := list_authors(section):
            claim = f"The record is to name {join_with_and(authors)} under “{section.heading}”."
            found.append(Attribution(section.name, "its authors", claim, authors))
    return found


def _remove_attribution(doc: Adr, attribution: Attribution) -> Adr:
    if attribution.field == "decided_by":
        return doc.model_copy(update={"decided_by": []})
    if attribution.field == "decided_on":
        return doc.model_copy(update={"decided_on": None})
    return doc.model_copy(update={"sections": [each for each in doc.sections if each.name != attribution.field]})


ADR = DocumentKind[Adr](
    name="adr",
    content=Adr,
    submitting="Submit the decision record and its plan.",
    gist=lambda doc: doc.decision,
    check=_check_adr,
    list_blank_fields=_list_blank_fields,
    check_revision=_check_revision,
    write=write_adr,
    has_house_style=True,
    handover=Handover(
        button="Build this plan",
        word="build",
        agent="run",
        goal="Build the plan of",
        instruction="Build this plan.",
    ),
    lists={
        "rejected_alternatives": ListItem("alternative", "option"),
        "consequences": ListItem("consequence"),
        "plan": ListItem("step", "title"),
        "amends": ListItem("amended record"),
        "applies_to": ListItem("governed path"),
        "decided_by": ListItem("decider"),
        "proposals": ListItem("proposal"),
        "sections": ListItem("section", "name"),
        "positions": ListItem("position", "stance"),
    },
    rejection=lambda doc: doc.rejection,
    positions=lambda doc: doc.positions,
    alternatives=lambda doc: doc.rejected_alternatives,
    attributions=_list_attributions,
    remove_attribution=_remove_attribution,
    repository=lambda doc: doc.repository,
    scope=lambda doc: doc.applies_to,
    plan=lambda doc: [
        PlannedStep(step.title, step.files, step.new_files, step.done_when, step.covers, step.description)
        for step in doc.plan
    ],
)
