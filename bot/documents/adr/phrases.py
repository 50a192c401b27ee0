"""Word the few sentences that Codeplot adds to a record, and fit the model's labels to the repository's form."""

import re

from bot.documents.adr.content import Adr, Alternative
from bot.documents.prose import end_sentence
from bot.wording import join_with_and

VERDICT = re.compile(
    r"(?:(?P<good>good|positive|pro)|(?P<neutral>neutral)|bad|negative|con)(?::|, because) +", re.IGNORECASE
)
_LABELLED_LINE = re.compile(rf"^(?:[-*] +)?{VERDICT.pattern}(?P<rest>.*)", re.IGNORECASE | re.MULTILINE)
_CONDITION = re.compile(r"(?:if|when(?:ever)?|once|on|after|before|by|in|at|as soon as|should)\b", re.IGNORECASE)


def write_analysis_note(alternatives: list[Alternative]) -> str:
    """Say, once for the whole record, which alternatives have a reason that is not the team's."""
    analysed = [each for each in alternatives if not each.said]
    unweighed = [each for each in analysed if each.discussed is False]
    if not analysed:
        return ""
    subject = _name_alternatives(analysed, alternatives)
    if unweighed == analysed:
        pronoun = "it" if len(analysed) == 1 else "them"
        return f"The team did not discuss {subject}; the case against {pronoun} is analysis done for this record."
    note = f"The case against {subject} is analysis done for this record"
    if unweighed:
        return f"{note}; the team did not discuss {_name_alternatives(unweighed, alternatives)}."
    return f"{note}; the team did not state its reasons."


def _name_alternatives(named: list[Alternative], alternatives: list[Alternative]) -> str:
    if len(named) == len(alternatives) > 1:
        return "the rejected options"
    return join_with_and([f"“{each.option.rstrip('.')}”" for each in named])


def write_revisit_sentence(revisit: str) -> str:
    """Make a sentence of a date or a condition. It starts with "Revisit", by which the register finds it."""
    if not revisit or revisit.startswith("Revisit"):
        return end_sentence(revisit)
    if re.match(r"\d{4}-\d\d-\d\d", revisit):
        return end_sentence(f"Revisit this on {revisit}")
    if _CONDITION.match(revisit):
        return end_sentence(f"Revisit this {revisit[0].lower()}{revisit[1:]}")
    return f"Revisit: {revisit}"


def word_reason(reason: str, doc: Adr, *, says_because: bool) -> str:
    """Make a "Good, because …" bullet of each line that the model labelled. Other text gets no verdict."""
    if not says_because:
        return reason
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
