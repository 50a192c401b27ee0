"""Learn and write the signs, such as ✅, that a folder puts beside its words for each status."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, ConfigDict

from bot.register.outline import Outline
from bot.register.status import find_value_places
from bot.register.status_meaning import classify_status

_EMOJI = "[\u231a-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff][\ufe0f\u200d]*"
_SIGN = re.compile(rf"(?:{_EMOJI}){{1,4}}")
_WORD = r"[*_]{0,2}(?P<word>[^\W\d_]{2,20})\b[*_]{0,2}"
_SIGN_FIRST = re.compile(rf"(?P<sign>{_SIGN.pattern}) ?{_WORD}")
_SIGN_LAST = re.compile(rf"\b{_WORD} ?(?P<sign>{_SIGN.pattern})")
_MAX_LINE_CHARACTERS = 500


class StatusSigns(BaseModel):
    """The sign for each status that has one, and the side of the word on which it stands."""

    model_config = ConfigDict(frozen=True)

    by_status: dict[str, str] = {}
    follows_word: bool = False

    def add_sign(self, word: str) -> str:
        """Put its sign beside a status word, unless it has none or the register could then not read it."""
        status = classify_status(word)
        if status not in self.by_status:
            return word
        signed = f"{self.by_status[status]} {word}"
        if self.follows_word:
            signed = f"{word} {self.by_status[status]}"
        if classify_status(signed) != status:
            return word
        return signed

    def replace_sign(self, text: str, word: str) -> str:
        """Put the sign for the status `word` in place of a text's first sign, or remove that if there is none."""
        found = _SIGN.search(text)
        if found is None:
            return text
        before = text[: found.start()]
        after = text[found.end() :]
        if sign := self.by_status.get(classify_status(word)):
            return before + sign + after
        if after.startswith(" "):
            return before + after[1:]
        return before.removesuffix(" ") + after

    def find_status(self, text: str) -> str | None:
        """Find the status that a text stands for, if it is one of the signs and nothing else."""
        bare = text.strip().rstrip("\ufe0f")
        return next((status for status, sign in self.by_status.items() if sign.rstrip("\ufe0f") == bare), None)


NO_SIGNS = StatusSigns()


def remove_signs(text: str) -> str:
    """Remove the signs from a text, each with the space that sets it off."""
    return re.sub(rf"(?:{_SIGN.pattern}) | ?(?:{_SIGN.pattern})", "", text)


def learn_folder_signs(template: Outline, records: Sequence[Outline], index_texts: Iterable[str]) -> StatusSigns:
    """Learn the signs of a folder from its template, its records, newest first, and its indexes."""
    used = [place.text for record in records for place in find_value_places("status", record)[:1]]
    offered = [template.lines[place.line] for place in find_value_places("status", template)]
    if section := template.find_section("status"):
        offered += template.lines[section.body : section.end]
    return learn_status_signs(used, offered, index_texts)


def learn_status_signs(used: list[str], offered: list[str], index_texts: Iterable[str]) -> StatusSigns:
    """Learn the signs, if most of the first statuses in `used` have one. A template or an index gives the rest."""
    newest = used[:5] or offered[:1]
    if 2 * sum(bool(read_status_signs([text]).by_status) for text in newest) <= len(newest):
        return NO_SIGNS
    own = read_status_signs([*used, *offered])
    in_indexes = read_status_signs(line for text in index_texts for line in text.splitlines())
    return own.model_copy(update={"by_status": in_indexes.by_status | own.by_status})


def read_status_signs(lines: Iterable[str]) -> StatusSigns:
    """Read which sign stands most often beside the words for each status."""
    signed = [line[:_MAX_LINE_CHARACTERS] for line in lines if _SIGN.search(line[:_MAX_LINE_CHARACTERS])]
    first = _count_pairs(_SIGN_FIRST, signed)
    last = _count_pairs(_SIGN_LAST, signed)
    follows_word = last.total() > first.total()
    by_status: dict[str, str] = {}
    for (status, sign), _ in (last if follows_word else first).most_common():
        by_status.setdefault(status, sign)
    return StatusSigns(by_status=by_status, follows_word=follows_word)


def _count_pairs(pattern: re.Pattern[str], lines: list[str]) -> Counter[tuple[str, str]]:
    pairs = ((classify_status(found["word"]), found["sign"]) for line in lines for found in pattern.finditer(line))
    return Counter(pair for pair in pairs if pair[0] != "unknown")
