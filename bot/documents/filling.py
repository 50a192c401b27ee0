"""Fill the Markdown templates in `templates/`."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.documents.citations import split_ranges
from bot.documents.mentions import split_citation
from bot.documents.prose import ModelText, end_sentence, escape_markdown, format_code, place_after_label
from bot.documents.record import DocumentFacts
from bot.documents.schema import Document
from bot.wording import format_count, format_time, join_with_and

if TYPE_CHECKING:
    from jinja2 import Environment, Template

_TEMPLATES = Path(__file__).with_name("templates")


def fill_template(template: str | Path, doc: Document, record: DocumentFacts, *, is_house: bool) -> str:
    """Write the text of a whole template."""
    return _load_template(template).render(_build_variables(doc, record, is_house=is_house))


def load_macros(template: str, doc: Document, record: DocumentFacts, *, is_house: bool, **more: Any) -> Any:
    """Load a template's macros, to be called as functions."""
    return _load_template(template).make_module(_build_variables(doc, record, is_house=is_house) | more)


def write_log(doc: Document, record: DocumentFacts) -> tuple[str, str]:
    """Write who chose what, for a pull request, after its title.

    What people said to a question of fact is in the document itself, so it is listed only if someone disputed it.
    """
    listed = [each for each in record.decisions if not each.is_fact or each.dissent or each.earlier]
    macros = load_macros("shared.md.j2", doc, record.model_copy(update={"decisions": listed}), is_house=True)
    return "Questions and answers", macros.log()


def write_references(doc: Document, record: DocumentFacts) -> tuple[str, str]:
    """Write the links to the cited lines, after their title."""
    return "Code references", load_macros("shared.md.j2", doc, record, is_house=True).cited()


def list_open_questions(doc: Document, record: DocumentFacts) -> list[str]:
    """List the questions that people could not answer, then the model's own, each once."""
    unique: dict[str, str] = {}
    for question in (*record.open_questions, *doc.open_questions):
        unique.setdefault(_normalise_question(question), question)
    answered = {_normalise_question(decision.question) for decision in record.decisions}
    still_open = set(map(_normalise_question, record.open_questions))
    return [question for key, question in unique.items() if key in still_open or key not in answered]


def _normalise_question(question: str) -> str:
    return re.sub(r"\W+", "", question.lower())


def _has_result(criterion: str) -> bool:
    """Whether an acceptance criterion reads "situation → result", with its one arrow outside any code."""
    situation, *results = criterion.split(" → ")
    return len(results) == 1 and situation.count("`") % 2 == 0


def _build_variables(doc: Document, record: DocumentFacts, *, is_house: bool) -> dict[str, Any]:
    questions = list_open_questions(doc, record)
    unanswered = []
    if is_house:  # An interview's question may mean nothing to a later reader, so the model says which ones stay.
        kept = set(map(_normalise_question, doc.open_questions))
        unanswered = [question for question in questions if _normalise_question(question) not in kept]
    cited = {split_citation(text): text for citation in doc.citations for text in split_ranges(citation)}
    commit = format_code(record.commit[:7])
    if record.repo and record.repo.web_url:
        commit = f"[{commit}]({record.repo.build_commit_link(record.commit)})"
    return {
        "doc": doc,
        "record": record,
        "md": ModelText(record),
        "linked": ModelText(record, links=True),
        "house": is_house,
        "questions": [question for question in questions if question not in unanswered],
        "unanswered": unanswered,
        "references": list(cited.values()),
        "commit": commit,
    }


@cache
def _load_template(name: str | Path) -> "Template":
    return _build_environment().from_string((_TEMPLATES / name).read_text("utf-8"))


@cache
def _build_environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": escape_markdown, "code": format_code, "moment": format_time, "count": format_count}
    environment.filters["and_list"] = lambda items: join_with_and(list(items))
    environment.filters |= {"sentence": end_sentence, "after_label": place_after_label}
    environment.tests["has_result"] = _has_result
    return environment
