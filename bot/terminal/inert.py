"""Text from a model, a repository or a teammate must not be able to drive the terminal."""

import re

# C0 and C1 controls but for tab and newline, and the marks that reorder text, with which a diff could be made to lie.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def make_inert(text: str) -> str:
    """Replace each control character by a visible stand-in, so that it neither acts nor hides."""
    return _CONTROL.sub(_choose_stand_in, text.replace("\r\n", "\n"))


def _choose_stand_in(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x20:
        return chr(0x2400 + code)  # Unicode has a picture of each of these.
    return "\ufffd"
