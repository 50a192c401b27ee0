"""Tell the model what its entry in a one-file log will look like, before it drafts."""

from bot.documents.conventions.finding import Convention

_FIELDS = {"context": "`context`", "decision": "`decision`"}


def build_log_instructions(convention: Convention) -> str:
    """Describe the log, the length of its entries, and which field of the draft fills each of its labels."""
    lines = [
        f"The ADR will be a new entry of the log `{convention.log}`, like `{convention.example}`. Read that with "
        "read_decision first, and write as its author would, in its language and tone. Codeplot writes the entry's "
        "number, date and status.",
        f"Entries here have about {convention.median_words} words, so be as brief as the decision allows: never drop "
        "a value, a rule or a reason that the team gave. Write plain paragraphs, with no sub-headings.",
    ]
    lines += [
        f"- Its “{heading.text}”: {_FIELDS.get(heading.role or '', '`sections`')}"
        for heading in convention.layout.headings
        if not heading.is_optional
    ]
    lines.append(
        "Give the alternatives all the same, and the consequences once. The pull request has what the entry lacks."
    )
    return "\n".join(lines)
