"""The shapes of secret that the detect-secrets library knows, for what people type."""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

_CANDIDATE = re.compile(r"[\w.+/=:\\-]{24,}+", re.ASCII)
_MAX_WORD_CHARS = 2_000
"""The library's patterns are not all linear."""
_LEFT_OUT = ("AzureStorageKeyDetector", "BasicAuthDetector", "JwtTokenDetector", "PrivateKeyDetector")
"""Their patterns need the library's further checks, or they are among ours, which spare placeholders."""


def find_library_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each secret that detect-secrets recognises.

    The library is loaded at the first long word that holds a digit, so an idle server does without it.
    """
    for word in _CANDIDATE.finditer(text):
        if len(word[0]) <= _MAX_WORD_CHARS and re.search(r"\d", word[0]):
            for pattern in _load_patterns():
                for match in pattern.finditer(word[0]):
                    yield word.start() + match.start(), word.start() + match.end()


@cache
def _load_patterns() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    detectors = [kind() for kind in get_mapping_from_secret_type_to_class().values() if kind.__name__ not in _LEFT_OUT]
    return [pattern for each in detectors if isinstance(each, RegexBasedDetector) for pattern in each.denylist]
