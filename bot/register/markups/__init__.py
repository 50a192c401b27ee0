"""The markups in which records are written. A new one is a file in this folder, and a place in `MARKUPS`."""

from bot.register.markups.asciidoc import ASCIIDOC
from bot.register.markups.markdown import MARKDOWN
from bot.register.markups.markup import Markup
from bot.register.markups.restructuredtext import RESTRUCTUREDTEXT, SPHINX

MARKUPS = [MARKDOWN, RESTRUCTUREDTEXT, ASCIIDOC]
SUFFIXES = tuple(suffix for markup in MARKUPS for suffix in markup.suffixes)


def find_markup(path: str, *, in_sphinx: bool = False) -> Markup:
    """Find a file's markup from its suffix. Any other file is taken for Markdown.

    `in_sphinx` says that Sphinx builds the file, which changes how its links are written.
    """
    if in_sphinx and path.endswith(SPHINX.suffixes):
        return SPHINX
    return next((markup for markup in MARKUPS if path.endswith(markup.suffixes)), MARKDOWN)
