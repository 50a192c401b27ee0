"""Finding secrets that the redactor has not learnt, by their shape.

Each pattern starts with a literal and bounds what it may give back, which keeps a scan linear.
"""

import re
from collections.abc import Iterator

from storage.secrets.library import Span, find_library_secrets

KEY_BEGIN = re.compile(r"BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?[ ]?[-–—]+")
KEY_END = re.compile(r"END [A-Z0-9 ]{0,24}PRIVATE KEY")
# Scripts that are written without spaces. No pattern reaches across these characters.
UNSPACED = "\u3000-\u9fff\uff00-\uffef"


def _compile_token(prefix: str, rest: str) -> re.Pattern[str]:
    """Compile the pattern of a token that starts a word.

    The word boundary is checked after the prefix, so that the engine can search for the prefix alone.
    """
    after_escape = rf"(?<=\\[nrt]{prefix})|(?<=%[0-9A-F]{{2}}{prefix})"
    return re.compile(rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|{after_escape}){rest}", re.ASCII)


_TOKENS = [
    _compile_token("gh", r"[pousr]_[A-Za-z0-9]{20,}"),
    _compile_token("github_pat_", r"\w{22,}"),
    _compile_token("gl", r"(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}(?:\.\w{2}\.\w{9,})?"),
    _compile_token("xox", r"(?:e\.xox)?[abeprscd]-\d[\w-]{8,}"),
    _compile_token("xapp-", r"\d[\w-]{8,}"),
    _compile_token(r"hooks\.slack\.com/", r"(?:services|workflows|triggers|commands|actions)/[A-Z]\w{4,20}/[\w/]{16,}"),
    _compile_token("sk-", r"(?:ant-[a-z]{2,8}\d\d-[\w-]{8,}|(?:ant|proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    _compile_token("AKIA", r"[A-Z0-9]{16}\b"),
    _compile_token("ASIA", r"[A-Z0-9]{16}\b"),
    _compile_token("AIza", r"[\w-]{35,}"),
    _compile_token(r"ya29\.", r"[\w-]{20,}"),
    _compile_token("GOCSPX-", r"[\w-]{20,}"),
    _compile_token("sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    _compile_token("rk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    _compile_token("whsec_", r"[A-Za-z0-9+/=]{24,}"),
    _compile_token("npm_", r"[A-Za-z0-9]{30,}"),
    _compile_token("dckr_", r"[po]at_[\w-]{20,}"),
    _compile_token("pypi-", r"Ag[\w-]{30,}"),
    _compile_token("AT", r"(?:[AC]TT3[\w=-]{20,}|BB[A-Za-z0-9]{24,})"),
    _compile_token("hf_", r"[A-Za-z0-9]{34,}"),
    # Pulumi, Databricks and Telegram: detect-secrets has none of them, and the general rules take them for ids.
    _compile_token("pul-", r"[0-9a-f]{40}\b"),
    _compile_token("dapi", r"[0-9a-f]{32}(?:-\d)?\b"),
    re.compile(r":AA(?<=\d{6}:AA)[\w-]{32,33}(?![\w-])", re.ASCII),
    _compile_token("eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.ey[\w-]{8,}+\.[\w-]*"),
]
_AWS_SECRET = re.compile(
    r"(?:ccess_?[kK]ey|CCESS_KEY)[\"']?[ \t]{0,8}[=:][ \t]{0,8}[\"']?([A-Za-z0-9+/]{40})(?![A-Za-z0-9+/])"
)
_URL_USER = re.compile(
    rf"://[^\s:/@\"'<>{UNSPACED}]{{0,256}}+:(?!\d+[?#]\w+=)([^\s/\"'<>`{UNSPACED}]{{1,512}})@(?=[\w\[])"
)
_AUTHORIZATION = re.compile(
    r"(?:uthorization|UTHORIZATION|PRIVATE-TOKEN|[xX]-[aA](?:pi|PI)-[kK](?:ey|EY))[\"'\\\]]{0,3}[ \t]{0,4}[:=,]"
    r"[ \t]{0,4}b?[\"'\\]{0,2}(?:((?i:bearer|basic|token))[ \t]{1,4})?([\w.~+/-]{8,}+=*+)(?![(\[])",
    re.ASCII,
)
_STAND_IN = re.compile(r"[$%{<\[(*#].*|pass(?:word|wd)?|pwd|secret|token|x{3,}|\.{3}|…", re.IGNORECASE)

_KEY_LINE = re.compile(
    r"[ \t\"',+\\]{0,8}?(?:\r?\n|\\r|\\n){1,4}[\s\"'>#]{0,40}(?:\d{1,6}[:\t|] {0,40})?"
    r"([A-Za-z0-9+/=]++)(?=[ \t\"',+]{0,8}(?:[\r\n]|\\[nr]|\Z))"
)
_KEY_RUN = re.compile(r"(?:\\n)?([A-Za-z0-9+/]{24,}+=*)")
_KEY_TAIL = re.compile(r" ([A-Za-z0-9+/=]++) [-–—]+END")
_MAX_KEY_GAP_CHARS = 160

_NAMED = re.compile(
    r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=Token|Secret|Password|Key))|(?-i:(?<=[A-Z])(?=PASSW|SECRET|TOKEN)))"
    r"(?P<name>pass(?:word|wd|phrase|code)|pwd?|secret|token|credentials?|api[ _-]?key|key|pat)\b[\"'`*]?"
    r"(?:[ \t](?:for|to|of|on)(?:[ \t][^\s:=]{1,60}){1,4}?(?=[ \t]?[:=]|[ \t](?:is|was)\b))?"
    r"(?P<link>[ \t]{0,4}[:=]\s{0,4}|(?:[ \t](?:is|was|(?:should|will) be)|['’]s)(?: now)?(?::| [-–—])?\s{1,4}"
    r"|[ \t](?:[-–—→]|[-=]>)[ \t]|[ \t])"
    r"(?=(?:```\n|[`\"'“‘*]{0,3})(?P<value>[^\s`\"'“”‘’]{6,512}))",
    re.IGNORECASE,
)
_OTHER_KEY = re.compile(
    r"\b(?:cache|idempotency|primary|foreign|partition|sort|shard|row|object|routing|dedup|public)[ _-]?\Z",
    re.IGNORECASE,
)
_BY_PLACE = [
    re.compile(
        r"(?<![\w-])([\w-]{20,512}+)[`\"'”]? (?:is|as) (?:the|my|our|your|a) (?:\w+ )?(?:token|password|PAT)\b"
        r"(?! (?!for\b|to\b|and\b|you\b|I\b)\w)"
    ),
    re.compile(r"https?://([\w-]{20,512}+)@"),
    re.compile(r" (?:-u|--user) [\"']?[\w.@-]{1,64}+:([\w-]{12,512}+)"),
]
_ASSIGNED = re.compile(
    r"(?:_TOKEN|SECRET_KEY|API_KEY) ?= ?[\"']?(?=\S{0,511}\d)([A-Za-z0-9][^\s\"'`()\[\]]{15,511}+)(?![(\[])"
)
_SHELL_PASSWORD = re.compile(r"(?:PASSWORD|PASSWD|_PASS|_PWD)=[\"']?+([^\s\"'`;=][^\s\"'`;]{3,511}+)")
_PREFIXED = re.compile(
    r"(?<![\w./+-])(?:[A-Za-z][A-Za-z0-9]{0,11}+[_.-]){1,3}?([A-Za-z0-9][\w.+/=-]{23,511}+)", re.ASCII
)
"""What most vendors' tokens are: a short prefix, and then a long random string."""
_NAMES_A_DIGEST = re.compile(r"(?:sha\d+|md5|h1)[-_.].*|.*[-.][0-9a-f]{40}(?:[0-9a-f]{24})?|(?:toolu|user|org)_\w+")
_LONE_WORD = re.compile(r"(?<![^\s`\"“])[A-Za-z0-9]{20,}+(?![^\s`\"”])")
_MAX_SENTENCE_CHARS = 300
"""In a longer text, a random word is more often an id in a pasted log."""
_HASH = re.compile(r"[0-9a-f]{7,12}|[0-9a-f]{40}|(?:sha256:)?[0-9a-f]{64}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_IDENTIFIER = re.compile(
    r"0[0-9A-HJKMNP-TV-Z]{25}"  # A ULID.
    r"|(?:i|vol|sg|vpc|subnet|ami|snap|eni)-[0-9a-f]{17}"
    r"|(?:cus|pi|ch|sub|evt|in|price|prod|req|msg)_[A-Za-z0-9]{14,28}"
    r"|[a-z]{2,12}(?:[-./:][a-z0-9]{1,12}){2,}|v?\d+\.\d+\.\d+[-+][\w.+-]+"  # A pod, an image or a version.
)
_CALLED_AN_ID = re.compile(r"(?<!session[ _])(?<![a-z])id(?: is|:| ?=)? ?[`\"“]?\Z", re.IGNORECASE)
_REFERENCE = re.compile(r"\w+://.*|[~.]{0,2}/.*|[\w/.@-]+\.[a-z]{1,5}(?::[\d-]+)?|[\w.]+[(\[].*|[$<{\[].*")
_TERM = re.compile(
    r"(?:[a-z]+-)?(?:sha|aes|rsa|ed|hs|rs|es|argon|pbkdf|base|oauth|utf|x|md|u?int|p)-?\d+(?:id)?(?:-[a-z]+)*"
    r"|\d+(?:-?[a-z]+)+|(?:k8s|s3|ec2|v\d)(?:-[a-z]+)+|(?-i:[A-Z]+(?:_[A-Z]+)+_V?\d)",
    re.IGNORECASE,
)


