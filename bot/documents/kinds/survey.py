"""The survey: up to ten short records of past decisions. No check asks for a reason or an alternative."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.documents.kinds.adr import check_scope
from bot.documents.kinds.kind import CheckContext, DocumentKind, ListItem
from bot.documents.mentions import mask_code
from bot.documents.survey.content import PastDecision, Survey
from bot.documents.survey.writing import write_survey

_GIVES_A_REASON = re.compile(r"\b(?:because|so that|in order to|so as to|for the sake of|with the aim of)\b", re.I)


async def _check_survey(doc: Survey, around: CheckContext) -> list[str]:
    """List a survey's problems: missing content, a reason outside `reasons`, and a scope that matches nothing."""
    titles = Counter(record.title.casefold() for record in doc.records)
    problems = [f"Two records have the title “{title}”." for title, count in titles.items() if count > 1]
    for record in doc.records:
        found = [*_find_gaps(record), *await check_scope(record.applies_to, [], around)]
        problems += [f"In “{record.title}”, {problem}" for problem in found]
    return problems


def _find_gaps(record: PastDecision) -> Iterator[str]:
    for name in ("title", "commits", "context", "decision", "applies_to", "citations"):
        if not getattr(record, name):
            yield f"`{name}` is empty."
    for name in ("title", "context", "decision"):
        if found := _GIVES_A_REASON.search(mask_code(getattr(record, name))):
            yield f"`{name}` has “{found[0]}”. A reason stands only in `reasons`, with the words that it rests on."


SURVEY = DocumentKind[Survey](
    name="survey",
    content=Survey,
    submitting="Submit all the records, for one pull request.",
    gist=lambda doc: "; ".join(record.title for record in doc.records) + ".",
    check=_check_survey,
    write=write_survey,
    records_rejection=False,
    lists={"records": ListItem("record", "title")},
    record_titles=lambda doc: [record.title for record in doc.records],
)
