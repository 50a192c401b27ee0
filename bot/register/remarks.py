"""Tell the remarks that may follow an acceptance from those that might qualify it or take it back.

Only the harmless ones are listed: who accepted it, when, where to read more, and how far the work is.
"""

import re
from collections.abc import Iterator

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# These stay text, and `re` compiles each when it is first used.
_REMARK_END = (
    r"(?i)[;,:()|·、\uff0c\uff1b\uff08\uff09\u2013—→]|\s[-/]+>?\s|[-=]>"
    r"|\b(?:and|but|however|then|though|although|yet(?! (?:impl|fully))|und|aber|et|mais|pero)\b"
)
_FILLER = (
    rf"(?i)(?:[\W\d_]|\b(?:{MONTH}|on|in|at|as|of|the|le|am|el|em|il|op|de|today|yesterday|last|week|month|year|now|also"
    r"|later|since|is|was|it|fully|formally|unanimous(?:ly)?|effective|retroactively|retrospectively|originally|written|proposed)\b"
    r"|\b[a-z]{1,4}[-#]?\d\w*|(?<=\d)(?:st|nd|rd|th)\b)*+"
)
_BY_SOMEONE = r"(?i)\W*(?:by|par|von|durch|por|da|door|owners?|deciders?|authors?)\b"
_NAMES = r"\W*(?:(?:@\w|[A-ZÀ-Þ])[\w.'\u2019-]*+\W*+|\d++\W*+)++"
_ONE_MORE_PARTY = rf"{_NAMES}|\W*(?:the|our) (?:[\w-]++(?<!ed)\W*+){{1,3}}"
_VERB_AS_A_NAME = r"\b[A-Z][a-z]{2,}ed\b|\b[A-Z]{3,}ED\b"
_DATE_ABROAD = r"(?i)\W*(?:le|am|el|em|il|op) \d+\.? (?:de )?\w+ (?:de )?\d{4}\W*"
_HARMLESS_START = (
    r"(?i)\W*(?:(?:see|cf|per|via|refs?|who|with|without|for|from|date|we (?:will|use|chose)|super[sc]ed(?:es|ing)"
    r"|ready (?:for|to) (?:implement\w*|build|plan\w*)"
    r"|replac(?:es|ing)|relate[sd]|builds on|depends on adr|as part|as an?)\b"
    r"|(?:[\w-]+ ){0,2}(?:amend|updat|revis|exten[ds]|clarif|confirm|refin|implement|review|document|record|roll-?out"
    r"|rolled out|migrat|ship|deploy|releas|deliver|land|built|live\b|phase|stage|step|version|verif|validat|test"
    r"|track|applie[ds]|clos(?:es|ing)|moved to|checked|locked|frozen|settled))"
)
_REFERENCE = r"#\d|\b[A-Z]+-?\d|\b[A-Z][a-z]+ \d{1,3}\b|`"
_PAST_TENSE = r"(?i)\b\w{2,}ed\b"
_ROLE = r"(?:owner|architect|maintainer|operator|team|user|customer)"
_WHOSE_DECISION = (
    rf"(?i)\W*(?:design|mvp|(?:(?:{_ROLE}|plan)\S* )+(?:decision|ruling|call)|{_ROLE}[- ](?:reported|requested))\b"
)
_OCCASION = (
    r"(?i)\b(?:meeting|call|session|vote|discussion|debate|workshop|sprint|retro|forum|board|committee|council|guild"
    r"|brainstorm(?:ing)?"
    r"|team|production|pull request|pr|mr|issue|ticket|commit|adr|rfc|spike|prototype|pilot|trial)s?\b"
)
_AT_AN_OCCASION = r"(?i)\W*(?:on|in|at|during|after|following|pr|mr|issue|ticket|commit|adr|rfc)\b"
_QUALIFIES = (
    r"(?i)\b(?:should|would|must|might|barring|upon|so long|insofar|mistake\w*|error|accident\w*|wrongly|assumption"
    r"|understanding|in (?:the )?(?:event|case)|caveats?|reservations?|outstanding|needs?|needed|against|except|only to"
    r"|dead|no chance|(?:does|did|will)(?: not|n['\u2019]t) work|scrap|shelve|hold off|parked"
    r"|veto|stopped|to (?:ratify|confirm|approve|sign|agree|decide)"
    r"|wrong|nothing|none|no one|never|failed|que|dass|che|mits|indien|bedingung)\b"
)
_THE_RECORD = r"(?:this|it|(?:this|the) (?:adr|decision|record|proposal|approach|plan))"
_TAKES_IT_BACK = (
    rf"(?i)\W*(?:(?:update|note|edit|however|but|later|\d++)\W++)*+(?:we (?:have |later |since )*changed? our minds?"
    rf"|(?:please |we )?(?:do not|don['\u2019]t|never|stopped) \w+ {_THE_RECORD}\W*$"
    rf"|(?:please )?(?:ignore|disregard) {_THE_RECORD}\W*$"
    rf"|{_THE_RECORD} (?:was|is|has been|got) (?:later |since |now )?"
    r"(?:thrown out|killed|binned|nixed|axed|parked|dead|off|a mistake|never|not (?:binding|valid|followed))\b"
    rf"|{_THE_RECORD} (?:does not|doesn['\u2019]t) (?:apply|hold|stand)(?: any ?more)?\W*$"
    rf"|(?:\w+ ){{1,3}}(?:moved away from|gave up on|backed out of|took|walked) {_THE_RECORD}(?: back\b|\W*$)"
    r"|only (?:valid|binding|effective|applies) after\b|(?:contingent|conditional|dependent) (?:up)?on\b)"
)
_MAX_WORDS_OF_A_VERDICT = 4