def find_well_known_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each secret whose shape is certain enough to hide it in any text, source code included."""
    for pattern in _TOKENS:
        for match in pattern.finditer(text):
            yield match.span()
    yield from (match.span(1) for match in _AWS_SECRET.finditer(text))
    yield from (match.span(1) for match in _URL_USER.finditer(text) if not _STAND_IN.fullmatch(match[1]))
    yield from _find_authorization_values(text)
    yield from _find_key_bodies(text)


def find_typed_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each secret that a person may give away in a sentence, or paste alone.

    These rules are too eager for source code.
    """
    yield from _find_secret_sent_alone(text)
    yield from _find_random_words(text)
    yield from _find_assigned_secrets(text)
    yield from _find_prefixed_tokens(text)
    yield from find_library_secrets(text)
    for pattern in _BY_PLACE:
        yield from (match.span(1) for match in pattern.finditer(text) if _looks_random(match[1]))
    yield from _find_named_secrets(text)


def _find_authorization_values(text: str) -> Iterator[Span]:
    """Find the value of a header such as `Authorization: Bearer …`, unless it is a placeholder."""
    for match in _AUTHORIZATION.finditer(text):
        scheme = (match[1] or "").lower()
        value = match[2]
        is_base64 = scheme == "basic" and len(value) % 4 == 0 and len(re.findall("[A-Z][a-z0-9]", value)) > 1
        has_letter_and_digit = re.search(r"[a-z].*\d|\d.*[a-z]", value[:200])
        if is_base64 or _looks_random(value) or (scheme and has_letter_and_digit):
            yield match.span(2)


