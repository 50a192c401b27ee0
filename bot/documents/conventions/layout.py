"""How a repository lays out an ADR. `learning.py` finds that out."""

from pydantic import BaseModel, ConfigDict

from bot.documents.conventions.status_signs import NO_SIGNS, StatusSigns

SCOPE = "applies to"
"""The role of the header field that names the files which a record governs."""

IDENTIFIER = "identifier"
"""The role of the header field that names a record in the manner of `cache-pages`, beside its title."""

DEFAULT = """# ADR 1: Title
- Date: today
- Deciders: names
## Status
## Context
## Decision
## Rejected alternatives
## Consequences
"""
ADR_TOOLS = "# 1. Title\nDate: today\n## Status\n## Context\n## Decision\n## Consequences\n"
LOG4BRAINS = """# Title
- Status: accepted
- Deciders: names
- Date: today
## Context and Problem Statement
## Considered Options
## Decision Outcome
Chosen option
### Positive Consequences
### Negative Consequences
## Pros and Cons of the Options
"""


class _LayoutPart(BaseModel):
    model_config = ConfigDict(frozen=True)


class Heading(_LayoutPart):
    """A section that a folder's records have."""

    level: int
    text: str
    role: str | None
    """None for a section that only the model can fill."""
    is_optional: bool = False
    hint: str = ""
    """What the template says to write there."""
    anchor: str = ""
    """A line under the heading that names it for links."""
    has_subheadings: bool = False


class HeaderField(_LayoutPart):
    """A line under the title or in the front matter: `before`, the value that `role` names, then `after`."""

    before: str
    role: str | None
    """None for a line that is copied as it is, and `own` for a field that only the model can fill."""
    after: str = ""
    stem: str = ""
    """What an id has before its number."""
    least_number: int = 0
    """For a position in a site's menu, which may run ahead of the records' numbers: the first that is free."""
    is_list: bool = False
    item_lead: str = ""
    """What stands before each item, where a list in YAML has a line for each."""
    word_separator: str = "-"
    """What joins the words of an identifier."""
    is_code: bool = False
    """Whether that identifier is written as inline code."""
    name: str = ""
    blank: str = ""
    """What records put there when they have nothing to say, such as N/A."""
    example: str = ""
    is_optional: bool = False
    cells: "list[HeaderField]" = []
    """For a row of a table that has a column for each field."""

    @property
    def needs_the_model(self) -> bool:
        return self.role == "own" and not self.blank and not self.is_optional


class Layout(_LayoutPart):
    """The form of a folder's records: their front matter, title, header fields and headings."""

    front_rule: str
    """`---` around YAML, or `+++` around TOML."""
    front_matter: list[HeaderField]
    fields: list[HeaderField]
    headings: list[Heading]
    opening_comment: str = ""
    """What stands at the very top, such as a licence notice."""
    comment_below_front_matter: str = ""
    title_level: int = 1
    """0 where the title is only a field."""
    title_lead: str = ""
    """Words that every title starts with."""
    title_before: str = ""
    title_digits: int = 0
    """How many digits the number in the title is padded to, or 0 for a title with no number."""
    title_after: str = ""
    title_anchor: HeaderField | None = None
    """A line above the title that names the record by its number."""
    lower_case_status: bool = False
    status_words: dict[str, str] = {}
    """The folder's word for each status, where it has one."""
    status_signs: StatusSigns = NO_SIGNS
    status_mark: str = ""
    """What stands on both sides of that word, such as `**`."""
    status_date: str = ""
    """What follows that word in a Status section, such as ` (%Y-%m-%d)`, where the record's date stands there."""
    date_format: str = "%Y-%m-%d"
    opens_with_context: bool = False
    """Whether the context stands under the title, with no heading of its own."""
    has_consequences_in_decision: bool = False
    """Whether the template asks for the consequences in the decision's section, with no heading of their own."""
    names_chosen_option: bool = False
    says_because: bool = False
    """Whether consequences read "Good, because …"."""

    @property
    def author_field(self) -> str:
        """The name of the field or section that says who wrote a record. Empty if there is none."""
        names = [field.name for field in self.front_matter + self.fields if field.role == "owner"]
        names += ["Authors" for field in self.fields for cell in field.cells if cell.role == "owner"]
        names += [heading.text for heading in self.headings if heading.role == "owner"]
        return next(iter(names), "")

    @property
    def field_names(self) -> set[str]:
        """The names of the header's fields, in lower case."""
        return {
            name.lower() for name in (self.author_field, *(field.name for field in self.front_matter + self.fields))
        }

    def format_title(self, number: int | None, title: str) -> str:
        if number is None or not self.title_digits:
            return self.title_lead + title
        return f"{self.title_lead}{self.title_before}{number:0{self.title_digits}}{self.title_after}{title}"

    def format_status(self, status: str) -> str:
        """Write a status such as "Accepted" as the folder does, with its sign."""
        return self.status_signs.add_sign(self.choose_status_word(status))

    def choose_status_word(self, status: str) -> str:
        """Give the folder's word for a status such as "Accepted"."""
        word = self.status_words.get(status.lower(), status)
        if self.lower_case_status:
            return word.lower()
        return word

    def has_place_for(self, role: str) -> bool:
        return any(place.role == role for places in (self.front_matter, self.fields, self.headings) for place in places)
