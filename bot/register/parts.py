"""Tell superseding a part of a record, which amends it, from superseding all of it."""

import re

_PART = re.compile(
    r"\b(?:parts?|partial(?:ly)?|partly|sections?|paragraphs?|clauses?|points?|items?|steps?|portions?|aspects?|some"
    r"|appendix|assumptions?|teilweise|abschnitt|partiellement|partie|parcialmente|sección)\b|§",
    re.IGNORECASE,
)
_PART_AFTERWARDS = re.compile(
    r"\b(?:in part|(?:partially|partly)(?! \w+ed)|only|(?:the rest|the remainder|everything else|otherwise)\b.{0,40}"
    r"\b(?:stands?|holds?|appl(?:y|ies)|remains?|in force|valid|unchanged))\b"
    r"|(?:\(|\b(?:for|in|as to|regarding) )(?:sections?|§|points?|the \w+ (?:part|section))",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"\W*(?:the|its|our) (.{1,80}) (?:is|are|was|were|ha(?:s|ve) been)(?: now)?\W*", re.IGNORECASE)
_WHOLE = re.compile(
    r"\b(?:adrs?|rfcs?|records?|decisions?|documents?|proposals?|approach|design|solution|plan|project|all|whole"
    r"|entire|everything)\b",
    re.IGNORECASE,
)
_SOMETHING_IN = re.compile(r"(?:^|\band |[,;] )([^,;]*\w) (?:in|of|from)(?: the)?\W*(?:adr\W*)?$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.;!] ")


def is_part_superseded(before: str, after: str) -> bool:
    """Whether the words around "superseded" limit it to a part, as in "Section 3 is superseded by ADR 2"."""
    subject = _SENTENCE_END.split(before)[-1]
    if _PART.search(subject) or _PART_AFTERWARDS.search(re.split(r"\b(?:which|because|since|Before that)\b", after)[0]):
        return True
    named = _SUBJECT.fullmatch(subject)
    return named is not None and after.lstrip().startswith("by") and not _WHOLE.search(named[1])


def is_part_named(before: str, after: str) -> bool:
    """Whether the words around a reference name a part of its record, as in "the assumption in ADR 9"."""
    if re.match(r"['\u2019]s\b|,? (?:sections?|§)", after) or _PART_AFTERWARDS.search(after):
        return True
    thing = _SOMETHING_IN.search(before[-200:])
    return thing is not None and bool(_PART.search(thing[1]) or not _WHOLE.search(thing[1]))
