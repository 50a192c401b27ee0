"""What a draft would give away of a private repository, if it goes to one that anyone may read."""

from collections.abc import Iterator
from typing import Any

from bot.agent.session import Session
from bot.documents.citations import Citation
from bot.documents.record import DocumentFacts
from bot.documents.schema import Document
from bot.drafts.destination import get_destination_name
from bot.repository.tree import split_repository_prefix
from bot.workspace.organisation.private_words import (
    explain_private_words,
    find_private_passages,
    has_passage,
    is_open_to_anyone,
)

WITHHELD = "(Left out, since it quotes a private record.)"


async def list_exposures(session: Session, document: Document) -> list[str]:
    """Say which words of private records a document's own text would make public. Empty if there are none."""
    destination = get_destination_name(session.state, document)
    if destination is None:
        return []
    cause = await explain_private_words(session, destination, "\n".join(_list_texts(document.model_dump())))
    return [cause] if cause else []


async def withhold_private_words(session: Session, checkout: str, facts: DocumentFacts) -> DocumentFacts:
    """Replace each question, answer or remark that repeats a private record. No new draft could reword those."""
    values = facts.model_dump(exclude={"repo"})
    passages = await find_private_passages(session, checkout, "\n".join(_list_texts(values)))
    if not passages:
        return facts

    def withhold(value: Any) -> Any:
        if isinstance(value, dict):
            return {withhold(key): withhold(item) for key, item in value.items()}
        if isinstance(value, list):
            return [withhold(item) for item in value]
        if isinstance(value, str) and has_passage(value, passages):
            return WITHHELD
        return value

    return DocumentFacts.model_validate(withhold(values) | {"repo": facts.repo})


def _list_texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _list_texts(item)
    elif isinstance(value, str):
        yield value


async def remove_private_links(session: Session, document: Document, citations: list[Citation]) -> list[Citation]:
    """Remove the links to private repositories from a public document's citations. A file's name tells its subject."""
    private = [name for name, each in session.state.checkouts.items() if each.is_private]
    linked = [each for each in citations if each.url and split_repository_prefix(each.path, private)[0]]
    destination = get_destination_name(session.state, document)
    if not (linked and destination and await is_open_to_anyone(session, destination)):
        return citations
    return [each.model_copy(update={"url": None}) if each in linked else each for each in citations]
