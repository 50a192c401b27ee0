"""Learn how a repository lays out an ADR, from its template and its newest records."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from bot.documents.conventions.layout import HeaderField, Layout
from bot.documents.conventions.learning_comments import learn_opening_comment
from bot.documents.conventions.learning_header import learn_fields, learn_front_matter
from bot.documents.conventions.learning_headings import ENOUGH_RECORDS, OUTCOMES, find_most_typical, learn_headings
from bot.documents.conventions.status_signs import remove_signs
from bot.documents.conventions.status_words import learn_status_words
from bot.register.dates import find_date, find_date_format, learn_date_order
from bot.register.outline import Outline
from bot.register.status import find_value_places
from bot.register.titles import find_shared_lead

T = TypeVar("T", bound=Hashable)

_NUMBERED = re.compile(
    r"(?P<before>\[?(?:[A-Z]{2,6}-)?[A-Za-z]{2,8}[-_ ]?#?)??"
    r"(?P<number>\d+|NUMBER|N{2,}|X{2,}|[\[{<]+ *(?i:n+|x+|id|\w*[ _-]?num\w*) *[\]}>]+)"
    r"(?P<after>\]?[.:]? +(?:[-–—] +)?)"
)
_DATED_STATUS = re.compile(
    r"(?P<mark>\*{0,2})\w+(?P=mark)(?P<before>[,:]? (?:on |in |[-–—] )?[(*_]{0,2})"
    r"(?P<date>[A-Za-z\d][A-Za-z\d ,./-]{4,18}\d)(?P<after>[)*_]{0,2}\.?)"
)
_MIN_OPENING_WORDS = 20


class _Numbering(NamedTuple):
    """How a title gives its record's number. With no digits, it gives none."""

    before: str = ""
    digits: int = 0
    after: str = ""


def learn_layout(template: str, records: Sequence[str], fallback: str, width: int, suffix: str) -> Layout:
    """Learn a layout from the template, or else from the most typical record, or else from `fallback`.

    `records` are the newest few, newest first, and `width` is the padding of the numbers in their file names.
    """
    outlines = [outline for text in records if (outline := Outline(text, suffix)).sections]
    template_outline = Outline(template, suffix)
    found = template_outline if template_outline.sections else find_most_typical(outlines)
    model = found or Outline(fallback)
    # A template may leave out the header that all the records have. A lone page with other sections still has one.
    header_model = model
    if outlines and (not model.find_fields() or (found is None and outlines[0].find_fields())):
        header_model = _choose_header_record(outlines)
    front_model = _choose_front_matter_model(model, outlines)
    places = [place for outline in (model, *outlines) for place in find_value_places("status", outline)[:1]]
    statuses = [remove_signs(place.text) for place in places]
    chosen = statuses
    if any("|" in template_outline.lines[place.line] for place in find_value_places("status", template_outline)[:1]):
        chosen = statuses[1:]  # A template lists its choices in lower case, however the records write them.
    are_lower_case = [text.lstrip("\"'{[<*_` ")[:1].islower() for text in chosen or statuses]
    date_texts = [place.text for outline in outlines for place in find_value_places("date", outline)[:1]]
    written_dates = date_texts or _list_changelog_lines(outlines)
    order = learn_date_order(written_dates)
    dates = (find_date(text, order) for text in written_dates)
    decision = model.find_section("decision")
    status_mark = find_commonest((re.findall(r"^(?:\*\*?|__?|`)?", text)[0] for text in statuses), default="")
    status_date = ""
    if not date_texts and (dated := _learn_dated_status(outlines)):
        status_mark, status_date = dated
    headings = learn_headings(model, outlines, is_template=model is template_outline)
    roles = {heading.role for heading in headings}
    decision_text = ""
    if decision:
        decision_text = model.read_section(decision)
    return Layout(
        front_rule=front_model.front_matter_rule,
        front_matter=learn_front_matter(front_model, outlines, width),
        fields=learn_fields(header_model, outlines, is_template=header_model is template_outline),
        headings=headings,
        opening_comment=learn_opening_comment(template_outline, outlines, below_front_matter=False),
        comment_below_front_matter=learn_opening_comment(template_outline, outlines, below_front_matter=True),
        opens_with_context="context" not in roles and _has_opening_prose(model),
        has_consequences_in_decision=(
            model is template_outline and roles.isdisjoint(OUTCOMES) and "consequence" in decision_text.lower()
        ),
        lower_case_status=find_commonest(are_lower_case, default=False),
        status_words=learn_status_words(template_outline, outlines),
        status_mark=status_mark,
        status_date=status_date,
        date_format=find_commonest((found.format for found in dates if found), default="%Y-%m-%d"),
        names_chosen_option=decision_text.startswith("Chosen option"),
        says_because="Bad, because" in "".join(model.lines),
        **_learn_title_form(outlines, model, width, is_template=model is template_outline),
    )


def find_commonest(values: Iterable[T], default: T) -> T:
    """Find the value that comes most often. A tie goes to the first."""
    counted = Counter(values).most_common(1)
    if not counted:
        return default
    [(value, _)] = counted
    return value


