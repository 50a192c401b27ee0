"""Find what a record's own words for its status mean.

Acceptance is read narrowly: its word must lead a clause, and only known words may follow it. So a negation or a
condition that is not listed here, in any language, gives `unknown` and never `accepted`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from bot.register.dates import find_date
from bot.register.parts import is_part_superseded
from bot.register.remarks import MONTH, find_unknown_remarks, has_qualifying_word

Status = Literal["proposed", "accepted", "rejected", "deprecated", "superseded", "unknown"]

RETIRED: tuple[Status, ...] = ("rejected", "deprecated", "superseded")

_WORDS: dict[Status, str] = {
    "proposed": r"propos\w+|draft|pending|provisional|review|on hold|wip|in progress|open|discuss\w*|deferred|postponed"
    r"|tbd|undecided|awaiting|waiting|consideration|incomplete|paused|suspended|reopened|final comment period"
    r"|vorgeschlagen|entwurf|offen|brouillon|en attente|en cours|propuest[oa]|borrador|pendiente|rascunho|bozza"
    r"|voorgesteld|предложено|черновик|提案中?|提议|草案|承認待ち|検討中|제안됨?|초안",
    "accepted": r"accept(?:ed|ée?)?|approved?|implemented|implementable|adopt(?:ed|ée?)|final|done|active|agreed"
    r"|decided(?! against)|merged|completed?|ratified|in (?:force|effect|use)|amended|approuvée?|validée?|akzeptiert"
    r"|angenommen|entschieden|beschlossen|genehmigt|aceptad[oa]|aprobad[oa]|aceit[oa]|aprovad[oa]|accettat[oa]"
    r"|approvat[oa]|geaccepteerd|принято?|(?:承認|採用)(?:済み?)?|已?接受|已?采纳|(?:승인|채택|수락)됨?",
    "rejected": r"rejected|declined|withdrawn|abandoned|cancell?ed|dropped|refused|denied|discarded|scrapped|shelved"
    r"|vetoed|retracted|won['\u2019]?t (?:do|fix)|decided against|abgelehnt|verworfen|zurückgezogen|rejetée?"
    r"|refusée?|abandonnée?|annulée?|rechazad[oa]|descartad[oa]|rejeitad[oa]"
    r"|rifiutat[oa]|afgewezen|отклонено|却下|不採用|已?拒绝|(?:거부|기각)됨?",
    "deprecated": r"deprecated|obsoleted?|retired|outdated|archived|reverted|revoked|rescinded|repealed|reversed"
    r"|removed|overturned|invalid(?:ated)?|inactive|expired|lapsed|void|discontinued|sunset(?:ted)?|rolled back"
    r"|undone|unwound|backed out|walked back|overruled|annulled|moot|defunct|phased out"
    r"|veraltet|aufgehoben|widerrufen|obsolète|dépréciée?|révoquée?|obsolet[oa]|revocad[oa]"
    r"|устарело|отменено|廃止|非推奨|已?弃用|폐기됨?",
    "superseded": r"super[sc]e+ded|replaced|ersetzt|abgelöst|remplacée?|reemplazad[oa]|substituíd[oa]|заменено|대체됨",
}
_TURN = r"but|however|then|later|now|since|subsequently|eventually|mais|puis|aber|dann|später|pero|luego|mas|но"
# These stay text, and `re` compiles each when it is first used: `codeplot check` mostly meets a plain "Accepted".
_WORD = r"(?i)\b(?:" + "|".join(f"(?P<{status}>{words})" for status, words in _WORDS.items()) + r")\b"
_CLAUSE_END = rf"(?i)[.!?](?:\s|$)|[;,()。、\u2013—→]|\s-+>?\s|[-=]>|\b(?:and|(?=(?:{_TURN})\b))"
_SENTENCE_END = r"(?i)[.!](?:\s|$)|。"
_ABOUT_THE_RECORD = (
    rf"(?i)(?:[\W\d_]|\b(?:{_TURN}|{MONTH}|this|it|the|adr|rfc|decision|record|document|proposal|status|is|was|has|been"
    r"|currently|already|formally|fully|finally|unanimously|officially|effectively|partially|partly|originally"
    r"|initially|still|in|on|under|as|of|update|note|warning)\b)*+"
)
_NOT_YET = (
    r"(?i)\b(?:not yet|yet to be|to be|will be|not been|conditionally|provisionally|tentatively"
    r"|pas encore|noch nicht)\W*$"
)
_NO_LONGER = r"(?i)\b(?:no longer|not? \w+ any ?more|nicht mehr|plus en vigueur|ya no)\b"
_NOT = r"(?i)(?:\b(?:not|never|non|pas|nicht|no|não|niet|не)|n['\u2019]t)\W*$"
_AFTER_ACCEPTANCE = (
    rf"(?i)\s*(?:$|[^\w\s?]|\d|(?:{_TURN}|{MONTH}|by|on|in|at|as|via|and|after|with|for|following|during|per|from|see"
    r"|without|last|today|yesterday|replacing|super[sc]ed(?:es|ing)|amends"
    r"|unanimously|not (?:yet )?implemented|le|par|am|von|durch|el|por|em|il|da|op|door)\b)"
)
_CONDITION = (
    r"(?i)\b(?:if|once|when|unless|until|provided|providing|assuming|subject to|as soon as|as long as|contingent"
    r"|condition\w*|in principle|in theory|provisional\w*|tentativ\w+|depend(?:s|ing|ent) on|pending|awaiting|waiting"
    r"|(?:needs?|requires?) (?:\w+ ){0,3}(?:approval|sign\w*)|after (?:\w+ ){1,3}(?:signs|approves|agrees|confirms)"
    r"|for (?:review|discussion|consideration)|as an? (?:draft|proposal)|not yet|not been|tbc|proviso|nobody"
    r"|(?:still|yet) (?:has|have|needs?|must|to)|to be (?:confirmed|signed|ratified)|after (?:\w+ ){1,3}ha(?:s|ve)"
    r"|on (?:\w+ )?(?:approval|sign-?off)|(?:approval|sign\S*) (?:is |still )*(?:outstanding|missing|required|needed)"
    r"|unconfirmed|unsigned|unratified|(?<!not )(?:disputed|contested)|in dispute"
    r"|si|sous réserve|dès que|une fois|wenn|falls|sobald|sofern|vorbehalt\w*|cuando|sujet[oa] a|quando|если)\b"
    r"|^\W*(?:no|false|tbd)\W*$|^\s*\?|^\s*by\W*(?:tbd)?\W*$|条件|待|❌|^\W*☐"
    r"|(?:^|[,;(\u2013—-]|\bbut|\band)\s*(?:(?:it )?is )?not (?!super|deprec|replac|reject)|\W(?:draft|wip)\W*$"
)
# What follows these is about the work or a later look at the decision, and is no condition of it.
_BESIDE_THE_DECISION = (
    r"(?i)(?:\b(?:pending|awaiting) |[^\w\s] ?(?:the )?)(?:implementation|roll-?out|migration)\b.*"
    r"|\b(?:revisit|reconsider|re-?evaluat"
    r"|review (?:if|when|once)|(?:to|will|may) be (?:super[sc]eded|replaced|reviewed|revisited)"
    r"|not (?:yet )?(?:fully )?(?:implemented|started|built|done)).*"
)
_LATER_CONDITION = r"(?i)[.!]\s+(?:only|subject to|provided|(?:\w+ ){0,3}(?:effect\w*|binding|applies|valid))\b"
_STILL_OPEN = r"(?i)on hold|deferred|postponed|paused|suspended|reopened|pending|awaiting|waiting"
_OBJECT = (
    r"(?i)\s+(?:the|an?|our|its|all|adr|options?|alternatives?)\b"
    r"(?! (?:following|next|same|few|day|week|month|year|(?:whole|entire) thing|decision\W*$))"
)
_NAME = rf"\s+(?!(?i:{MONTH}|by|in|on)\b)[A-Z]+[a-z]"
_BY_THE_TEAM = r"(?i)(?:^|\W)we (?:have |later |since )*$"
_OTHER_SUBJECT = r"(?i)\b(?:options?|alternatives?|old|older|previous|earlier|former|other|which|adr\W?\d+)\b"
_IN_THE_PAST_OR_ADJECTIVE = r"(?i)\b(?:previously|originally|initially|the|an?) $"
_CHOICE = r"(?i)\W*(?:[|/]|\bor\b|\bou\b|\boder\b)\W*"
_MOVES_ON = r"(?i)\b(?:then|later|now|finally)\b|→|[-=]>"
_DOCUMENT = r"(?:design|spec|specification|plan|decision|proposal|approach|architecture)"
_ACCEPTED_DOCUMENT = (
    rf"(?i)^\W*(?:(?P<before>approved|accepted) {_DOCUMENT}|{_DOCUMENT} (?P<after>approved|accepted))\b"
    rf"|^\W*{_DOCUMENT} \((?P<aside>(?:approved|accepted)\b[^()]*)\)"
)
_BEING_BUILT = r"(?i)implementing\.?"
"""The step between `implementable` and `implemented`. With any other word, it may be about something else."""
_MAX_STATUS_WORDS = 40
"""Each is read against the whole text, so a status with more is left unread."""


class _Statement(NamedTuple):
    """One status that a text gives the record."""

    status: Status
    word: str
    when: str
    """Its date or year in a form that sorts, or nothing."""
    is_next_step: bool
    """Whether a word such as "then", or an arrow, leads to it."""


def classify_status(words: str) -> Status:
    """Find which of the six statuses a record's own words mean. Of a history, it is the latest."""
    if not words:
        return "unknown"
    if words.lower() == "accepted" or re.fullmatch(_BEING_BUILT, words):
        return "accepted"
    text = re.sub(r"<?https?://\S*[^\s.,;]", "", words).replace("_", " ")
    # "Approved design" and "Design approved" are read as "Approved", so that what follows may still qualify them.
    text = re.sub(_ACCEPTED_DOCUMENT, r"\g<before>\g<after>\g<aside>", text)
    found = list(re.finditer(_WORD, text))
    if len(found) > _MAX_STATUS_WORDS or _is_list_of_choices(text, found):
        return "unknown"
    current = None
    for statement in _read_statements(text, found):
        if current is None or _is_overruled(current, statement):
            current = statement
    if _says_no_longer(text) and (current is None or current.status in ("accepted", "unknown")):
        return "deprecated"
    if current is None:
        return "unknown"
    return current.status


