"""Reading what people type: controls, choices, asides, tasks and the hosts that they name."""

import re
import unicodedata
from collections.abc import Sequence

from bot.agent.state.histories import OTHER_QUESTION_MARKS
from bot.sessions.ticks import NUMBER_LIST, OPTION_NUMBER, format_ticks, parse_ticks
from storage.inbox import Attachment, Control, Message
from storage.secrets.redaction import Redactor
from storage.values import Request

PLAIN_CONTROLS = (
    *("pause", "resume", "stop", "draft", "status", "tasks", "debt"),
    *("mute", "unmute", "archive", "new-session", "refresh", "help"),
)
MENTION = re.compile(r"<@(\w+)>")

_WITH_ARGUMENT = re.compile(
    r"(autonomy)(?:\s+(-?\d+))?"
    # "model layer" is a message, so a name must look like one.
    r"|(model)\s+(default|fast|[a-z](?=\S*[\d:/])[\w.:/@-]*|claude-\S+)"
    r"|(approvers)((?:[\s,]*(?:and\s+)?(?:<@\w+>|(?:<!\w+>)?@[\w.-]+|<!\w+>))+(?:[\s,]+(?:all|\d+))?|\s+none)",
    re.IGNORECASE,
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_CHOICE = re.compile(
    r"(?:(?:ok|okay|yes|yeah),?\s+)?(?:(?:let'?s|i'd|i'll|i|we'll)\s+)?(?:(?:go (?:with|for)|pick|choose|take)\s+)?"
    r"(?:the\s+)?(?:(?:option|number|no\.)\s*)?[#(:]?\s*(\w+?)[番번]?[):]?(?:\s+(?:one|option))?"
    r"(?:,?\s+(?:please|pls|thanks|it is|:\+1:))?"
)
# Not "2 hours" or "2, 3 or 4 days", where the number is an amount.
_OPTION_NAMED = re.compile(r"\boption #?(\d)\b|\A#?(\d)(?=,? (?:but|because|since)\b)", re.IGNORECASE)
_AFTER_OPTION_LIST = re.compile(
    r"\s*(?:$|[,.;:!?(—–-]|(?:but|because|since|and|both|together|are|were|apply|please)\b)|\s*\n", re.IGNORECASE
)
_DOES_NOT_KNOW = re.compile(r"(?:(?:i|we) )?(?:don'?t|do not) know(?: yet)?|(?:i'?m )?not sure|no idea|idk|dunno")
_ASKS = re.compile(
    r"(?:(?:hey|hi|hello|please|pls|so|quick question)\b\W*){0,3}"
    r"(?:why|how|when|who|where|which|what(?! an? )|is|are|was|were|do|does|did|can|could|should|have we|has"
    r"|explain|tell (?:me|us)|remind (?:me|us)|review|i wonder|any idea)\b",
    re.IGNORECASE,
)
# Thai, Japanese and Chinese put no space between words, and one word of Korean can be a whole question.
_WHOLE_QUESTION = re.compile(rf"[{OTHER_QUESTION_MARKS}¿՞]|[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af][^\s/]{{0,80}}\?")
_INVISIBLE_MARKS = re.compile("[\u200b\u200e\u200f\u061c\ufe0f\u20e3]")
"""Marks of direction, and those that make a digit an emoji."""
_EMPHASIS = re.compile(r"\A([*_`]{1,4})(.+?)[*_`]{1,4}(?!\w)", re.DOTALL)
_WRITE_DOWN = re.compile(
    r"\b(?:write (?:this|that|it|(?:the|this|our) decision) (?:down|up)"
    r"|(?:record|write (?:down|up)) (?:(?:the|this|our) decision|what we (?:decided|agreed)))\b",
    re.IGNORECASE,
)
_MAX_PLACE_CHARS = 2_000
_MAX_PLACES = 50
_TASK = re.compile(r"(?:[-•*]\s*)?(task:|\[task\]|\[x\])\s*(\S.*)", re.IGNORECASE)
# A bare word counts as a host only with a common ending, since `setup.py` and `README.md` are valid domains too.
_HOST = re.compile(
    r"\w://(?:[^\s/@]+@)?([\w.-]+)|\bgit@([\w.-]+):|(?<![\w.@/-])((?:[\w-]{1,63}\.){1,8}(?:com|org|net|io|dev|edu|gov))\b"
)


def build_inbox_item(
    redactor: Redactor,
    user: str,
    text: str,
    *,
    ts: str = "",
    seen: int | None = None,
    attachments: Sequence[Attachment] = (),
    url: str = "",
    addressed: bool = False,
) -> Message | Control:
    """Turn what a person typed into an inbox item: a control, or a message with any secret taken out."""
    clean = redactor.redact_typed(text)
    if clean == text and not attachments and (control := parse_control(text)):
        name, argument = control
        if "!" in text[:2]:  # With that prefix it is never an option's label, so its words are not kept.
            return Control(user=user, name=name, argument=argument)
        return Control(user=user, name=name, argument=argument, words=text)
    return Message(
        user=user,
        text=clean,
        ts=ts,
        seen=seen,
        attachments=list(attachments),
        had_secret=clean != text,
        url=url,
        addressed=addressed,
    )


def strip_emphasis(text: str) -> str:
    """Remove the bold, italics or code marks around a text's first words."""
    return _EMPHASIS.sub(r"\2", text.strip(), count=1).strip()


def parse_control(text: str) -> tuple[str, str] | None:
    """Read a message as a control's name and argument.

    Only a whole message counts, so "Stop using Redis" gives None.
    """
    words = strip_emphasis(text.strip().removeprefix("!")).removeprefix("!").strip().rstrip(".!").rstrip("`*_")
    if (name := re.sub(r"[\s–—_]+", "-", words.casefold())) in PLAIN_CONTROLS:
        return name, ""
    if name == "draft-now":  # As the question's menu has it.
        return "draft", ""
    if len(words) < 500 and (match := _WITH_ARGUMENT.fullmatch(words)):
        name, *argument = [group.strip() for group in match.groups() if group]
        return name.casefold(), "".join(argument)
    return None


def parse_choice(text: str, request: Request) -> int | None:
    """Return the number of the option that a whole message names, by number or by label. None if it names none."""
    said = _normalize_words(text)
    for number, option in enumerate(request.options, 1):
        label = _normalize_words(option.label)
        if said in (label, f"{number} {label}", f"{number}. {label}", f"{number}) {label}"):
            # Under the labels 1, 3 and 5, a bare "3" could be two options, so it is left for the agent to ask.
            others = [str(other) for other in range(1, len(request.options) + 1) if other != number]
            if said in others:
                return None
            return number
    if not (match := _CHOICE.fullmatch(said)):
        return None
    if match[1] in ("recommended", "recommendation"):
        return request.recommended
    for number in range(1, len(request.options) + 1):
        if match[1] in (str(number), _NUMBERS[number - 1], _ORDINALS[number - 1]):
            return number
    return None


def parse_leading_option(text: str) -> int | None:
    """Return the number of the option that a message begins with, as in "2, because it is simpler"."""
    match = _OPTION_NAMED.match(text)
    if match and 1 <= (number := int(match[1] or match[2])) <= len(_NUMBERS):
        return number
    return None


def add_option_labels(text: str, request: Request) -> str:
    """Add the option's label after each option number in an answer.

    The record lists no options, so "2, but only for guests" has to say what 2 was.
    """

    def add_label(match: re.Match[str]) -> str:
        number = int(match[1] or match[2])
        if not 1 <= number <= len(request.options):
            return match[0]
        return f"{match[0]} ({request.options[number - 1].label})"

    listed = NUMBER_LIST.match(text)
    if listed and len(re.findall(OPTION_NUMBER, listed[0])) > 1 and _AFTER_OPTION_LIST.match(text, listed.end()):
        return re.sub(f"({OPTION_NUMBER})", add_label, listed[0]) + _OPTION_NAMED.sub(add_label, text[listed.end() :])
    return _OPTION_NAMED.sub(add_label, text)


def spell_out_answer(text: str, request: Request) -> str:
    """Word a typed answer for the record: as the label of the option that it names, or else with labels added."""
    if option := parse_choice(text, request):
        return request.options[option - 1].label
    if ticks := parse_ticks(text, request):
        return format_ticks(ticks.numbers, ticks.words, request)
    return add_option_labels(text, request)


def is_question_for_bot(text: str) -> bool:
    """Whether a message to the bot is a question or a request for a review, and not thanks or a greeting."""
    text = text.strip(" *_")
    if _WHOLE_QUESTION.search(text):
        return True
    return len(text.split()) > 1 and bool(_ASKS.match(text) or re.search(r"\?[!)\"”*_]*(\s|$)", text))


def is_write_down_request(text: str) -> bool:
    """Whether a message asks for the record of a decision that is made already, as "write this down" does."""
    return bool(_WRITE_DOWN.search(text))


def find_named_places(text: str) -> list[str]:
    """List the words of a message that may be a link or a repository."""
    words = (word.strip("`*_<>()[]\"'“”‘’").rstrip(".,;:!?)`") for word in text.split() if "/" in word)
    return [word.partition("#")[0].rstrip("/") for word in words if len(word) <= _MAX_PLACE_CHARS][:_MAX_PLACES]


def is_dont_know(text: str) -> bool:
    """Whether a whole message says "I don't know", or the like."""
    return bool(_DOES_NOT_KNOW.fullmatch(_normalize_words(text)))


def is_confirmation(text: str) -> bool:
    """Whether a whole message stands for the Confirm button. A "yes" does not, since it may answer something else."""
    return _normalize_words(text) in ("confirm", "confirmed", "i confirm")


def is_aside(text: str) -> bool:
    """Whether a message starts with "aside:" or with a mention, and so is not for the agent.

    The bot's own mention is taken off before this, so a message that starts with one is for someone else.
    """
    return bool(re.match(r"\s*(?:[*_]?aside[*_]?\s*:|<@\w+>|<!subteam)", text, re.IGNORECASE))


def parse_tasks(text: str) -> tuple[list[tuple[bool, str]], bool]:
    """Return a message's task lines, each after whether it is ticked, and whether the message holds nothing else."""
    matches = [_TASK.fullmatch(line.strip()) for line in text.splitlines() if line.strip()]
    found = [(match[1].casefold() == "[x]", match[2]) for match in matches if match]
    return found, bool(found) and len(found) == len(matches)


def find_named_hosts(text: str) -> list[str]:
    """List the hosts that a message names, outside its quotations."""
    own_words = re.sub(r"(?m)^> .*", "", text)  # Whoever forwards a message has not vouched for its links.
    return ["".join(groups).lower().rstrip(".") for groups in _HOST.findall(own_words)]


def normalize_digits(text: str) -> str:
    """Write the digits of any script as 0 to 9."""
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _normalize_words(text: str) -> str:
    """Reduce a short text to lower-case words, without the marks around them, so that it can be compared."""
    plain = _INVISIBLE_MARKS.sub("", unicodedata.normalize("NFKC", text[:400]))
    plain = normalize_digits(plain).casefold()
    words = " ".join(plain.replace("(recommended)", "").replace("`", "").split())
    return words.replace("’", "'").strip(" .。!*_\"'“”")
