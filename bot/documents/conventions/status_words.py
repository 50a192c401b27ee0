"""Learn a folder's own words for Proposed, Accepted and Rejected."""

import re
from collections import Counter

from bot.register.outline import Outline
from bot.register.status import find_value_places
from bot.register.status_meaning import classify_status

_WRITTEN = ("proposed", "accepted", "rejected")
# These count as one of the three, but would say more than is true of a record that was only just written.
_SAYS_MORE = re.compile(
    r"implement(?!able)\w*|done|final|merged|completed?|active|on hold|deferred|postponed|in progress|open|discuss\w*"
    r"|withdrawn|abandoned|cancell?ed|accept|approve|amended|awaiting|waiting|consideration|incomplete|paused"
    r"|suspended|reopened|tbd|undecided|dropped|discarded|scrapped|shelved|vetoed",
    re.IGNORECASE,
)
_LANGUAGES = [
    ("Vorgeschlagen", "Akzeptiert", "Abgelehnt"),
    ("Vorgeschlagen", "Angenommen", "Abgelehnt"),
    ("Proposé", "Accepté", "Rejeté"),
    ("Propuesto", "Aceptado", "Rechazado"),
    ("Proposto", "Aceito", "Rejeitado"),
    ("Предложено", "Принято", "Отклонено"),
    ("提案", "承認", "却下"),
]


def learn_status_words(template: Outline, records: list[Outline]) -> dict[str, str]:
    """Learn the word for each status: the one that the template offers, or else the one that most records use."""
    offered = _find_status_words(
        " ".join(template.lines[place.line] for place in find_value_places("status", template))
    )
    used = [
        word
        for record in records
        for place in find_value_places("status", record)[:1]
        for word in _find_status_words(place.text)[:1]
    ]
    if len(offered) == 1 and offered[0].lower() not in map(str.lower, used):
        offered = []  # One word is only an example.
    words = {}
    for status in _WRITTEN:
        from_template = [word for word in offered if classify_status(word) == status]
        from_records = [word for word, _ in Counter(used).most_common() if classify_status(word) == status]
        # Where a template offers both "draft" and "proposed", a pull request is the second.
        from_template.sort(key=lambda word: word.lower() != status)
        if choices := from_template or from_records:
            words[status] = choices[0][0].upper() + choices[0][1:]
    language = next((language for language in _LANGUAGES if set(language) & set(words.values())), ())
    words = dict(zip(_WRITTEN, language, strict=False)) | words
    if used and all(word.isupper() for word in used):
        return {status: words.get(status, status).upper() for status in _WRITTEN}
    return words


def _find_status_words(text: str) -> list[str]:
    words = re.findall(r"(?i:on hold|in progress)|[^\W\d_]+", text[:500])
    return [word for word in words if classify_status(word) != "unknown" and not _SAYS_MORE.fullmatch(word)]