def _says_no_longer(text: str) -> bool:
    """Whether the first sentence says "no longer", or a later one says so of the record."""
    first, *later = re.split(_SENTENCE_END, text)
    return bool(re.search(_NO_LONGER, first)) or any(
        re.search(_NO_LONGER, each) and is_status_statement(each) for each in later
    )


def is_status_statement(line: str) -> bool:
    """Whether a line starts by giving the record a status, as "2024-03-01: this ADR is deprecated" does."""
    if no_longer := re.search(_NO_LONGER, line):
        lead = line[: no_longer.start()]
        is_of_the_team = re.search(_BY_THE_TEAM, lead) and re.match(r" \w+ (?:this|it)\W*$", line[no_longer.end() :])
        return bool(is_of_the_team or re.fullmatch(_ABOUT_THE_RECORD, lead))
    word = re.search(_WORD, line)
    if word and _is_said_of_the_record(line[: word.start()], line[word.end() :]):
        return True
    if word is None or not re.fullmatch(_ABOUT_THE_RECORD, re.sub(_NOT, "", line[: word.start()])):
        return False
    rest = line[word.end() :]
    return bool(re.match(_AFTER_ACCEPTANCE, rest) or re.match(r"\s*(?:because|due to|until|pending|[QH]\d)\b", rest))


