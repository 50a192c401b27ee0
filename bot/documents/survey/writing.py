"""Write a survey's records, oldest first, each as its repository would write an ADR."""

from dataclasses import replace

from bot.documents.adr.content import Adr, Filled
from bot.documents.adr.writing import write_adr
from bot.documents.conventions.finding import Convention, discover_convention
from bot.documents.conventions.layout import SCOPE
from bot.documents.conventions.naming import build_slug
from bot.documents.filling import write_log, write_references
from bot.documents.placement import Placement, Rendered
from bot.documents.prose import end_sentence, escape_markdown, format_code
from bot.documents.reading import list_files
from bot.documents.record import DocumentFacts
from bot.documents.survey.content import NOT_RECORDED, Change, PastDecision, Survey
from bot.repository.repo import Repo
from bot.repository.tree import Files, NoSuchFile
from bot.wording import format_count, join_with_and


class _PastFacts(DocumentFacts):
    """The facts of one past decision. Those who approve its record today did not make it."""

    author: str

    @property
    def deciders(self) -> list[str]:
        return [self.author or "not recorded"]


class _ChangedTree:
    """A tree with the records that are written so far, so that the next one finds them in the index or the log."""

    def __init__(self, tree: Files | None, *, lists_new_files: bool) -> None:
        self._tree = tree
        self._lists_new_files = lists_new_files
        self.files: dict[str, bytes] = {}

    async def list_files(self) -> list[str]:
        paths = await list_files(self._tree)
        if self._lists_new_files:
            return sorted({*paths, *self.files})
        return paths

    async def read(self, path: str) -> bytes:
        if path in self.files:
            return self.files[path]
        if self._tree is None:
            raise NoSuchFile(path)
        return await self._tree.read(path)


async def write_survey(doc: Survey, facts: DocumentFacts, tree: Files | None, placement: Placement) -> Rendered:
    """Write all the records as one change. Its path is that of the first, and its text is all of theirs."""
    convention = await discover_convention(tree, placement.folder_setting, facts.folder)
    # Where there is no record to take after, the second must not take after the first.
    changed = _ChangedTree(tree, lists_new_files=bool(convention.records))
    decisions = sorted(doc.records, key=lambda decision: _build_past_facts(decision, facts).date)
    own_path = _keep_path_if_same_record(placement.path, decisions[0])
    written: list[Rendered] = []
    for decision in decisions:
        taken = [*placement.taken, *(each.path for each in written)]
        place = Placement(placement.folder_setting, "house", taken, own_path)
        adr = _build_adr(decision, facts, convention)
        written.append(await write_adr(adr, _build_past_facts(decision, facts), changed, place))
        changed.files |= written[-1].files
        own_path = None
    listing = "\n".join(f"- {escape_markdown(each.heading)}" for each in written)
    return replace(
        written[0],
        heading=format_count(len(written), "past decision"),
        markdown="\n".join(each.markdown for each in written),
        files=changed.files,
        remarks=tuple(dict.fromkeys(remark for each in written for remark in each.remarks)),
        left_to_tools=tuple(dict.fromkeys(note for each in written for note in each.left_to_tools)),
        left_out=(("The records", listing), write_log(doc, facts.model_copy(update={"open_questions": []}))),
        notes=(write_references(doc, facts),),
        form="",
        faults=(),  # What the neighbours have and these lack is unknown, and must not be asked for.
    )


def _keep_path_if_same_record(path: str | None, first: PastDecision) -> str | None:
    """Return the path under which the first record was published, unless a revision has put another one first."""
    if path and build_slug(first.title) in path.replace("_", "-"):
        return path
    return None


def _build_past_facts(decision: PastDecision, facts: DocumentFacts) -> DocumentFacts:
    """Give a record the date and author of its first commit, and of the session only its status and its checks."""
    date = facts.date
    author = ""
    if decision.changes and not decision.changes[0].is_first_commit:
        date = decision.changes[0].date
        author = decision.changes[0].author
    # A team that rejects the draft says nothing against the decisions, so no record becomes Rejected.
    return _PastFacts(
        owner=facts.owner,
        date=date,
        author=author,
        repo=facts.repo,
        commit=facts.commit,
        approved_by=facts.approved_by,
        report=facts.report,
    )


def _build_adr(decision: PastDecision, facts: DocumentFacts, convention: Convention) -> Adr:
    paragraphs = [decision.decision, _write_reasons(decision)]
    if decision.applies_to and not (convention.has_own_format or convention.layout.has_place_for(SCOPE)):
        paragraphs.append(f"This applies to {join_with_and(map(format_code, decision.applies_to))}.")
    required = [
        Filled(name=heading.text, text="Not recorded.")
        for heading in convention.layout.headings
        if heading.role in (None, "negative") and not heading.is_optional
    ]
    return Adr(
        title=decision.title,
        context=f"{decision.context}\n\n{_write_evidence(decision, facts)}",
        decision="\n\n".join(paragraphs),
        rejected_alternatives=[],
        consequences=decision.consequences,
        plan=[],
        citations=decision.citations,
        applies_to=decision.applies_to,
        sections=required,
    )


def _write_reasons(decision: PastDecision) -> str:
    """Write each reason with who or what gave it, or else say that none is known."""
    lines = [f"{end_sentence(' '.join(each.text.split()))} ({each.attribution})" for each in decision.reasons]
    if not lines:
        return f"**Why:** {NOT_RECORDED}."
    if len(lines) == 1:
        return f"**Why:** {lines[0]}"
    return "\n".join(["**Why:**", "", *(f"- {line}" for line in lines)])


def _write_evidence(decision: PastDecision, facts: DocumentFacts) -> str:
    opening = f"This record was written afterwards, in {facts.date.year}"
    if not decision.changes:
        return f"{opening}. The date of the decision is not known."
    if (first := decision.changes[0]).is_first_commit:
        there = f"The decision stood already on {first.date}, in {link_commit(first, facts.repo)}"
        return f"{opening}. {there}. The history that could be read begins there, so its date is not known."
    lines = [
        f"- {link_commit(change, facts.repo)}, {change.date}, {escape_markdown(change.author)}: "
        f"{escape_markdown(change.subject)}"
        for change in decision.changes
    ]
    return "\n".join([f"{opening}. The change was made in:", "", *lines])


def link_commit(change: Change, repo: Repo | None) -> str:
    """Write a commit's short id in Markdown, as a link if its repository has pages."""
    if repo and repo.web_url:
        return f"[{format_code(change.short_id)}]({repo.build_commit_link(change.commit)})"
    return format_code(change.short_id)
