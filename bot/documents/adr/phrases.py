"""Word the few sentences that Codeplot adds to a record, and fit the model's labels to the repository's form."""

import re

from bot.documents.adr.content import Adr, Alternative
from bot.documents.prose import end_sentence

VERDICT = re.compile(
    r"(?:(?P<good>good|positive|pro)|(?P<neutral>neutral)|bad|negative|con)(?::|, because) +", re.IGNORECASE
)
_LABELLED_LINE = re.compile(rf"^(?:[-*] +)?{VERDICT.pattern}(?P<rest>.*)", re.IGNORECASE | re.MULTILINE)
_CONDITION = re.compile(r"(?:if|when(?:ever)?|once|on|after|before|by|in|at|as soon as|should)\b", re.IGNORECASE)
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine")


def sort_alternatives(alternatives: list[Alternative]) -> list[Alternative]:
    """Put those with the team's own reason first, and those that it never weighed last."""
    return sorted(alternatives, key=lambda each: (not each.said, _is_unweighed(each)))


def write_analysis_note(alternatives: list[Alternative]) -> str:
    """Say in one sentence which of the sorted alternatives have a reason that is not the team's."""
    analysed = sum(not each.said for each in alternatives)
    unweighed = sum(map(_is_unweighed, alternatives))
    if not analysed:
        return ""
    subject = _name_last(analysed, len(alternatives))
    if unweighed == analysed:
        pronoun = "it" if analysed == 1 else "them"
        return f"The team did not discuss {subject}; the case against {pronoun} is analysis done for this record."
    note = f"The case against {subject} is analysis done for this record"
    if unweighed:
        return f"{note}; the team did not discuss {_name_last(unweighed, len(alternatives))}."
    return f"{note}; the team did not give its own reasons."


def _is_unweighed(alternative: Alternative) -> bool:
    return not alternative.said and alternative.discussed is False


def _name_last(count: int, total: int) -> str:
    """Name the last `count` alternatives of a list."""
    if total == 1:
        return "this alternative"
    if count == total:
        return "these alternatives"
    if count == 1:
        return "the last alternative"
    number = dict(enumerate(_NUMBERS, 2)).get(count, count)
    return f"the last {number} alternatives"


def write_revisit_sentence(revisit: str) -> str:
    """Make a sentence of a date or a condition. It starts with "Revisit", by which the register finds it."""
    if not revisit or revisit.startswith("Revisit"):
        return end_sentence(revisit)
    if re.match(r"\d{4}-\d\d-\d\d", revisit):
        return end_sentence(f"Revisit this on {revisit}")
    if _CONDITION.match(revisit):
        return end_sentence(f"Revisit this {revisit[0].lower()}{revisit[1:]}")
    return f"Revisit: {revisit}"


def word_reason(reason: str, doc: Adr) -> str:
    """Make a "Good, because …" bullet of each line that the model labelled. Other text gets no verdict."""
    return _LABELLED_LINE.sub(lambda line: f"- {format_because(line, line['rest'], doc)}", reason)


def format_because(verdict: re.Match[str], sentence: str, doc: Adr) -> str:
    """Put "Good, because" or the like before a sentence, as its label says."""
    word = "Bad"
    if verdict["good"]:
        word = "Good"
    elif verdict["neutral"]:
        word = "Neutral"
    return f"{word}, because {format_as_clause(sentence, doc)}"


def format_as_clause(text: str, doc: Adr) -> str:
    """Lower a sentence's first letter, unless the record uses its first word as a name."""
    word = re.match(r"(?:A|[A-Z][a-z]+)(?= )", text)
    if word is None:
        return text
    options = [alternative.option for alternative in doc.rejected_alternatives]
    prose = "\n".join([doc.title, doc.context, doc.decision, *doc.consequences, *options])
    is_name = word[0] in options or re.search(rf"[a-z,] {word[0]}\b", prose)
    if is_name:
        return text
    return text[0].lower() + text[1:]
