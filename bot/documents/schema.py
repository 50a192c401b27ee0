"""The parts from which the content of each kind of document is built. Descriptions are the model's instructions.

Validation only asks for the shape. Whether the content is good enough is for the checks, because a draft that fails
them is still shown.
"""

import contextlib
import json
import re
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+", re.MULTILINE)


def _parse_if_json(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError):
            return json.loads(value, strict=False)
    return value


def coerce_list(value: Any) -> list[Any]:
    """Read a list that may have come as JSON text, as bullets or as a single item."""
    value = _parse_if_json(value)
    if isinstance(value, str) and _BULLET.match(value.strip()):
        value = _BULLET.split(value.strip())
    if not isinstance(value, list | tuple):
        value = [value]
    return [item for item in value if item is not None and str(item).strip()]


def coerce_names(value: Any) -> list[Any]:
    """Read paths or ids, which may come as one string with commas."""
    items = coerce_list(value)
    if isinstance(_parse_if_json(value), str):
        items = [part for item in items for part in re.split(r",(?!\s*\d)|\n", item) if part.strip()]
    return [_format_citation(item) for item in items]


def _format_citation(item: Any) -> Any:
    """Write a citation that came as an object as `path:first-last`. Anything else stays as it is."""
    if not isinstance(item, dict) or "path" not in item:
        return item
    place = str(item["path"])
    lines = "-".join(str(item[key]) for key in ("lines", "line", "start", "first", "end", "last") if item.get(key))
    if lines:
        place += f":{lines}"
    if item.get("new"):
        place += " (new)"
    return place


def _coerce_text(value: Any) -> Any:
    """Read a text that may have come as a list of paragraphs, as an object or as null."""
    if isinstance(value, list):
        return "\n\n".join(str(_coerce_text(item)) for item in value)
    if isinstance(value, dict):
        return ": ".join(str(_coerce_text(item)) for item in value.values())
    if value is None:
        return ""
    return value


def normalise_requirement_id(text: str) -> str:
    """Give an id its usual form: `fr1`, `FR 01` and `1` are all `FR-1`."""
    match = re.fullmatch(r"([A-Za-z]*)[-_ ]?(\d{1,6})", text.strip())
    if match is None:
        return text.strip()
    return f"{match[1].upper() or 'FR'}-{int(match[2])}"


Text = Annotated[str, BeforeValidator(_coerce_text)]
Title = Annotated[Text, AfterValidator(lambda title: " ".join(title.lstrip("# ").split()))]
Texts = Annotated[list[Text], BeforeValidator(coerce_list)]
Paths = Annotated[list[Annotated[str, AfterValidator(lambda path: path.strip("` "))]], BeforeValidator(coerce_names)]
RequirementId = Annotated[str, AfterValidator(normalise_requirement_id)]

_NOT_PROSE = frozenset({"said", "quote", "slug", "repository", "decided_by"})
"""Fields of text that hold a quotation or a name."""
_TEXT_VALIDATOR = get_args(Text)[1]
_TEXT_LIST = get_args(Texts)[0]

CITATIONS = (
    "The code behind each claim that the document makes about the code, as `path:first-last` or `path` from the "
    "repository's root. Cite only what you have read: each one is checked against the commit. Line numbers go here "
    "and not into the prose, where they would soon be wrong."
)
OPEN_QUESTIONS = (
    "What is still undecided or unknown and matters to a later reader, each as a question that stands alone. Codeplot "
    "prints them in the document under a heading, so give none that your text states already. Never write TBD."
)


def list_prose_fields(content: BaseModel) -> list[str]:
    """List the fields that hold the writer's own text, or a list of such texts. Paths, ids and quotations do not."""
    fields = type(content).model_fields
    fixed = _NOT_PROSE
    if "said" in fields:
        fixed |= {"source"}  # Where the quotation stands.
    texts = [name for name, each in fields.items() if _TEXT_VALIDATOR in each.metadata or each.annotation == _TEXT_LIST]
    return [name for name in texts if name not in fixed]


class Content(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    # Fields that the tool's schema asks for, and whose absence is a failed check instead of an error.
    expected: ClassVar[tuple[str, ...]] = ()
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _normalise_input(cls, value: Any) -> Any:
        """Accept what a model may send instead of the schema: JSON text, a sentence, other field names, nulls."""
        value = _parse_if_json(value)
        if isinstance(value, str):
            value = cls._parse_text(value)
        if not isinstance(value, dict):
            return value
        renamed = {cls.synonyms[key]: item for key, item in value.items() if key in cls.synonyms}
        given = {key: item for key, item in value.items() if item is not None}
        return cls._tidy_fields({**dict.fromkeys(cls.expected, ""), **renamed, **given})

    @classmethod
    def _parse_text(cls, text: str) -> dict[str, Any]:
        """Make fields of a bare text. By default it is the first field."""
        return {next(iter(cls.model_fields)): text}

    @classmethod
    def _tidy_fields(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Clean the fields before they are validated. Subclasses override it."""
        return fields


class Document(Content):
    """The whole of what the model submits. Each kind declares these three fields too, in the order that suits it."""

    summary: Text = Field(
        "",
        description="Opens the pull request's description: what is decided and the main reason, in two or "
        "three plain sentences and at most 60 words. Revise it whenever the document's substance changes.",
    )
    subject: Text = Field(
        "",
        description="The pull request's title and the commit's subject, on one line, as a contributor here would "
        "write it for a change that only adds a document. Follow the contributing guide and the recent log, with "
        "their prefix and markers, such as `docs:`. Invent no ticket.",
    )
    commit_body: Text = Field(
        "", description="The commit's message below its subject: why, in a short paragraph, as this repository's are."
    )
    provenance: Text = Field(
        "",
        description="For the pull request, in a sentence or two: which points of the document are your own inferences "
        "from the code or the design, named so that a reviewer finds and can check them.",
    )
    to_check: Texts = Field(
        [],
        description="For the pull request: up to two short notes for the reviewer, such as a finding with its "
        "evidence and what you suggest. No general advice.",
    )
    not_verified: Texts = Field(
        [],
        description="For the pull request: up to two claims that the document relies on and that you could not check "
        "in the repository, a short sentence each, such as a figure that the team gave from memory.",
    )
    pull_request_template: Text = Field(
        "", description="Only if Codeplot showed you the repository's pull request template: that template, filled in."
    )

    if TYPE_CHECKING:
        title: str
        citations: list[str]
        open_questions: list[str]
