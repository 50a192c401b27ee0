"""Tell the model what its ADR will look like, before it drafts."""

from datetime import UTC, datetime

from bot.documents.conventions.finding import Convention
from bot.documents.conventions.layout import Heading
from bot.documents.placement import Style
from bot.register.markups import find_markup

_FIELDS = {
    "context": "`context`",
    "decision": "`decision`",
    "alternatives": "`rejected_alternatives`",
    "options": "the title and `rejected_alternatives`",
    "consequences": "`consequences`",
    "positive": 'the "Good: " consequences',
    "negative": 'the "Bad: " consequences',
    "plan": "`plan`",
    "questions": "`open_questions`",
    "references": "`citations`, or your text in `sections`",
}


def build_adr_instructions(convention: Convention, style: Style) -> str:
    """Describe the next record to the model: its path, its markup and, if there is one to take after, its form."""
    path = convention.build_next_path("SLUG", datetime.now(UTC).date())
    if convention.example is None:
        return f"The ADR will be `{path}`, in {convention.writer.markup.name}. Codeplot writes its headings."
    lines = [
        f"The ADR will be `{path}`, in {convention.writer.markup.name}, like `{convention.example}`. Read that first, "
        "and write in its language and tone.",
    ]
    if convention.writer.markup is not find_markup(".md"):
        lines.append("Write Markdown all the same: Codeplot converts it.")
    lines.append(_describe_length(convention, style))
    if convention.categories:
        lines.append(f"Its category folders are {', '.join(convention.categories[:50])}. Set `category` if one fits.")
    lines.append("Its sections, and what fills each:")
    lines += filter(None, map(_describe_section, convention.layout.headings))
    if style == "house":
        lines += _describe_fields_without_section(convention)
    for field in convention.layout.front_matter + convention.layout.fields:
        if field.role == "own":
            need = "required" if field.needs_the_model else "optional"
            lines.append(f"- The header's “{field.name}”: `sections`, {need}, a few words such as “{field.example}”")
    if convention.layout.names_chosen_option:
        lines.append('Start `decision` with: Chosen option: "the title", because …')
    lines.append("Leave out an optional section with nothing to say. Invent no names, reviews or tickets to fill one.")
    return "\n".join(filter(None, lines))


def _describe_length(convention: Convention, style: Style) -> str:
    if style == "full" or convention.median_words is None:
        return ""
    return (
        f"Records here have about {convention.median_words} words. Aim for that; a draft of over "
        f"{convention.word_limit} is sent back. The whole file counts: the rejected alternatives, the consequences, "
        "and what Codeplot adds (headings, status, date and who decided, usually 20 to 50 words, more with a vote or "
        "`positions`). `plan`, `proposals` and `open_questions` go into the pull request and do not count, unless a "
        "section below takes them."
    )


def _describe_fields_without_section(convention: Convention) -> list[str]:
    """Say where the fields go that the repository's form has no heading for."""
    roles = {heading.role for heading in convention.layout.headings}
    homes = {
        "rejected_alternatives": {"alternatives", "options"},
        "consequences": {"consequences", "positive", "negative"},
    }
    return [
        f"- `{field}` has no section here. Fill it as usual: Codeplot lists it at the end of the decision."
        for field, sections in homes.items()
        if not roles & sections
    ]


def _describe_section(heading: Heading) -> str:
    """Say which field of the draft fills a section. It is empty for a section that Codeplot fills."""
    if heading.role in (None, "summary") and heading.is_optional:
        source = "`sections`, optional"
    elif heading.role in (None, "summary"):
        source = "`sections`, required"
    elif heading.role in _FIELDS:
        source = _FIELDS[heading.role]
    else:
        return ""
    line = f"- “{heading.text}”: {source}"
    if heading.hint:
        line += f". The template says: {heading.hint}"
    return line