def find_unknown_remarks(sentence: str, later_sentences: list[str]) -> Iterator[str]:
    """Yield what is not known to be harmless in the rest of an acceptance's sentence, and in the sentences after it.

    A long later sentence is taken for prose about the decision, unless it plainly takes the decision back.
    """
    is_list_of_parties = False
    for remark in re.split(_REMARK_END, re.sub(r"\([\d\W]{4,20}\)", "", sentence)):
        if is_list_of_parties and re.fullmatch(_ONE_MORE_PARTY, remark):
            continue
        is_list_of_parties = bool(re.match(_BY_SOMEONE, _drop_filler(remark)))
        if not _is_harmless(remark):
            yield remark
    for later in later_sentences:
        is_short = len(later.split()) <= _MAX_WORDS_OF_A_VERDICT
        if takes_decision_back(later):
            yield later
        elif is_short:
            yield from find_unknown_remarks(later, [])


def takes_decision_back(sentence: str) -> bool:
    """Whether a sentence with no status word says that the decision does not hold, as "Do not follow this" does."""
    return bool(re.match(_TAKES_IT_BACK, sentence))


def has_qualifying_word(remark: str) -> bool:
    """Whether a remark has a word of doubt or of a condition, such as "should" or "assumption"."""
    return bool(re.search(_QUALIFIES, remark))


def _is_harmless(remark: str) -> bool:
    if has_qualifying_word(remark):
        return False
    words = _drop_filler(remark)
    if not words or re.fullmatch(_DATE_ABROAD, remark):
        return True
    if re.match(_BY_SOMEONE, words) or re.match(_HARMLESS_START, words):
        return True
    if re.match(_WHOSE_DECISION, words) or (re.search(_REFERENCE, remark) and not re.search(_PAST_TENSE, remark)):
        return True
    is_a_group = len(words.split()) <= 3 and re.search(rf"{_OCCASION}\W*$", words)
    if is_a_group or (re.match(_AT_AN_OCCASION, remark) and re.search(_OCCASION, remark)):
        return True
    # One word with a capital may as well be a status that is not known.
    is_more_than_a_word = len(remark.split()) > 1 or "@" in remark
    return is_more_than_a_word and bool(re.fullmatch(_NAMES, words)) and not re.search(_VERB_AS_A_NAME, words)


def _drop_filler(remark: str) -> str:
    """Drop the dates, numbers and small words at a remark's start."""
    return re.sub(_FILLER, "", remark, count=1)