def _find_secret_sent_alone(text: str) -> Iterator[Span]:
    """Find a random string that is the whole message."""
    word = text.strip().strip("`\"'“”‘’").strip()
    if not re.fullmatch(r"[!-~]{16,}", word):
        return
    is_a_name = any(kind.fullmatch(word) for kind in (_HASH, _UUID, _IDENTIFIER, _REFERENCE))
    if not is_a_name and _looks_random(word):
        start = text.index(word)
        yield start, start + len(word)


def _find_random_words(text: str) -> Iterator[Span]:
    """Find long random words in a short message."""
    if len(text) >= _MAX_SENTENCE_CHARS:
        return
    for match in _LONE_WORD.finditer(text):
        word = match[0]
        if _IDENTIFIER.fullmatch(word) or _CALLED_AN_ID.search(text, 0, match.start()):
            continue
        if re.search(r"[A-Z]", word) and len(re.findall(r"\d+", word)) > 2 and _looks_random(word):
            yield match.span()


def _find_assigned_secrets(text: str) -> Iterator[Span]:
    """Find the values of variables such as `API_KEY=…` and `PGPASSWORD=…`."""
    for match in _ASSIGNED.finditer(text):
        if not _REFERENCE.fullmatch(match[1]):
            yield match.span(1)
    for match in _SHELL_PASSWORD.finditer(text):
        if not (_STAND_IN.fullmatch(match[1]) or _REFERENCE.fullmatch(match[1])):
            yield match.span(1)


