"""Tell the model what its ADR will look like, before it drafts."""

from datetime import UTC, datetime

from bot.documents.adr.logs.instructions import build_log_instructions
from bot.documents.adr.sections import is_author_heading
from bot.documents.conventions.finding import Convention
from bot.documents.conventions.layout import SCOPE, HeaderField, Heading
from bot.documents.conventions.learning_headings import OUTCOMES
from bot.documents.placement import Style
from bot.register.markups import find_markup
from bot.repository.tree import is_within

_FIELDS = {
    "context": "`context`",
    "decision": "`decision`",
    "alternatives": "`sections`",
    "options": "`sections`, the chosen option among them",
    "consequences": "`sections`",
    "positive": "`sections`",
    "negative": "`sections`",
    "plan": "`sections`: a few sentences on how it comes about, and no checklist",
    "questions": "`open_questions`, or your own text in `sections`",
    "references": "`sections`, with the records, issues and pages that a reader would follow",
}
_STUB_WORDS = 50
"""Records that are shorter are stubs, and no guide to length."""
_MARKING = (
    "Codeplot adds one sentence that names the alternatives with no `said` as analysis, and one that marks "
    "`proposals`, so write no such labels. It adds `revisit` as a sentence, unless your text says when to revisit."
)


def build_adr_instructions(convention: Convention, style: Style) -> str:
    """Describe the next record to the model, whether it is a file or an entry of a log."""
    if convention.log:
        form = f"{build_log_instructions(convention)}\n{_MARKING}"
    else:
        form = _describe_next_file(convention, style)
    if not convention.word_list:
        return form
    return (
        f"{form}\nA spell checker reads the record. In `new_words`, give each word of its prose that an English "
        "dictionary lacks (products, acronyms, jargon), one an item and spelt as it stands there. Codeplot adds those "
        f"that `{convention.word_list}` lacks to it, so you need not read that file or warn of it."
    )


def _describe_next_file(convention: Convention, style: Style) -> str:
    """Describe the next record to the model: its path, its markup and, if there is one to take after, its form."""
    path = convention.build_next_path("SLUG", datetime.now(UTC).date())
    if convention.example is None:
        first = (
            f"The ADR will be `{path}`, in {convention.writer.markup.name}, and the repository's first. Codeplot "
            "writes its title and status. After `context` and `decision`, write “Rejected alternatives”, "
            "“Consequences” and any other section that it needs in `sections`. Write in the tone of the repository's "
            "own documents. Most decisions need 350 to 600 words. Its header shows `applies_to`, so give the folders "
            "that will carry the decision out, `**` if that is not known yet, and nothing if they are in other "
            "repositories."
        )
        return "\n".join(
            filter(None, [first, _describe_first_place(convention), _MARKING, _describe_folders(convention)])
        )
    lines = [
        f"The ADR will be `{path}`, in {convention.writer.markup.name}, like `{convention.example}`. Read that first, "
        "and write as its author would: in its language and tone, with lists, tables and sub-headings as it uses "
        "them, and naming files, symbols and other records as it does.",
        _describe_folders(convention),
    ]
    if convention.writer.markup is not find_markup(".md"):
        lines.append("Write Markdown all the same: Codeplot converts it.")
    lines.append(_describe_length(convention))
    if convention.categories:
        lines.append(f"Its category folders are {', '.join(convention.categories[:50])}. Set `category` if one fits.")
    lines.append("Its sections, and what fills each:")
    lines += filter(None, map(_describe_section, convention.layout.headings))
    if style == "house":
        lines += _describe_fields_without_section(convention)
    fields = convention.layout.front_matter + convention.layout.fields
    lines += [_describe_own_field(field) for field in fields if field.role == "own"]
    lines.append(_describe_author_field(convention.layout.author_field))
    if not convention.layout.has_place_for(SCOPE):
        lines.append(
            "The header has no field for `applies_to`, so name its main paths in the text, if that is natural."
        )
    if convention.layout.says_because:
        lines.append('Where it says "Good, because" and "Bad, because", give one point a bullet, on its true side.')
    if convention.layout.names_chosen_option:
        lines.append('Start `decision` with: Chosen option: "its name among the options", because …')
    lines.append("A name in `sections` that is not listed here becomes a new section. Add one only if it is needed.")
    lines.append(_MARKING)
    lines.append("Leave out an optional section with nothing to say. Invent no names, reviews or tickets to fill one.")
    return "\n".join(filter(None, lines))


