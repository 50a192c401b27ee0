"""Read the scope that a record declares in its header or its front matter."""

import re

from bot.register.outline import Outline
from bot.register.parse_cache import recall
from bot.register.scope.matching import WHOLE_REPOSITORY
from bot.repository.reading.patterns import MAX_GLOBS

SCOPE_FIELD = re.compile(r"applies[ _-]to|paths|files|globs", re.IGNORECASE)
NO_CODE = "no code"

_MAY_HAVE_FIELD = re.compile(rf"(?:{SCOPE_FIELD.pattern})[*_ \t]{{0,40}}[:：=|]", re.IGNORECASE)
_EVERYTHING = re.compile(
    r"(?:the )?(?:whole|entire) (?:repo(?:sitory)?|code ?base|project)|all(?: files| code)?|everything", re.IGNORECASE
)
_NOTHING = re.compile(rf"{NO_CODE}|none|nothing", re.IGNORECASE)
_ITEM = re.compile(r"\s*[-*+] +(.+)")
_IN_BACKTICKS = re.compile(r"`+([^`]+)`+")
_VALUE = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|((?:\{[^{}]*\}|[^,;])+))""")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MAX_LINE_CHARACTERS = 10_000


def read_declared_globs(text: str, path: str) -> list[str] | None:
    """Read the globs that a record declares. They are none for "no code". Returns None if it declares nothing."""
    if not _MAY_HAVE_FIELD.search(text):
        return None
    return recall(("declared scope", path, text), lambda: _read_scope_field(Outline(text, path)))


def _read_scope_field(outline: Outline) -> list[str] | None:
    for line, field in outline.find_fields():
        is_front_matter = line < outline.front_matter_end
        is_nested = is_front_matter and field["before"][0].isspace()
        if is_nested or not SCOPE_FIELD.fullmatch(field["name"].strip("_")):
            continue
        values = _read_values(outline, line, field["value"])
        words = " ".join(values).strip("[]\"'`. ")
        if _NOTHING.fullmatch(words) or "".join(values).replace(" ", "") == "[]":
            return []
        if _EVERYTHING.fullmatch(words):
            return [WHOLE_REPOSITORY]
        if globs := [outline.markup.read_code(glob) for value in values for glob in _split_value(value)]:
            return normalize_globs(globs)
    return None


def normalize_globs(globs: list[str]) -> list[str]:
    """Spell out `*.{ts,tsx}`, which editors allow and git does not, and give the whole repository one spelling."""
    normalized: list[str] = []
    waiting = [glob.strip() for glob in reversed(globs)]
    while waiting and len(normalized) < MAX_GLOBS:
        glob = waiting.pop()
        if choices := _CHOICES.search(glob):
            before = glob[: choices.start()]
            waiting += [before + choice + glob[choices.end() :] for choice in reversed(choices[1].split(","))]
        elif glob in ("*", "**/*", "/**", "./**", "/", ".", "./"):
            normalized.append(WHOLE_REPOSITORY)
        else:
            normalized.append(re.sub(r"^(!?)\./", r"\1/", glob))
    return [glob for glob in normalized if glob.strip("!/")]


def _read_values(outline: Outline, line: int, value: str) -> list[str]:
    """Read a field's value, with the list under it or the further lines of a list in brackets."""
    is_front_matter = line < outline.front_matter_end
    is_item = bool(_ITEM.match(outline.lines[line]))
    is_open = is_front_matter and value.startswith("[") and "]" not in value
    values = [value]
    for following in outline.lines[line + 1 : min(line + 2 + MAX_GLOBS, outline.header.stop)]:
        item = _ITEM.match(following)
        if is_open:
            values.append(following)
            is_open = not following.rstrip().endswith("]")
        elif item and (following[0].isspace() or not (is_item or value)):
            values.append(item[1])
        elif following.strip() or any(values):
            break
    if is_front_matter:
        values = [re.sub(r"(?:^|\s)#.*", "", each) for each in values]
    return [each.strip()[:_MAX_LINE_CHARACTERS] for each in values if each.strip()]


def _split_value(value: str) -> list[str]:
    """Split a value into globs. Prose, such as "all new services", and a template's placeholder give none."""
    if quoted := _IN_BACKTICKS.findall(value):
        return quoted
    if value.startswith("[") and "](" not in value:
        value = value[1:].removesuffix("]")
    globs = []
    for double, single, bare in _VALUE.findall(value):
        in_quotes = double or single
        if "," in in_quotes and "{" not in in_quotes:
            globs += _split_value(in_quotes)
        elif re.search(r"[/*.]", in_quotes):
            globs.append(in_quotes)
        elif re.fullmatch(r"(?!(?i:n/a|tbd|todo)$)[!\w/*.@][^\s<>]*", word := (in_quotes or bare).strip()):
            globs.append(word.replace("\\*", "*").replace("\\_", "_"))
    return globs