def _find_prefixed_tokens(text: str) -> Iterator[Span]:
    """Find tokens of unknown vendors: a short prefix, and then a long random string."""
    for match in _PREFIXED.finditer(text):
        word = match[0].rstrip(".")
        start = match.start()
        is_a_name = any(kind.fullmatch(word) for kind in (_UUID, _IDENTIFIER, _NAMES_A_DIGEST, _REFERENCE))
        if is_a_name or "/" in word or _UUID.search(word) or _CALLED_AN_ID.search(text, max(start - 24, 0), start):
            continue
        if re.search(r"\d", match[1]) and any(map(_looks_random, re.findall(r"[A-Za-z0-9]{16,}", match[1]))):
            yield start, start + len(word)


def _find_named_secrets(text: str) -> Iterator[Span]:
    """Find values that the sentence calls a secret, as in "the password is …"."""
    for match in _NAMED.finditer(text):
        name = match["name"].lower()
        if name == "key" and _OTHER_KEY.search(text, max(match.start() - 16, 0), match.start()):
            continue
        value = match["value"].rstrip(".,;:)?*")
        if _is_secret_value(value, name, is_linked=bool(match["link"].strip())):
            yield match.start("value"), match.start("value") + len(value)


def _is_secret_value(value: str, name: str, *, is_linked: bool) -> bool:
    """Whether the value after a word such as "token" is a secret. `is_linked`: "is", ":" or the like joins the two."""
    if len(value) < 6 or _REFERENCE.fullmatch(value) or "[redacted]" in value:
        return False
    if _looks_random(value):
        return True
    if not is_linked:
        return False
    if _UUID.fullmatch(value):
        return True
    has_digit_or_sign = re.search(r"\d|[!@#$%^&*].", value) is not None
    return name.startswith(("pass", "pw", "secret")) and has_digit_or_sign and not _TERM.fullmatch(value)


def _looks_random(value: str) -> bool:
    """Whether a string seems random, and not a name.

    Names are made of words and numbers. A random string changes between kinds of character all the time.
    """
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    length = sum(map(len, pieces))
    if length >= 12 and re.fullmatch(r"(?=.*\d)(?=.*[a-f])[0-9a-f]+", value[:200]):
        return True
    longest = max(map(len, re.findall(r"[A-Za-z0-9]+", value)), default=0)
    return longest >= 10 and len(pieces) >= 5 and length / len(pieces) < 3


def _find_key_bodies(text: str) -> Iterator[Span]:
    """Find the base64 after a BEGIN line, also when it is quoted, escaped, numbered, put on one line or cut off.

    The BEGIN and END lines stay: they are no secret, and code that handles keys mentions them.
    """
    at = 0
    while begin := KEY_BEGIN.search(text, at):
        at = begin.end()
        while match := _KEY_LINE.match(text, at) or _KEY_TAIL.match(text, at) or _find_next_key_run(text, at):
            yield match.span(1)
            at = match.end(1)


def _find_next_key_run(text: str, at: int) -> re.Match[str] | None:
    """Find the next run of a key's base64 that begins soon after `at`, and before the key's END line."""
    near = _KEY_RUN.search(text, at, at + _MAX_KEY_GAP_CHARS)
    if near is None or KEY_END.search(text, at, near.start()):
        return None
    match = _KEY_RUN.match(text, near.start())
    if match and (len(match[1]) >= 60 or _looks_random(match[1])):
        return match
    return None