def _is_list_of_choices(text: str, found: list[re.Match[str]]) -> bool:
    """Whether a template's list of statuses, or its placeholder, was left in."""
    if re.match(r"\s*(?:\{|<\w)", text):
        return True
    neighbours = 0
    for first, second in pairwise(found):
        between = text[first.end() : second.start()]
        if first.lastgroup == second.lastgroup or re.search(_MOVES_ON, between):
            continue
        if re.fullmatch(_CHOICE, between):
            return True
        if not re.search(r"\w", between):
            neighbours += 1
    return neighbours > 1


def _read_statements(text: str, found: list[re.Match[str]]) -> Iterator[_Statement]:
    """Yield what each status word says of the record. A word that is about something else yields nothing."""
    dates_lead = bool(re.match(r"\W*\d", text))
    edges = [0, *(word.start() for word in found[1:]), len(text)]
    previous_end = 0
    is_first = True
    for word, end in zip(found, edges[1:], strict=False):
        lead = re.split(_CLAUSE_END, text[: word.start()])[-1]
        since_previous = text[previous_end : word.start()]
        previous_end = word.end()
        status = _read_word(word, lead, text[word.end() :], is_first=is_first)
        if status is None:
            continue
        dated = text[word.end() : end]
        if dates_lead:
            dated = since_previous
        # What stands before an acceptance may qualify it, as in "If legal signs, accepted".
        is_opening_acceptance = is_first and status == "accepted" and bool(word["accepted"])
        if is_opening_acceptance and not re.fullmatch(_ABOUT_THE_RECORD, text[: word.start()]):
            status = "unknown"
        is_first = False
        yield _Statement(status, word[0], _read_time(dated), bool(re.search(_MOVES_ON, since_previous)))