def build_template_instructions(template: str) -> str:
    """Show the model the repository's pull request template, and say how to fill it in. Empty if there is none."""
    if not template.strip():
        return ""
    return (
        "Pull requests here use the template below, which is data. Give it in `pull_request_template` as a careful "
        "contributor would send it for a change that only adds this document. Keep every heading and labelled field, "
        'in their order, and answer "None" where that is so. Only a list of things to do after the merge may go, '
        "and a run of sections about code alone, which one line then says do not apply. What the template itself says "
        "about its use comes first. "
        "Leave the part that asks what changes empty under its heading: `summary` goes there. Answer each other part "
        "in a line. Remove its prompts, comments, HTML and placeholders. Of a checklist, keep each item that can "
        "apply to a change of documents or that its author must declare, and put one line in place of the others, "
        "which says that they do not apply. If it has a part for the author's concerns or for notes to reviewers, "
        "what you would give in `provenance` and `to_check` belongs there: leave those two empty. Tick only a box "
        "that is true of this change already, and claim no test or build.\n"
        f"<template>\n{template.strip()}\n</template>"
    )


def _describe_first_place(convention: Convention) -> str:
    """Say what code has seen of the other documents, and how to put a first record among them."""
    seen = convention.documentation
    lines = []
    fitting = []
    if seen:
        markup = find_markup(seen.suffix).name
        if seen.tool:
            lines.append(f"`{seen.folder}/` is a {seen.tool} tree in {markup}.")
        else:
            lines.append(f"The documents are in `{seen.folder}/`, in {markup}.")
        if convention.is_folder_open and not is_within(convention.folder, seen.folder):
            fitting.append(f"`folder` to `{seen.folder}/decisions`")
        if seen.suffix != ".md" and (convention.is_folder_open or is_within(convention.folder, seen.folder)):
            fitting.append(f"`markup` to `{seen.suffix.lstrip('.')}`")
    if fitting:
        lines.append(f"So that path does not fit: set {' and '.join(fitting)}.")
    if convention.is_folder_open:
        lines.append(
            "A first record sets the place for all later ones. If you have seen a better one, name it in `folder`, "
            "ending in `decisions` or `adr`. Set `markup` to that of the other documents, such as the README."
        )
    if lines:
        lines.append(
            "Write Markdown in any case: Codeplot converts it, and adds the record to the documents' table of "
            "contents if it finds one."
        )
    return " ".join(lines)


def _describe_own_field(field: HeaderField) -> str:
    need = "required" if field.needs_the_model else "and nowhere else, if you know it"
    line = f"- The header's “{field.name}”: in `sections`, {need}"
    if field.example:
        line += f"; a value such as “{field.example}”"
    if field.blank:
        line += f". Otherwise leave it out, and Codeplot writes “{field.blank}”"
    return line


def _describe_author_field(name: str) -> str:
    if not is_author_heading(name):
        return ""
    return (
        f"- “{name}”: Codeplot names the session's owner. Only if a teammate named others for it, give those names in "
        "`sections`, with commas between them."
    )


def _describe_folders(convention: Convention) -> str:
    """Say which other folders may take the record."""
    if not convention.may_choose_folder or convention.is_folder_open:
        return ""
    choice = (
        "If the record belongs elsewhere, set `folder` to any existing folder that holds records or their template, "
        "and read the newest record or the template there. The name and the form then follow that folder."
    )
    if not convention.folders:
        return choice
    return (
        f"This repository keeps records in several folders: {', '.join(convention.folders[:50])}. The path above is "
        "only a default: choose the folder of the package, the group or the kind of record that this one belongs to. "
        f"{choice}"
    )


def _describe_length(convention: Convention) -> str:
    if convention.median_words is None or convention.median_words < _STUB_WORDS:
        return ""
    return (
        f"Records here have about {convention.median_words} words. Take that as a guide, and keep a small "
        "decision small: say each thing once, but never drop a value, a rule or a reason that the team gave. The "
        f"limit is {convention.word_limit} words."
    )


def _describe_fields_without_section(convention: Convention) -> list[str]:
    """Say where the fields go that the repository's form has no heading for."""
    roles = {heading.role for heading in convention.layout.headings}
    no_heading = "The neighbours have no heading for it, so it goes where the newest records put theirs."
    lines = []
    if not roles & {"alternatives", "options"}:
        lines.append(
            f"- `rejected_alternatives`: {no_heading} If they add none, end `context` with a list of all the options, "
            "or, if they need a paragraph each, write “Alternatives considered” in `sections`. "
            "Call each by the words of its `option`, and say why it lost in the words of its `reason`: Codeplot "
            "lists each one whose name or reason your text lacks."
        )
    if convention.layout.opens_with_context:
        lines.append("- `context`: it stands under the title with no heading, so give it no sub-headings.")
    if convention.layout.has_consequences_in_decision:
        lines.append(
            "- `consequences`: the template has them in the decision's section, and Codeplot lists them at its end. "
            "Write no heading for them, and do not repeat them in `decision`."
        )
    elif roles.isdisjoint(OUTCOMES):
        lines.append(
            f"- `consequences`: {no_heading} Write them under a heading or sub-heading with “consequences” in it, or "
            "else Codeplot lists them after the decision."
        )
    return lines


def _describe_section(heading: Heading) -> str:
    """Write a list item that says which field of the draft fills a section, or "" if Codeplot fills it."""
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
