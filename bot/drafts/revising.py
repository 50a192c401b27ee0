"""Making a whole document of a revision, which sends only the fields or the passages that change."""

import contextlib
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bot.agent.state.session_state import State
from bot.agent.tool import Refused, parse_tool_input
from bot.documents.kinds.kind import DocumentKind
from bot.documents.schema import Document, Paths, coerce_list
from bot.drafts.replacing import Replacement, replace_passages
from storage.values import Json


class Revision(BaseModel):
    """What a submission says of the one before it. Its other fields are the document's."""

    model_config = ConfigDict(extra="allow")

    replacements: Annotated[list[Replacement], BeforeValidator(coerce_list)] = Field(
        [],
        description="To revise wording: each `old` is an exact passage of your text as it stands, replaced in every "
        "field but quotations and paths. An empty `new` deletes it.",
    )
    revises: Paths = Field([], description="To revise whole fields: their names. Send only those. The rest is kept.")


def build_document(kind: DocumentKind[Any], state: State, revision: Revision) -> Document:
    """Build the document that a submission stands for. Raises Refused with what the model must mend."""
    drafted: Json = {}
    if state.drafts:
        drafted = state.drafts[-1].drafted.document
    earlier = _replay_submissions(kind, drafted, state.conversation.returned_submissions)
    is_revision = _is_revision(earlier, revision)
    if is_revision:
        _check_named_fields(kind, revision)
    fields, revised = _merge_fields(earlier, revision)
    document, changed = _apply_replacements(kind, fields, revision.replacements, revised)
    if is_revision and (fault := kind.check_revision(earlier, document, {*revised, *changed})):
        raise Refused(fault)
    return document


def _is_revision(earlier: Json, revision: Revision) -> bool:
    """Whether a submission changes the earlier fields. Otherwise it stands for a whole document."""
    return bool(earlier and (revision.revises or revision.replacements))


def _merge_fields(earlier: Json, revision: Revision) -> tuple[Json, list[str]]:
    """Return a submission's fields before its replacements are made, and the names of those that it revises."""
    sent = revision.model_extra or {}
    if not _is_revision(earlier, revision):
        return sent, []
    return earlier | {name: sent[name] for name in revision.revises if name in sent}, revision.revises


def _check_named_fields(kind: DocumentKind[Any], revision: Revision) -> None:
    """Raise Refused if `revises` names a field that was not sent, or is missing beside fields that were."""
    sent = [name for name in revision.model_extra or {} if name in kind.content.model_fields]
    if unusable := [name for name in revision.revises if name not in sent]:
        raise Refused(f"`revises` names {', '.join(unusable)}. Send each field that you name, as null to empty it.")
    if sent and not revision.revises:
        raise Refused(f"You sent {', '.join(sent)} beside `replacements`. Name each in `revises`, or leave it out.")


def _apply_replacements(
    kind: DocumentKind[Any], fields: Json, replacements: Sequence[Replacement], skipped: Sequence[str]
) -> tuple[Document, list[str]]:
    """Parse a document and replace its passages. Returns it, and the names of the fields that this changed."""
    document = parse_tool_input(kind.content, fields)
    if not replacements:
        return document, []
    edited = replace_passages(document, replacements, skipped)
    changed = [name for name, value in document.model_dump(mode="json").items() if edited[name] != value]
    return parse_tool_input(kind.content, edited), changed


def _replay_submissions(kind: DocumentKind[Any], fields: Json, submissions: Sequence[Json]) -> Json:
    """Work out the fields as the model last sent them, from a draft and the submissions that went back since."""
    for submission in submissions:
        with contextlib.suppress(Refused):  # What could not be read then changed nothing.
            fields = _replay_submission(kind, fields, parse_tool_input(Revision, submission))
    return fields


def _replay_submission(kind: DocumentKind[Any], earlier: Json, revision: Revision) -> Json:
    fields, revised = _merge_fields(earlier, revision)
    if not _is_revision(earlier, revision) and not _is_whole_document(kind, fields):
        fields = earlier | fields  # Only a whole document takes the place of the earlier one.
    if not revision.replacements:
        return fields
    return _apply_replacements(kind, fields, revision.replacements, revised)[0].model_dump(mode="json")


def _is_whole_document(kind: DocumentKind[Any], fields: Json) -> bool:
    try:
        parse_tool_input(kind.content, fields)
    except Refused:
        return False
    return True
