"""Learn how a folder's records are typed: their bullets, the width of their lines and their underlines."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from bot.documents.conventions.learning import find_commonest
from bot.documents.converting import MarkupWriter
from bot.register.markups import find_markup
from bot.register.outline import Outline

LINT_SETTINGS = re.compile(r"\.markdownlint(?:-cli2)?(?:\.(?:ya?ml|jsonc?)|rc)")

_UNDERLINES = "=-~^\"'+#*"
_LINT_WIDTH = 80
_TELLING_LINES = 2
"""The fewest lines from which we conclude that a team wraps its prose."""
_LINT_BULLETS = {"asterisk": "*", "dash": "-", "plus": "+"}


def learn_markup_writer(
    texts: Sequence[str], suffix: str, lint_settings: str, *, in_sphinx: bool = False
) -> MarkupWriter:
    """Build a writer that types as a folder's records do, and as its markdownlint settings ask.

    `texts` are the newest records, then the template. `lint_settings` is the text of markdownlint's file.
    """
    markup = find_markup(suffix, in_sphinx=in_sphinx)
    bullets = (bullet for text in texts for bullet in re.findall(r"^([-*+]) ", text, re.MULTILINE))
    bullet = find_commonest(bullets, markup.bullet)
    width = _find_usual_width(texts)
    if not texts and suffix == ".rst":
        width = _LINT_WIDTH  # Its writers and linters expect wrapped lines.
    if lint_settings and markup is find_markup(".md"):
        # The file may be YAML or JSON with comments, and these few values read alike in all of them.
        settings = re.sub(r"""(?m)^\s*(?:#|//).*|["' \t]""", "", lint_settings)
        if style := re.search(r"(?:MD004|ul-style):\W*style:(asterisk|dash|plus)", settings):
            bullet = _LINT_BULLETS[style[1]]
        if length := re.search(r"(?<!\w)line_length:(\d{2,4})", settings):
            width = min(width or int(length[1]), int(length[1]))
        elif not re.search(r"(?:MD013|line[-_]length|default):false", settings):
            width = _LINT_WIDTH
    return MarkupWriter(markup, bullet, width, _learn_heading_styles([Outline(text, suffix) for text in texts[:5]]))


class _ProseLines(NamedTuple):
    wrapped_lengths: list[int]
    long_count: int

    @property
    def is_wrapped(self) -> bool:
        return len(self.wrapped_lengths) >= 2 * self.long_count


def _measure_lines(text: str) -> _ProseLines:
    """Measure the lines of prose that are wrapped in the middle of a sentence, and count those that are not."""
    wrapped = []
    long = 0
    for line, following in pairwise([*text.splitlines()[:300], ""]):
        if not re.match(r"[^\W\d]", line) or "://" in line:
            continue
        if len(line) > 125:
            long += 1
        elif len(line) > 55 and re.match(r"[^\W\d]", following) and not line.rstrip().endswith((".", ":", "?")):
            wrapped.append(len(line))
    return _ProseLines(wrapped, long)


def _find_usual_width(texts: Sequence[str]) -> int | None:
    """Find the width at which paragraphs are wrapped, or None if each has a line, or each sentence does."""
    measured = [lines for lines in map(_measure_lines, texts) if lines.wrapped_lengths or lines.long_count]
    wrapped = sorted(length for lines in measured if lines.is_wrapped for length in lines.wrapped_lengths)
    if len(wrapped) < _TELLING_LINES or not _is_wrapping_usual([lines.is_wrapped for lines in measured]):
        return None
    typical = wrapped[len(wrapped) * 3 // 4]
    return next((width for width in (80, 100) if typical <= width), 120)


def _is_wrapping_usual(are_wrapped: list[bool]) -> bool:
    """Follow the newest text, which is first, unless the one before it and two thirds of all do otherwise."""
    newest = are_wrapped[0]
    is_exception = newest not in are_wrapped[1:2] and 3 * are_wrapped.count(newest) <= len(are_wrapped)
    if is_exception:
        return not newest
    return newest


def _learn_heading_styles(outlines: list[Outline]) -> list[str]:
    """List the newest record's underline for each level, then others that it does not use."""
    headings = next((outline.headings for outline in outlines if outline.sections), [])
    by_level = {heading.level: heading.style for heading in reversed(headings)}
    styles = [by_level[level] for level in sorted(by_level)]
    if not any(styles):
        return []
    return styles + [style for style in _UNDERLINES if style not in styles]