def _has_opening_prose(model: Outline) -> bool:
    """Whether the context, or a template's placeholder for it, stands between the title and the first section."""
    fields = dict(model.find_fields())
    lines = (model.lines[at] for at in range(model.title_end, model.header.stop) if at not in fields)
    words = model.markup.extract_text("".join(lines)[:2000]).lower()
    if any(re.search(r"motivation|problem|background|summary|abstract", each.name.lower()) for each in model.sections):
        return False  # Such a section holds the context, so the opening is something else.
    return "context" in words or len(words.split()) >= _MIN_OPENING_WORDS


def _list_changelog_lines(records: list[Outline]) -> list[str]:
    """List the first line of each record's changelog, which shows how dates are written where no field does."""
    sections = ((record, record.find_section("changelog")) for record in records)
    return [record.read_section(section).partition("\n")[0] for record, section in sections if section]


def _choose_header_record(records: list[Outline]) -> Outline:
    """Choose whose header to follow: the newest record's, unless that lacks the date which most of them give."""
    dated = [record for record in records if find_value_places("date", record)]
    if len(dated) * 2 > len(records) and not records[0].find_fields():
        return dated[0]
    return records[0]


def _learn_dated_status(records: list[Outline]) -> tuple[str, str] | None:
    """Learn the mark and the date's form from a status such as "**Accepted** 2024-03-01" or "Accepted (May 2024)".

    Returns None unless the newest record dates its status, or most of them do.
    """
    texts = [remove_signs(place.text).strip() for each in records for place in find_value_places("status", each)[:1]]
    order = learn_date_order(texts)
    forms = {}
    for at, text in enumerate(texts):
        if (dated := _DATED_STATUS.fullmatch(text)) and (date_format := find_date_format(dated["date"], order)):
            forms[at] = dated["mark"], f"{dated['before']}{date_format}{dated['after']}"
    if 0 in forms or len(forms) * 2 > len(texts):
        return forms[min(forms)]
    return None


def _choose_front_matter_model(model: Outline, records: list[Outline]) -> Outline:
    """Choose whose front matter to follow: the newest record's, unless the template's has the status.

    A template's front matter often describes the template itself.
    """
    with_front_matter = [record for record in records if record.front_matter_end]
    statuses = find_value_places("status", model)
    if any(place.line < model.front_matter_end for place in statuses) or not with_front_matter:
        return model
    is_usual = len(with_front_matter) > 1 and len(with_front_matter) * 2 > len(records)
    # Where only front matter ever gives a status, that is the folder's way to give one.
    with_status = [record for record in records if find_value_places("status", record)]
    is_only_way = not statuses and with_status == with_front_matter and len(with_status) * 2 >= len(records)
    if is_usual or is_only_way or (records[0].front_matter_end and not statuses):
        return with_front_matter[0]
    return model


def _learn_title_form(records: list[Outline], model: Outline, width: int, *, is_template: bool) -> dict[str, Any]:
    """Learn the fields of a layout that say how a title is written."""
    named = [outline for outline in records if outline.name] or [model]
    titles = [outline.name or "" for outline in named]
    lead = find_shared_lead([*titles, model.name or ""])
    # Both are learnt together, since a folder that has gone from one to the other has no title with both.
    forms = ((title.startswith(lead), _read_numbering(title.removeprefix(lead), width)) for title in titles)
    has_lead, (before, digits, after) = find_commonest(forms, (True, _Numbering()))
    if not has_lead and digits:
        lead = ""
    if not digits and is_template and len(records) < ENOUGH_RECORDS:
        before, digits, after = _read_numbering((model.name or "").removeprefix(lead), width)
    levels = (outline.title.level if outline.title else 0 for outline in named if outline.name)
    return {
        "title_level": find_commonest(levels, default=1),
        "title_lead": lead,
        "title_before": before,
        "title_digits": digits,
        "title_after": after,
        "title_anchor": _find_anchor_above_title(named[0]),
    }


def _read_numbering(title: str, width: int) -> _Numbering:
    """Read what stands before a title's number, how many digits that has, and what follows it."""
    match = _NUMBERED.match(title)
    if match is None:
        return _Numbering()
    before = match["before"] or ""
    number = match["number"]
    # "Use 2 queues" and "2025 hosting" start with a number that is not the record's.
    if not re.search(r"[.:\]–—-]", match["after"]) and not before.isupper() and not number.startswith("0"):
        return _Numbering()
    if number == "NUMBER" or (number.isdigit() and not number.startswith("0") and len(number) != width):
        digits = 1
    elif number.isalnum():
        digits = len(number)
    else:
        digits = width
    return _Numbering(before, digits, match["after"])


def _find_anchor_above_title(record: Outline) -> HeaderField | None:
    if record.title is None:
        return None
    for line in record.lines[record.front_matter_end : record.title.start]:
        parts = re.fullmatch(r"(?P<before>\D+)(?P<number>\d+)(?P<after>\W+)", line.strip())
        if parts and record.markup.anchor.fullmatch(line.strip()):
            role = "id" if parts["number"].startswith("0") else "number"
            return HeaderField(before=parts["before"], role=role, after=parts["after"])
    return None
