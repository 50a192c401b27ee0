"""The kinds of document. Each is one record in one file of this folder."""

from typing import Any

from bot.documents.kinds.adr import ADR
from bot.documents.kinds.kind import DocumentKind
from bot.documents.kinds.prd import PRD
from bot.documents.kinds.survey import SURVEY
from bot.documents.schema import Document

DOCUMENT_KINDS: dict[str, DocumentKind[Any]] = {kind.name: kind for kind in (ADR, PRD, SURVEY)}


def get_document_kind(doc: Document) -> DocumentKind[Any]:
    return next(kind for kind in DOCUMENT_KINDS.values() if type(doc) is kind.content)


def parse_document(kind: str, data: dict[str, Any]) -> Document:
    """Read a document's content. Raises pydantic's ValidationError when it has no usable shape."""
    document: Document = DOCUMENT_KINDS[kind].content.model_validate(data)
    return document