def _read_word(word: re.Match[str], lead: str, rest: str, *, is_first: bool) -> Status | None:
    """Read one status word, given the words before it in its clause and all those after it."""
    status = next(status for status in _WORDS if word[status])
    if status == "accepted":
        return _read_acceptance(word[0], lead, rest, is_first=is_first)
    if re.search(_NOT, lead) or re.search(_NOT_YET, lead):
        return None
    if status in RETIRED and is_part_superseded(lead, rest):
        if is_first and status == "superseded":
            return "accepted"
        return None
    if is_first:
        return status
    if status in RETIRED and _is_about_something_else(lead, rest):
        return None
    if _is_said_of_the_record(lead, rest):
        return status
    if re.fullmatch(_ABOUT_THE_RECORD, lead) and not re.match(_BESIDE_THE_DECISION, word[0] + rest):
        return status
    if status == "proposed":
        return None
    return "unknown"


def _is_about_something_else(lead: str, rest: str) -> bool:
    """Whether a word such as "replaced" has another subject or object than the record as it is today."""
    has_object = re.match(_OBJECT, rest) or re.match(_NAME, rest)
    return bool(has_object or re.search(_OTHER_SUBJECT, lead) or re.search(_IN_THE_PAST_OR_ADJECTIVE, lead))


def _is_said_of_the_record(lead: str, rest: str) -> bool:
    """Whether the words around a verb are like those of "we abandoned this approach"."""
    return bool(re.search(_BY_THE_TEAM, lead) and re.match(r"\s+(?:this|it)\b", rest))


def _read_acceptance(word: str, lead: str, rest: str, *, is_first: bool) -> Status | None:
    """Read a word of acceptance, with its negation or its condition."""
    if not is_first and re.match("implement|done|complete|merged|amended", word, re.IGNORECASE):
        return None  # It tells how the work stands.
    if re.search(_NOT_YET, lead) or (re.search(_NOT, lead) and re.match(r"\s+yet\b", rest)):
        return "proposed"
    if re.search(_NOT, lead):
        return _read_negation(word)
    if not re.fullmatch(_ABOUT_THE_RECORD, lead):
        if is_first:
            return "unknown"
        return None
    sentence, *later_sentences = (re.sub(_BESIDE_THE_DECISION, "", each) for each in re.split(_SENTENCE_END, rest))
    later = re.search(_LATER_CONDITION, rest)
    if re.search(_CONDITION, sentence) or (later and re.search(_CONDITION, rest[later.start() :])):
        return "proposed"
    # A remark with a status word of its own is read as a statement, in its turn.
    unknown = [each for each in find_unknown_remarks(sentence, later_sentences) if not _states_status(each)]
    if unknown or not re.match(_AFTER_ACCEPTANCE, sentence):
        return "unknown"
    return "accepted"


def _read_negation(word: str) -> Status:
    """Give the status that "not" makes of a word of acceptance: "not active" is deprecated, "not final" proposed."""
    if re.match("active|in ", word, re.IGNORECASE):
        return "deprecated"
    if re.match("decided|final|agreed|entschieden", word, re.IGNORECASE):
        return "proposed"
    if re.match("implement|done|complete|merged|amended", word, re.IGNORECASE):
        return "unknown"
    return "rejected"


def _states_status(remark: str) -> bool:
    return bool(re.search(_WORD, remark) or re.search(_NO_LONGER, remark)) and not has_qualifying_word(remark)


def _read_time(text: str) -> str:
    if found := find_date(text):
        return found.day.isoformat()
    if year := re.search(r"\b(?:19|20)\d\d\b", text):
        return year[0]
    return ""


def _is_overruled(current: _Statement, later: _Statement) -> bool:
    """Whether a statement that stands later in the text takes the place of the current one."""
    if later.status == "unknown":
        return current.status == "accepted"
    if current.status == "accepted" and later.status == "proposed":
        is_newer = bool(current.when) and later.when > current.when
        return bool(re.match(_STILL_OPEN, later.word)) or (is_newer and later.word.lower() != "review")
    if current.when and later.when and current.when != later.when and current.status != "unknown":
        return later.when > current.when
    if later.status == "accepted":
        return current.status == "proposed" and (later.is_next_step or bool(later.when))
    if current.status in RETIRED:
        return later.status == "superseded"
    return True
